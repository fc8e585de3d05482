"""Writes nodes as macrocell lines. A tile brings those of its leaves and parts that are new."""

from lifestore.formats.kernels.characters import BLANK, NEWLINE, put, put_number
from lifestore.formats.kernels.layout import LEAF_LEVEL, LEAVES_A_SIDE, Numbering, Output
from lifestore.native.kernel import entry, inline, kernel, shift_right
from lifestore.native.layout import U32, Array
from lifestore.tree.kernels.layout import Nodes
from lifestore.tree.kernels.nodes import bitmap_of
from lifestore.tree.kernels.numbering import number_of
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
    put(output, NEWLINE)


@kernel
def put_parent(output: Output, level: int, north: int, south: int) -> None:
    """Each word holds two children's numbers."""
    put_number(output, level)
    for child in (north >> 32, north & 0xFFFFFFFF, south >> 32, south & 0xFFFFFFFF):
        put(output, BLANK)
        put_number(output, child)
    put(output, NEWLINE)


@kernel
def write_part(numbering: Numbering, output: Output, level: int, north: int, south: int) -> int:
    """Its number; a new one's line is written. `north` is a leaf's bitmap, or two children."""
    if not north and south <= 0:
        return 0
    new = numbering.parts.count
    number = number_of(numbering.parts, north, south)
    if number == new and level == LEAF_LEVEL:
        put_leaf(output, north)
    elif number == new:
        put_parent(output, level, north, south)
    return number


@kernel
def write_tile(numbering: Numbering, output: Output, rows: Array[int]) -> int:
    grid = numbering.grid
    for y in range(LEAVES_A_SIDE):
        for x in range(LEAVES_A_SIDE):
            bitmap = 0
            for row in range(8):
                bitmap |= (rows[8 * y + row] >> 8 * x & 255) << 8 * row
            grid[LEAVES_A_SIDE * y + x] = write_part(numbering, output, LEAF_LEVEL, bitmap, LEAF_MARK)
    for level in range(LEAF_LEVEL + 1, TILE_LEVEL + 1):
        for y in range(TILE_SIDE >> level):
            for x in range(TILE_SIDE >> level):
                nw = 2 * (LEAVES_A_SIDE * y + x)
                sw = nw + LEAVES_A_SIDE
                north, south = grid[nw] << 32 | grid[nw + 1], grid[sw] << 32 | grid[sw + 1]
                grid[LEAVES_A_SIDE * y + x] = write_part(numbering, output, level, north, south)
    return grid[0]


@entry
def write_nodes(
    numbering: Numbering, output: Output, batch: Nodes, chosen: Array[U32], count: int, lines: Array[U32]
) -> None:
    """Takes nodes by rising level. `lines` gets their numbers in the file, by their numbers in the batch."""
    for index in range(count):
        node = batch.entries[chosen[index]]
        if node.level == TILE_LEVEL:
            lines[chosen[index]] = write_tile(numbering, output, bitmap_of(batch, node))
        else:
            four = node.children
            north, south = lines[four[0]] << 32 | lines[four[1]], lines[four[2]] << 32 | lines[four[3]]
            put_parent(output, node.level, north, south)
            lines[chosen[index]] = numbering.parts.count + numbering.branches
            numbering.branches += 1
