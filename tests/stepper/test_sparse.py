"""The sparse board, against the naive stepper and the engine."""

import random

import pytest

from lifestore import Universe
from lifestore.stepper import BoardFullError, kernels, sparse, tracer
from lifestore.stepper.sparse import SparseBoard, survey
from tests.support import naive_step, picture, soup

RULES = (
    "B3/S23",
    "B36/S23",
    "B3/S2-i34q",
    "B2/S",
    "B1/S012",
    "B013468/S02",
    "B03/S23",
    "B0125/S0134678",
    "B/S8",
)


def board_of(universe, memory=1 << 30, threads=1):
    return SparseBoard.of(universe.state, survey(universe.state.root, 1 << 20).batch, memory, threads)


def run(board, generations):
    populations = []
    while len(populations) < generations:
        populations += board.advance(generations - len(populations)).tolist()
    return populations


def scattered(seed, rule):
    """Small soups, which leave patches to sleep and to be woken."""
    chance, cells = random.Random(seed), set()
    for _ in range(chance.randint(1, 6)):
        left, top = chance.randint(-70, 70), chance.randint(-70, 70)
        blob = soup(chance.random(), chance.randint(1, 12), chance.randint(1, 12))
        cells |= {(left + x, top + y) for x, y in blob}
    return Universe.from_cells(cells, rule, generation=chance.randint(0, 3))


@pytest.mark.parametrize("rule", RULES)
def test_populations_and_cells_follow_the_naive_stepper(rule):
    first = scattered(1, rule)
    board, cells, phases = board_of(first), set(first), first.rule.phases
    for length in 1, 1, 2, 17, 3, 16:
        expected = []
        for generation in range(board.generation, board.generation + length):
            cells = naive_step(cells, phases[generation % len(phases)])
            expected.append(len(cells))
        assert run(board, length) == expected
        assert set(Universe(board.state())) == cells


@pytest.mark.parametrize("seed", range(45))
def test_figures_are_those_of_the_engine(seed, monkeypatch):
    monkeypatch.setattr(sparse, "SPARE_PATCHES", 2)
    monkeypatch.setattr(tracer, "LEAST_TILES", 1 + seed)
    chance, first = random.Random(seed), scattered(seed, RULES[seed % len(RULES)])
    if seed % 4 == 0:
        first = first.shift(chance.randint(-(2**50), 2**50), chance.randint(-(2**20), 2**20))
    span = 1500 if seed % len(RULES) < 3 else 150
    generations = sorted(chance.sample(range(first.generation, span), 30))
    board, found = board_of(first), []
    while len(found) < len(generations):
        found += zip(*board.figures(generations[len(found) :], boxes=True, digests=True), strict=True)
    expected = [first.advance(generation - first.generation) for generation in generations]
    assert found == [(each.population, each.bbox, bytes.fromhex(each.digest)) for each in expected]
    assert board.state() == expected[-1].state


BOILING = "B2in3-ijkr4ajkqwy5ceiny6-k/S1c2-ce3-ky4-ctz5-jy6-ei7"


@pytest.mark.parametrize("seed", range(60))
def test_a_spot_is_stepped_as_bursts_would_step_it(seed):
    chance, rule = random.Random(seed), (BOILING, *RULES[:3], "B013468/S02", "B2-a/S12")[seed % 6]
    first = Universe.from_cells(soup(seed, 14, 14), rule, seed).shift(*chance.choices(range(-70, 70), k=2))
    spots, bursts = board_of(first), board_of(first)
    bursts.layout.next_spot = 1 << 60
    for length in chance.choices(range(25, 200), k=15):
        spots.layout.next_spot = 0
        assert run(spots, length) == run(bursts, length)
    assert spots.state() == bursts.state()


def test_a_spot_saves_work():
    pulsar = Universe.from_apgcode("xp3_co9nas0san9oczgoldlo0oldlogz1047210127401").shift(-6, -6)
    board = board_of(pulsar)
    assert run(board, 3000) == [pulsar.advance(1 + phase).population for phase in range(3)] * 1000
    assert board.layout.work < 8 * 3000


def test_threads_give_the_same(monkeypatch):
    helpers, real = set(), kernels.help_out
    monkeypatch.setattr(kernels, "help_out", lambda board, number: helpers.add(number) or real(board, number))
    first = Universe.from_cells(soup(2, 900, 900, 0.3))
    alone, together = board_of(first), board_of(first, threads=3)
    assert run(alone, 500) == run(together, 500)
    assert helpers == {1, 2}
    assert together.state() == first.advance(500).state


def test_cells_that_die_at_once_do_not_come_back():
    board = board_of(Universe.from_cells([(5, 5), (31, 32), (-1, 0)]))
    assert [run(board, 1) for _ in range(4)] == [[0]] * 4
    assert board.state() == Universe.from_cells(generation=4).state


def test_settled_patches_cost_nothing():
    beacons = {
        (x + 9 * i, y + 9 * j)
        for x, y in picture("OO.. OO.. ..OO ..OO")
        for i in range(30)
        for j in range(30)
    }
    board = board_of(Universe.from_cells(beacons))
    run(board, 16)
    assert board.layout.queued == 0
    assert run(board, 5) == [900 * cells for cells in (6, 8, 6, 8, 6)]


def test_a_glider_leaves_no_trail_of_patches():
    board = board_of(Universe.from_apgcode("xq4_153"))
    assert set(run(board, 400_000)) == {5}
    assert board.layout.capacity < 4 * sparse.SPARE_PATCHES


def test_a_full_board_is_still_right():
    first = Universe.from_cells(soup(1, 9, 9), "B2/S")
    board = board_of(first, memory=100 * sparse.BYTES_PER_PATCH)
    with pytest.raises(BoardFullError):
        run(board, 1000)
    assert board.generation > 50
    assert board.state() == first.advance(board.generation).state


def test_a_survey_counts_tiles_without_visiting_each():
    block = Universe.from_apgcode("xs4_33").shift(3, 3)
    for doubling in range(30):
        block |= block.shift(64 << doubling, 0)
    assert survey(block.state.root, 1 << 30)[1:3] == (1 << 30, 1)
    assert survey(block.state.root, (1 << 30) - 1) is None
    assert survey(Universe.from_cells([(2**70, 0)]).state.root, 10) is None
