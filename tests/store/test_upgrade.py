"""Bringing an older store to the current format."""

import re
import shutil
import sqlite3
import subprocess
import sys
from argparse import Namespace
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config

from lifestore.errors import StoreError
from lifestore.store import catalogue, schema
from lifestore.store.connections import beside
from lifestore.store.database import Database
from lifestore.store.locks import FileLock
from lifestore.store.upkeep.checking import check
from tests.cli.running import COMMAND, answers
from tests.store.building import BLINKER, add, sql
from tests.store.make_format_1 import FIXTURE

CURRENT = schema.REVISIONS[-1]

KILLED_HALF_WAY = """
import os, sys
from pathlib import Path
from sqlalchemy import Engine, event
from lifestore.store.database import Database

@event.listens_for(Engine, sys.argv[2])
def die(connection, cursor, statement, *_):
    if statement.startswith("UPDATE alembic_version"):
        os._exit(9)

Database(Path(sys.argv[1])).exists
"""


@pytest.fixture
def old(path, db):
    shutil.copy(FIXTURE, path)
    return db


def revision(path):
    return sql(path, "SELECT * FROM alembic_version")[0][0]


def definitions(path):
    rows = sql(path, "SELECT name, sql FROM sqlite_master WHERE name NOT LIKE '%alembic_version%'")
    # Table constraints may come in any order, on lines of their own.
    return {name: sorted(re.findall(r"[^\s,][^\n]*[^\s,]", text or "")) for name, text in rows}


def test_opening_alembic_by_hand_and_a_first_write_all_make_one_schema(old, template, tmp_path):
    by_hand = tmp_path / "migrated.db"
    config = Config(cmd_opts=Namespace(x=[f"db={by_hand}"]))
    config.set_main_option("script_location", "lifestore.migrations:.")
    command.upgrade(config, "head")
    assert len(catalogue.names(old)) == 5
    for path in (by_hand, old.path):
        assert (revision(path), definitions(path)) == (CURRENT, definitions(template))
        with Database(path) as opened:
            add(opened, "blinker", BLINKER)
            assert check(opened).ok


@pytest.mark.parametrize("moment", ["before_cursor_execute", "after_cursor_execute"])
def test_a_kill_half_way_leaves_the_old_format_whole(old, moment):
    before = definitions(old.path)
    assert subprocess.run([sys.executable, "-c", KILLED_HALF_WAY, old.path, moment]).returncode == 9
    assert (revision(old.path), definitions(old.path)) == ("1", before)
    assert len(catalogue.names(old)) == 5
    assert (revision(old.path), check(old).ok) == (CURRENT, True)


def test_an_upgrade_that_fails_changes_nothing_and_the_store_still_answers(old):
    sql(old.path, "CREATE TRIGGER no BEFORE UPDATE ON alembic_version BEGIN SELECT raise(FAIL, 'no'); END")
    before = definitions(old.path)
    assert len(catalogue.names(old)) == 5
    with pytest.raises(StoreError):
        add(old, "blinker", BLINKER)
    assert definitions(old.path) == before


def test_processes_that_open_it_at_once_upgrade_it_once(old):
    taggers = [subprocess.Popen([*COMMAND, "tag", "glider", f"t{i}"]) for i in range(3)]
    assert [tagger.wait(timeout=300) for tagger in taggers] == [0] * 3
    assert {"t0", "t1", "t2"} <= set(catalogue.get(old, "glider").tags)


def test_a_reader_does_not_wait_to_upgrade_and_an_open_read_survives_it(old):
    sql(old.path, "PRAGMA journal_mode = WAL")
    with Database(old.path, upgrade=False) as other, other.reading():
        with closing(FileLock(beside(old.path, "lock"))) as lock:
            assert lock.acquire()
            assert (len(catalogue.names(old)), revision(old.path)) == (5, "1")
        add(old, "blinker", BLINKER)
        assert (len(catalogue.names(other)), revision(old.path)) == (5, CURRENT)


def test_an_older_release_that_has_it_open_goes_on_writing_whole_rows(old):
    with closing(sqlite3.connect(old.path, isolation_level=None)) as older:
        names = [name for name in schema.metadata.tables if name in definitions(old.path)]
        rows = {name: older.execute(f"SELECT * FROM {name}").fetchone() for name in names}
        add(old, "blinker", BLINKER)
        for name, row in rows.items():
            if row:
                older.execute(f"REPLACE INTO {name} VALUES ({','.join('?' * len(row))})", row)
    assert check(old).ok


def test_a_newer_release_s_upgrade_stops_an_open_store(full):
    add(full, "blinker", BLINKER)
    sql(full.path, "UPDATE alembic_version SET version_num = '99'")
    sql(full.path, "CREATE TABLE later (x)")
    for use in (catalogue.names, lambda db: add(db, "dot", {(0, 0)})):
        with pytest.raises(StoreError, match="newer release"):
            use(full)


def test_check_backup_and_merge_leave_it_as_it_is(old, tmp_path):
    assert answers("check")[0]["ok"]
    assert answers("gc", "--dry-run")[0]["fits"]
    assert answers("backup", tmp_path / "copy.db")[0]["patterns"] == 5
    assert answers("--db", tmp_path / "other.db", "merge", old.path)[0]["patterns"] == 5
    assert old.path.read_bytes() == FIXTURE.read_bytes()
    assert revision(tmp_path / "copy.db") == "1"


def test_a_table_that_came_later_reads_as_empty_and_repair_makes_it(old):
    with old.as_found() as found:
        for _ in range(2):
            with found.reading() as connection:
                assert connection.execute(schema.shapes.select()).all() == []
    sql(old.path, "UPDATE results SET cost = cost + 1")
    assert (check(old).ok, revision(old.path)) == (False, "1")
    assert check(old, repair=True).ok
    assert (revision(old.path), sql(old.path, "SELECT * FROM shapes")) == (CURRENT, [])
