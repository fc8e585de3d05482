import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lifestore
from lifestore import InputError, NotFoundError, Stopped, Universe
from lifestore.evolution.write_back import WriteBack
from lifestore.rules import LIFE
from tests.support import naive_step, soup


@pytest.fixture
def store():
    with lifestore.open() as opened:
        yield opened


def stopped():
    event = threading.Event()
    event.set()
    return event


def test_the_interfaces_example(tmp_path, capfd):
    with lifestore.open(tmp_path / "life.db") as store:
        gun = store["gosper-gun"].at(10**30)
        early = store["gosper-gun"].at(10**30 % 30 + 300)
        assert gun.population == early.population + 5 * (10**30 - early.generation) // 30
        assert (gun.window(0, 0, 64, 64).to_numpy() == early.window(0, 0, 64, 64).to_numpy()).all()
        gun.save(tmp_path / "gun.mc.gz")
        assert store.names() == []
    assert Universe.load(tmp_path / "gun.mc.gz") == gun
    assert capfd.readouterr() == ("", "")


@settings(max_examples=20)
@given(st.integers(0, 99), st.lists(st.integers(0, 60), min_size=1, max_size=4))
def test_any_order_of_questions_agrees_with_the_naive_stepper(seed, generations):
    cells = soup(seed, 10, 10)
    pattern = lifestore.open(":memory:").add("soup", Universe.from_cells(cells))
    for number, generation in enumerate(generations):
        expected = naive_step(cells, LIFE.table, generation)
        inside = {(x, y) for x, y in expected if 2 <= x < 9 and -3 <= y < 5}
        assert set(pattern.at(generation, window=(2, -3, 7, 8))) == inside
        universe = pattern.evolve(generation).universe if number % 2 else pattern.at(generation)
        assert set(universe) == expected


def test_a_computed_answer_is_kept_only_for_a_catalogued_pattern(store):
    assert [store["acorn"].query(5206).origin for _ in range(2)] == ["computed", "computed"]
    acorn = store["acorn"].catalogue()
    first, second = acorn.query(5206), acorn.query(5206, stored_only=True)
    assert (first.origin, first.population) == ("computed", 633)
    assert second == first._replace(origin="stored")
    assert (acorn.snapshots(), acorn.generation, acorn.runs()) == ([0, 5206], 0, [])


def test_a_window_is_never_kept_as_the_whole(store):
    acorn = store["acorn"].catalogue()
    assert acorn.query(5206, (0, 0, 20, 20)).population < 633
    with pytest.raises(NotFoundError, match="5,206 of 'acorn' is not stored"):
        acorn.query(5206, stored_only=True)


def test_a_series_keeps_figures_but_not_snapshots(store):
    acorn = store["acorn"].catalogue()
    answers = list(acorn.series(acorn.range(0, 25, 10)))
    cells = set(acorn.at(0))
    assert [(each.generation, each.population) for each in answers] == [
        (generation, len(naive_step(cells, LIFE.table, generation))) for generation in (0, 10, 20, 25)
    ]
    assert acorn.snapshots() == [0]
    assert list(acorn.series([10, 25])) == [answers[i]._replace(origin="stored") for i in (1, 3)]
    assert acorn.at(20).digest == answers[2].digest


def test_kept_figures_are_found_in_any_order(store):
    acorn = store["acorn"].catalogue()
    kept = {each.generation: each for each in acorn.series(range(2, 200, 2))}
    for answer in acorn.series([*range(1, 200, 3), 150, 2, 198]):
        assert (answer.origin == "stored") == (answer.generation in kept)
        assert answer.digest == kept.get(answer.generation, answer).digest


def test_a_series_that_is_left_early_keeps_what_it_found(store):
    acorn = store["acorn"].catalogue()
    for answer in acorn.series(range(10, 1000)):
        if answer.generation == 12:
            break
    assert acorn.query(12).origin == "stored"


def test_an_empty_generation_is_stored_like_any_other(store):
    diehard = store["diehard"].catalogue()
    assert [diehard.query(130)[3:5] + diehard.query(130)[-1:]] == [(0, None, "stored")]


def test_only_a_finished_run_moves_the_current_generation(store):
    acorn, other_handle = store["acorn"].catalogue(), store["acorn"]
    assert acorn.evolve(by=100).complete
    assert (other_handle.generation, other_handle.generation_of("+5"), acorn.generation_of("start")) == (
        100,
        105,
        0,
    )
    outcome = acorn.evolve(by=5106, stop=stopped())
    assert (outcome.complete, outcome.target, acorn.generation) == (False, 5206, 100)
    (resumed,) = store.resume()
    assert (resumed.complete, resumed.universe.population, acorn.generation) == (True, 633, 5206)
    assert store.resume() == []


def test_evolving_back_deletes_nothing(store):
    acorn = store["acorn"]
    acorn.evolve(1000)
    acorn.evolve(10)
    assert (acorn.generation, acorn.query(1000).origin) == (10, "stored")
    assert acorn.evolve(1000).results_computed == 0


def test_repeating_an_evolve_finishes_its_run(store):
    acorn = store["acorn"]
    acorn.evolve(5206, stop=stopped())
    acorn.evolve(5206)
    assert [(run.target, run.finished) for run in acorn.runs()] == [(5206, True)]


def test_runs_resume_oldest_first_or_are_abandoned(store):
    for name, target in ("acorn", 300), ("glider", 7), ("acorn", 200), ("diehard", 9):
        store[name].evolve(target, stop=stopped())
    assert [run.target for _, run in store.abandon("diehard")] == [9]
    assert [outcome.target for outcome in store.resume()] == [300, 7, 200]
    assert (store["acorn"].generation, store["diehard"].generation) == (200, 0)


def test_a_stopped_query_raises(store):
    with pytest.raises(Stopped):
        store["acorn"].at(10**6, stop=stopped())


def test_a_file_means_its_own_contents_and_shares_its_twins_futures(store, tmp_path):
    path = tmp_path / "mine.rle"
    store["acorn"].export(path)
    assert [store[path].evolve(by=100).universe.generation for _ in range(2)] == [100, 100]
    store.rename("mine", "renamed")
    assert (store[path].generation, store[path].query(100).origin) == (0, "stored")
    store["glider"].export(path)
    assert store[path].at(100).population == 5


def test_another_rule_makes_a_pattern_beside_the_original(store):
    outcome = store.pattern("acorn", "HighLife").evolve(30)
    expected = naive_step(store["acorn"].at(0), lifestore.parse_rule("B36/S23").table, 30)
    assert (outcome.name, set(outcome.universe)) == ("acorn-b36s23", expected)
    assert store["acorn"].rule == LIFE
    assert store.pattern("acorn", "23/3").name == "acorn"


def test_generations_before_the_start_are_refused(store):
    late = store.add("late", Universe.from_apgcode("xq4_153").replace(generation=50))
    with pytest.raises(InputError, match="49 is before the start of 'late', which is generation 50"):
        late.at(49)


def test_a_universe_outlives_the_block_that_opened_its_store():
    with lifestore.open() as store:
        expected = store["acorn"].evolve(5206).universe.cells()
    with lifestore.open() as store:
        stored = store["acorn"].at()
    assert stored.cells() == expected


def test_a_lone_string_is_one_tag(store):
    assert store["acorn"].catalogue(tags="old").tags == ("old",)
    assert len(store) == 1


def test_a_stopped_run_saves_its_results_once(store, monkeypatch):
    """A second, leisurely save would keep whoever pressed Ctrl-C waiting."""
    saves = []
    monkeypatch.setattr(WriteBack, "gather", lambda *arguments, **_: saves.append(arguments) or [])
    assert not store["acorn"].evolve(5206, stop=stopped()).complete
    assert len(saves) == 1


def test_a_removed_pattern_says_so(store):
    acorn = store["acorn"].catalogue()
    store.remove("acorn")
    with pytest.raises(NotFoundError, match="removed"):
        acorn.evolve(by=1)


def test_a_scratch_store_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with lifestore.open(":memory:") as store:
        store["acorn"].evolve(100)
        assert list(store) == ["acorn"] and "acorn" in store and "glider" not in store
    assert list(tmp_path.iterdir()) == []
    assert lifestore.open(":memory:").names() == []


def test_a_fate_answers_without_computing(store):
    assert store["glider"].analyze().kind == "spaceship"
    answer = store["glider"].query(4 * 10**100, stored_only=True)
    start = store["glider"].at(0).bbox
    assert answer.origin == "derived"
    assert [abs(now - then) for now, then in zip(answer.bbox, start, strict=True)] == [10**100] * 2 + [0] * 2


@pytest.mark.parametrize("rule", ["B2/S", "B03/S23", "B3/S23:T20,16", "B3/S23:K20*,16"])
def test_windows_and_series_agree_with_whole_generations(store, rule):
    first = Universe.from_cells(soup(3, 8, 8), rule, generation=1)
    pattern, window, generations = store.add("soup", first), (-5, -4, 9, 11), range(2, 80, 11)
    expected = [first.advance(generation - 1).window(*window) for generation in generations]
    assert list(pattern.frames(generations, window)) == expected
    assert [each.digest for each in pattern.series(generations, window)] == [u.digest for u in expected]


def test_a_long_period_is_computed_only_in_its_first_cycle(store):
    pattern = store.pattern("glider", "B3/S23:T20,19")
    period = pattern.analyze().period
    far = 10**40 * period + 777
    assert period == 4 * 20 * 19
    assert pattern.at(far) == pattern.at(0).advance(777).replace(generation=far)
    assert (pattern.snapshots(), pattern.query(far).origin) == ([0, 777], "derived")
