"""The two passes over rows that a burst makes besides stepping. LLVM does not vectorize them as loops."""

from typing import Any

from llvmlite import ir

from lifestore.native import machine
from lifestore.native.kernel import call_intrinsic, operation
from lifestore.native.pointers import WORD
from lifestore.stepper.kernels.sparse_layout import HALO, SIDE

LANES = machine.lanes()
OWN_COLUMNS = (1 << SIDE) - 1 << HALO
_ROW = ir.VectorType(WORD, LANES)
_HALF_PATCH = ir.VectorType(ir.IntType(SIDE), HALO)


def _item(builder: Any, array: Any, kind: Any, index: int) -> Any:
    return builder.gep(builder.bitcast(array, kind.as_pointer()), [WORD(index)])


@operation
def tally(builder: Any, rows: Any, history: Any, changes: Any) -> Any:
    """Counts the patches' own cells, and puts their rows in place of those in `history`.

    Adds the differences to three rows of `changes`: those of the top row, of all rows, and of the bottom row.
    """
    differences, counts = [], _ROW(None)
    for y in range(SIDE):
        row, older = builder.load(_item(builder, rows, _ROW, y), align=8), _item(builder, history, _ROW, y)
        differences.append(builder.xor(row, builder.load(older, align=8)))
        builder.store(row, older, align=8)
        own = builder.and_(row, _ROW([OWN_COLUMNS] * LANES))
        counts = builder.add(counts, call_intrinsic(builder, f"llvm.ctpop.v{LANES}i64", _ROW, own))
    for index, some in enumerate((differences[:1], differences, differences[-1:])):
        total = builder.load(place := _item(builder, changes, _ROW, index), align=8)
        for difference in some:
            total = builder.or_(total, difference)
        builder.store(total, place, align=8)
    return call_intrinsic(builder, f"llvm.vector.reduce.add.v{LANES}i64", WORD, counts)


@operation
def straddle(builder: Any, target: Any, west: Any, east: Any) -> None:
    """Half a patch's worth of rows, each made of the east half of one row and the west half of another."""
    left, right = (builder.load(_item(builder, rows, _HALF_PATCH, 0), align=4) for rows in (west, east))
    half = _HALF_PATCH([HALO] * HALO)
    joined = builder.or_(builder.lshr(left, half), builder.shl(right, half))
    builder.store(joined, _item(builder, target, _HALF_PATCH, 0), align=4)
