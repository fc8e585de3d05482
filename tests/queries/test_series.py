"""A series gives the same answers whichever way it is computed, and takes the way that suits it."""

import random
from itertools import count, islice

import pytest

from lifestore import InputError, Universe
from lifestore.evolution import sweep
from lifestore.queries import answers
from lifestore.stepper.sparse import SparseBoard
from tests.support import soup


@pytest.fixture
def boards(monkeypatch):
    """The generations at which one was laid."""
    laid, real = [], SparseBoard.of
    monkeypatch.setattr(
        SparseBoard, "of", lambda state, *rest: laid.append(state.generation) or real(state, *rest)
    )
    return laid


def figures(each):
    return each.generation, each.population, each.bbox, each.digest


def expected(first, generations):
    return [figures(first.advance(generation - first.generation)) for generation in generations]


@pytest.mark.parametrize("rule", ["B3/S23", "B013468/S02", "B2-a/S12"])
@pytest.mark.parametrize(
    "generations", [range(3, 200), range(3, 2000, 37), [*range(5, 40), 10**6, 10**6 + 1]]
)
def test_a_series_has_the_figures_of_each_generation(store, boards, rule, generations):
    first = Universe.from_cells(soup(5, 10, 10), rule, generation=3)
    wanted = expected(first, generations)
    boards.clear()
    table = store[first].tabulate(generations, fields=["population"])
    assert [each for some in table for each in some.populations] == [each[1] for each in wanted]
    assert boards
    assert [*map(figures, store[first].series(generations))] == wanted


def test_a_series_may_change_its_way_at_any_point(store, boards, monkeypatch):
    chance = random.Random(1)
    monkeypatch.setattr(sweep.Sweep, "_is_worth_going_on", lambda *_: chance.random() < 0.6)
    monkeypatch.setattr(sweep, "TRIAL_SHARE", 1)
    monkeypatch.setattr(answers, "_MOST_POINTS_AT_ONCE", 7)
    acorn, generations = store["acorn"], range(0, 1500, 5)
    assert [*map(figures, acorn.series(generations))] == expected(acorn.at(0), generations)
    assert len(boards) > 2


def test_stored_generations_keep_their_origin_among_computed_ones(store):
    acorn = store["acorn"].catalogue()
    acorn.at(77)
    list(acorn.series(range(100, 300, 3)))
    found = list(acorn.series(acorn.range(0, 400)))
    assert [each.generation for each in found if each.origin == "stored"] == [0, 77, *range(100, 300, 3)]
    assert [*map(figures, found)] == expected(acorn.at(0), range(401))
    assert list(acorn.series(range(401))) == [each._replace(origin="stored") for each in found]


def test_what_a_fate_covers_is_called_derived(store, boards):
    pentomino = store["r-pentomino"]
    lifespan = pentomino.analyze().lifespan
    found = list(pentomino.series(range(1000, 1200)))
    assert [each.origin for each in found] == ["computed"] * (lifespan - 1000) + ["derived"] * (
        1200 - lifespan
    )
    assert boards


@pytest.mark.parametrize("fields", [["population"], ["digest"]])
def test_a_series_outgrows_a_small_board(store, boards, fields):
    first = Universe.from_cells(soup(1, 9, 9), "B1/S012345678")
    table = store[first].tabulate(range(0, 1000, 16), fields=fields, memory=4 << 20)
    found = [each for some in table for each in some.populations]
    assert boards[0] == 0
    assert found == [first.advance(generation).population for generation in range(0, 1000, 16)]


def test_no_board_is_laid_for_long_steps_or_vast_patterns(store, boards):
    assert len(list(store["gosper-gun"].series(range(0, 10**20, 10**18)))) == 100
    assert len(list(store["block"].series(range(0, 20 * 10**400, 10**400)))) == 20
    vast = store["gosper-gun"].at(10**12)
    assert len(list(store[vast].series(range(10**12, 10**12 + 40)))) == 40
    assert boards == []


def test_a_board_is_left_before_a_vast_gap(store):
    generations = [*range(40), 10**400, 10**400 + 1]
    assert [*map(figures, store["blinker"].series(generations))] == expected(
        store["blinker"].at(0), generations
    )


def test_an_iterator_is_not_read_ahead(store):
    moments = count()
    found = list(islice(store["acorn"].series(moments), 60))
    assert (next(moments), [*map(figures, found)]) == (60, expected(store["acorn"].at(0), range(60)))


def test_a_bad_generation_fails_in_its_turn(store):
    found = []
    with pytest.raises(InputError):
        found.extend(store["acorn"].series([*range(30), -1]))
    assert len(found) == 30


def test_a_range_goes_on_where_it_was_left(store):
    generations = store["acorn"].range(0, 25, 10)
    assert next(generations) == 0
    assert [each.generation for each in store["acorn"].series(generations)] == [10, 20, 25]
    assert list(generations) == []
