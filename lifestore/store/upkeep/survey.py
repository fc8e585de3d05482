"""One pass that verifies every node row and finds its children, for `check`, `gc` and `merge`.

Asking the index about each row would take most of the time, so it is seldom asked:

- It is read through first, and a hash of each entry is added to a sum for the entry's chunk of ids. If that
  chunk's rows give the same sum, the index is right about them all.
- Most children were written shortly before their parents, or are common. A cache of fixed size finds those.

Ids have long gaps, so rows are known here by *place*: where they would be if only chunks with rows counted.
"""

import pickle
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Table

from lifestore.errors import DamageError
from lifestore.store import schema
from lifestore.store.connections import explained
from lifestore.store.upkeep import kernels, node_scan
from lifestore.store.upkeep.kernels.layout import CHUNK, CHUNK_BITS, EMPTY, MISSING, SUMS, WAYS
from lifestore.store.upkeep.node_scan import NO_ROW, Chunk, Digests, Integers
from lifestore.store.upkeep.stages import Progress, reported

Places = NDArray[np.uint32]
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

BUCKETS = 1 << 18
_CHUNKS_PER_SLICE = 4
_AHEAD = 2
_SPILL_IN_MEMORY = 1 << 20


class Survey:
    """`rows` counts those that were read, and `faults` those that mismatch their digests or lack a child.

    `marks` has a number for each place, at first 1 where the whole tree below is sound. With a `spill`,
    the survey can later go through the links and the index again.
    """

    def __init__(
        self, connection: Connection, stage: str, progress: Progress | None, spill: "Spill | None" = None
    ) -> None:
        self._connection, self._spill = connection, spill
        self.starts = node_scan.chunk_starts(connection)
        self._bounds = np.array([-2 * CHUNK, *self.starts])  # The first holds EMPTY and MISSING.
        self.marks = np.zeros(CHUNK * len(self._bounds), np.uint16)
        self.marks[EMPTY] = 1
        self.rows = self.faults = 0
        self._misdirected = np.zeros(0, np.int64)  # A word each of some digests that lead to other rows.
        self._sums = np.zeros(SUMS, np.int64)
        self._slices = len(self.starts) // _CHUNKS_PER_SLICE + 1
        entries = [self._read_index(index, progress) for index in schema.INDEXES]
        self._cache = np.zeros((BUCKETS, WAYS, 2), np.int64)
        chunks = (node_scan.read_chunk(connection, start) for start in self.starts)
        for chunk, digests in _meanwhile(Chunk.digests, reported(progress, stage, chunks, len(self.starts))):
            self._link(*self._verified(chunk, *digests))
        del self._cache
        self.is_index_whole = min(entries) >= 0 and sum(entries) == self.rows

    def locate(self, digests: Digests) -> Places:
        places = self.places(node_scan.locate(self._connection, digests))
        if len(self._misdirected):
            places[np.isin(digests[:, 0], self._misdirected)] = MISSING
        return places

    def places(self, ids: Integers) -> Places:
        chunks = self._bounds.searchsorted(ids, "right") - 1
        offsets = ids - self._bounds[chunks]
        return np.where(offsets >> CHUNK_BITS, MISSING, chunks << CHUNK_BITS | offsets).astype(np.uint32)

    def marks_of_chunks(self) -> Iterator[tuple[int, NDArray[np.uint16]]]:
        """Each chunk's first id, and a view of its marks."""
        return zip(self.starts, self.marks.reshape(-1, CHUNK)[1:], strict=True)

    def spread_marks(self) -> Iterator[tuple[NDArray[np.uint16], NDArray[np.uint16]]]:
        """Gives each row the highest mark of all that reach it. Yields final marks, and rows' lengths."""
        assert self._spill
        for places, children, lengths in self._spill.read(schema.nodes, backwards=True):
            kernels.spread_marks(self.marks, places, children, len(places))
            yield self.marks[places], lengths

    def index_entries(self, progress: Progress | None, stage: str) -> Iterator[tuple[Table, Digests, Places]]:
        """A slice at a time, in each index's order."""
        assert self._spill
        for index in schema.INDEXES:
            for digests, places in reported(progress, stage, self._spill.read(index), self._slices):
                yield index, digests, places

    def _read_index(self, index: Table, progress: Progress | None) -> int:
        """Counts its entries, or gives -1 if some could not be read."""
        slices = node_scan.index_slices(self._connection, index, self._slices)
        slices = reported(progress, "reading the index", slices, self._slices)
        read = sum(len(ids) for (_, ids), _ in _meanwhile(partial(self._note_entries, index), slices))
        with suppress(DamageError), explained(None):
            if read == self._connection.exec_driver_sql(f"SELECT count(*) FROM {index.name}").scalar():
                return read
        return -1

    def _note_entries(self, index: Table, entries: tuple[Digests, Integers]) -> None:
        digests, ids = entries
        kernels.tally(self._sums, digests, ids, len(ids), 1)
        if self._spill:
            self._spill.add(index, digests, self.places(ids))

    def _verified(
        self, chunk: Chunk, own: Digests, children: Digests
    ) -> tuple[Integers, Integers, Digests, Digests]:
        """The ids, lengths, digests and children of the rows that are what the index says."""
        kernels.tally(self._sums, own, chunk.ids, len(own), -1)
        if len(own) and not self._sums[chunk.start >> CHUNK_BITS & SUMS - 1]:
            self.rows += len(own)
            return chunk.ids, chunk.lengths, own, children
        chunk = node_scan.salvage_chunk(self._connection, chunk.start)
        own, children = chunk.digests()
        ids = node_scan.locate(self._connection, own)
        is_right = ids == chunk.ids
        self._misdirected = np.append(self._misdirected, own[~is_right & (ids != NO_ROW), 0])[:CHUNK]
        self.rows += len(own)
        self.faults += len(own) - int(is_right.sum())
        return chunk.ids[is_right], chunk.lengths[is_right], own[is_right], children[is_right.repeat(4)]

    def _link(self, ids: Integers, lengths: Integers, own: Digests, children: Digests) -> None:
        cache, mask = self._cache, len(self._cache) - 1
        places, child_places = self.places(ids), np.empty(len(children), np.uint32)
        kernels.remember(cache, mask, own, len(own), places)
        kernels.recall(cache, mask, children, len(children), child_places)
        if len(missed := np.flatnonzero(child_places == MISSING)):
            child_places[missed] = found = self.locate(children[missed])
            kernels.remember(cache, mask, children[missed], len(found), found)
        self.faults += kernels.mark_sound(self.marks, places, child_places, len(places))
        if self._spill:
            self._spill.add(schema.nodes, places, child_places, lengths.astype(np.uint16))


def _meanwhile(work: Callable[[Item], Outcome], items: Iterator[Item]) -> Iterator[tuple[Item, Outcome]]:
    """A second thread works on each item while SQLite, on this one, reads the next."""
    with ThreadPoolExecutor(1) as helper:
        begun: deque[tuple[Item, Future[Outcome]]] = deque()
        while True:
            begun += ((item, helper.submit(work, item)) for item in islice(items, _AHEAD - len(begun)))
            if not begun:
                return
            item, working = begun.popleft()
            yield item, working.result()


class Spill:
    """Arrays about tables' rows, which wait in a temporary file."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_SPILL_IN_MEMORY)  # noqa: SIM115
        self._positions: defaultdict[Table, list[int]] = defaultdict(list)

    def add(self, table: Table, *arrays: NDArray[Any]) -> None:
        self._positions[table].append(self._file.tell())
        pickle.dump(arrays, self._file, pickle.HIGHEST_PROTOCOL)

    def read(self, table: Table, *, backwards: bool = False) -> Iterator[tuple[NDArray[Any], ...]]:
        for position in self._positions[table][:: -1 if backwards else 1]:
            self._file.seek(position)
            yield pickle.load(self._file)

    def close(self) -> None:
        self._file.close()
