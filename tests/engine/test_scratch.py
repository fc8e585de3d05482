"""Universes that stay in the engine between steps behave like any others."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lifestore import Universe
from lifestore.evolution import scratch
from lifestore.rules import LIFE
from tests.support import naive_step, soup


def test_single_steps_follow_the_naive_stepper():
    live = soup(3, 16, 16)
    universe = Universe.from_cells(live)
    for generation in range(1, 200):
        universe, live = universe.advance(), naive_step(live, LIFE.table)
        assert (universe.generation, universe.population) == (generation, len(live))
    assert isinstance(universe._value, scratch.Resident)
    assert set(universe) == live


def test_a_universe_outlives_the_cache_that_held_it():
    live = soup(4, 10, 10)
    first, second = (Universe.from_cells(live).advance(30).advance(7) for _ in range(2))
    Universe.from_cells(live, "B36/S23").advance(5)
    assert set(first) == naive_step(live, LIFE.table, 37)
    assert set(second.advance(3)) == naive_step(live, LIFE.table, 40)


def test_threads_take_turns():
    def walk(seed):
        universe = Universe.from_cells(soup(seed, 12, 12))
        for _ in range(300):
            universe = universe.advance()
        return universe

    with ThreadPoolExecutor(4) as pool:
        walked = list(pool.map(walk, range(8)))
    assert walked == [Universe.from_cells(soup(seed, 12, 12)).advance(300) for seed in range(8)]


@pytest.mark.parametrize("rule", ["B3/S23", "B2/S", "B3/S2-i34q"])
def test_a_loop_that_only_counts_needs_no_engine_and_can_go_on(rule):
    firsts = [Universe.from_cells(soup(seed, 6, 6), rule, generation=seed) for seed in range(20)]
    reached = [first.advance(3 * first.generation + 1) for first in firsts]
    assert not any(each._value.handle for each in reached[1:])
    for first, each in zip(firsts, reached, strict=True):
        live = naive_step(first, first.rule.table, 3 * first.generation + 1)
        assert each.population == len(live)
        assert set(each.advance(first.generation % 2)) == naive_step(
            live, first.rule.table, first.generation % 2
        )


def test_a_count_that_is_too_much_work_falls_to_the_engine():
    first = Universe.from_cells(soup(1, 6, 6), "B1/S012345678")
    populations = {first.advance(500).population for _ in range(2)}
    assert populations == {scratch.advance(first.state, 500).population}
