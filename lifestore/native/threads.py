"""Threads that help in a kernel for one slice of work, and finding out how they are best used."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

Choice = TypeVar("Choice")

SLICES_PER_TRIAL = 10


@contextmanager
def helping(jobs: Iterable[Callable[[], object]], dismiss: Callable[[], None]) -> Iterator[None]:
    """Runs each job on a thread during the block. `dismiss` makes them return."""
    started = []
    try:
        for job in jobs:
            (thread := threading.Thread(target=job, daemon=True)).start()
            started.append(thread)
        yield
    finally:
        dismiss()
        for thread in started:
            thread.join()


class Trials(Generic[Choice]):
    """Chooses the quicker of two ways. A machine's load changes, so now and then it tries the slower one."""

    def __init__(self, first: Choice, second: Choice) -> None:
        self._costs, self._slices = {first: 0.0, second: 0.0}, 0

    def choose(self) -> Choice:
        self._slices += 1
        return (min if self._slices % SLICES_PER_TRIAL else max)(self._costs, key=self._costs.__getitem__)

    def report(self, choice: Choice, work: int, seconds: float) -> None:
        self._costs[choice] = seconds / max(work, 1)
