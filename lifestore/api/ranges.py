"""The generations of a series, in runs that can be computed together."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import lt
from typing import Any

from lifestore.api.arguments import Generation
from lifestore.errors import InputError, LifestoreError, LimitError
from lifestore.integers import abbreviate

MAX_POINTS = 10**7


class Generations(Iterator[int]):
    """From `start` to `end`, which is included even where the steps would pass it."""

    def __init__(self, start: int, end: int, step: int) -> None:
        if end < start:
            raise InputError(f"the range ends at {abbreviate(end)}, before its start at {abbreviate(start)}")
        if (end - start) // step > MAX_POINTS:
            raise LimitError(f"a range has at most {MAX_POINTS:,} points; use a larger step")
        self._next, self._end, self._step = start, end, step

    def __next__(self) -> int:
        if (generation := self._next) > self._end:
            raise StopIteration
        self._next = min(generation + self._step, self._end) if generation < self._end else self._end + 1
        return generation

    def take_rest(self) -> list[Sequence[int]]:
        """Uses it up."""
        steps, self._next = range(self._next, self._end + 1, self._step), self._end + 1
        return [steps] + [[self._end]] * (steps[-1] < self._end) if steps else []


def rising_runs(
    moments: Iterable[Generation], resolve: Callable[[Generation], int]
) -> Iterator[Sequence[int]]:
    """Other iterators are not read ahead, since what they give next may depend on the answers so far."""
    for run in moments.take_rest() if isinstance(moments, Generations) else [moments]:
        if isinstance(run, range | list | tuple) and _rises_within_bounds(run, resolve):
            yield run
        else:
            yield from ([resolve(moment)] for moment in run)


def _rises_within_bounds(run: Sequence[Any], resolve: Callable[[Generation], int]) -> bool:
    try:
        if isinstance(run, range):
            rises = run.step > 0
        else:
            rises = all(type(each) is int for each in run) and all(map(lt, run, run[1:]))
        return rises and len(run) > 0 and resolve(run[0]) <= resolve(run[-1])
    except (LifestoreError, OverflowError):  # An error belongs where its generation comes.
        return False
