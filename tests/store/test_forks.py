"""No write that has returned is lost to a fork. `forking` has the programs."""

import os
import subprocess
import sys

import pytest

from lifestore.store import catalogue
from lifestore.store.upkeep.checking import check

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.fixture
def run(db, request):
    def run(name, whose):
        script = [sys.executable, "-m", "tests.store.forking", name, db.path, whose]
        ran = subprocess.run(script, cwd=request.config.rootpath, capture_output=True, text=True, timeout=300)
        assert ran.returncode == 0, ran.stderr
        assert check(db).ok
        return set(catalogue.names(db)) - {"parent"}, ran.stderr

    return run


@pytest.mark.parametrize(
    ("name", "whose", "others"),
    [
        ("idle", "own", []),
        ("idle", "inherited", []),
        ("beside_a_store_that_was_dropped_unclosed", "own", ["dropped"]),
        ("from_a_run", "inherited", ["soup"]),
        ("beside_a_run", "own", ["soup"]),
        ("from_a_check", "own", []),
        ("beside_a_write", "inherited", ["slow"]),
        ("pinned", "own", []),
        ("inside_a_read", "own", []),
        ("inside_a_read", "inherited", []),
        ("pool", "own", [f"p{number}" for number in range(60)]),
        ("pool", "inherited", [f"p{number}" for number in range(60)]),
        ("in_memory", "own", []),
    ],
)
def test_the_writes_of_parent_and_child_are_all_kept(run, name, whose, others):
    names, errors = run(name, whose)
    assert names == {"a", "b", *others}, errors


@pytest.mark.parametrize(
    ("name", "whose", "kept"),
    [("inside_a_write", "own", {"slow"}), ("beside_an_endless_read", "inherited", set())],
)
def test_a_child_that_cannot_write_safely_says_so(run, name, whose, kept):
    names, errors = run(name, whose)
    assert names == kept
    assert "forked in the middle of a transaction" in errors
