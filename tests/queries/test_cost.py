"""A large catalogue, or knowing more, must not make an answer cost more. Work is counted, not timed."""

import random
from collections import Counter

import pytest

from lifestore import Universe
from lifestore.analysis import derive
from lifestore.evolution.evolver import Evolver
from lifestore.queries import answers
from lifestore.store import records
from lifestore.tree import node

PLACES = [(x, y) for x in range(16) for y in range(16)]


@pytest.fixture
def calls(monkeypatch):
    """`calls.count(owner, name)` counts a function's calls under its name."""

    class Calls(Counter):
        def count(self, owner, name):
            real = getattr(owner, name)
            monkeypatch.setattr(owner, name, lambda *args: self.update([name]) or real(*args))

    return Calls()


@pytest.fixture
def computed(monkeypatch):
    """The generations from and to which the engine has been asked to go."""
    spans, real = [], Evolver.advance

    def advance(self, state, target, **options):
        spans.append((state.generation, target))
        return real(self, state, target, **options)

    monkeypatch.setattr(Evolver, "advance", advance)
    return spans


def soups(store, count):
    """All have one population and one box."""
    cells = (random.Random(seed).sample(PLACES, 128) for seed in range(count))
    return [store.add(f"soup-{n}", Universe.from_cells(each)) for n, each in enumerate(cells)]


def forget_fingerprints(store):
    with store.database.writing() as connection:
        connection.exec_driver_sql("DELETE FROM shapes")


@pytest.mark.parametrize("catalogue", ["soups", "soups without fingerprints", "copies"])
def test_a_query_of_all_reads_each_record_a_few_times(store, calls, catalogue):
    first, *_ = soups(store, 1 if catalogue == "copies" else 60)
    for distance in range(1, 60) if catalogue == "copies" else ():
        store.add("copy", first.at().shift(distance, 0))
    if catalogue == "soups without fingerprints":
        forget_fingerprints(store)
    calls.count(records, "from_row")
    assert len(list(store.query(at=[10]))) == 60
    assert 60 <= calls["from_row"] <= 4 * 60


@pytest.mark.parametrize("is_indexed", [True, False])
def test_identify_reads_only_the_matches(store, calls, is_indexed):
    copy = store[soups(store, 60)[7].at().rotate().shift(5, 10**30)]
    if not is_indexed:
        forget_fingerprints(store)
        assert copy.identify().matches == ["soup-7"]
    calls.count(records, "from_row")
    assert copy.identify().matches == ["soup-7"]
    assert calls["from_row"] == 1


def test_a_far_derived_answer_takes_a_few_nodes_a_level(store, calls):
    pentomino = store["r-pentomino"]
    pentomino.analyze()
    calls.count(node, "digest_of")
    assert pentomino.query(2**2000)[3::3] == (116, "derived")
    assert 2000 < calls["digest_of"] < 12 * 2000


def test_a_derived_window_or_series_does_not_rebuild_what_stays_still(store, calls):
    acorn = store["acorn"]
    acorn.analyze()
    calls.count(node, "digest_of")
    assert {each.origin for each in acorn.series(range(10**6, 10**6 + 100), (0, 0, 9, 9))} == {"derived"}
    assert 100 < calls["digest_of"] < 20 * 100


def test_the_engine_takes_over_a_series_that_is_slow_to_derive(store, monkeypatch, computed):
    generations, acorn = range(10**9, 10**9 + 4), store["acorn"]
    expected = [answer._replace(origin="derived") for answer in acorn.series(generations)]
    acorn.analyze()
    computed.clear()
    monkeypatch.setattr(answers, "_SECONDS_A_STEP", -1)
    assert list(store.query([acorn], range=(generations[0], generations[-1]), stored_only=True)) == expected
    assert computed == []
    assert list(acorn.series(generations)) == expected
    assert computed == [(generation, generation + 1) for generation in generations[:-1]]


def test_a_near_snapshot_beats_the_first_period(store, computed):
    pattern = store.pattern("glider", "B3/S23:T20,19")
    near = 5 * 1520 + 1500
    pattern.evolve(near)
    assert pattern.analyze().period == 1520
    computed.clear()
    pattern.at(near + 1)
    assert computed == [(near, near + 1)]


def test_a_large_copy_is_computed_over_a_short_step(store, monkeypatch):
    original = store["acorn"].catalogue()
    copy = store[original.at().shift(1, 1)]
    assert [original.query(generation).origin for generation in (1, 5000)] == ["computed"] * 2
    monkeypatch.setattr(answers, "_LARGE_POPULATION", 7)
    assert [copy.query(generation).origin for generation in (1, 5000)] == ["computed", "derived"]
    assert copy.query(1, stored_only=True).origin == "derived"


@pytest.mark.parametrize("turns", range(4))
def test_a_window_on_a_copy_moves_only_its_own_cells(store, monkeypatch, turns):
    store["acorn"].evolve(5000)
    first, box = store["acorn"].at(0).flip().rotate(turns).shift(1000, -70), (980, -100, 70, 50)
    copy, moved, real = store[first], [], derive.transform
    monkeypatch.setattr(
        derive, "transform", lambda root, *by: moved.append(root.population) or real(root, *by)
    )
    seen = copy.at(5000, box)
    assert seen and seen == first.advance(5000).window(*box)
    assert max(moved) == max(seen.population, 7)
