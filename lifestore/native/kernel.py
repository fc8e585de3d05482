"""What kernels are written with: three decorators, and the machine operations that numba lacks.

Only the compiler's process imports this module, or a module of kernels. A kernel works on integers and on
the structs and arrays of `layout`. It cannot allocate or raise: its caller provides the memory.
"""

import ctypes
import inspect
import platform
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba.extending
from llvmlite import ir
from numba import types

from lifestore.native.layout import U8, Array, Struct
from lifestore.native.numba_internals import BARE_OPTIONS
from lifestore.native.pointers import ADDRESS, WORD, ArrayType, Place, numba_type

Function = TypeVar("Function", bound=Callable[..., Any])
Layout = TypeVar("Layout", bound=Struct)
INT32 = ir.IntType(32)
_FALSE = ir.IntType(1)(0)
_EIGHT = ir.VectorType(INT32, 8)


def _compiled(function: Function, **options: bool) -> Function:
    """Compiles for the annotated types alone: numba would otherwise compile again for each literal."""
    hints = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
    arguments = tuple(types.boolean if hint is bool else numba_type(hint) for hint in hints)
    decorate = numba.njit([arguments], error_model="numpy", **BARE_OPTIONS, **options)
    return cast(Function, decorate(function))


def kernel(function: Function) -> Function:
    """A function for kernels to call. It must be defined before its callers."""
    return _compiled(function)


def inline(function: Function) -> Function:
    """A kernel that is always inlined."""
    return _compiled(function, forceinline=True)


ENTRIES: dict[str, Any] = {}


def entry(function: Function) -> Function:
    """A kernel that Python can call too, through `library.load`. It returns an integer or nothing."""
    ENTRIES[function.__name__] = compiled = _compiled(function)
    return compiled


def operation(emit: Callable[..., Any]) -> Callable[..., int]:
    """Makes `emit(builder, *values)` callable from kernels.

    Integers arrive as int64. A parameter annotated `Place` takes two arguments: a struct and a field's name,
    or an array and an index.
    """
    parameters = list(inspect.signature(emit).parameters.values())[1:]
    has_place = bool(parameters) and parameters[0].annotation is Place

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        kinds = signature.args[0]
        unpacked = [builder.extract_value(packed[0], place) for place in range(len(kinds))]
        values = [
            context.cast(builder, value, kind, types.int64) if isinstance(kind, types.Integer) else value
            for value, kind in zip(unpacked, kinds, strict=True)
        ]
        if has_place:
            key = values[1] if isinstance(kinds[0], ArrayType) else kinds[1].literal_value
            values[:2] = [Place(builder, kinds[0], values[0], key)]
        result = emit(builder, *values)
        return WORD(0) if result is None else result

    def typer(context: Any, *kinds: Any) -> Any:
        returns_array = emit.__annotations__["return"] is ArrayType
        return (kinds[0] if returns_array else types.int64)(types.StarArgTuple.from_types(kinds)), generate

    typer.__name__ = emit.__name__
    return cast(Callable[..., int], numba.extending.intrinsic(prefer_literal=True)(typer))


def call_intrinsic(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, values)


@operation
def shift_right(builder: Any, word: Any, bits: Any) -> Any:
    """Shifts in zeros, where `>>` copies the sign."""
    return builder.lshr(word, bits)


@operation
def choose(builder: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A conditional expression that stays free of branches, for a condition that cannot be predicted."""
    chosen = builder.select(builder.icmp_unsigned("!=", condition, condition.type(0)), if_true, if_false)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


@operation
def count_ones(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)


@operation
def trailing_zeros(builder: Any, word: Any) -> Any:
    return builder.cttz(word, _FALSE)


@operation
def leading_zeros(builder: Any, word: Any) -> Any:
    return builder.ctlz(word, _FALSE)


@operation
def folded_product(builder: Any, left: Any, right: Any) -> Any:
    """The two halves of the 128-bit product, combined: one multiplication that mixes all bits."""
    wide = ir.IntType(128)
    product = builder.mul(builder.zext(left, wide), builder.zext(right, wide))
    return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), WORD)


def _offset(builder: Any, item: Place) -> ArrayType:
    return cast(ArrayType, item.address)


offset = cast(Callable[[Array[Any], int], Any], operation(_offset))
"""The array that starts at an item of another."""


def _view(item: Any) -> Any:
    def typer(context: Any, memory: Any) -> Any:
        return ArrayType(item)(memory), lambda context, builder, signature, values: values[0]

    return numba.extending.intrinsic(typer)


as_words: Callable[[object], Array[int]] = _view(int)
"""The same memory as an array of 64-bit words."""
as_bytes: Callable[[object], Array[U8]] = _view(U8)


def local(layout: type[Layout]) -> Callable[[], Layout]:
    """What makes a zeroed struct on the stack. If only inlined kernels use it, it ends up in registers."""
    memory = ir.ArrayType(WORD, ctypes.sizeof(layout) // 8)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            address = builder.alloca(memory)
        builder.store(memory(None), address)
        return builder.bitcast(address, ADDRESS)

    return cast(
        Callable[[], Layout], numba.extending.intrinsic(lambda context: (numba_type(layout)(), generate))
    )


@operation
def load_word(builder: Any, place: Place) -> Any:
    """The eight bytes from a place on, however it is aligned."""
    return builder.load(builder.bitcast(place.address, WORD.as_pointer()), align=1)


@operation
def prefetch(builder: Any, place: Place) -> None:
    call_intrinsic(builder, "llvm.prefetch.p0", ir.VoidType(), place.address, INT32(0), INT32(3), INT32(1))


@operation
def matching_lanes(builder: Any, first_lane: Place, value: Any) -> Any:
    """A bit for each of the eight 32-bit lanes from a place on that equals `value`."""
    lanes = builder.load(builder.bitcast(first_lane.address, _EIGHT.as_pointer()), align=4)
    first = builder.insert_element(lanes, builder.trunc(value, INT32), INT32(0))
    equal = builder.icmp_unsigned("==", lanes, builder.shuffle_vector(first, first, lanes.type([0] * 8)))
    return builder.zext(builder.bitcast(equal, ir.IntType(8)), WORD)


@operation
def copy_bytes(builder: Any, target: Any, source: Any, size: Any) -> None:
    """A loop would not be vectorized, since the compiler cannot tell that the two do not overlap."""
    call_intrinsic(builder, "llvm.memcpy.p0.p0.i64", ir.VoidType(), target, source, size, _FALSE)


@operation
def transpose(builder: Any, target: Any, target_width: Any, source: Any, source_width: Any) -> None:
    """An 8x8 block of 32-bit items, between two matrices with that many items in a row."""

    def row(matrix: Any, width: Any, number: int) -> Any:
        first = builder.gep(builder.bitcast(matrix, INT32.as_pointer()), [builder.mul(width, WORD(number))])
        return builder.bitcast(first, _EIGHT.as_pointer())

    def mixed(left: Any, right: Any, bit: int, high: bool) -> Any:
        picks = [(lane | bit if high else lane & ~bit) + (8 if lane & bit else 0) for lane in range(8)]
        return builder.shuffle_vector(left, right, _EIGHT(picks))

    rows = [builder.load(row(source, source_width, number), align=4) for number in range(8)]
    for bit in (1, 2, 4):  # Each pass swaps one bit of the row's number with that of the column's.
        rows = [mixed(rows[n & ~bit], rows[n | bit], bit, bool(n & bit)) for n in range(8)]
    for number, items in enumerate(rows):
        builder.store(items, row(target, target_width, number), align=4)


@operation
def relax(builder: Any) -> None:
    """For the body of a spin loop: leaves the core to its other hardware thread for a moment."""
    if platform.machine() in ("x86_64", "AMD64"):
        call_intrinsic(builder, "llvm.x86.sse2.pause", ir.VoidType())


@operation
def atomic_load(builder: Any, place: Place) -> Any:
    return place.widen(builder.load_atomic(place.integer, "acquire", place.size))


@operation
def atomic_store(builder: Any, place: Place, value: Any) -> None:
    builder.store_atomic(place.narrow(value), place.integer, "release", place.size)


@operation
def fetch_add(builder: Any, place: Place, amount: Any) -> Any:
    return place.widen(builder.atomic_rmw("add", place.integer, place.narrow(amount), "acq_rel"))


@operation
def fetch_or(builder: Any, place: Place, bits: Any) -> Any:
    return place.widen(builder.atomic_rmw("or", place.integer, place.narrow(bits), "acq_rel"))


@operation
def exchange(builder: Any, place: Place, value: Any) -> Any:
    return place.widen(builder.atomic_rmw("xchg", place.integer, place.narrow(value), "acq_rel"))


@operation
def compare_exchange(builder: Any, place: Place, expected: Any, value: Any) -> Any:
    """Stores `value` if the place holds `expected`. Returns what it held."""
    outcome = builder.cmpxchg(
        place.integer, place.narrow(expected), place.narrow(value), "acq_rel", "acquire"
    )
    return place.widen(builder.extract_value(outcome, 0))


@operation
def call_stepper(builder: Any, address: Any, rows: Any, count: Any, generations: Any, parity: Any) -> None:
    """Calls a rule's tile stepper, which is compiled apart from the kernels."""
    signature = ir.FunctionType(ir.VoidType(), [ADDRESS, WORD, WORD, WORD])
    builder.call(builder.inttoptr(address, signature.as_pointer()), [rows, count, generations, parity])
