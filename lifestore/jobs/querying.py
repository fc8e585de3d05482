"""Queries of many patterns and generations at once, here or on a cluster."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from lifestore import stopping
from lifestore.errors import LifestoreError
from lifestore.integers import abbreviate
from lifestore.jobs.failures import Failures
from lifestore.queries.answers import Answer, Answerer, Subject
from lifestore.queries.call import CallContext
from lifestore.state import State
from lifestore.store.snapshots import Figures, Snapshot
from lifestore.tree.geometry import Box

_MOST_PATTERNS_IN_A_BATCH = 16
_FEWEST_BATCHES = 256


class NoAnswer(NamedTuple):
    name: str
    reason: str


class Point(NamedTuple):
    generation: int
    in_range: bool


class Question(NamedTuple):
    subject: Subject
    points: Iterable[Point | NoAnswer]


def ask(
    call: CallContext,
    failures: Failures,
    questions: Iterable[Question],
    window: Box | None,
    stored_only: bool,
) -> Iterator[Answer | NoAnswer]:
    for number, (subject, points) in enumerate(questions):
        with failures.of(subject.name):
            if number:
                stopping.check()
            answerer = Answerer(call, subject, window)
            for point in points:
                yield point if isinstance(point, NoAnswer) else answer_at(answerer, point, stored_only)


def answer_at(answerer: Answerer, point: Point, stored_only: bool) -> Answer | NoAnswer:
    answerer.series = point.in_range
    if not stored_only:
        return answerer.answer(point.generation)
    return answerer.known_answer(point.generation) or NoAnswer(
        answerer.name, f"generation {abbreviate(point.generation)} of {answerer.name!r} is not stored"
    )


class _Job(NamedTuple):
    """What a worker needs to compute one pattern's missing answers."""

    name: str
    start: State
    points: list[Point]
    window: Box | None


def ask_cluster(
    call: CallContext,
    failures: Failures,
    questions: Iterable[Question],
    count: int,
    window: Box | None,
    scheduler: str,
) -> Iterator[Answer | NoAnswer]:
    """Gives what `ask` would, in the same order. Only what is not known here goes to the workers."""
    from lifestore.jobs.workers import run_all

    # For each pattern not yet given, its answers. Those that a worker still owes are None.
    waiting = deque[list[Answer | NoAnswer | None]]()

    def jobs() -> Iterator[tuple[tuple[Answerer, list[Answer | NoAnswer | None]], _Job]]:
        for subject, asked in questions:
            with failures.of(subject.name):
                stopping.check()
                answerer, points = Answerer(call, subject, window), list(asked)
                known = [
                    p if isinstance(p, NoAnswer) else answerer.known_answer(p.generation) for p in points
                ]
                missing = [
                    p for p, each in zip(points, known, strict=True) if not each and isinstance(p, Point)
                ]
                start = answerer.start_for(min(missing).generation) if missing else None
                waiting.append(known)
                if start:
                    yield (answerer, known), _Job(subject.name, start, missing, window)

    batch = min(count // _FEWEST_BATCHES + 1, _MOST_PATTERNS_IN_A_BATCH)
    for finished in chain(run_all(call, _compute, jobs(), scheduler=scheduler, batch=batch), [[]]):
        for (answerer, answers), computed in finished:
            if isinstance(computed, LifestoreError):
                failures.add(answerer.name, computed)
                answers[:] = filter(None, answers)
            else:
                arrivals = (_kept(answerer, *each) for each in computed)
                answers[:] = [known or next(arrivals) for known in answers]
        call.save_if_due()
        while waiting and all(waiting[0]):
            yield from filter(None, waiting.popleft())


def _compute(call: CallContext, job: _Job) -> list[tuple[Answer, State | None]]:
    """Each answer, and its whole universe where that is to be kept as a snapshot."""
    answerer, found = Answerer(call, Subject(job.name, job.start), job.window), []
    for generation, answerer.series in job.points:
        found.append(
            (answerer.answer(generation), None if answerer.series or job.window else answerer.latest)
        )
    return found


def _kept(answerer: Answerer, answer: Answer, whole: State | None) -> Answer:
    if not answerer.window:
        figures = Figures(answer.generation, answer.population, answer.bbox, bytes.fromhex(answer.digest))
        answerer.keep(Snapshot(whole, answer.bbox) if whole else figures)
    return answer
