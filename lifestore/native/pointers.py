"""Teaches numba the structs and arrays of `layout`."""

import ctypes
import operator
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

from llvmlite import ir
from numba import extending, types

from lifestore.native.layout import Struct, c_type, is_pointer
from lifestore.native.numba_internals import type_attributes

BYTE = ir.IntType(8)
WORD = ir.IntType(64)
ADDRESS = BYTE.as_pointer()


class StructType(types.Type):  # type: ignore[misc]
    def __init__(self, layout: type[Struct]) -> None:
        self.layout = layout
        super().__init__(f"{layout.__module__}.{layout.__name__}")


class ArrayType(types.Type):  # type: ignore[misc]
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Array[{item}]")


def numba_type(hint: Any) -> Any:
    if _is_integer(hint):
        return types.int64
    bare = get_args(hint)[0] if get_origin(hint) is Annotated else hint
    return ArrayType(get_args(bare)[0]) if is_pointer(bare) else StructType(bare)


def _is_integer(hint: Any) -> bool:
    return hint is int or (get_origin(hint) is Annotated and get_args(hint)[0] is int)


class Place:
    """A struct's field or an array's item, as generated code sees it."""

    def __init__(self, builder: Any, owner_type: Any, owner: Any, key: Any) -> None:
        if isinstance(owner_type, StructType):
            self.hint = owner_type.layout.__annotations__[key]
            distance = WORD(getattr(owner_type.layout, key).offset)
        else:
            self.hint = owner_type.item
            distance = builder.mul(key, WORD(ctypes.sizeof(c_type(self.hint))))
        self.builder = builder
        self.address = builder.gep(owner, [distance], inbounds=True)
        self.size = ctypes.sizeof(c_type(self.hint))

    @property
    def integer(self) -> Any:
        return self.builder.bitcast(self.address, ir.IntType(8 * self.size).as_pointer())

    def widen(self, value: Any) -> Any:
        signed = c_type(self.hint)(-1).value < 0
        return (self.builder.sext if signed else self.builder.zext)(value, WORD)

    def narrow(self, value: Any) -> Any:
        return self.builder.trunc(value, ir.IntType(8 * self.size))

    def read(self) -> Any:
        if _is_integer(self.hint):
            return self.widen(self.builder.load(self.integer))
        if not is_pointer(self.hint):
            return self.address
        # Only Python sets pointers, between calls, so LLVM may keep them in registers across stores.
        loaded = self.builder.load(self.builder.bitcast(self.address, ADDRESS.as_pointer()))
        loaded.set_metadata("invariant.load", self.builder.module.add_metadata([]))
        return loaded

    def write(self, value: Any) -> None:
        self.builder.store(self.narrow(value), self.integer)


class _AddressModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, ADDRESS)


def _field_type(owner: StructType, name: str) -> Any:
    hint = owner.layout.__annotations__.get(name)
    return hint and numba_type(hint)


def _get_field(context: Any, builder: Any, owner_type: Any, owner: Any, name: str) -> Any:
    return Place(builder, owner_type, owner, name).read()


def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    value = context.cast(builder, values[1], signature.args[1], types.int64)
    Place(builder, signature.args[0], values[0], name).write(value)


def _item_typer(context: Any) -> Callable[..., Any]:
    return lambda array, index: numba_type(array.item) if isinstance(array, ArrayType) else None


def _assignment_typer(context: Any) -> Callable[..., Any]:
    return lambda array, index, value: types.none if isinstance(array, ArrayType) else None


def _item(context: Any, builder: Any, signature: Any, values: Any) -> Place:
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    return Place(builder, signature.args[0], values[0], index)


def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _item(context, builder, signature, values).read()


def _set_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = context.cast(builder, values[2], signature.args[2], types.int64)
    _item(context, builder, signature, values).write(value)
    return context.get_dummy_value()


extending.register_model(StructType)(_AddressModel)
extending.register_model(ArrayType)(_AddressModel)
type_attributes(StructType, _field_type)
extending.lower_getattr_generic(StructType)(_get_field)
extending.lower_setattr_generic(StructType)(_set_field)
extending.type_callable(operator.getitem)(_item_typer)
extending.type_callable(operator.setitem)(_assignment_typer)
extending.lower_builtin(operator.getitem, ArrayType, types.Integer)(_get_item)
extending.lower_builtin(operator.setitem, ArrayType, types.Integer, types.Any)(_set_item)
