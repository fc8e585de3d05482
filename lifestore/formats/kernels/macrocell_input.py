"""Reads a macrocell file's nodes, and paints those of a tile's size.

A bitmap of up to 8x8 is one word: byte y is row y, and bit x of that is column x.
"""

from lifestore.formats.kernels.characters import (
    NEWLINE,
    character_at,
    is_digit,
    number_between,
    skip_blanks,
    skip_digits,
)
from lifestore.formats.kernels.layout import (
    AT_NOTE,
    BAD_STATE,
    BOUNDARY_STATE,
    DONE,
    FULL,
    LEAF_LEVEL,
    MALFORMED,
    TOO_DEEP,
    UNDEFINED_CHILD,
    WRONG_LEVEL,
    NodeList,
)
from lifestore.native.kernel import entry, inline, kernel
from lifestore.native.layout import U8, Array
from lifestore.tree.tile import TILE_SIDE

DOT, STAR, DOLLAR, HASH = b".*$#"
MAX_DIGITS = 12


@inline
def bitmap_of(nodes: NodeList, node: int) -> int:
    return nodes.children[4 * node] | nodes.children[4 * node + 1] << 32


@inline
def set_bitmap(nodes: NodeList, node: int, bitmap: int) -> None:
    nodes.children[4 * node] = bitmap
    nodes.children[4 * node + 1] = bitmap >> 32


@kernel
def read_number(nodes: NodeList) -> int:
    """The next number on the line, or -1."""
    start = skip_blanks(nodes.text, nodes.length, nodes.position)
    nodes.position = end = skip_digits(nodes.text, nodes.length, start)
    return number_between(nodes.text, start, end) if 0 < end - start <= MAX_DIGITS else -1


@kernel
def read_leaf(nodes: NodeList) -> int:
    x = y = bitmap = 0
    position = nodes.position
    while True:
        character = character_at(nodes.text, nodes.length, position)
        if character == DOLLAR:
            x, y = 0, y + 1
        elif character == DOT:
            x += 1
        elif character == STAR and x < 8 and y < 8:
            bitmap |= 1 << 8 * y + x
            x += 1
        else:
            break
        position += 1
    nodes.position = position
    nodes.levels[nodes.count] = LEAF_LEVEL
    set_bitmap(nodes, nodes.count, bitmap)
    return DONE


@kernel
def read_parent(nodes: NodeList) -> int:
    """Reads `level nw ne sw se`. At level 1, which multi-state files have, those are cells' states."""
    level = read_number(nodes)
    if level < 1:
        return MALFORMED
    if level > nodes.max_level:
        return TOO_DEEP
    bitmap = 0
    for quadrant in range(4):
        child = read_number(nodes)
        if child < 0:
            return MALFORMED
        if level == 1:
            if child == BOUNDARY_STATE or (child > 1 and not nodes.has_history):
                return BAD_STATE
        elif child >= nodes.count:
            return UNDEFINED_CHILD
        elif child and nodes.levels[child] != level - 1:
            return WRONG_LEVEL
        else:
            nodes.is_child[child] = 1
            nodes.children[4 * nodes.count + quadrant] = child
        if level <= LEAF_LEVEL:
            part = child & 1 if level == 1 else bitmap_of(nodes, child)
            bitmap |= part << ((8 * (quadrant >> 1) + (quadrant & 1)) << level - 1)
    nodes.levels[nodes.count] = level
    if level <= LEAF_LEVEL:
        set_bitmap(nodes, nodes.count, bitmap)
    return DONE


@entry
def read_nodes(nodes: NodeList) -> int:
    """Reads until a line needs Python, and leaves `position` in that line."""
    while nodes.position < nodes.length:
        nodes.position = skip_blanks(nodes.text, nodes.length, nodes.position)
        first = character_at(nodes.text, nodes.length, nodes.position)
        if first == HASH:
            return AT_NOTE
        if first != NEWLINE:
            if nodes.count == nodes.capacity:
                return FULL
            outcome = read_parent(nodes) if is_digit(first) else read_leaf(nodes)
            if outcome != DONE:
                return outcome
            nodes.position = skip_blanks(nodes.text, nodes.length, nodes.position)
            if character_at(nodes.text, nodes.length, nodes.position) != NEWLINE:
                return MALFORMED
            nodes.count += 1
        nodes.position += 1
    return DONE


@entry
def paint_nodes(nodes: NodeList, chosen: Array[int], count: int, tiles: Array[U8]) -> None:
    """Paints each chosen node, no larger than a tile, into the top left of a blank tile."""
    for index in range(count):
        depth = max(nodes.levels[chosen[index]] - LEAF_LEVEL, 0)
        path = 0
        while path < 1 << 2 * depth:
            node, below, x, y = chosen[index], depth, 0, 0
            while node and below:
                below -= 1
                quadrant = path >> 2 * below & 3
                node = nodes.children[4 * node + quadrant]
                x, y = 2 * x + (quadrant & 1), 2 * y + (quadrant >> 1)
            if node:
                bitmap = bitmap_of(nodes, node)
                for row in range(8):
                    tiles[(index * TILE_SIDE + 8 * y + row) * 8 + x] = bitmap >> 8 * row
            path += 1 << 2 * below
