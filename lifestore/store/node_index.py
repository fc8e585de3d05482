"""Finding node rows by digest.

Digests are random, so in one large index every new entry would rewrite a page of its own. New entries go
to a small table instead, `recent_digests`. As rows are added, one slice of the digests after another moves
on to `settled_digests`, where a slice's entries are neighbours and share pages.

Digests travel end to end in one blob that SQLite cuts up, which is far cheaper than binding each. They are
found faster if they are sorted.
"""

from typing import Any

from sqlalchemy import Connection

from lifestore.errors import DamageError
from lifestore.tree.node import DIGEST_BYTES

BATCH = 16384
_SLICES = 256
ROWS_PER_SLICE = 4096

_DIGEST = f"substr(?1, item.key * {DIGEST_BYTES} + 1, {DIGEST_BYTES})"
_ENTRIES = f"""json_each(?2) AS item
    LEFT JOIN recent_digests AS recent ON recent.digest = {_DIGEST}
    LEFT JOIN settled_digests AS settled ON settled.digest = {_DIGEST}"""
_ID = "coalesce(recent.id, settled.id)"


def _counted(digests: bytes) -> tuple[bytes, str]:
    """With a JSON array whose keys count through them."""
    return digests, f"[{('0,' * (len(digests) // DIGEST_BYTES))[:-1]}]"


def _column(connection: Connection, sql: str, digests: bytes) -> list[Any]:
    cursor = connection.exec_driver_sql(sql, _counted(digests)).cursor
    return [value for (value,) in cursor.fetchall()]  # The driver's own tuples cost less than Row objects.


def present(connection: Connection, digests: bytes) -> list[int]:
    """The positions of the digests that have rows. An empty index costs nothing."""
    in_each = (
        f"SELECT item.key FROM json_each(?2) AS item CROSS JOIN {index} ON digest = {_DIGEST}"
        f" WHERE EXISTS (SELECT 1 FROM {index})"
        for index in ("recent_digests", "settled_digests")
    )
    return _column(connection, " UNION ALL ".join(in_each), digests)


def ids(connection: Connection, digests: bytes) -> list[int | None]:
    return _column(connection, f"SELECT {_ID} FROM {_ENTRIES}", digests)


def contents(connection: Connection, digests: bytes) -> list[bytes]:
    found = _column(
        connection, f"SELECT content FROM {_ENTRIES} LEFT JOIN nodes ON nodes.id = {_ID}", digests
    )
    if None in found:
        raise DamageError(
            "a node's row is missing from the store. If `gc` has just freed it, try again; "
            "otherwise the store is damaged: run `lifestore check --repair`"
        )
    return found


def add(connection: Connection, digests: bytes, row_ids: str, index: str = "recent_digests") -> None:
    """The ids are a JSON array. For recent ones, `settle` must follow."""
    sql = f"INSERT OR FAIL INTO {index} SELECT {_DIGEST}, value FROM json_each(?2) AS item"
    connection.exec_driver_sql(sql, (digests, row_ids))


def remove(connection: Connection, index: str, digests: bytes) -> None:
    sql = f"DELETE FROM {index} WHERE digest IN (SELECT {_DIGEST} FROM json_each(?2) AS item)"
    connection.exec_driver_sql(sql, _counted(digests))


def settle(connection: Connection, first_id: int, next_id: int) -> None:
    """Moves the slices whose turn came as the rows from `first_id` were added. Small stores need none."""
    turns = range(max(first_id // ROWS_PER_SLICE, _SLICES), next_id // ROWS_PER_SLICE)
    for turn in turns[:_SLICES]:
        first_byte = bytes([turn % _SLICES])
        bounds = first_byte, first_byte + b"\xff" * DIGEST_BYTES
        in_slice = "FROM recent_digests WHERE digest BETWEEN ? AND ?"
        connection.exec_driver_sql(f"INSERT OR REPLACE INTO settled_digests SELECT * {in_slice}", bounds)
        connection.exec_driver_sql(f"DELETE {in_slice}", bounds)
