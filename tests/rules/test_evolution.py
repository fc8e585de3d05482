"""Every family of rule and every topology, against the naive stepper and bgolly."""

import pytest

from lifestore.errors import InputError
from lifestore.evolution import bounded, scratch
from lifestore.formats.reading import read_file
from lifestore.rules import parse_rule
from lifestore.state import State
from lifestore.stepper.board import Board
from lifestore.tree.cells import cells, from_cells
from tests.rules.oracles import FAMILIES, GRIDS, golly_advance, naive_advance, random_rule, soup_on
from tests.support import needs_golly, picture, soup

GLIDER = picture(".O. ..O OOO")
LIGHTWEIGHT_SPACESHIP = picture("O..O. ....O O...O .OOOO")


def advanced(state, generations):
    later = scratch.advance(state, generations)
    assert (later.rule, later.generation) == (state.rule, state.generation + generations)
    return set(cells(later.root))


def state_of(rule, live, x=0, y=0):
    return State(parse_rule(rule), 0, from_cells(moved(live, x, y)))


def moved(live, dx, dy):
    return {(x + dx, y + dy) for x, y in live}


def assert_like_naive(state, generations):
    start = state.generation
    expected = naive_advance(state.rule, set(cells(state.root)), start, start + generations)
    assert advanced(state, generations) == expected, state.rule


@pytest.fixture
def hashlife_only(monkeypatch):
    monkeypatch.setattr(bounded, "MAX_BOARD_CELLS", 0)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("start", "generations"), [(0, 70), (0, 37), (1, 64), (1, 33)])
def test_unbounded_rules(family, start, generations):
    assert_like_naive(soup_on(parse_rule(random_rule(family, 0)), start, start), generations)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_topology(family):
    for seed, grid in enumerate(GRIDS):
        rule = parse_rule(f"{random_rule(family, 0)}:{grid}")
        assert_like_naive(soup_on(rule, seed, 0), 21)
        assert_like_naive(soup_on(rule, seed, 1), 12)


@needs_golly
@pytest.mark.parametrize("family", FAMILIES)
def test_bgolly_agrees(family, tmp_path):
    for seed, grid in enumerate(["", *GRIDS]):
        spelling = f"{random_rule(family, 0)}:{grid}".rstrip(":")
        state, generations = soup_on(parse_rule(spelling), seed, seed % 2), 20 + seed // 2
        if live := set(cells(state.root)):
            golly_advance(tmp_path, spelling, live, state.generation, state.generation + generations)
            theirs, _ = read_file(str(tmp_path / "out.rle"), state.rule.unbounded)
            assert shape(advanced(state, generations)) == shape(set(cells(theirs.root))), spelling


def shape(live):
    return live and moved(live, -min(x for x, _ in live), -min(y for _, y in live))


@pytest.mark.parametrize("grid", ["T900,70", "T431+200,65", "P1100,40", "K500,66*+1", "C385,30", "S400"])
def test_grids_of_many_strips(grid):
    assert_like_naive(soup_on(parse_rule(f"HighLife:{grid}"), 1), 19)


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("rule", ["HighLife", "B2/S34H", "B013/S235"])
def test_hashlife_across_edges(rule, grid, hashlife_only):
    assert_like_naive(soup_on(parse_rule(f"{rule}:{grid}"), 5, 1), 23)


@pytest.mark.parametrize(
    "rule", ["Life:T9,8", "Life:P9,9", "Life:K8*,9", "Life:S9", "B03/S23:T5,4", "B0/S:C4,4"]
)
@pytest.mark.parametrize("target", [10**100, 10**100 + 1])
def test_a_repeating_grid_jumps(rule, target):
    state = soup_on(parse_rule(rule), 2)
    history, live, generation = {}, frozenset(cells(state.root)), 0
    while (live, generation % 2) not in history:
        history[live, generation % 2] = generation
        live, generation = (
            frozenset(naive_advance(state.rule, live, generation, generation + 1)),
            generation + 1,
        )
    onset = history[live, generation % 2]
    assert advanced(state, target) == list(history)[onset + (target - onset) % (generation - onset)][0]


def test_equal_cells_on_different_backgrounds_are_no_repeat():
    """The cell looks the same after one generation, and is gone after two."""
    state = state_of("B012345678/S1:T9,9", {(0, 0)})
    board = Board(state, state.rule.grid, state.rule.grid.origin)
    board.advance(1)
    assert (board.state().root, board.repeated) == (state.root, False)


@pytest.mark.parametrize(
    ("width", "height", "across", "down"),
    [(50, 37, 0, 0), (1000, 999, 0, 0), (300, 41, 7, 0), (40, 301, 0, -9), (2 * 10**9, 10**9 + 7, 0, 0)],
)
def test_a_glider_on_a_torus_at_any_generation(width, height, across, down):
    steps = 10**50 + 12345

    def wrapped(x, y):
        laps_across, laps_down = (x + width // 2) // width, (y + height // 2) // height
        x, y = x + laps_down * across, y + laps_across * down
        return (x + width // 2) % width - width // 2, (y + height // 2) % height - height // 2

    state = state_of(f"Life:T{width}{across:+},{height}{down:+}", GLIDER)
    assert advanced(state, 4 * steps) == {wrapped(x + steps, y + steps) for x, y in GLIDER}


@pytest.mark.parametrize("grid", ["T0,9", "P0,20"])
def test_a_spaceship_flies_down_an_endless_grid(grid):
    state = state_of(f"Life:{grid}", LIGHTWEIGHT_SPACESHIP, 10**30, -2)
    assert advanced(state, 4 * 10**60) == moved(LIGHTWEIGHT_SPACESHIP, 10**30 + 2 * 10**60, -2)


def test_a_glider_crosses_a_vast_plane_and_hits_the_wall():
    near = naive_advance(parse_rule("Life:P20,60"), GLIDER, 0, 100)
    distance = 10**9 // 2 - 10
    assert near
    assert advanced(state_of(f"Life:P{10**9},{2 * 10**9}", GLIDER), 10**20) == moved(near, distance, distance)


@pytest.mark.parametrize("grid", ["P700,650", "P0,600", "P600,0"])
@pytest.mark.parametrize("rule", ["Life", "B013/S235"])
def test_hashlife_with_bands_along_a_planes_edges(rule, grid, monkeypatch):
    rule = parse_rule(f"{rule}:{grid}")
    left, top = (edge or -300 for edge in rule.grid.origin)
    corners = (left, top), (0, -top - 12), (-left - 12, 5), (left + 30, 9), (0, 0)
    state = State(rule, 1, from_cells(cell for x, y in corners for cell in moved(soup(x, 12, 12), x, y)))
    on_a_board = advanced(state, 99)
    monkeypatch.setattr(bounded, "MAX_BOARD_CELLS", 0)
    monkeypatch.setattr(bounded, "BAND_WIDTH", 15)
    assert len(list(bounded._bands(rule.grid, state.root, 15))) >= 2
    assert advanced(state, 99) == on_a_board


def test_growth_along_a_tube_outlasts_one_board():
    assert_like_naive(soup_on(parse_rule("Seeds:T0,6"), 3), 3 * bounded.MIN_REACH + 5)


def test_a_run_can_be_resumed_from_any_pause(monkeypatch):
    monkeypatch.setattr(bounded, "WORK_SECONDS", 0)
    monkeypatch.setattr(bounded, "SLICE_COST", 1)
    state = soup_on(parse_rule("B013/S235:K30*,21"), 4)
    expected, run, pauses = advanced(state, 301), bounded.BoundedRun(state, 301, None), []
    while not run.work():
        pauses.append(run.state())
    assert len(pauses) > 20
    assert all(advanced(pause, 301 - pause.generation) == expected for pause in pauses[::5])


def test_cells_outside_the_grid_are_not_dropped():
    with pytest.raises(InputError, match="outside the grid"):
        scratch.advance(state_of("Life:T4,4", GLIDER), 1)
