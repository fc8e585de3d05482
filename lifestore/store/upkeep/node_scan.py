"""A pass over every node row that verifies it, for `check`, `gc` and repair, in little memory."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection

from lifestore.errors import DamageError
from lifestore.store import node_index
from lifestore.store.connections import explained
from lifestore.store.node_codec import (
    BRANCH,
    CHILD_DIGEST_BYTES,
    TILE,
    UNREADABLE,
    decode_branch,
    decode_tile,
)
from lifestore.tree.node import EMPTY_DIGEST, digest_of
from lifestore.tree.tile import TILE_BYTES

Progress = Callable[[str, float], None]
"""Takes the name of a stage of upkeep, and the fraction of it that is done."""

Key = TypeVar("Key")

_CHUNK = 1 << 15
_PROBES = 16  # A run of keys is given up when this many, evenly spread, cannot be read.
_MOST_ROWS_PER_PAGE = 256
_PAGE_BITS = 14
_PLACE_MASK = (1 << _PAGE_BITS) - 1


class NodeRow(NamedTuple):
    id: int
    kind: Any
    content: Any
    digest: bytes | None
    """That of its content, or None if that makes no sense."""
    children: Sequence[bytes]
    """Without the empty ones."""


class Marks:
    """A 16-bit number for each node row, by id, at first 0."""

    def __init__(self) -> None:
        self._pages: defaultdict[int, array[int]] = defaultdict(lambda: array("H", bytes(2 << _PAGE_BITS)))

    def __getitem__(self, row_id: int) -> int:
        return self._pages[row_id >> _PAGE_BITS][row_id & _PLACE_MASK]

    def raise_to(self, row_id: int, mark: int) -> None:
        page = self._pages[row_id >> _PAGE_BITS]
        if page[row_id & _PLACE_MASK] < mark:
            page[row_id & _PLACE_MASK] = mark


def scan(
    connection: Connection, stage: str, progress: Progress | None, *, parents_first: bool = False
) -> Iterator[list[NodeRow]]:
    """All rows that can be read, in chunks, children first unless told otherwise."""
    for ids in id_ranges(connection, stage, progress, descending=parents_first):
        rows = [_examine(*row) for row in _around_damage(lambda part: _fetch(connection, part), ids)]
        yield rows[::-1] if parents_first else rows


def id_ranges(
    connection: Connection, stage: str, progress: Progress | None, *, descending: bool = False
) -> Iterator[range]:
    chunks = _chunks(connection)
    for done, ids in enumerate(reversed(chunks) if descending else chunks):
        if progress:
            progress(stage, done / len(chunks))
        yield ids


def locate(connection: Connection, digests: set[bytes]) -> dict[bytes, int]:
    """The ids that the index gives to those digests that it has."""

    def fetch(part: Sequence[bytes]) -> list[tuple[bytes, int]]:
        entries = zip(part, node_index.ids(connection, b"".join(part)), strict=True)
        return [(digest, row_id) for digest, row_id in entries if type(row_id) is int]

    return dict(_around_damage(fetch, sorted(digests)))


def linked(connection: Connection, rows: Sequence[NodeRow]) -> Iterator[tuple[NodeRow, list[int] | None]]:
    """Each row with its children's ids, or with None if it is not what the index says, or lacks a child."""
    wanted = {row.digest for row in rows if row.digest}.union(*(row.children for row in rows))
    id_of = locate(connection, wanted).get
    for row in rows:
        children = [id_of(child, row.id) for child in row.children]
        is_sound = row.digest and id_of(row.digest) == row.id and (not children or max(children) < row.id)
        yield row, children if is_sound else None


def _chunks(connection: Connection) -> list[range]:
    """Ranges that cover the ids in use. Collecting garbage leaves long gaps between them."""

    def first_from(start: int) -> int | None:
        try:
            with explained(None):
                sql = "SELECT min(id) FROM nodes WHERE id >= ?"
                return connection.exec_driver_sql(sql, (start,)).scalar()
        except DamageError:
            return start if start < most_rows else None

    most_rows = connection.exec_driver_sql("PRAGMA page_count").scalar_one() * _MOST_ROWS_PER_PAGE
    chunks: list[range] = []
    start = 0
    while (first := first_from(start)) is not None:
        # Aligned, so that one damaged id cannot hide the rows before it.
        start = max(start, first - first % _CHUNK) + _CHUNK
        chunks.append(range(start - _CHUNK, start))
    return chunks


def _fetch(connection: Connection, ids: Sequence[int]) -> list[Any]:
    # One by one, as a tree is loaded: a damaged id would end a scan of the range early.
    sql = "SELECT nodes.* FROM json_each(?) AS item CROSS JOIN nodes ON nodes.id = item.value"
    return list(connection.exec_driver_sql(sql, (str(list(ids)),)).cursor.fetchall())


def _around_damage(fetch: Callable[[Sequence[Key]], list[Any]], keys: Sequence[Key]) -> list[Any]:
    """What `fetch` finds, but for the keys that lead it to pages that SQLite cannot read."""

    def attempt(part: Sequence[Key]) -> list[Any] | None:
        with suppress(DamageError), explained(None):
            return fetch(part)
        return None

    found = attempt(keys)
    if found is not None:
        return found
    if all(attempt([key]) is None for key in keys[:: len(keys) // _PROBES or 1]):
        return []
    half = len(keys) // 2
    return _around_damage(fetch, keys[:half]) + _around_damage(fetch, keys[half:])


def _examine(row_id: int, kind: Any, content: Any) -> NodeRow:
    try:
        if kind == TILE:
            bitmap = decode_tile(content)
            if len(bitmap) == TILE_BYTES:
                return NodeRow(row_id, kind, content, digest_of(bitmap), ())
        elif kind == BRANCH:
            fields = decode_branch(content)
            if sum(fields[4:8]) == fields[8]:
                children = [child for child in fields[:4] if child != EMPTY_DIGEST]
                return NodeRow(row_id, kind, content, digest_of(content[:CHILD_DIGEST_BYTES]), children)
    except UNREADABLE:
        pass
    return NodeRow(row_id, kind, content, None, ())
