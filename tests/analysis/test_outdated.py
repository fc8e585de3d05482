"""Fates that release 1 may have stored wrongly are found again, and its other fates are served."""

import json
import sqlite3
from contextlib import closing

import pytest

import lifestore
from lifestore.store.rows import sealed
from tests.analysis.finding import GLIDER, bundled, moved, state_of
from tests.cli.running import answers

PAIR = GLIDER | moved(GLIDER, 100, 0) | {(50, -40)}
WRONG = {
    "a whole cycle as one object": ("settles", {"xq4_153yzyzyh153": "1"}, {"cycle": ["4", "1", "1"]}),
    "an island too large to cut": ("settles", {"ov_q4": "1", "xs4_33": "2"}, {}),
    "an island of a long period": ("settles", {"xq192_153": "1"}, {}),
    "a stream left uncounted": ("gun", {}, {"cells_gained": 58}),
    "a proof missed": ("unknown", None, {"budget": None}),
}


def as_release_1_wrote(path, name, kind=None, census=None, details=None):
    with closing(sqlite3.connect(path)) as connection, connection:
        sql = "SELECT fates.* FROM fates JOIN patterns ON id = pattern_id WHERE name = ?"
        row = list(connection.execute(sql, (name,)).fetchone()[:-1])
        unmarked = json.loads(row[11])
        del unmarked["edition"]
        row[11] = json.dumps(unmarked | (details or {}))
        if kind:
            row[1], row[6], row[10] = kind, 2**24, json.dumps(census)
        connection.execute(f"REPLACE INTO fates VALUES ({', '.join('?' * 15)})", sealed(*row))


@pytest.fixture(params=WRONG)
def outdated(request, tmp_path, monkeypatch):
    path = tmp_path / "old.db"
    monkeypatch.setenv("LIFESTORE_DB", str(path))
    with lifestore.open(path) as store:
        store.add("pair", lifestore.Universe(state_of(PAIR))).analyze()
    as_release_1_wrote(path, "pair", *WRONG[request.param])
    return path


def test_it_is_not_served_and_is_no_damage(outdated):
    with lifestore.open(outdated) as store:
        assert store["pair"].fate is None
        assert store["glider"].identify().unanalysed == 1
        assert store["pair"].query(10**9).origin == "computed"
    assert [row["kind"] for row in answers("list")] == [None]
    for wanted in ("--kind=settles", "--kind=gun", "--kind=unknown", "--lifespan=1"):
        assert answers("list", wanted) == []
    assert answers("check")[0]["ok"]


@pytest.mark.parametrize("which", ["pair", "--all"])
def test_analyze_finds_it_again(outdated, which):
    assert [line["census"] for line in answers("analyze", which)] == [{"xq4_153": 2}]
    assert answers("analyze", "--all") == []


def test_a_merge_leaves_it_behind_or_replaces_it(outdated, tmp_path):
    with lifestore.open(tmp_path / "new.db") as store:
        store.merge(outdated)
        assert store["pair"].fate is None
        store["pair"].analyze()
    with lifestore.open(outdated) as store:
        store.merge(tmp_path / "new.db")
        assert store["pair"].fate.census == {"xq4_153": 2}


@pytest.mark.parametrize(
    "name", ["block", "pulsar", "cordership", "diehard", "acorn", "gosper-gun", "puffer-train"]
)
def test_a_fate_that_cannot_be_wrong_is_still_served(tmp_path, name):
    with lifestore.open(tmp_path / "old.db") as store:
        found = store.add(name, lifestore.Universe(state_of(bundled(name)))).analyze()
        as_release_1_wrote(tmp_path / "old.db", name)
        assert store[name].fate == found._replace(phases=b"")
