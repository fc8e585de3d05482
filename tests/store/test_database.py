"""Opening, refusing, transactions, and the schema."""

import signal
import sqlite3
import threading

import pytest
from sqlalchemy import event

from lifestore.errors import InputError, NotFoundError, StoreError
from lifestore.store import catalogue, connections, schema, snapshots
from lifestore.store.connections import run_interruptibly
from lifestore.store.database import Database
from lifestore.store.upkeep.checking import check
from tests.store.building import BLINKER, GLIDER, add, answers, sql, state
from tests.support import soup


def test_reading_makes_no_store_and_later_sees_another_process_make_one(tmp_path):
    path = tmp_path / "new" / "folder" / "life?#%.db"
    with Database(path) as reader:
        assert catalogue.names(reader) == []
        assert check(reader).ok
        assert not path.parent.exists()
        with Database(path) as writer:
            add(writer, "glider", GLIDER)
        assert catalogue.names(reader) == ["glider"]
    assert sql(path, "PRAGMA journal_mode") == [("wal",)]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("x = 3, y = 3\nbo$2bo$3o!\n" * 20), "is not a lifestore store"),
        (lambda path: path.write_text("!"), "is not a lifestore store"),
        (lambda path: sql(path, "PRAGMA application_id = 0"), "another program's"),
        (lambda path: sql(path, "UPDATE alembic_version SET version_num = '99'"), "newer release"),
    ],
)
def test_what_is_not_our_store_is_refused_untouched(full, spoil, cause):
    spoil(full.path)
    before = full.path.read_bytes()
    for use in (catalogue.names, check, lambda db: add(db, "blinker", BLINKER)):
        with pytest.raises(StoreError, match=cause):
            use(full)
    full.close()
    assert full.path.read_bytes() == before
    assert list(full.path.parent.glob(f"{full.path.name}*")) == [full.path]


def test_a_folder_or_a_place_under_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    for path, cause in ((tmp_path, "is a folder"), (tmp_path / "file" / "life.db", "cannot make")):
        with Database(path) as db, pytest.raises(StoreError, match=cause):
            add(db, "glider", GLIDER)


def test_an_error_undoes_the_whole_transaction(db):
    with pytest.raises(KeyboardInterrupt), db.writing():
        add(db, "glider", GLIDER)
        raise KeyboardInterrupt
    assert catalogue.names(db) == []


def test_ctrl_c_inside_a_statement_keeps_a_store_in_memory():
    def interrupt(*_):
        raise KeyboardInterrupt

    with Database(None) as db:
        add(db, "glider", GLIDER)
        with pytest.raises(KeyboardInterrupt), db.writing() as connection:
            add(db, "blinker", BLINKER)
            event.listen(connection.engine, "do_execute", interrupt, once=True)
            connection.exec_driver_sql("SELECT 1")
        assert catalogue.names(db) == ["glider"]


def test_ctrl_c_ends_an_endless_statement(full):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
    with pytest.raises(KeyboardInterrupt), full.reading() as connection:
        threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        run_interruptibly(connection, endless)
    assert catalogue.names(full) == ["glider", "soup"]


def test_a_reader_sees_the_store_that_it_makes(db):
    with db.reading():
        add(db, "glider", GLIDER)
        assert catalogue.names(db) == ["glider"]


def test_a_half_done_write_is_not_committed_even_if_its_error_is_caught(db):
    with pytest.raises(StoreError, match="part-way"), db.writing(), pytest.raises(NotFoundError):
        snapshots.save(db, 99, state(GLIDER))
    assert sql(db.path, "SELECT count(*) FROM nodes") == [(0,)]


def test_a_refusal_that_wrote_nothing_leaves_the_transaction_usable(db):
    with db.writing():
        add(db, "glider", GLIDER)
        add(db, "blinker", BLINKER)
        with pytest.raises(InputError):
            catalogue.rename(db, "glider", "blinker")
    assert catalogue.names(db) == ["blinker", "glider"]


def test_a_reader_sees_one_moment_and_does_not_wait_for_a_writer(full):
    with Database(full.path) as other:
        with full.writing():
            add(full, "blinker", BLINKER)
            assert catalogue.names(other) == ["glider", "soup"]
        with other.reading():
            assert len(catalogue.names(other)) == 3
            catalogue.remove(full, "blinker")
            assert len(catalogue.names(other)) == 3
            add(other, "dot", {(0, 0)})
            assert catalogue.names(other) == ["dot", "glider", "soup"]


@pytest.mark.parametrize("in_memory", [True, False])
def test_threads_share_a_store(path, in_memory):
    with Database(None if in_memory else path) as db:
        threads = [
            threading.Thread(target=lambda t=t: [add(db, "dot", {(t, i)}) for i in range(5)])
            for t in range(3)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert len(catalogue.names(db)) == 15


def test_a_full_disk_is_named_and_what_was_saved_is_intact(full, right_answers):
    with full.reading() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1").all()  # SQLite raises it to the present size.
    with pytest.raises(StoreError, match="part-way"), full.writing():
        add(full, "small", BLINKER)
        with pytest.raises(StoreError, match="disk is full"):
            add(full, "large", soup(1, 500, 200))
        add(full, "after", BLINKER)
    assert catalogue.names(full) == ["glider", "soup"]
    assert answers(full) == right_answers
    assert check(full).ok


def test_no_statement_needs_more_variables_than_every_sqlite_allows(db):
    with db.writing() as connection:
        connection.connection.dbapi_connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 32766)
        first = state(GLIDER)
        box = snapshots.Box(0, 0, 3, 3)
        catalogue.add_many(db, [catalogue.NewPattern(f"g{i}", first, box=box) for i in range(3000)])
    assert len(catalogue.names(db)) == 3000


def test_commits_and_checkpoints_ask_for_a_full_sync(full):
    with full.writing() as connection:
        pragmas = ("synchronous", "fullfsync", "checkpoint_fullfsync")
        assert [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in pragmas] == [2, 1, 1]


def test_an_old_sqlite_is_refused_by_name(full, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 36, 0))
    connections._require_sqlite.cache_clear()
    with pytest.raises(StoreError, match=r"needs SQLite 3\.37 or later"):
        catalogue.names(full)


def test_every_table_declares_its_role():
    assert set(schema.metadata.tables.values()) - set(schema.ROLES) == {schema.nodes, schema.alembic_version}
