"""The stored phases of a periodic future, and the universes that they give. No NumPy: queries import this.

A future is a union of groups, each with one period and displacement. A group's phases are lists of patches:
a column and a row as 64-bit integers, then 32 rows of 32 cells, all little-endian.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import lz4.frame

from lifestore.integers import from_text, to_text
from lifestore.tree.cells import from_squares
from lifestore.tree.node import Node, tile
from lifestore.tree.tile import TILE_BYTES
from lifestore.tree.transform import shift, union

PATCH_BYTES = 144
_PLACE = struct.Struct("<qq")


class Motion(NamedTuple):
    period: int
    dx: int
    dy: int


class Group(NamedTuple):
    motion: Motion
    starts: bytes
    """For each phase the number of its first patch, then the number of patches."""
    patches: bytes


def root_of(patches: bytes | memoryview, column: int, row: int) -> Node:
    """The tree of some patches, whose (0, 0) is the corner of the tile at `column` and `row`."""
    tiles: dict[tuple[int, int], memoryview] = {}
    view = memoryview(patches)
    for start in range(0, len(view), PATCH_BYTES):
        x, y = _PLACE.unpack_from(view, start)
        place = column + (x >> 1), row + (y >> 1)
        if place not in tiles:
            tiles[place] = memoryview(bytearray(TILE_BYTES)).cast("I")
        first = (x & 1) + 64 * (y & 1)
        tiles[place][first : first + 63 : 2] = view[start + _PLACE.size : start + PATCH_BYTES].cast("I")
    return from_squares({place: tile(bitmap.tobytes()) for place, bitmap in tiles.items()})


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
        self._layout, self._content = details["phases"], memoryview(lz4.frame.decompress(packed))

    def root_at(self, generation: int) -> Node:
        return reduce(union, self._groups_at(generation - from_text(self._layout["generation"])))

    def _groups_at(self, elapsed: int) -> Iterator[Node]:
        rest, origin = self._content, list(map(from_text, self._layout["origin"]))
        for period, dx, dy in self._layout["groups"]:
            cycles, phase = divmod(elapsed, period)
            starts, patches = rest[: (period + 1) * 8].cast("q"), rest[(period + 1) * 8 :]
            root = root_of(patches[starts[phase] * PATCH_BYTES : starts[phase + 1] * PATCH_BYTES], *origin)
            yield shift(root, cycles * dx, cycles * dy)
            rest = patches[starts[period] * PATCH_BYTES :]
