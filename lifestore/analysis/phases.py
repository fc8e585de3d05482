"""The stored phases of a periodic future, and the universes that they give. No NumPy: queries import this.

A future is a union of groups, each with one period and displacement. A group's phases are lists of patches:
a column and a row as 64-bit integers, then 32 rows of 32 cells, all little-endian.
"""

import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import lz4.frame

from lifestore.integers import from_text, to_text
from lifestore.tree import bitmaps
from lifestore.tree.cells import from_squares
from lifestore.tree.geometry import Box, Motion
from lifestore.tree.node import MIN_ROOT_LEVEL, Node, empty, tile
from lifestore.tree.tile import TILE_BYTES
from lifestore.tree.transform import move_tiles, union

PATCH_BYTES = 144
_PLACE = struct.Struct("<qq")
_PHASES_KEPT = 256


class Group(NamedTuple):
    motion: Motion
    starts: bytes
    """For each phase the number of its first patch, then the number of patches."""
    patches: bytes


def root_of(patches: bytes | memoryview, column: int, row: int) -> Node:
    """The tree of some patches, whose (0, 0) is the corner of the tile at `column` and `row`."""
    return from_squares({place: tile(bits.tobytes()) for place, bits in _tiles(patches, column, row).items()})


def _tiles(patches: bytes | memoryview, column: int, row: int) -> dict[tuple[int, int], memoryview]:
    tiles: dict[tuple[int, int], memoryview] = {}
    view = memoryview(patches)
    for start in range(0, len(view), PATCH_BYTES):
        x, y = _PLACE.unpack_from(view, start)
        place = column + (x >> 1), row + (y >> 1)
        if place not in tiles:
            tiles[place] = memoryview(bytearray(TILE_BYTES)).cast("I")
        first = (x & 1) + 64 * (y & 1)
        tiles[place][first : first + 63 : 2] = view[start + _PLACE.size : start + PATCH_BYTES].cast("I")
    return tiles


def pack(groups: Sequence[Group], generation: int, origin: tuple[int, int]) -> tuple[dict[str, Any], bytes]:
    """A fate's details and phases, for groups whose first phase is at `generation`."""
    layout = {
        "generation": to_text(generation),
        "origin": list(map(to_text, origin)),
        "groups": [list(group.motion) for group in groups],
    }
    packed = lz4.frame.compress(b"".join(part for group in groups for part in (group.starts, group.patches)))
    return {"phases": layout}, packed


class Phases:
    """Reads what `pack` made."""

    def __init__(self, details: Mapping[str, Any], packed: bytes) -> None:
        layout, rest = details["phases"], memoryview(lz4.frame.decompress(packed))
        self._start, self._origin = from_text(layout["generation"]), tuple(map(from_text, layout["origin"]))
        self._groups = []
        for period, dx, dy in layout["groups"]:
            starts, patches = rest[: (period + 1) * 8].cast("q"), rest[(period + 1) * 8 :]
            self._groups.append((Motion(period, dx, dy), starts, patches))
            rest = patches[starts[period] * PATCH_BYTES :]
        self._together = lru_cache(_PHASES_KEPT)(self._make_together)
        self._bits = lru_cache(_PHASES_KEPT)(self._make_bits)

    def root_at(self, generation: int, box: Box | None = None) -> Node:
        """It is right inside `box`, and may lack cells outside."""
        still, moved = [], defaultdict[tuple[int, int], int](int)
        for number, ((period, dx, dy), _, _) in enumerate(self._groups):
            cycles, phase = divmod(generation - self._start, period)
            if dx or dy:
                move_tiles(self._bits(number, phase), cycles * dx, cycles * dy, moved, box)
            else:
                still.append((number, phase))
        ships = from_squares({place: bitmaps.tile_of(bits) for place, bits in moved.items()})
        return union(self._together(*still), ships)

    def _make_together(self, *phases: tuple[int, int]) -> Node:
        roots = (root_of(self._patches(*each), *self._origin) for each in phases)
        return reduce(union, roots, empty(MIN_ROOT_LEVEL))

    def _make_bits(self, group: int, phase: int) -> dict[tuple[int, int], int]:
        tiles = _tiles(self._patches(group, phase), *self._origin)
        return {place: int.from_bytes(bitmap, "little") for place, bitmap in tiles.items()}

    def _patches(self, group: int, phase: int) -> memoryview:
        _, starts, patches = self._groups[group]
        return patches[starts[phase] * PATCH_BYTES : starts[phase + 1] * PATCH_BYTES]
