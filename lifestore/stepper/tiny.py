"""Counts the cells of a tiny pattern a short way ahead, in one call of a kernel."""

import numpy as np

from lifestore.native.layout import bytes_of, pointer
from lifestore.rules import LIFE
from lifestore.state import State
from lifestore.stepper import kernels
from lifestore.stepper.kernels.sparse_layout import NO_ROOM
from lifestore.stepper.sparse import BYTES_PER_PATCH, SparseBoard
from lifestore.tree.node import MIN_ROOT_LEVEL
from lifestore.tree.tile import TILE_WORDS

MOST_GENERATIONS = 512
MOST_PATCHES = 256
MOST_WORK = 1 << 15


class TinyCounter:
    def __init__(self) -> None:
        self._board = SparseBoard(LIFE, MOST_PATCHES * BYTES_PER_PATCH)
        self._board.grow(MOST_PATCHES)
        self._board.layout.work_limit = MOST_WORK
        tiles = np.zeros(4 * TILE_WORDS, np.uint64)
        self._tiles, self._address = bytes_of(tiles), pointer(tiles)

    def population(self, state: State, generations: int) -> int | None:
        """None unless it is little work. The rule has no grid."""
        rule, generation, root = state
        if root.level > MIN_ROOT_LEVEL or generations > MOST_GENERATIONS:
            return None
        board = self._board
        board.use_rule(rule)
        nw, ne, sw, se = root.children
        self._tiles[:] = b"".join((nw.bitmap, ne.bitmap, sw.bitmap, se.bitmap))
        population = kernels.count_afresh(board.layout, self._address, generation & 1, generations)
        return None if population == NO_ROOM else population
