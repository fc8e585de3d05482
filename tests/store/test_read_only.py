"""A reader without write access: on a read-only disk, and beside writers."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from lifestore.store import catalogue
from lifestore.store.connections import beside
from lifestore.store.database import Database
from lifestore.store.upkeep.collecting import collect
from tests.store.building import BLINKER, add, sql
from tests.store.make_format_1 import FIXTURE
from tests.support import soup

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
needs_root = pytest.mark.skipif(os.name != "posix" or os.getuid() != 0, reason="needs two users")

READER = """
import os, sys
from pathlib import Path
from lifestore.errors import StoreError
from lifestore.store import catalogue
from lifestore.store.catalogue import names
from lifestore.store.database import Database
from lifestore.store.upkeep.checking import check
from tests.store.building import populate
with Database(None) as scratch:  # Loads all that is needed, before the right to read it may go.
    populate(scratch)
    check(scratch)
if os.getuid() == 0:
    os.setuid(65534)
with Database(Path(sys.argv[1])) as db, db.pinned():
    for line in sys.stdin:
        try:
            print(eval(line), flush=True)
        except StoreError as error:
            print(error, flush=True)
"""


@pytest.fixture
def public():
    """A path in a folder that another user can read."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name, "life.db")


@pytest.fixture
def ask(public, request):
    """Evaluates an expression in a process that may only read the store."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    script = [sys.executable, "-c", READER, public]
    reader = None

    def evaluate(expression):
        nonlocal reader
        reader = reader or subprocess.Popen(script, cwd=request.config.rootpath, **pipes)
        print(expression, file=reader.stdin, flush=True)
        return reader.stdout.readline().strip()

    yield evaluate
    reader.communicate(timeout=300)


def freeze(folder):
    for file in folder.iterdir():
        file.chmod(0o444)
    folder.chmod(0o555)


@pytest.mark.parametrize("leftovers", [(), ("wal",), ("wal", "shm")])
def test_a_store_in_a_read_only_folder_is_read_with_its_log(full, public, ask, leftovers):
    add(full, "late", BLINKER)
    if not leftovers:
        full.close()
    shutil.copy(full.path, public)
    for suffix in leftovers:
        shutil.copy(beside(full.path, suffix), beside(public, suffix))
    freeze(public.parent)
    assert ask("db.writable, names(db), check(db).ok") == "(False, ['glider', 'late', 'soup'], True)"
    assert "read-only" in ask("catalogue.remove(db, 'glider')")


def test_an_older_store_answers_as_it_is(public, ask):
    shutil.copy(FIXTURE, public)
    freeze(public.parent)
    assert ask("len(names(db)), check(db).ok") == "(5, True)"
    assert public.read_bytes() == FIXTURE.read_bytes()


@needs_root
@pytest.mark.parametrize("folder_mode", [0o755, 0o777])
def test_it_sees_writers_that_start_later_and_leaves_them_no_file_of_its_own(public, ask, folder_mode):
    public.parent.chmod(folder_mode)
    for count in (1, 2):
        with Database(public) as writer:
            add(writer, f"closed{count}", BLINKER)
        assert ask("len(names(db))") == str(count)
    with Database(public) as writer:
        for count in (3, 4):
            add(writer, f"open{count}", BLINKER)
            assert ask("len(names(db)), check(db).ok") == f"({count}, True)"
    assert {file.stat().st_uid for file in public.parent.iterdir()} == {0}


@needs_root
def test_it_finds_no_damage_beside_writers_that_come_and_go(public, ask):
    def write():
        for seed in range(30):
            with Database(public) as writer:
                add(writer, str(seed), soup(seed, 200, 100))
                if seed % 3 == 2:
                    catalogue.remove(writer, str(seed - 1))
                    collect(writer)

    with Database(public) as db:
        add(db, "first", BLINKER)
    assert ask("check(db).ok") == "True"
    (thread := threading.Thread(target=write)).start()
    verdicts = set()
    while thread.is_alive():
        verdicts.add(ask("check(db).problems"))
    assert verdicts == {"{}"}
    assert ask("len(names(db))") == "21"


@needs_root
def test_a_read_that_a_change_has_overtaken_gives_no_answer(template, public, ask):
    shutil.copy(template, public)  # Without its lock file, so the reader cannot hold a writer back.
    assert ask("(read := db.reading()).__enter__() and names(db)") == "['glider', 'soup']"
    sql(public, "DELETE FROM runs")
    assert "try again" in ask("read.__exit__(None, None, None)")
    assert ask("names(db)") == "['glider', 'soup']"
