"""Moves and turns a large tree, a level at a time. `transform.py` is the way in."""

import numpy as np

from lifestore import stopping
from lifestore.tree import kernels
from lifestore.tree.batch import Batch
from lifestore.tree.geometry import QUADRANTS
from lifestore.tree.keys import KeyTable
from lifestore.tree.node import Node
from lifestore.tree.rebuild import Bits
from lifestore.tree.tile import TILE_LEVEL, TILE_WORDS

_AT_A_TIME = 2048
"""So many tiles are still in the processor's cache when they are hashed."""


def recut(root: Node, dx: int, dy: int, quadrants: list[int]) -> list[Node]:
    """The quadrants of the square, twice as large, in which the root starts at (dx, dy). Each of them is then
    turned: it takes its own quadrants in the given order, and so on down to the cells."""
    source, (number,), _ = Batch.whole([root])
    x, y = (Bits(-offset % (1 << root.level), root.level) for offset in (dx, dy))
    around = np.zeros((3, 3), np.uint32)
    around[int(dy > 0), int(dx > 0)] = number
    parts, order = KeyTable(), np.array(quadrants)
    squares = np.array([around[row : row + 2, column : column + 2] for column, row in QUADRANTS])
    tops = parts.number(squares.view(np.int64).reshape(-1, 2))
    families, first = [], 1
    for level in range(root.level, TILE_LEVEL, -1):
        stopping.check()
        end = parts.count
        parts.reserve(4 * (end - first))
        families.append(children := np.empty((end - first, 4), np.uint32))
        across, down = (2 * bits.half(level) + (bits.aligned_to < level - 1) for bits in (x, y))
        kernels.split_parts(source.layout, parts.layout, first, end, across, down, order, children)
        first = end

    batch, numbers = Batch(), np.zeros(parts.count, np.uint32)
    batch.reserve(parts.count, parts.count - first)
    for start in range(first, parts.count, _AT_A_TIME):
        stopping.check()
        found = numbers[start : start + _AT_A_TIME]
        bitmaps, within = np.zeros((len(found), TILE_WORDS), np.uint64), (x.within_tile, y.within_tile)
        kernels.cut_tiles(source.layout, parts.keys[start:], len(found), *within, order, bitmaps)
        batch.add(np.full(len(found), TILE_LEVEL, np.uint16), tops, bitmaps, found)
    levels = np.array([*range(root.level, TILE_LEVEL, -1), 0], np.uint16)
    counts = [*map(len, families), parts.count - first]
    batch.add(levels.repeat(counts), np.concatenate(families), bitmaps[:0], numbers)
    return [batch.node(top, root.level) for top in numbers[tops].tolist()]
