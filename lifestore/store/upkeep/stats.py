"""`stats`: what takes the space."""

from typing import NamedTuple

from sqlalchemy import Connection, Integer, Table

from lifestore.store import node_codec, schema
from lifestore.store.connections import beside
from lifestore.store.database import Database

ROW_OVERHEAD = 8
"""About how many bytes SQLite adds to a row."""
_INTEGER_BYTES = 3


class Part(NamedTuple):
    rows: int
    bytes: int
    """An estimate from the lengths of the rows."""


class Stats(NamedTuple):
    bytes: int
    """On disk, with the write-ahead log."""
    free_bytes: int
    """In pages that hold nothing. `gc` gives them back."""
    parts: dict[str, Part]
    unfinished_runs: int

    @property
    def nodes(self) -> int:
        return self.parts["tiles"].rows + self.parts["branches"].rows


def stats(db: Database) -> Stats:
    with db.reading() as connection:
        sql = f"SELECT count(*), total(length(content) + {ROW_OVERHEAD}) FROM nodes WHERE kind = ?"
        parts = {
            "tiles": _part(connection, sql, node_codec.TILE),
            "branches": _part(connection, sql, node_codec.BRANCH),
            "digests": _measure(connection, schema.recent_digests, schema.settled_digests),
            "results": _measure(connection, schema.results),
            "snapshots": _measure(connection, schema.snapshots),
            "figures": _measure(connection, schema.figures),
            **catalogue_parts(connection),
        }
        free = _bytes_in(connection, "freelist_count")
        unfinished = connection.exec_driver_sql("SELECT count(*) FROM runs WHERE NOT finished").scalar_one()
    return Stats(size_on_disk(db), free, parts, unfinished)


def catalogue_parts(connection: Connection) -> dict[str, Part]:
    """The parts that `gc` leaves alone."""
    fates = _measure(connection, schema.fates)
    more_of_fates = _measure(connection, schema.phases, schema.fate_keys, schema.fate_keys)  # With its index.
    search_index = _part(
        connection,
        "SELECT count(*), total(length(c0 || c1 || c2 || c3))"
        " + (SELECT total(length(block)) FROM pattern_text_data) FROM pattern_text_content",
    )
    return {
        "patterns": _measure(connection, schema.patterns),
        "search": search_index,
        "runs": _measure(connection, schema.runs),
        "fates": Part(fates.rows, fates.bytes + more_of_fates.bytes),
    }


def size_on_disk(db: Database) -> int:
    if db.path is None:
        with db.reading() as connection:
            return _bytes_in(connection, "page_count")
    return sum(path.stat().st_size for path in (db.path, beside(db.path, "wal")) if path.exists())


def _bytes_in(connection: Connection, pages: str) -> int:
    sql = f"SELECT {pages} * page_size FROM pragma_{pages}, pragma_page_size"
    return int(connection.exec_driver_sql(sql).scalar_one())


def _measure(connection: Connection, *tables: Table) -> Part:
    parts = []
    for table in tables:
        lengths = (
            str(_INTEGER_BYTES) if isinstance(c.type, Integer) else f"coalesce(length({c.name}), 0)"
            for c in table.columns
        )
        sql = f"SELECT count(*), total({' + '.join(lengths)} + {ROW_OVERHEAD}) FROM {table.name}"
        parts.append(_part(connection, sql))
    return Part(sum(part.rows for part in parts), sum(part.bytes for part in parts))


def _part(connection: Connection, sql: str, *parameters: int) -> Part:
    rows, size = connection.exec_driver_sql(sql, parameters).one()
    return Part(rows, int(size))
