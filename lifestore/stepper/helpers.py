"""The threads that help to step a sparse board."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from lifestore.stepper import kernels
from lifestore.stepper.kernels.sparse_layout import Patches

SLICES_PER_TRIAL = 12
SERIAL_SHARE = 0.25


class Helpers:
    """They spin while they wait, which loses time on a busy machine. So slices are timed with and without."""

    def __init__(self, board: Patches, most: int) -> None:
        self._board, self._most, self._slices = board, most, 0
        self._seconds_for_work = {True: 0.0, False: 0.0}

    def expected_gain(self, useful: int) -> float:
        return 1 / (SERIAL_SHARE + (1 - SERIAL_SHARE) / (1 + min(useful, self._most)))

    @contextmanager
    def at_work(self, useful: int) -> Iterator[None]:
        """For one slice, in which up to that many would have enough to do."""
        board, count, costs = self._board, min(useful, self._most), self._seconds_for_work
        if not count:
            yield
            return
        self._slices += 1
        is_helped = (min if self._slices % SLICES_PER_TRIAL else max)(costs, key=costs.__getitem__)
        began, work, started = time.perf_counter(), board.work, []
        board.threads, board.share.is_over = 1 + count * is_helped, 0
        try:
            for number in range(1, board.threads):
                thread = threading.Thread(target=kernels.help_out, args=(board, number), daemon=True)
                thread.start()
                started.append(thread)
            yield
        finally:
            board.share.is_over = 1
            for thread in started:
                thread.join()
            board.threads = 1
        costs[is_helped] = (time.perf_counter() - began) / max(board.work - work, 1)
