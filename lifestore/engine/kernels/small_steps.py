"""A short advance of a small universe and its population, in one call, for loops of many such steps."""

from lifestore.engine.kernels.goal import ask_universe, work
from lifestore.engine.kernels.layout import (
    AWAITED_MASK,
    EMPTY,
    GAVE_UP,
    GOAL_TASK,
    LEVELS,
    QUARTER_FLAG,
    QUARTER_WORDS,
    STUB,
    Cache,
    Worker,
)
from lifestore.engine.kernels.squares import east_of, quarter_at, west_of
from lifestore.native.kernel import as_words, count_ones, entry, inline, trailing_zeros
from lifestore.native.layout import U32, Array

MOST_RESULTS = 20_000
MOST_VISITS = 20_000


@inline
def count_cells(cache: Cache, root: int, trail: Array[U32]) -> int:
    """Visits shared nodes again and again, so it gives up on a large universe."""
    trail[0], depth, cells = root, 1, 0
    for _ in range(MOST_VISITS):
        if not depth:
            return cells
        depth -= 1
        item = trail[depth]
        if item & QUARTER_FLAG:
            for i in range(QUARTER_WORDS):
                cells += count_ones(as_words(quarter_at(cache, item).rows)[i])
        elif cache.records[item].south == STUB:
            break
        else:
            for two in (cache.records[item].north, cache.records[item].south):
                for child in (west_of(two), east_of(two)):
                    trail[depth] = child
                    depth += child != EMPTY
    return GAVE_UP


@entry
def advance_small(cache: Cache, worker: Worker, root: int, level: int, generations: int) -> int:
    """Leaves the root as the goal's answer, and returns its population. Gives up at any need for Python."""
    goal, until = cache.tasks[GOAL_TASK], worker.computed + MOST_RESULTS
    cache.mixed_level = LEVELS
    while generations:
        if cache.records[root].south == STUB:
            return GAVE_UP
        ask_universe(cache, worker, root, level, trailing_zeros(generations), trailing_zeros(generations))
        cache.pause = not goal.countdown & AWAITED_MASK
        work(cache, worker, until)
        if goal.countdown & AWAITED_MASK:
            return GAVE_UP
        root, level, generations = goal.slots[0], goal.level - 2, generations & generations - 1
    return count_cells(cache, root, worker.trail)
