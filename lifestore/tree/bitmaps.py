"""Operations on one tile's cells. As an integer, a tile has the cell (x, y) at bit 64y + x."""

from functools import cache, reduce
from operator import or_

from lifestore.tree.node import Node, tile
from lifestore.tree.tile import TILE_BYTES, TILE_LEVEL, TILE_SIDE

_FIRST_COLUMN = sum(1 << TILE_SIDE * y for y in range(TILE_SIDE))
_WHOLE = (1 << 8 * TILE_BYTES) - 1
_HALVES = [(TILE_SIDE << level, (1 << (TILE_SIDE << level)) - 1) for level in reversed(range(TILE_LEVEL))]
_REVERSED_BYTES = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def bits_of(node: Node) -> int:
    return int.from_bytes(node.bitmap, "little")


def tile_of(bits: int) -> Node:
    return tile(bits.to_bytes(TILE_BYTES, "little"), bits.bit_count())


def rectangle(left: int, top: int, right: int, bottom: int) -> int:
    """The cells with left <= x < right and top <= y < bottom."""
    rows = (1 << TILE_SIDE * bottom) - (1 << TILE_SIDE * top)
    return ((1 << right) - (1 << left)) * _FIRST_COLUMN & rows


def occupied_columns(tiles: list[Node]) -> int:
    """All their rows, overlaid."""
    bits = reduce(or_, map(bits_of, tiles))
    for half, low_half in _HALVES:
        bits = bits >> half | bits & low_half
    return bits


def lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def overlap(nw: int, ne: int, sw: int, se: int, x: int, y: int) -> int:
    """The tile that starts at (x, y) within a square of four."""
    kept = _first_columns(TILE_SIDE - x)
    north = nw >> x & kept | ne << TILE_SIDE - x & ~kept
    south = sw >> x & kept | se << TILE_SIDE - x & ~kept
    return ((north & _WHOLE) >> TILE_SIDE * y | south << TILE_SIDE * (TILE_SIDE - y)) & _WHOLE


def spread(bits: int, x: int, y: int) -> tuple[int, int, int, int]:
    """The square of four tiles in which this one starts at (x, y)."""
    west = bits & _first_columns(TILE_SIDE - x)
    west, east = west << x + TILE_SIDE * y, (bits ^ west) >> TILE_SIDE - x << TILE_SIDE * y
    return west & _WHOLE, east & _WHOLE, west >> 8 * TILE_BYTES, east >> 8 * TILE_BYTES


@cache
def _first_columns(count: int) -> int:
    return rectangle(0, 0, count, TILE_SIDE)


def flip_rows(bitmap: bytes) -> bytes:
    return memoryview(bitmap).cast("Q")[::-1].tobytes()


def flip_columns(bitmap: bytes) -> bytes:
    return flip_rows(bitmap[::-1].translate(_REVERSED_BYTES))


def transpose(bitmap: bytes) -> bytes:
    """Swaps the north-east and south-west quarters of the squares of every size."""
    bits = int.from_bytes(bitmap, "little")
    for level in range(TILE_LEVEL):
        distance = TILE_SIDE - 1 << level
        differing = (bits >> distance ^ bits) & _north_east_quarters(level)
        bits ^= differing | differing << distance
    return bits.to_bytes(TILE_BYTES, "little")


@cache
def _north_east_quarters(level: int) -> int:
    row = sum(1 << x for x in range(TILE_SIDE) if x >> level & 1)
    return sum(row << TILE_SIDE * y for y in range(TILE_SIDE) if not y >> level & 1)
