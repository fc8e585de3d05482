"""Upkeep on stores of several chunks, against a plain walk of the trees."""

import random

import pytest

from lifestore.errors import DamageError
from lifestore.store import catalogue, node_index, nodes, snapshots
from lifestore.store.database import Database
from lifestore.store.upkeep import merging, survey
from lifestore.store.upkeep.checking import check
from lifestore.store.upkeep.collecting import collect
from lifestore.store.upkeep.kernels.layout import CHUNK
from lifestore.store.upkeep.merging import merge
from lifestore.tree.node import empty, join, levels, tile
from tests.store.building import GLIDER, add, naive_result, sql, state


def forest(seed, count=24):
    """Trees that share many nodes, some of them with populations of over 64 bits."""
    chance = random.Random(seed)
    pool = [tile(chance.randbytes(chance.choice((8, 100, 512))).ljust(512, b"\0")) for _ in range(4000)]
    for size in (5000, 4000, 2000, 500, 60, count):
        choices = pool + [empty(pool[0].level)] * (len(pool) // 8)
        pool = [join(chance.choice(pool), *chance.choices(choices, k=3)) for _ in range(size)]
    for _ in range(40):
        pool[0] = join(*[pool[0]] * 4)
    return pool


def digests_under(roots):
    return {node.digest for root in roots for level in levels(root) for node in level}


def plant(db, name, roots):
    record = add(db, name, GLIDER)
    for generation, root in enumerate(roots, 1):
        snapshots.save(db, record.id, state(set(), generation)._replace(root=root))


def stored_roots(db):
    patterns = [catalogue.get(db, name) for name in catalogue.names(db)]
    return [snapshot.state.root for each in patterns for snapshot in snapshots.of_pattern(db, each.id)]


def indexed(db):
    rows = sql(db.path, "SELECT digest FROM recent_digests UNION ALL SELECT digest FROM settled_digests")
    assert sql(db.path, "SELECT count(*) FROM nodes") == [(len(rows),)]
    return {digest for (digest,) in rows}


@pytest.fixture(scope="module")
def trees():
    return forest(1)


@pytest.fixture
def wide(db, trees):
    """With a huge gap in its ids, both indexes in use, and garbage among what is needed."""
    nodes.save(db, trees[:3])
    for table in ("nodes", "recent_digests"):
        sql(db.path, f"UPDATE {table} SET id = id + {10**12} WHERE id > 3000")
    sql(db.path, "INSERT INTO settled_digests SELECT * FROM recent_digests WHERE digest < x'60'")
    sql(db.path, "DELETE FROM recent_digests WHERE digest < x'60'")
    nodes.save(db, trees)
    plant(db, "p", trees[::6])
    assert len(indexed(db)) > 2 * CHUNK
    return db


@pytest.mark.parametrize("buckets", [1, survey.BUCKETS])
def test_gc_keeps_exactly_what_is_reached_whatever_the_cache_holds(wide, trees, buckets, monkeypatch):
    monkeypatch.setattr(survey, "BUCKETS", buckets)
    before, needed = indexed(wide), digests_under([state(GLIDER).root, *trees[::6]])
    assert (check(wide).nodes, check(wide).ok) == (len(before), True)
    assert collect(wide).nodes == len(before - needed) > 0
    assert indexed(wide) == needed == digests_under(stored_roots(wide))
    assert check(wide).ok


def test_a_sound_store_is_checked_with_few_questions_to_its_index(wide, monkeypatch):
    asked, ids = [], node_index.ids
    monkeypatch.setattr(
        node_index, "ids", lambda c, digests: asked.append(len(digests) // 16) or ids(c, digests)
    )
    report = check(wide)
    assert report.ok
    assert 0 < sum(asked) < report.nodes / 20


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE nodes SET content = CAST(content AS TEXT) WHERE id = {id}",
        "UPDATE nodes SET content = substr(content, 2) WHERE id = {id}",
        "UPDATE nodes SET content = x'' WHERE id = {id}",
        "UPDATE nodes SET content = 7 WHERE id = {id}",
        "UPDATE nodes SET kind = 1 - kind WHERE id = {id}",
        "UPDATE nodes SET id = -id WHERE id = {id}",
        "UPDATE nodes SET id = id + (1 << 61) WHERE id = {id}",
        "DELETE FROM nodes WHERE id = {id}",
        "DELETE FROM settled_digests WHERE id = {id}",
        "UPDATE settled_digests SET id = id + 1 WHERE id = {id}",
        "UPDATE settled_digests SET id = 'x' WHERE id = {id}",
        "UPDATE settled_digests SET digest = substr(digest, 2) WHERE id = {id}",
    ],
)
def test_one_damaged_row_is_found_stops_gc_and_is_repaired(wide, trees, statement):
    needed = digests_under(trees[::6])
    entries = [
        row_id for digest, row_id in sql(wide.path, "SELECT * FROM settled_digests") if digest in needed
    ]
    sql(wide.path, statement.format(id=random.Random(statement).choice(entries)))
    before = sql(wide.path, "SELECT id, kind, hex(content) FROM nodes")
    assert check(wide).touched == ["p"]
    with pytest.raises(DamageError):
        collect(wide)
    assert sql(wide.path, "SELECT id, kind, hex(content) FROM nodes") == before
    assert check(wide, repair=True).ok
    kept = digests_under(stored_roots(wide))
    assert (needed <= kept) == ("settled_digests" in statement)


@pytest.mark.parametrize("table", ["nodes", "recent_digests"])
def test_two_pages_that_have_changed_places_stop_gc(wide, table):
    wide.close()
    data = bytearray(wide.path.read_bytes())
    [(root,)] = sql(wide.path, "SELECT rootpage FROM sqlite_master WHERE name = ?", table)
    page = (root - 1) * 4096
    # The root's first two cells each start with the number of a child page.
    cells = [page + int.from_bytes(data[page + at : page + at + 2]) for at in (12, 14)]
    first, second = (slice(cell, cell + 4) for cell in cells)
    data[first], data[second] = data[second], data[first]
    wide.path.write_bytes(data)
    with pytest.raises(DamageError):
        collect(wide)
    assert wide.path.read_bytes() == data


def test_a_row_that_precedes_its_child_is_damage(db):
    add(db, "glider", GLIDER)
    for table in ("nodes", "recent_digests"):
        sql(db.path, f"UPDATE {table} SET id = 100 WHERE id = 1")
    assert check(db).touched == ["glider"]


@pytest.mark.parametrize("most_recent", [0, 1 << 20])
def test_merge_adds_exactly_the_rows_that_are_needed_and_lacking(
    wide, trees, tmp_path, most_recent, monkeypatch
):
    monkeypatch.setattr(merging, "_MOST_RECENT", most_recent)
    with Database(tmp_path / "ours.db") as ours:
        nodes.save(ours, [trees[1]])
        merge(ours, wide.path, naive_result)
        assert indexed(ours) == digests_under([*stored_roots(ours), trees[1]])
        assert stored_roots(ours) == stored_roots(wide)
        assert sql(ours.path, "SELECT max(id) - count(*) FROM nodes") == [(0,)]
        assert check(ours).ok


def test_gc_stopped_at_any_stage_leaves_a_sound_store(wide):
    before = indexed(wide)
    for stage in ("reading the index", "marking", "freeing", "freeing digests", "compacting"):

        def stop(current, fraction, stage=stage):
            if current == stage and (fraction or stage not in ("marking", "freeing")):
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            collect(wide, progress=stop)
        assert (indexed(wide) == before) == (stage != "compacting")
        assert check(wide).ok


def test_gc_with_nothing_to_free_leaves_the_file_alone(wide):
    collect(wide)
    before = wide.path.read_bytes()
    assert collect(wide).nodes == 0
    assert wide.path.read_bytes() == before
