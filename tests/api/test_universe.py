import copy
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lifestore
from lifestore import Box, InputError, LimitError, Universe
from lifestore.rules import LIFE
from lifestore.tree.cells import from_cells
from tests.support import DATA, naive_step, needs_data, picture, soup

GLIDER = picture(".O. ..O OOO")

offsets = st.sampled_from([0, -70, 2**31, -(2**63), 2**100]).flatmap(
    lambda far: st.integers(far - 70, far + 70)
)
near_cells = st.sets(st.tuples(st.integers(-80, 80), st.integers(-80, 80)), max_size=30)


def moved(cells, dx, dy):
    return {(x + dx, y + dy) for x, y in cells}


def box_of(cells):
    if not cells:
        return None
    xs, ys = zip(*cells, strict=True)
    return Box(min(xs), min(ys), max(xs) - min(xs) + 1, max(ys) - min(ys) + 1)


@given(near_cells, near_cells, offsets, offsets)
def test_set_operations_agree_with_sets(first, second, dx, dy):
    first, second = moved(first, dx, dy), moved(second | set(sorted(first)[::2]), dx, dy)
    left, right = Universe.from_cells(first), Universe.from_cells(second)
    assert left | right == Universe.from_cells(first | second)
    assert set(left & right) == first & second
    assert set(left ^ right) == first ^ second
    assert set(left - right) == first - second


@given(near_cells, offsets, offsets)
def test_transforms_agree_with_sets(cells, dx, dy):
    universe, cells = Universe.from_cells(cells).shift(dx, dy), moved(cells, dx, dy)
    assert (set(universe), universe.population, universe.bbox) == (cells, len(cells), box_of(cells))
    assert set(universe.rotate()) == {(-y, x) for x, y in cells}
    assert set(universe.rotate(-1)) == {(y, -x) for x, y in cells}
    assert set(universe.flip()) == {(-x, y) for x, y in cells}
    assert set(universe.flip("vertical")) == {(x, -y) for x, y in cells}
    assert set(universe.flip("diagonal")) == {(y, x) for x, y in cells}


@given(near_cells, offsets, offsets, st.integers(1, 90), st.integers(1, 90))
def test_a_window_is_an_array_of_its_own_shape(cells, dx, dy, width, height):
    window = Universe.from_cells(moved(cells, dx, dy)).window(dx, dy, width, height)
    array = window.to_numpy()
    assert array.shape == (height, width)
    assert {(x, y) for y, x in np.argwhere(array).tolist()} == {
        (x, y) for x, y in cells if 0 <= x < width and 0 <= y < height
    }
    assert Universe.from_numpy(array, dx, dy) == window


@given(near_cells, offsets, offsets, st.sampled_from(["B3/S23", "B36/S23", "B0/S1"]))
def test_text_and_pickles_keep_everything(cells, dx, dy, rule):
    universe = Universe.from_cells(moved(cells, dx, dy), rule, generation=abs(dx))
    assert Universe.from_rle(universe.to_rle()) == universe
    assert pickle.loads(pickle.dumps(universe)) == copy.deepcopy(universe) == universe


@given(st.integers(0, 99), st.integers(0, 70))
def test_advance_agrees_with_the_naive_stepper(seed, generations):
    cells = soup(seed, 12, 12)
    later = Universe.from_cells(cells, generation=5).advance(generations)
    assert (set(later), later.generation) == (naive_step(cells, LIFE.table, generations), 5 + generations)


def test_a_glider_after_10_to_the_1000():
    glider = Universe.from_cells(GLIDER)
    assert glider.advance("10^1000").replace(generation=0) == glider.shift(10**1000 // 4, 10**1000 // 4)


def test_numpy_integers_do_not_overflow():
    assert set(Universe.from_cells(np.array([[63, 64], [2**62, -5]]))) == {(63, 64), (2**62, -5)}
    glider = Universe.from_cells(GLIDER, generation=2**63 - 1)
    assert glider.advance(np.int64(4)).generation == 2**63 + 3


def test_it_is_an_immutable_hashable_value():
    glider = Universe.from_cells(GLIDER)
    same = Universe.from_rle("x = 3, y = 3\nbo$2bo$3o!")
    others = [glider.shift(1, 0), glider.replace(generation=4), glider.replace(rule="HighLife")]
    assert len({glider, same, *others}) == 4
    assert glider != GLIDER
    assert glider.digest == others[1].digest == others[2].digest != others[0].digest
    with pytest.raises(AttributeError):
        glider.generation = 1


def test_cells_membership_and_emptiness():
    glider = Universe.from_cells(GLIDER)
    assert glider.cells() == [(1, 0), (2, 1), (0, 2), (1, 2), (2, 2)]
    assert (1, 0) in glider and (0, 0) not in glider
    nothing = glider - glider
    assert glider and not nothing
    assert (nothing.bbox, nothing.to_numpy().shape, nothing.advance(10**30).population) == (None, (0, 0), 0)


def test_apgcodes():
    assert Universe.from_cells(GLIDER).rotate().to_apgcode() == "xq4_153"
    assert Universe.from_apgcode("xp2_7").population == 3
    assert Universe.from_cells(picture(".OO OO. .O.")).to_apgcode() is None


def test_it_shows_as_a_picture_in_a_notebook():
    assert Universe.from_cells(GLIDER)._repr_png_().startswith(b"\x89PNG")
    assert repr(Universe.from_cells(GLIDER)) == "<Universe B3/S23, generation 0, population 5>"


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda glider: glider.advance(-1), "never negative"),
        (lambda glider: glider.advance(1e30), "not an exact integer"),
        (lambda glider: glider.advance(10**5001), "not supported"),
        (lambda glider: glider.window(0, 0, 0, 5), "at least 1"),
        (lambda glider: glider.flip("sideways"), "horizontal, vertical, diagonal"),
        (lambda glider: glider | glider.replace(rule="HighLife"), "different rules"),
        (lambda glider: (b0 := glider.replace(rule="B0/S1")) | b0.advance(), "different backgrounds"),
        (lambda glider: glider.replace(rule="B3/S23:T8,8").shift(5, 0), "outside the grid"),
        (lambda glider: (glider | glider.shift(10**9, 10**9)).to_numpy(), "take a window"),
        (lambda glider: Universe.from_numpy([1, 0, 1]), "2-D"),
        (lambda glider: Universe.from_cells([(0.5, 1)]), "pairs of integers"),
        (lambda glider: Universe.from_cells(GLIDER, "B9/S"), "cannot run rule"),
    ],
)
def test_mistakes_name_their_cause(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake(Universe.from_cells(GLIDER))


@needs_data
def test_billions_of_cells_stay_a_tree():
    filled = Universe.load(DATA / "large" / "spacefiller.rle").advance(10**6)
    assert filled.population == ((10**6 + 17) ** 2 + 511) // 4
    assert filled.rotate().rotate(-1) == filled
    assert (filled ^ filled.shift(1, 0)).population + 2 * (filled & filled.shift(1, 0)).population == (
        2 * filled.population
    )
    with pytest.raises(LimitError, match="too many to list"):
        filled.cells()


def test_importing_the_package_imports_nothing_else():
    code = (
        "import sys, lifestore; print([m for m in sys.modules if m.startswith(('lifestore.', 'sqlalchemy'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
    assert all(getattr(lifestore, name) for name in dir(lifestore))


def test_a_pickle_is_not_held_to_the_limits_of_a_file(monkeypatch):
    universe = Universe.from_rle("bo$2bo$3o!")
    monkeypatch.setattr("lifestore.formats.limits.MAX_MACROCELL_BYTES", 1)
    assert pickle.loads(pickle.dumps(universe)) == universe


@pytest.mark.parametrize("spread", [150, 10**6, 2**31 + 2, 2**62, 2**63, 2**63 + 2, 2**90])
def test_many_cells_go_in_and_come_out_exactly(spread):
    chance = random.Random(spread)
    live = [(chance.randrange(-150, 150), chance.randrange(-50, 50)) for _ in range(20_000)]
    live += [(-spread, -spread), (spread - 1, spread - 1)]
    live += [(chance.randrange(-spread, spread), chance.randrange(-spread, spread)) for _ in range(90)]
    expected = sorted(set(live), key=lambda cell: cell[::-1])
    universe = Universe.from_cells(live)
    assert universe.state.root == from_cells(live)
    assert universe.cells() == expected
    array = universe.cell_array()
    assert array.dtype == (np.int64 if spread <= 2**63 else object)
    assert list(map(tuple, array.tolist())) == expected
    for form in (array, np.asfortranarray(array), set(live), map(list, live), map(iter, live), iter(array)):
        assert Universe.from_cells(form) == universe


@pytest.mark.parametrize("kind", ["i1", "u1", ">i4", "u4", "u8"])
def test_arrays_of_every_integer_type_are_exact(kind):
    live = [(np.iinfo(kind).min, 3), (5, np.iinfo(kind).max)]
    assert Universe.from_cells(np.array(live, kind)).cells() == live
    assert Universe.from_cells(np.empty((0, 2), kind)).cell_array().shape == (0, 2)


@pytest.mark.parametrize(
    "odd", [[(1.0, 2)], [(1, 2, 3), (4,)], [(1, 2, (3, 4)), 5], ["ab"], [None], [(object(), 1)], [((1,), 2)]]
)
def test_an_odd_cell_among_many_is_refused(odd):
    with pytest.raises(InputError, match="pairs of integers"):
        Universe.from_cells([(0, 0)] * 100 + odd)


@pytest.mark.parametrize("odd", [np.ones((99, 2)), np.ones((99, 3), int), np.ones(2, int), np.array(1), 7])
def test_an_odd_array_is_refused(odd):
    with pytest.raises(InputError, match="pairs of integers"):
        Universe.from_cells(odd)
