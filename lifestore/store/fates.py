"""What analysis has proved about patterns, and the keys that find them."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, and_, func, or_, select
from sqlalchemy.dialects import sqlite

from lifestore.integers import from_text, to_text
from lifestore.store import nodes, records, schema, speeds
from lifestore.store.database import Database
from lifestore.store.records import PatternRecord
from lifestore.store.rows import Row, damage, insert, opened, pack, sealed, unpack
from lifestore.store.schema import fate_keys, fates, patterns
from lifestore.tree.node import Node

KINDS = ("still-life", "oscillator", "spaceship", "dies", "settles", "gun", "puffer", "unknown")
_MARK = "edition"
"""In the stored `details` of every fate but those of release 1."""

IS_SERVED = or_(
    ~schema.IS_OF_RELEASE_1,
    fates.c.kind.in_(("still-life", "oscillator", "spaceship", "dies")),
    fates.c.kind.in_(("settles", "gun", "puffer"))
    & or_(
        fates.c.census == "null",
        and_(
            ~fates.c.details.contains('"cycle":'),
            func.length(fates.c.census).between(3, 4096),
            ~fates.c.census.contains('"ov_', autoescape=True),
            ~fates.c.census.bool_op("GLOB")('*"x[pq][0-9][0-9][0-9]*'),
        ),
    ),
)
"""Any other row counts as no fate, so it is found again.

Release 1 counted as one object all of a cycle that it could not cut into islands, and all of an island with
millions of cells over its period. Where a spark had come loose, it left fates unknown and streams uncounted.
"""


class Fate(NamedTuple):
    kind: str
    period: int | None = None
    dx: int | None = None
    dy: int | None = None
    apgcode: str | None = None
    lifespan: int | None = None
    census: Mapping[str, int] | None = None
    checked_to: int | None = None
    details: Mapping[str, Any] = {}
    """Analysis's own, as JSON holds it. Integers that may be huge go in as text."""
    keys: tuple[bytes, ...] = ()
    """What `with_key` finds the pattern by."""
    roots: tuple[Node, ...] = ()
    """Trees that are kept for derived answers."""
    phases: bytes = b""
    """Analysis's own packing of a period's phases. It may be large: `phases` reads it, `get` does not."""

    @property
    def speed(self) -> str | None:
        motion = _motion(self)
        return motion and speeds.spell(*motion)

    @property
    def direction(self) -> str | None:
        motion = _motion(self)
        return motion and speeds.direction(*motion[:2])


def _motion(fate: Fate) -> tuple[int, int, int] | None:
    return (fate.dx or 0, fate.dy or 0, fate.period) if fate.period and (fate.dx or fate.dy) else None


def save(db: Database, pattern_id: int, fate: Fate) -> None:
    save_many(db, [(pattern_id, fate)])


def save_many(db: Database, found: Iterable[tuple[int, Fate]]) -> None:
    """Saves fates, each with its pattern's id, in place of any earlier ones."""
    by_id = dict(found)
    keys = sorted({(key, pattern_id) for pattern_id, fate in by_id.items() for key in fate.keys})
    if not by_id:
        return
    with db.writing() as connection:
        nodes.save(db, (root for fate in by_id.values() for root in fate.roots))
        connection.exec_driver_sql("DELETE FROM fate_keys WHERE pattern_id = ?", [(i,) for i in by_id])
        insert(connection, fates, (_to_row(*pair) for pair in by_id.items()), "REPLACE")
        insert(connection, fate_keys, keys)
        insert(connection, schema.phases, (sealed(i, fate.phases) for i, fate in by_id.items()), "REPLACE")


def get(db: Database, pattern_id: int) -> Fate | None:
    return many(db, [pattern_id]).get(pattern_id)


def many(db: Database, pattern_ids: Iterable[int]) -> dict[int, Fate]:
    """The fates of those patterns that have one."""
    with db.reading() as connection:
        rows = connection.exec_driver_sql(_by_ids(), (json.dumps(list(pattern_ids)),)).all()
    # Every row is opened, so that a damaged one is not taken for an outdated one.
    found = [(row[0], from_row(db, row[:-1]), row[-1]) for row in rows]
    return {pattern_id: fate for pattern_id, fate, is_served in found if is_served}


@cache
def _by_ids() -> str:
    """As text, since SQLAlchemy would take several times as long over each use as SQLite does."""
    is_served = IS_SERVED.compile(dialect=sqlite.dialect(), compile_kwargs={"literal_binds": True})
    return f"SELECT fates.*, {is_served} FROM json_each(?) CROSS JOIN fates ON pattern_id = value"


def phases(db: Database, pattern_id: int) -> bytes:
    """What was saved as the `phases` of the pattern's fate."""
    with db.reading() as connection:
        sql = "SELECT phases.* FROM fates LEFT JOIN phases USING (pattern_id) WHERE pattern_id = ?"
        row = connection.exec_driver_sql(sql, (pattern_id,)).first()
    return b"" if row is None else bytes(opened(row, "a fate's list of phases")[1])


def with_key(db: Database, key: bytes) -> list[PatternRecord]:
    """Also where the fate is not served: its keys still hold."""
    with db.reading() as connection:
        sql = "SELECT fates.* FROM fate_keys LEFT JOIN fates USING (pattern_id) WHERE key = ?"
        rows = connection.exec_driver_sql(sql, (key,)).all()
        if any(key.hex() not in opened(row, "a fate")[-2] for row in rows):
            raise damage("the index of fates points to the wrong pattern")
        return records.by_ids(connection, [row[0] for row in rows]) if rows else []


def unanalysed(db: Database) -> list[PatternRecord]:
    """The patterns that have no fate, not even `unknown`, in order of name."""
    with db.reading() as connection:
        return records.where(connection, _lacks_fate())


def unknown(db: Database) -> list[PatternRecord]:
    """The patterns whose analysis has proved nothing yet, in order of name."""
    undecided = select(fates.c.pattern_id).where(fates.c.kind == "unknown", IS_SERVED)
    with db.reading() as connection:
        return records.where(connection, patterns.c.id.in_(undecided))


def count_unanalysed(db: Database) -> int:
    """From indexes, so that it does not read every fate."""
    count = select(func.count()).select_from
    counts = count(patterns), count(fates), count(fates).where(schema.IS_OF_RELEASE_1, ~IS_SERVED)
    with db.reading() as connection:
        stored, analysed, outdated = (connection.scalar(query) or 0 for query in counts)
    return stored - analysed + outdated


def _lacks_fate() -> ColumnElement[bool]:
    return patterns.c.id.not_in(select(fates.c.pattern_id).where(IS_SERVED))


def _to_row(pattern_id: int, fate: Fate) -> Row:
    motion = _motion(fate)
    return sealed(
        pattern_id,
        str(fate.kind),
        *map(pack, (fate.period, fate.dx, fate.dy, fate.lifespan, fate.checked_to)),
        motion and speeds.key(*motion),
        fate.direction,
        fate.apgcode,
        json.dumps(None if fate.census is None else {code: to_text(n) for code, n in fate.census.items()}),
        json.dumps({**fate.details, _MARK: 2}),
        json.dumps([key.hex() for key in fate.keys]),
        json.dumps([[root.level, root.digest.hex(), to_text(root.population)] for root in fate.roots]),
    )


def from_row(db: Database, row: Row) -> Fate:
    _, kind, *numbers, _, _, apgcode, census, details, keys, roots = opened(row, "a fate")
    period, dx, dy, lifespan, checked_to = map(unpack, numbers)
    counts = json.loads(census)
    return Fate(
        kind,
        period,
        dx,
        dy,
        apgcode,
        lifespan,
        counts and {code: from_text(count) for code, count in counts.items()},
        checked_to,
        {key: value for key, value in json.loads(details).items() if key != _MARK},
        tuple(map(bytes.fromhex, json.loads(keys))),
        tuple(
            nodes.stub(db, level, bytes.fromhex(digest), from_text(population))
            for level, digest, population in json.loads(roots)
        ),
    )
