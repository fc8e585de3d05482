"""The sealed rows, and the trees that they refer to."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from numpy.typing import NDArray
from sqlalchemy import Connection, Table

from lifestore.errors import DamageError
from lifestore.store import schema
from lifestore.store.connections import driver_of, explained
from lifestore.store.rows import Row, is_sound
from lifestore.store.upkeep.node_scan import Digests, as_digests
from lifestore.tree.node import EMPTY_DIGEST

_BATCH = 4096


def owner(table: Table, row: Row) -> Any:
    """The row's `pattern_id`, if it has one. In a damaged row it may be anything."""
    return row[table.c.keys().index("pattern_id")] if "pattern_id" in table.c else None


def _roots(table: Table, row: Row) -> list[bytes]:
    roots = schema.ROLES[table].roots
    return [digest for _, digest, _ in roots(row) if digest != EMPTY_DIGEST] if roots else []


def with_roots(
    table: Table, rows: Sequence[Row], look_up: Callable[[Digests], NDArray[Any]]
) -> Iterator[tuple[Row, list[int] | None]]:
    """Each row with what `look_up` says of its roots, or with None if it fails its check."""
    needs = [_roots(table, row) if is_sound(row) else None for row in rows]
    found = iter(look_up(as_digests(b"".join([digest for each in needs for digest in each or ()]))).tolist())
    for row, digests in zip(rows, needs, strict=True):
        yield row, None if digests is None else [next(found) for _ in digests]


def readable_rows(connection: Connection, table: Table) -> Iterator[list[Row]]:
    """Batches of a table's rows. Past a page that SQLite cannot read, it tries from the other end."""
    key = [column.name for column in table.primary_key]
    for order in ("ASC", "DESC"):
        batch: list[Row] = []
        try:
            with explained(None):
                ordering = ", ".join(f"{name} {order}" for name in key)
                for row in driver_of(connection).execute(f"SELECT * FROM {table.name} ORDER BY {ordering}"):
                    batch.append(row)
                    if len(batch) == _BATCH:
                        yield batch
                        batch = []
        except DamageError:
            yield batch
        else:
            yield batch
            return
