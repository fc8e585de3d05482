"""Telling how far upkeep has come."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

Progress = Callable[[str, float], None]
"""Takes the name of a stage of upkeep, and the fraction of it that is done."""


def reported(progress: Progress | None, stage: str, steps: Iterable[T], total: float) -> Iterator[T]:
    for done, step in enumerate(steps):
        if progress:
            progress(stage, min(done / total, 1))
        yield step
