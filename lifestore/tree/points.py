"""Many cells at once, as arrays with a row of x and y for each. `cells.py` takes those that pass a word."""

import marshal
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lifestore import stopping
from lifestore.errors import InputError
from lifestore.tree import cells, kernels, mosaic
from lifestore.tree.geometry import corner
from lifestore.tree.kernels.layout import Listing
from lifestore.tree.keys import KeyTable, grown
from lifestore.tree.node import Node
from lifestore.tree.tile import TILE_WORDS
from lifestore.tree.transform import union

Cells: TypeAlias = NDArray[np.int64]

WORD_LEVEL = 63
"""The cells of a root of up to this level have coordinates that fit a word."""
AT_A_TIME = 1 << 13
"""So many cells stay in the processor's cache."""
_FIRST_ROOM = 16
_MARSHALLED_PAIR = np.dtype("u1,<i4,u1,<i4,u1,<i4")
_MARSHALLED_HEAD = 5


def from_pairs(live: Any) -> Node:
    """From an array, or from whatever else gives pairs of integers."""
    far: list[tuple[int, int]] = []

    def parts() -> Iterator[Cells]:
        for some in _slices(live):
            if isinstance(some, np.ndarray):
                yield np.ascontiguousarray(some, np.int64)
            elif (words := _as_words(some)) is not None:
                yield words
            else:
                exact = cells.exact_pairs(some)
                try:
                    yield np.fromiter(chain.from_iterable(exact), np.int64, 2 * len(exact)).reshape(-1, 2)
                except OverflowError:
                    far.extend(exact)

    near = mosaic.from_tiles(*painted(parts()))
    return union(near, cells.from_cells(far)) if far else near


def _slices(live: Any) -> Iterator[list[Any] | NDArray[Any]]:
    """Arrays among them have two columns of integers that fit a word."""
    is_words = type(live) in (np.ndarray, np.memmap) and live.dtype.kind in "iu" and live.shape[1:] == (2,)
    if type(live) is list or (
        is_words and (np.can_cast(live.dtype, np.int64) or not live.max(initial=0) >> 63)
    ):
        return (live[first : first + AT_A_TIME] for first in range(0, len(live), AT_A_TIME))
    try:
        rest = iter(live)
    except TypeError as error:
        raise InputError(f"cells are pairs of integers: {error}") from error
    return iter(lambda: list(islice(rest, AT_A_TIME)), [])


def _as_words(pairs: list[Any]) -> Cells | None:
    """None unless they are all tuples, or all lists, of two plain integers of up to 32 bits.

    Nothing else reads Python's objects half as fast as `marshal`. It writes a letter for each one's type,
    and then four bytes: an integer's value, or a sequence's length.
    """
    try:
        data = marshal.dumps(pairs, 2)[_MARSHALLED_HEAD:]
    except ValueError:
        return None
    size = _MARSHALLED_PAIR.itemsize
    if len(data) != len(pairs) * size or data[::5] not in (b"(ii" * len(pairs), b"[ii" * len(pairs)):
        return None
    fields, words = np.frombuffer(data, _MARSHALLED_PAIR), np.empty((len(pairs), 2), np.int64)
    words[:, 0], words[:, 1] = fields["f3"], fields["f5"]
    return words if (fields["f1"] == 2).all() else None


def painted(parts: Iterable[Cells]) -> tuple[NDArray[np.uint64], mosaic.Places]:
    """The tiles that hold the cells, and their places."""
    places, bitmaps = KeyTable(_FIRST_ROOM), np.zeros((_FIRST_ROOM, TILE_WORDS), np.uint64)
    for part in parts:
        stopping.check()
        while len(part := part[kernels.paint_cells(places.layout, bitmaps, len(bitmaps), part, len(part)) :]):
            bitmaps = grown(bitmaps, len(bitmaps) + 1)
            places.reserve(len(bitmaps) - places.count)
    return bitmaps[1 : places.count], places.keys[1 : places.count]


def listed(tiles: mosaic.Tiles, room: int) -> Iterator[Cells]:
    """The cells row by row, up to `room` at a time, which is at least a tile's side or else all of them."""
    at, count = Listing(), len(tiles.numbers)
    while at.first < count:
        stopping.check()
        part = np.empty((room, 2), np.int64)
        yield part[: kernels.list_cells(at, *tiles, count, part, room)]


def all_listed(tiles: mosaic.Tiles, population: int) -> Cells:
    return next(listed(tiles, population), np.empty((0, 2), np.int64))


def tiles_in(root: Node) -> mosaic.Tiles:
    """For a root of up to WORD_LEVEL."""
    return mosaic.tiles_of([(*corner(root), root)])


def to_array(root: Node) -> NDArray[Any]:
    """Of words where all the coordinates fit them, and otherwise of Python's integers."""
    if root.level <= WORD_LEVEL:
        return all_listed(tiles_in(root), root.population)
    exact = list(cells.cells(root))
    try:
        return np.array(exact, np.int64)
    except OverflowError:
        return np.array(exact, object)


def to_pairs(root: Node) -> Iterator[tuple[int, int]]:
    if root.level > WORD_LEVEL:
        return cells.cells(root)
    parts = listed(tiles_in(root), AT_A_TIME)
    return chain.from_iterable(zip(*map(_as_integers, part.T), strict=True) for part in parts)


def _as_integers(words: NDArray[np.int64]) -> Any:
    """Where they lie close together, equal ones share an object, which saves both time and memory."""
    if len(words) > AT_A_TIME // 2:
        least, most = int(words.min()), int(words.max())
        if 2 * (most - least) < len(words):
            return np.arange(least, most + 1).astype(object)[words - least].tolist()
    return words.tolist()
