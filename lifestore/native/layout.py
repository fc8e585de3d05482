"""Memory layouts that Python and kernels share.

A `Struct` is declared by annotations. Python sees a ctypes structure, and a kernel a pointer with the same
named fields. In a kernel every integer loads as an int64 and is truncated when stored, which keeps numba
from turning a mix of signed and unsigned values into a float.
"""

import ctypes
from typing import Annotated, Any, Protocol, TypeVar, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

U8 = Annotated[int, ctypes.c_uint8]
U16 = Annotated[int, ctypes.c_uint16]
U32 = Annotated[int, ctypes.c_uint32]
I32 = Annotated[int, ctypes.c_int32]

Item = TypeVar("Item")


class Array(Protocol[Item]):
    """A pointer to items, with no bounds check. Python passes a contiguous NumPy array for it.

    As a field, `Annotated[Array[U32], 4]` lies in place.
    """

    def __getitem__(self, index: int, /) -> Item: ...

    def __setitem__(self, index: int, value: Item, /) -> None: ...


class Struct(ctypes.Structure):
    """The base of classes decorated with `struct`."""


Layout = TypeVar("Layout", bound=type[Struct])


def struct(layout: Layout) -> Layout:
    layout._fields_ = [(name, c_type(hint)) for name, hint in layout.__annotations__.items()]
    return layout


def is_pointer(hint: Any) -> bool:
    return getattr(hint, "__origin__", None) is Array


def c_type(hint: Any) -> Any:
    if hint is int:
        return ctypes.c_int64
    if is_pointer(hint):
        return ctypes.c_void_p
    if get_origin(hint) is Annotated:
        base, detail = get_args(hint)
        return detail if base is int else c_type(get_args(base)[0]) * detail
    return hint


def pointer(array: NDArray[Any]) -> Any:
    """The address of a contiguous array, for an `Array` field. The caller keeps the array alive."""
    flags = array.flags
    if not flags.c_contiguous:
        raise ValueError("kernels need contiguous arrays")
    if flags.writeable and array.size:  # Several times quicker than `array.ctypes`, which small calls feel.
        return ctypes.addressof(ctypes.c_char.from_buffer(array.data))
    return array.ctypes.data


def view(field: Any) -> NDArray[Any]:
    """An in-place array field as a NumPy array over the same memory."""
    return np.ctypeslib.as_array(field)


def bytes_of(array: NDArray[Any]) -> memoryview:
    """The memory of a contiguous array, whatever its items and shape."""
    return np.frombuffer(array, np.uint8).data
