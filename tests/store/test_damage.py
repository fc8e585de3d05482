"""A damaged row is never an answer, `check` finds it, and `--repair` saves what can be saved."""

import random
import shutil

import pytest

from lifestore.errors import DamageError, StoreError
from lifestore.store import catalogue, node_index, runs, schema, snapshots
from lifestore.store.connections import beside
from lifestore.store.database import Database
from lifestore.store.rows import is_sound, sealed
from lifestore.store.upkeep.checking import check
from lifestore.store.upkeep.collecting import collect
from tests.cli.running import lifestore
from tests.store.building import GLIDER, HIGHLIFE, SOUP, add, answers, glider_at, sql, state

TABLES = [t for t in schema.metadata.tables.values() if t.name not in ("alembic_version", "settled_digests")]
COLUMNS = [(table.name, column.name) for table in TABLES for column in table.columns]


def flipped(value):
    if isinstance(value, int):
        return value ^ 0x40
    data = bytearray(value.encode() if isinstance(value, str) else value)
    data[len(data) // 2] ^= 1
    return data.decode() if isinstance(value, str) else bytes(data)


def flip(path, table, column, where="1"):
    """Damages one value, in the last row that meets the condition. False if it is NULL in all."""
    key = [c.name for c in schema.metadata.tables[table].primary_key]
    rows = sql(path, f"SELECT {column}, {', '.join(key)} FROM {table} WHERE {column} NOT NULL AND {where}")
    for value, *row_key in rows[-1:]:
        condition = " AND ".join(f"{name} = ?" for name in key)
        sql(path, f"UPDATE {table} SET {column} = ? WHERE {condition}", flipped(value), *row_key)
    return bool(rows)


def flip_node(db, digest):
    with db.reading() as connection:
        [row_id] = node_index.ids(connection, digest)
    flip(db.path, "nodes", "content", f"id = {row_id}")


def assert_none_wrong(db, right_answers):
    found = answers(db)
    assert {
        label: answer for label, answer in found.items() if answer not in (None, right_answers[label])
    } == {}
    return found


@pytest.mark.parametrize(("table", "column"), COLUMNS)
def test_a_flipped_byte_in_any_column_is_found_and_loses_no_pattern(full, right_answers, table, column):
    if not flip(full.path, table, column):
        sql(full.path, f"UPDATE {table} SET {column} = 0")
    assert_none_wrong(full, right_answers)
    report = check(full, repair=True)
    assert report.problems
    assert report.ok
    records = [catalogue.get(full, name) for name in catalogue.names(full)]
    assert snapshots.firsts(full, records) == [state(GLIDER), state(SOUP, rule=HIGHLIFE)]


def test_flipped_bytes_anywhere_in_the_file(template, tmp_path, right_answers):
    original = template.read_bytes()
    used = [place for place, byte in enumerate(original) if byte]
    chance = random.Random(1)
    for trial, place in enumerate(chance.sample(used, 40)):
        data = bytearray(original)
        data[place] ^= 1 << chance.randrange(8)
        damaged = tmp_path / f"{trial}.db"
        damaged.write_bytes(data)
        with Database(damaged) as db:
            found = assert_none_wrong(db, right_answers)
            try:
                report = check(db, repair=True)
            except StoreError:
                assert damaged.read_bytes() == data  # The header or the schema: nothing can be read.
                continue
            assert report.problems or found == right_answers
            assert report.ok or "cannot be recomputed" in " ".join(report.repairs)


def test_check_names_only_the_patterns_that_damage_touches(full):
    flip_node(full, glider_at(1001).root.digest)
    assert check(full).touched == ["glider"]
    ran = lifestore("check")
    assert ran.exit_code == 1
    assert "Patterns touched: glider\n" in ran.stdout
    assert lifestore("check", "--repair").exit_code == 0
    assert lifestore("check", "--json").json[0]["ok"] is True
    assert snapshots.generations(full, catalogue.get(full, "glider").id) == [0, 2**70]


def test_a_lost_current_generation_becomes_an_unfinished_run(full):
    flip_node(full, glider_at(2**70).root.digest)
    assert check(full, repair=True).ok
    glider = catalogue.get(full, "glider")
    assert glider.current_generation == 1001
    assert [run.target for run in runs.unfinished(full, glider.id)] == [2**70]


def test_a_lost_first_generation_is_reported_until_it_is_imported_again(full, right_answers):
    flip_node(full, state(GLIDER).root.digest)
    report = check(full, repair=True)
    assert not report.ok
    assert "import it again" in report.repairs[-1]
    assert answers(full)["glider", 2**70] == right_answers["glider", 2**70]
    add(full, "glider", GLIDER)
    assert check(full).ok
    assert answers(full) == right_answers


def test_a_damaged_index_loses_nothing(full, right_answers):
    sql(full.path, "DELETE FROM recent_digests")
    sql(full.path, "DELETE FROM pattern_text")
    assert check(full, repair=True).ok
    assert answers(full) == right_answers


def test_check_finds_a_stale_search_index(full):
    sql(full.path, "UPDATE pattern_text SET comments = 'It swims.'")
    assert "faults in the search index" in check(full).problems


def test_repair_never_gives_out_an_old_id(full):
    removed = add(full, "doomed", {(0, 0)})
    catalogue.remove(full, "doomed")
    flip(full.path, "results", "cost")
    check(full, repair=True)
    assert add(full, "heir", {(1, 1)}).id > removed.id


@pytest.mark.parametrize(
    ("table", "column"),
    [("nodes", "kind"), ("recent_digests", "id"), ("snapshots", "digest"), ("runs", "target")],
)
def test_gc_deletes_nothing_from_a_damaged_store(full, table, column):
    catalogue.remove(full, "glider")
    flip(full.path, table, column)
    before = sql(full.path, "SELECT * FROM nodes")
    with pytest.raises(DamageError):
        collect(full)
    assert sql(full.path, "SELECT * FROM nodes") == before


@pytest.mark.parametrize("kept", [0.3, 0.7, 0.95])
def test_a_truncated_file_is_refused_untouched(template, path, kept):
    data = template.read_bytes()
    data = data[: int(len(data) * kept)]
    path.write_bytes(data)
    for command in (["list"], ["query", "glider"], ["tag", "glider", "new"], ["gc"], ["check"]):
        ran = lifestore(*command)
        assert ran.exit_code == 1
        assert "damaged" in ran.stderr
    assert path.read_bytes() == data


def test_repair_salvages_a_truncated_file_and_keeps_the_original(template, path, right_answers):
    shutil.copy(template, path)
    with Database(path) as db:
        scattered = {
            (64 * x + cell, 64 * y) for x in range(40) for y in range(40) for cell in (0, x + 1, y + 9)
        }
        snapshots.save(db, catalogue.get(db, "soup").id, state(scattered, 9, HIGHLIFE))
    size = path.stat().st_size - 3 * 4096
    path.write_bytes(path.read_bytes()[:size])
    with Database(path) as db:
        assert check(db, repair=True).ok
        assert answers(db) == right_answers
    assert beside(path, "damaged").stat().st_size == size


def test_a_checksum_tells_types_apart():
    *_, seal = sealed(b"1")
    assert [is_sound((value, seal)) for value in (b"1", "1", 1, 1.0, None)] == [
        True,
        False,
        False,
        False,
        False,
    ]
