"""`identify`, derived answers, and `analyze` as users run it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lifestore
from lifestore import Universe
from lifestore.evolution import scratch
from lifestore.tree.transform import SYMMETRIES
from tests.analysis.finding import BLINKER, BLOCK, GLIDER, bundled, fate, later, moved, state_of, turned
from tests.cli.running import answers
from tests.cli.running import lifestore as run
from tests.support import picture, soup

PERIODIC = [
    "eater",
    "toad",
    "beacon",
    "pulsar",
    "twin-bees-shuttle",
    "glider",
    "lwss",
    "loafer",
    "cordership",
]
places = st.one_of(st.integers(-70, 70), st.integers(-(10**30), 10**30))
symmetries = st.sampled_from(SYMMETRIES)


def universe(live, rule="B3/S23", generation=0):
    return Universe(state_of(live, rule, generation))


@pytest.fixture(scope="module")
def known():
    with lifestore.open(":memory:") as store:
        for name in (*PERIODIC, "r-pentomino", "diehard"):
            store.add(f"my-{name}", universe(bundled(name)))
        store.analyze(threads=1)
        yield store


@pytest.fixture
def store():
    with lifestore.open(":memory:") as store:
        yield store


def assert_derived(pattern, generation):
    answer, first = pattern.query(generation, stored_only=True), pattern.first
    assert answer.origin == "derived"
    assert answer.digest == scratch.advance(first, generation - first.generation).root.digest.hex()


@settings(max_examples=40)
@given(st.sampled_from(PERIODIC), symmetries, places, places, st.integers(0, 200))
def test_any_copy_of_a_periodic_pattern_is_identified(known, name, symmetry, x, y, phase):
    copy = moved(turned(later(bundled(name), phase), symmetry), x, y)
    identity = known[universe(copy)].identify()
    assert identity == (known[f"my-{name}"].fate.apgcode, sorted([name, f"my-{name}"]), 0)


@settings(max_examples=40)
@given(
    st.sampled_from([*PERIODIC, "r-pentomino", "diehard"]), symmetries, places, places, st.integers(0, 2**40)
)
def test_a_copy_gets_the_known_patterns_future(known, name, symmetry, x, y, elapsed):
    copy = universe(moved(turned(bundled(name), symmetry), x, y), generation=7)
    assert_derived(known[copy], 7 + max(known[f"my-{name}"].fate.lifespan or 0, 1) + elapsed)


@pytest.mark.parametrize("rule", ["B3/S23", "B36/S23", "B2/S34H", "B013468/S02", "B3/S23:T12,10"])
def test_derived_answers_equal_computed_ones_from_the_lifespan_on(store, rule):
    soups = [store.add("soup", universe(moved(soup(n, 7, 7), -3, -3), rule, n % 3)) for n in range(12)]
    fates = [pattern.analyze(max_generations=4096, budget=0.1) for pattern in soups]
    ended = [(pattern, found) for pattern, found in zip(soups, fates, strict=True) if found.lifespan]
    assert len(ended) >= 6
    for number, (pattern, found) in enumerate(ended):
        start = max(found.lifespan, pattern.first_generation + 1)
        for generation in (*range(start, start + 5), start + 997 * number, 10**12 + number):
            assert_derived(pattern, generation)
        assert pattern.query(start - 1).origin != "derived"


def test_non_periodic_patterns_match_under_symmetry_but_not_phase(known):
    pentomino = bundled("r-pentomino")
    assert known[universe(turned(pentomino, SYMMETRIES[5]))].identify() == (
        None,
        ["my-r-pentomino", "r-pentomino"],
        0,
    )
    assert known[universe(later(pentomino, 1))].identify().matches == []
    assert known["my-glider"].identify().matches == ["glider"]
    assert known["glider"].identify().matches == ["my-glider"]


def test_only_the_rules_symmetries_count(store):
    hook = picture("OOO O.. O.. O..")
    store.add("hex", universe(hook, "B2/S34H")).analyze(max_generations=16)
    matching = [s for s in SYMMETRIES if store[universe(turned(hook, s), "B2/S34H")].identify().matches]
    assert sorted(matching) == [(-1, 0, 0, -1), (0, -1, -1, 0), (0, 1, 1, 0), (1, 0, 0, 1)]
    assert store[universe(hook, "B36/S23")].identify().matches == []


def test_a_copy_under_b0_must_have_the_same_background(store):
    rule, live = "B013468/S02", soup(1, 5, 5)
    store.add("even", universe(live, rule)).evolve(to=100)
    assert_derived(store[universe(moved(live, 9, 9), rule, 2)], 102)
    assert store[universe(live, rule, 1)].query(101).origin == "computed"


def test_on_a_grid_a_moved_copy_is_another_pattern_but_a_phase_is_not(store):
    rule = "B3/S23:T10,10"
    store.add("loop", universe(GLIDER, rule)).analyze()
    assert store[universe(later(GLIDER, 33, rule), rule)].identify().matches == ["loop"]
    assert store[universe(moved(GLIDER, -3, 0), rule)].identify().matches == []


def test_objects_without_an_apgcode_are_identified_in_any_phase(store):
    wide = bundled("queen-bee-shuttle") | moved(BLINKER, 5000, 40)
    assert store.add("wide", universe(wide)).analyze()[:5] == ("oscillator", 30, 0, 0, None)
    assert store[universe(turned(later(wide, 17), SYMMETRIES[1]))].identify().matches == ["wide"]
    assert store[universe(bundled("queen-bee-shuttle") | moved(BLINKER, 5001, 40))].identify().matches == []


def test_a_copy_gets_the_snapshots_of_a_pattern_that_was_never_analysed(store):
    store["gosper-gun"].evolve(to=1000)
    copy = store[universe(moved(turned(bundled("gosper-gun"), SYMMETRIES[6]), 10**20, 3))]
    assert_derived(copy, 1000)
    assert copy.query(1001).origin == "computed"
    assert copy.identify() == (None, ["gosper-gun"], 1)


def test_a_period_without_stored_phases_is_derived_at_stored_phases_only(store):
    pattern = store.add("far", universe(GLIDER | moved(GLIDER, 2**50, 0)))
    assert pattern.analyze().period == 4
    assert_derived(pattern, 10**100)
    pattern.at(1)
    assert_derived(pattern, 10**100 + 1)


def test_split_catalogues_each_object_where_it_is(store):
    names = ["glider", "toad", "queen-bee-shuttle", "gosper-gun", "lwss", "loafer", "pulsar"]
    things = [moved(bundled(name), 200 * place, -300 * place) for place, name in enumerate(names)]
    things += [moved(BLOCK, -50, 0), moved(BLOCK, -47, 0)]
    sheet = store.add("sheet", universe(set().union(*things)), tags=["stamps"])
    fates = sheet.split(threads=1)
    assert list(fates) == [f"sheet-{number}" for number in range(1, 10)]
    assert {store[name].at() for name in fates} == set(map(universe, things))
    assert sorted(each.kind for each in fates.values()) == sorted(fate(thing).kind for thing in things)
    assert store["sheet-3"].tags == ("stamps",)
    assert sheet.split(threads=1).keys() == fates.keys()


def test_split_tells_apart_ships_that_will_collide(store):
    ships = [moved(bundled("lwss"), 60, 0), bundled("loafer")]
    fates = store.add("race", universe(ships[0] | ships[1])).split()
    assert sorted(each.speed for each in fates.values()) == ["c/2", "c/7"]


def test_analyze_prints_the_fields_that_scripts_rely_on():
    (line,) = answers("analyze", "r-pentomino")
    assert line["census"]["xq4_153"] == 6 and line["common_names"]["xq4_153"] == "glider"
    wanted = {"name": "r-pentomino", "kind": "settles", "lifespan": "1103", "final_population": "116"}
    assert line.items() >= (wanted | dict.fromkeys(("period", "dx", "dy", "apgcode", "checked_to"))).items()


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("block", "A still life (block, xs4_33)."),
        (
            "loafer",
            "A spaceship of period 7 (loafer, xq7_3nw17862z6952) that moves by (-1, 0), at c/7 orthogonal.",
        ),
        ("diehard", "Dies: generation 130 is the first empty one."),
        ("gosper-gun", "A gun of period 30. Each period it emits 1 glider."),
        ("herschel", "Settles at generation 128, with 24 cells: 2 gliders, 2 blocks and 1 ship."),
    ],
)
def test_fates_in_a_sentence(name, sentence):
    assert run("analyze", name).stdout == f"{name}: {sentence}\n"
    assert sentence in run("info", name).stdout


def test_a_larger_limit_goes_on_from_an_unknown_fate():
    def analysed(*options):
        return [(line["kind"], line["checked_to"], line["lifespan"]) for line in answers("analyze", *options)]

    assert analysed("blom", "--max-generations", "20000") == [("unknown", "20000", None)]
    assert analysed("blom", "--max-generations", "100") == [("unknown", "20000", None)]
    assert analysed("--all", "--max-generations", "20000") == []
    assert analysed("--all", "--max-generations", "24000") == [("settles", None, "23314")]


def test_all_passes_over_an_unknown_fate_until_the_budget_is_larger():
    answers("analyze", "breeder", "--budget", "0.02")
    assert answers("analyze", "--all", "--budget", "0.02") == []
    assert len(answers("analyze", "--all", "--budget", "0.04")) == 1


def test_a_claimed_period_decides_the_exit_code():
    assert run("analyze", "gosper-gun", "--period", "30").exit_code == 0
    refused = run("analyze", "pulsar", "--period", "4")
    assert refused.exit_code == 1 and "period 3" in refused.stdout and "not confirmed" in refused.stderr


@pytest.mark.parametrize(
    "arguments",
    [(), ("glider", "--all"), ("--all", "--split"), ("glider", "--period", "0"), ("glider", "--tag", "x")],
)
def test_wrong_usage(arguments):
    assert run("analyze", *arguments).exit_code == 2


def test_a_wrong_name_catalogues_nothing():
    assert run("analyze", "glider", "no-such-pattern").exit_code == 1
    assert answers("list") == []


def test_identify_says_what_is_not_analysed_and_exits_3_without_a_match():
    run("evolve", "acorn", "--to", "5")
    ran = run("identify", "xs8_69ic", "--json")
    assert ran.exit_code == 3 and "1 pattern not analysed" in ran.stderr
    assert ran.json == [{"apgcode": "xs8_69ic", "matches": [], "common_name": "mango", "unanalysed": 1}]
    assert answers("identify", "xq4_153")[0]["matches"] == ["glider"]


def test_an_import_under_a_bundled_name_does_not_hide_the_match():
    with lifestore.open() as store:
        ship = store["lwss"].at(0)
        store.add("lwss", ship.advance(1))
        store.add("glider", store["block"].at(0))
        assert store[ship].identify().matches == ["lwss"]
        assert store["xq4_153"].identify().matches == []


def test_descriptions_take_a_rule_in_any_spelling():
    with lifestore.open() as store:
        assert lifestore.sentence(store["block"].analyze(), "23/3") == lifestore.sentence(store["block"].fate)
    assert [lifestore.common_name("xp2_7", rule) for rule in ("Life", "B36/S23")] == ["blinker", None]
