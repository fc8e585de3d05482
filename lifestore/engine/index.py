"""The hash index's memory. It grows in place, since clearing fresh pages costs more than moving entries."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lifestore.engine import kernels
from lifestore.engine.kernels import layout
from lifestore.engine.memory import Region
from lifestore.engine.parallel import Range, in_parallel, slices
from lifestore.native.layout import pointer

ENTRY_BYTES = layout.BUCKET_BYTES // layout.BUCKET_ENTRIES
MAX_ENTRIES = 10**9
"""Just under what 30-bit ids allow."""
MAX_LOAD = 0.75
FIRST_BUCKETS = 1 << 13
BUCKET_SLICE = 1 << 14


class Index:
    def __init__(self, shared: layout.Cache, workers: list[layout.Worker], items: int, slack: int) -> None:
        """For arrays that hold `items` in all, of which `slack` may be added past the index's limit."""
        self._shared, self._workers = shared, workers
        self._most_buckets = max(_buckets_for(min(items, MAX_ENTRIES)), FIRST_BUCKETS)
        self._overflow = slack // 4  # Probing never wraps round, so the end has room for whatever overflows.
        self._buckets = Region(layout.Bucket, self._most_buckets + self._overflow, huge_pages=True).array
        shared.index = shared.index_pages.words = pointer(self._buckets)
        self._resize(FIRST_BUCKETS)

    def _resize(self, buckets: int) -> None:
        shared = self._shared
        shared.spare_bytes -= (buckets - shared.buckets) * layout.BUCKET_BYTES
        shared.buckets, shared.entry_limit = buckets, int(buckets * layout.BUCKET_ENTRIES * MAX_LOAD)

    def grow(self, entry_limit: int) -> None:
        """Entries move up in proportion, so they go in waves from the top, each to where none is left."""
        old, new = self._shared.buckets, min(_buckets_for(entry_limit), self._most_buckets)
        unmoved = self._independent_ranges()
        self._resize(new)
        strays = []
        while wave := [span for span in unmoved if span[0] * new // old >= unmoved[-1][1]]:
            strays += self._reindex(self._buckets, old, layout.GROWING, wave)
            del unmoved[-len(wave) :]
        bottom = self._buckets[: unmoved[-1][1]]
        copy = bottom.copy()
        bottom.view("u8").fill(0)
        entries = np.concatenate(strays + self._reindex(copy, old, layout.GROWING, unmoved))
        kernels.add_strays(self._shared, entries, len(entries))

    def foresee(self, entry_limit: int) -> None:
        """Lets idle threads touch the memory for the next growth."""
        buckets = min(_buckets_for(entry_limit), self._most_buckets)
        self._shared.index_pages.count = buckets * layout.BUCKET_BYTES // layout.HUGE_PAGE

    def drop_freed(self, occasion: int) -> None:
        """No entry moves up, so none strays."""
        self._reindex(self._buckets, self._shared.buckets, occasion, self._independent_ranges())

    def _reindex(
        self, source: NDArray[Any], old: int, occasion: int, ranges: list[Range]
    ) -> list[NDArray[Any]]:
        """Gives the entries that found no room in their range's part of the index."""
        new, left_over = self._shared.buckets, []

        def move(_: layout.Worker, start: int, stop: int) -> None:
            first = start * new // old
            fills = np.zeros(stop * new // old - first, np.uint8)
            strays = np.empty((stop - start) * layout.BUCKET_ENTRIES, np.int64)
            details = layout.Move(start, stop, first, len(fills), occasion, pointer(fills), pointer(strays))
            left_over.append(strays[: kernels.reindex(self._shared, source, details)].copy())

        in_parallel(self._workers, move, ranges)
        return left_over

    def _independent_ranges(self) -> list[Range]:
        """Parts that no entry has overflowed between: each ends on a bucket that is not full."""
        cuts = [0]
        for _, cut in slices(self._shared.buckets + self._overflow, BUCKET_SLICE):
            while self._buckets["hashes"][cut - 1, -1]:
                cut += 1
            cuts.append(cut)
        return list(pairwise(cuts))


def _buckets_for(entries: int) -> int:
    return int(entries / MAX_LOAD) // layout.BUCKET_ENTRIES
