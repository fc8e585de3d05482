"""Each kind of fate, against published figures and the naive stepper."""

import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from lifestore import stopping
from lifestore.analysis import direct
from lifestore.analysis.common_names import COMMON_NAMES
from lifestore.analysis.cycles import least_divisor
from lifestore.analysis.timeline import Timeline
from lifestore.errors import LimitError, Stopped
from lifestore.formats.reading import read_file, read_pattern
from lifestore.rules import LIFE, parse_rule
from tests.analysis.finding import (
    BLINKER,
    BLOCK,
    GLIDER,
    bundled,
    decoded,
    fate,
    later,
    moved,
    state_of,
    turned,
    zipped,
)
from tests.support import DATA, naive_step, needs_data, picture, soup, table

PROPAGATOR = Path("/usr/share/golly/Patterns/HashLife/linear-propagator-p237228340.mc.gz")
HALF_TURN = (-1, 0, 0, -1)


def named(census):
    return {COMMON_NAMES[code]: count for code, count in census.items()}


@needs_data
def test_lifewikis_objects_match_lifelib():
    fields = ("kind", "period", "dx", "dy", "apgcode")
    rows = table("collections/lifewiki-objects.tsv")
    assert len(rows) > 800
    with zipfile.ZipFile(DATA / "collections/lifewiki.zip") as archive:
        for row in rows:
            found = fate(read_pattern(archive.read(row["file"]), row["file"])[0], budget=0.5)
            assert [str(getattr(found, field)) for field in fields] == [row[field] for field in fields], row[
                "file"
            ]


@pytest.mark.parametrize(
    ("name", "lifespan", "population"),
    [
        ("r-pentomino", 1103, 116),
        ("acorn", 5206, 633),
        ("bunnies", 17332, 1744),
        ("blom", 23314, 2740),
        ("iwona", 28786, 3091),
    ],
)
def test_methuselahs_have_their_published_lifespans(name, lifespan, population):
    found = fate(bundled(name))
    assert (found.kind, found.lifespan, found.details["population"]) == ("settles", lifespan, str(population))


@pytest.mark.parametrize(
    ("name", "objects", "counts"),
    [
        ("r-pentomino", "block glider beehive blinker boat loaf ship", (8, 6, 4, 4, 1, 1, 1)),
        (
            "acorn",
            "blinker block beehive glider boat loaf ship barge pond mango",
            (41, 34, 30, 13, 8, 5, 3, 2, 2, 1),
        ),
    ],
)
def test_censuses_are_the_published_ones(name, objects, counts):
    assert named(fate(bundled(name)).census) == dict(zip(objects.split(), counts, strict=True))


def test_death_is_the_first_empty_generation():
    assert fate(bundled("diehard"))[:6] == ("dies", None, None, None, None, 130)
    assert fate(set()).lifespan == 0
    assert fate(state_of({(0, 0)}, generation=10**30)).lifespan == 10**30 + 1


@needs_data
def test_a_late_death_is_found_by_jumping():
    found = fate(read_file(DATA / "large/die-1120271.rle")[0])
    assert (found.kind, found.lifespan) == ("dies", 1_120_271)


@needs_data
def test_the_demonoids_claimed_period_holds():
    found = fate(read_file(DATA / "large/demonoid-c512-hashlife-friendly.mc.gz")[0], period=2**21)
    assert found[:5] == ("spaceship", 2**21, 4096, -4096, None)


@pytest.mark.parametrize("code", COMMON_NAMES)
def test_each_named_code_is_canonical(code):
    assert fate(decoded(code)).apgcode == code


@pytest.mark.parametrize(
    ("live", "census"),
    [
        (picture("..OOO.. ....... O.....O O.....O O.....O ....... ..OOO.."), {"blinker": 4}),
        (picture("OO.OO OO.OO"), {"block": 2}),
        (picture("OO.. O... ...O ..OO"), {"beacon": 1}),
        (picture("..O. O..O O..O .O.."), {"toad": 1}),
        (picture("O..O OOOO .... OOOO O..O"), {"table on table": 1}),
        (later(bundled("pentadecathlon"), 7), {"pentadecathlon": 1}),
        (bundled("pulsar"), {"pulsar": 1}),
        (bundled("hwss"), {"heavyweight spaceship": 1}),
        (moved(GLIDER, -60, 0) | moved(GLIDER, -65, 0), {"glider": 2}),
    ],
)
def test_objects_are_separated_by_how_they_evolve(live, census):
    found = fate(live | {(200, 50)})
    assert (found.lifespan, named(found.census)) == (1, census)


def test_gliders_that_will_collide_have_not_settled():
    distance = 500_000_000
    pair = GLIDER | moved(turned(GLIDER, HALF_TURN), distance + 10, distance + 10)
    assert fate(pair)[::7] == ("unknown", 2**24)
    near = fate(GLIDER | moved(turned(GLIDER, HALF_TURN), 10, 10))
    far = fate(pair, generations=10**10, budget=None)
    assert (far.kind, far.lifespan, far.census) == (near.kind, near.lifespan + 2 * distance, near.census)
    assert far.lifespan > 10**9


def test_gliders_that_will_miss_have_settled():
    found = fate(GLIDER | moved(turned(GLIDER, HALF_TURN), 10**9 + 30, 10**9))
    assert (found.kind, found.lifespan, found.census) == ("settles", 0, {"xq4_153": 2})


@pytest.mark.parametrize("distance", [40, 44, 300])
def test_a_passing_ship_that_disturbs_an_object_for_a_while_counts_in_the_lifespan(distance):
    """Their sparks meet and fade, so the first generation looks as settled as the last."""
    parts = [bundled("figure-eight"), moved(bundled("mwss"), distance, -10)]
    whole = first = parts[0] | parts[1]
    disturbed = []
    for generation in range(2 * distance + 60):
        disturbed += [generation] * (whole != parts[0] | parts[1])
        whole, *parts = (naive_step(each, LIFE.table) for each in (whole, *parts))
    assert fate(first).lifespan == disturbed[-1] + 1


def test_a_sheet_of_oscillators_has_their_common_period():
    codes = [bundled(name) for name in ("twin-bees-shuttle", "queen-bee-shuttle", "tumbler", "figure-eight")]
    sheet = set().union(*(moved(live, 100 * place, 0) for place, live in enumerate(codes)))
    assert fate(sheet)[:5] == ("oscillator", 19320, 0, 0, None)


def test_cells_too_far_apart_for_a_list_are_compared_as_trees():
    assert fate(BLOCK | moved(bundled("pulsar"), 10**30, -(10**25)))[:5] == ("oscillator", 3, 0, 0, None)
    assert fate(GLIDER | moved(GLIDER, 10**30, 0))[:5] == ("spaceship", 4, 1, 1, None)
    assert fate(moved(GLIDER, 10**300, -(10**200))).apgcode == "xq4_153"


def test_a_claimed_period_is_reduced_to_the_least_and_a_wrong_one_is_not_believed():
    assert fate(GLIDER, period=4 * (2**61 - 1) * 3**20, generations=0)[:4] == ("spaceship", 4, 1, 1)
    assert fate(GLIDER, period=7, generations=0).kind == "unknown"
    assert least_divisor(6 * (2**61 - 1), lambda period: period % (2**61 - 1) == 0) == 2**61 - 1
    with pytest.raises(LimitError):
        least_divisor((2**31 - 1) * (2**61 - 1), lambda _: False)


@pytest.mark.parametrize(
    ("name", "kind", "period", "distances", "emits"),
    [
        ("gosper-gun", "gun", 30, [0, 0], {"glider": 1}),
        ("p46-gun", "gun", 46, [0, 0], {"glider": 1}),
        ("simkin-gun", "gun", 120, [0, 0], {"glider": 1}),
        ("blinker-puffer", "puffer", 8, [0, 4], {"blinker": 1}),
        ("space-rake", "puffer", 20, [0, 10], {"glider": 1}),
        ("infinite-growth", "puffer", 288, [24, 24], {"block": 8}),
    ],
)
def test_guns_and_puffers(name, kind, period, distances, emits):
    found = fate(bundled(name))
    assert (found.kind, found.period, named(found.census)) == (kind, period, emits)
    assert sorted(map(abs, (found.dx, found.dy))) == distances


def test_a_dirty_puffer_has_its_published_period():
    assert fate(bundled("puffer-train"))[:2] == ("puffer", 140)
    assert fate(bundled("noahs-ark"))[:2] == ("puffer", 1344)


def gun_and_its_lane(distance):
    """The Gosper gun, and a cell that its gliders will reach."""
    gun = bundled("gosper-gun")
    x, y = max(later(gun, 120), key=sum)
    return gun, (x + distance, y + distance)


def test_a_gun_whose_stream_will_hit_something_is_not_proved():
    gun, (x, y) = gun_and_its_lane(10**6)
    assert fate(gun | moved(BLOCK, x, y), generations=1 << 16).kind == "unknown"
    oncoming = moved(turned(GLIDER, HALF_TURN), x, y)
    assert fate(gun | oncoming, generations=1 << 16).kind == "unknown"
    assert fate(gun | moved(BLOCK, x, -y), generations=1 << 16)[:2] == ("gun", 30)


def test_a_glider_that_will_cross_a_stream_or_a_trail_prevents_the_proof():
    gun, _ = gun_and_its_lane(0)
    south_west = turned(GLIDER, (-1, 0, 0, 1))
    assert fate(gun | moved(south_west, 10**6, -(10**5)), generations=1 << 16).kind == "unknown"
    assert fate(gun | moved(south_west, 10**5, -(10**6)), generations=1 << 16).kind == "gun"
    puffer = bundled("blinker-puffer")
    assert fate(puffer | moved(south_west, 10**5, -(10**6)), generations=1 << 16).kind == "unknown"
    assert fate(puffer | moved(GLIDER, 10**5, -(10**6)), generations=1 << 16).kind == "puffer"


@pytest.mark.parametrize("name", ["max", "sawtooth", "breeder"])
def test_other_growth_stays_unknown(name):
    found = fate(bundled(name), generations=5000)
    assert (found.kind, found.checked_to) == ("unknown", 5000)


@needs_data
def test_a_wickstretcher_is_a_puffer_of_no_separate_objects():
    found = fate(zipped("lifewiki", "wickstretcher1.rle"))
    assert (found.kind, found.speed) == ("puffer", "c/4")
    assert found.details["cells_gained"] > 0


def test_the_budget_is_counted_and_not_timed():
    first, second = (fate(bundled("breeder"), budget=0.05) for _ in range(2))
    assert first == second
    assert first.kind == "unknown" and 0 < first.checked_to < 2**24


RULES = ["B3/S23", "B36/S23", "B3678/S34678", "B2-a/S12", "B2/S34H", "B3/S2-i34q", "B013468/S02", "B3/S13V"]


@pytest.mark.parametrize("rule", RULES)
def test_a_proved_fate_is_what_the_naive_stepper_does(rule):
    phases, checked = parse_rule(rule).phases, Counter()
    for seed in range(15):
        live = soup(seed, 3 + seed % 5, 3 + seed % 5)
        found, history = fate(live, rule, generations=256, budget=0.02), [live]
        if found.kind in ("unknown", "gun", "puffer"):
            continue
        for generation in range((found.lifespan or 0) + (found.period or 0)):
            history.append(naive_step(history[-1], phases[generation % len(phases)]))
        if found.kind == "dies":
            assert not history[-1] and all(history[:-1])
        elif found.kind == "settles":
            assert len(history[-1]) == int(found.details["population"])
        else:
            assert history[-1] == moved(live, found.dx, found.dy)
            assert live not in history[len(phases) : -1 : len(phases)]
        checked[found.kind] += 1
    assert checked.total() >= 3


def test_a_probe_passes_a_generation_even_if_one_look_uses_up_its_work():
    """Each burst is repeated where a generation looks like the first, as a blinker's do."""
    cells = np.array(sorted(BLINKER))
    stepped = direct.step(LIFE, 0, cells, 100, cells, work=8)
    assert stepped.generations == len(stepped.populations) > 0


@pytest.mark.skipif(not PROPAGATOR.exists(), reason="Golly's patterns are not installed")
def test_the_linear_propagator_is_looked_at():
    assert fate(read_file(PROPAGATOR)[0], budget=0.5).checked_to > 0


def test_stepping_in_slices_changes_nothing_and_can_be_stopped(monkeypatch):
    cells = np.array(sorted(bundled("acorn")))
    whole, labels = direct.step(LIFE, 0, cells, 999), direct.island_labels(LIFE, 0, cells, 99)
    monkeypatch.setattr(direct, "_WORK_AT_ONCE", 50)
    sliced = direct.step(LIFE, 0, cells, 999)
    assert (
        direct.equal(sliced.cells, whole.cells) and sliced.populations.tolist() == whole.populations.tolist()
    )
    assert direct.island_labels(LIFE, 0, cells, 99).tolist() == labels.tolist()
    with pytest.raises(Stopped), stopping.deadline(0.05):
        direct.step(LIFE, 0, np.array(sorted(bundled("max"))), 10**6)


def test_a_board_that_must_grow_gives_the_same_cells_and_counts_the_same_work(monkeypatch):
    live = soup(3, 70, 70)
    cells = np.array(sorted(live))

    def results(room):
        def afresh(function, *arguments):
            monkeypatch.setattr(direct, "_desk", direct._Desk())
            return function(LIFE, 0, cells, *arguments)

        monkeypatch.setattr(direct, "_FIRST_PATCHES", room)
        stepped, labels = afresh(direct.step, 150), afresh(direct.island_labels, 99)
        phase = afresh(direct.record, 151, 9999).phase(150)
        assert {*map(tuple, stepped.cells.tolist())} == {*map(tuple, phase.tolist())} == expected
        return stepped.work, stepped.populations.tolist(), sorted(Counter(labels.tolist()).values())

    expected = naive_step(live, LIFE.table, 150)
    assert results(4) == results(4096)


@pytest.mark.parametrize("likely", [0, 1, 100, 128, 129, 130, 131, 200, 201])
def test_a_likely_generation_only_guides_the_search(likely):
    timeline = Timeline(state_of(bundled("diehard")), None)
    assert timeline.earliest(lambda moment: not moment.population, 0, 200, likely).generation == 130


def test_b0_periods_are_even():
    rule = "B013468/S02"
    found = [fate(soup(seed, 3, 3), rule, generations=256, budget=0.02) for seed in range(60)]
    periods = [each.period for each in found if each.period]
    assert periods and all(period % 2 == 0 for period in periods)


@pytest.mark.parametrize(
    ("rule", "live", "expected"),
    [
        ("B3/S23:T10,15", GLIDER, ("oscillator", 120, 0, 0, None, None)),
        ("B3/S23:T8,0", GLIDER, ("spaceship", 32, 0, 8, None, None)),
        ("B3/S23:K12*,12", GLIDER, ("oscillator", 96, 0, 0, None, None)),
        ("B3/S23:P9,9", BLINKER, ("oscillator", 2, 0, 0, None, None)),
    ],
)
def test_bounded_grids(rule, live, expected):
    assert fate(live, rule)[:6] == expected


def test_a_repeat_found_by_jumping_need_not_include_the_start_of_the_jumps():
    assert fate(moved(soup(0, 7, 7), -3, -3), "B3/S23:T12,10").kind == "dies"


def test_a_glider_on_a_plane_settles_in_the_corner():
    rule = "B3/S23:P20,20"
    found = fate(GLIDER, rule)
    before, at, after = (later(GLIDER, found.lifespan + step, rule) for step in (-1, 0, 1))
    assert (found.kind, found.census) == ("settles", None)
    assert before != at == after
