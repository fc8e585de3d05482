"""Writes tiles as macrocell lines: each distinct leaf, and each distinct node of 16, 32 and 64 cells."""

from lifestore.formats.kernels.characters import BLANK, NEWLINE, put, put_number
from lifestore.formats.kernels.layout import LEAF_LEVEL, Numbering, Output
from lifestore.native.kernel import entry, folded_product, inline, kernel, shift_right
from lifestore.native.layout import U8, Array
from lifestore.tree.tile import TILE_LEVEL, TILE_SIDE

DOT, STAR, DOLLAR = b".*$"
LEAF_MARK = -1
"""In place of a node's southern children, which are never negative."""


@inline
def put_leaf(output: Output, bitmap: int) -> None:
    while bitmap:
        row = bitmap & 255
        while row:
            put(output, STAR if row & 1 else DOT)
            row >>= 1
        put(output, DOLLAR)
        bitmap = shift_right(bitmap, 8)


@kernel
def number_of(numbering: Numbering, output: Output, level: int, north: int, south: int) -> int:
    """A node's number; a new one's line is written. `north` is a leaf's bitmap, or two children."""
    if not north and south <= 0:
        return 0
    slot = folded_product(north * 0x2545F4914F6CDD1D + south, 0x5851F42D4C957F2D) & numbering.mask
    while numbering.slots[slot]:
        number = numbering.slots[slot]
        if numbering.keys[2 * number] == north and numbering.keys[2 * number + 1] == south:
            return number
        slot = (slot + 1) & numbering.mask
    number = numbering.count + 1
    numbering.slots[slot] = numbering.count = number
    numbering.keys[2 * number] = north
    numbering.keys[2 * number + 1] = south
    if level == LEAF_LEVEL:
        put_leaf(output, north)
    else:
        put_number(output, level)
        for child in (north >> 32, north & 0xFFFFFFFF, south >> 32, south & 0xFFFFFFFF):
            put(output, BLANK)
            put_number(output, child)
    put(output, NEWLINE)
    return number


@entry
def write_tiles(
    numbering: Numbering, output: Output, tiles: Array[U8], count: int, numbers: Array[int]
) -> None:
    """Sets each tile's node number."""
    grid = numbering.grid
    for index in range(count):
        for place in range(64):
            bitmap = 0
            for row in range(8):
                bitmap |= tiles[(index * TILE_SIDE + 8 * (place >> 3) + row) * 8 + (place & 7)] << 8 * row
            grid[place] = number_of(numbering, output, LEAF_LEVEL, bitmap, LEAF_MARK)
        for level in range(LEAF_LEVEL + 1, TILE_LEVEL + 1):
            side = TILE_SIDE >> level
            for y in range(side):
                for x in range(side):
                    nw = 16 * y + 2 * x
                    north, south = grid[nw] << 32 | grid[nw + 1], grid[nw + 8] << 32 | grid[nw + 9]
                    grid[8 * y + x] = number_of(numbering, output, level, north, south)
        numbers[index] = grid[0]
