"""Shares a pass over an array among the engine's threads."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from lifestore.engine.kernels.layout import Worker

Range = tuple[int, int]


def slices(count: int, size: int) -> list[Range]:
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def in_parallel(
    workers: list[Worker], job: Callable[[Worker, int, int], object], ranges: Sequence[Range]
) -> None:
    """Threads take the ranges in order, each with a worker of its own."""
    waiting = deque(ranges)

    def work(worker: Worker) -> None:
        while True:
            try:
                start, stop = waiting.popleft()
            except IndexError:
                return
            job(worker, start, stop)

    with ThreadPoolExecutor(len(workers)) as threads:
        helping = threads.map(work, workers[1 : len(ranges)])
        work(workers[0])
        list(helping)
