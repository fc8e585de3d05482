"""Trees as rows, one a node, addressed by digest.

A row is written after its children's rows, and with a higher id. So a row's existence implies that of its
whole subtree, and saving a tree stops wherever it meets one. Empty nodes have no rows.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table

from lifestore.errors import DamageError
from lifestore.store import node_codec, node_index
from lifestore.store.database import Database
from lifestore.store.node_codec import CHILD_DIGEST_BYTES, UNREADABLE, decode_branch, decode_tile
from lifestore.store.node_index import BATCH
from lifestore.store.rows import batches, damage
from lifestore.store.schema import recent_digests, settled_digests
from lifestore.tree.node import EMPTY_DIGEST, Node, digest_of, empty, load
from lifestore.tree.tile import TILE_LEVEL


def save(db: Database, roots: Iterable[Node]) -> int:
    """Writes the rows that the trees lack, and counts them.

    It asks the store, inside the transaction, and remembers nothing: a `gc` cannot leave it misinformed.
    """
    with db.writing() as connection:
        has_settled = node_index.any_settled(connection)
        levels = _levels_to_write(connection, roots, has_settled)[::-1]
        if has_settled:
            levels = _without_settled(connection, levels)
        if not any(levels):
            return 0
        last_id = connection.exec_driver_sql("SELECT max(id) FROM nodes").scalar() or 0
        for level in levels:
            for batch in batches(level, BATCH):
                _insert(connection, batch)
        digests = [node.digest for level in levels for node in level]
        node_index.add(connection, digests, last_id + 1)
        return len(digests)


def _levels_to_write(connection: Connection, roots: Iterable[Node], has_settled: bool) -> list[list[Node]]:
    """The nodes that may lack rows, loaded: a list for each level from the top.

    The large index is slow to ask, so here it is asked only about roots and stubs.
    """
    roots_by_level: defaultdict[int, dict[bytes, Node]] = defaultdict(dict)
    for root in roots:
        roots_by_level[root.level][root.digest] = root
    levels = []
    candidates: dict[bytes, Node] = {}
    for level in range(max(roots_by_level, default=0), TILE_LEVEL - 1, -1):
        roots_here = roots_by_level.get(level, {})
        candidates.update(roots_here)
        candidates.pop(EMPTY_DIGEST, None)
        _drop_indexed(connection, recent_digests, candidates, candidates)
        if has_settled:
            likely = [key for key, node in candidates.items() if node.content is None or key in roots_here]
            _drop_indexed(connection, settled_digests, candidates, likely)
        nodes = list(candidates.values())
        load(nodes)
        levels.append(nodes)
        if level > TILE_LEVEL:
            candidates = {child.digest: child for node in nodes for child in node.content}
    return levels


def _without_settled(connection: Connection, levels: list[list[Node]]) -> list[list[Node]]:
    """Goes up from the tiles, because the parent of a new node is new without asking."""
    new: dict[bytes, Node] = {}
    remaining = []
    for nodes in levels:
        doubtful = [
            node.digest for node in nodes if not new or not any(child.digest in new for child in node.content)
        ]
        new = {node.digest: node for node in nodes}
        _drop_indexed(connection, settled_digests, new, doubtful)
        remaining.append(list(new.values()))
    return remaining


def _drop_indexed(
    connection: Connection, index: Table, nodes: dict[bytes, Node], asked: Iterable[bytes]
) -> None:
    for digests in batches(sorted(asked), BATCH):
        for position in node_index.present(connection, index, digests):
            del nodes[digests[position]]


def _insert(connection: Connection, nodes: Sequence[Node]) -> None:
    if nodes[0].level == TILE_LEVEL:
        kind, contents = node_codec.TILE, node_codec.encode_tiles(nodes)
    else:
        kind, contents = node_codec.BRANCH, node_codec.encode_branches(nodes)
    # As one blob, with each row's start and length in one number: binding each row would cost more.
    lengths = list(map(len, contents))
    pieces = [
        start << 16 | length for start, length in zip(accumulate(lengths, initial=1), lengths, strict=False)
    ]
    connection.exec_driver_sql(
        "INSERT OR FAIL INTO nodes (kind, content)"
        " SELECT ?1, substr(?2, value >> 16, value & 0xffff) FROM json_each(?3)",
        (kind, b"".join(contents), str(pieces)),
    )


def stub(db: Database, level: int, digest: bytes, population: int) -> Node:
    """A node that reads its content from the store when it is needed."""
    return Node(level, digest, population, None, _RowLoader(db)) if population else empty(level)


class _RowLoader(NamedTuple):
    """Equal for all stubs of one store, so that they load together."""

    db: Database

    def load(self, stubs: Sequence[Node]) -> None:
        by_level: defaultdict[int, list[Node]] = defaultdict(list)
        for node in sorted(stubs, key=attrgetter("digest")):
            by_level[node.level].append(node)
        with self.db.reading() as connection:
            for level, nodes in by_level.items():
                children = {EMPTY_DIGEST: empty(level - 1)}
                for batch in batches(nodes, BATCH):
                    contents = node_index.contents(connection, [node.digest for node in batch])
                    if None in contents:
                        raise DamageError(
                            "a node's row is missing from the store. If `gc` has just freed it, try again; "
                            "otherwise the store is damaged: run `lifestore check --repair`"
                        )
                    try:
                        if level == TILE_LEVEL:
                            _fill_tiles(batch, contents)
                        else:
                            self._fill_branches(batch, contents, children)
                    except UNREADABLE as error:
                        raise damage("a node's row does not match its digest") from error

    def _fill_branches(self, stubs: list[Node], contents: list[Any], children: dict[bytes, Node]) -> None:
        level = stubs[0].level - 1
        known, remember = children.get, children.setdefault
        for node, content in zip(stubs, contents, strict=True):
            nw, ne, sw, se, in_nw, in_ne, in_sw, in_se, _ = decode_branch(content)
            if (
                digest_of(content[:CHILD_DIGEST_BYTES]) != node.digest
                or in_nw + in_ne + in_sw + in_se != node.population
            ):
                raise ValueError(node)
            node.content = (
                known(nw) or remember(nw, Node(level, nw, in_nw, None, self)),
                known(ne) or remember(ne, Node(level, ne, in_ne, None, self)),
                known(sw) or remember(sw, Node(level, sw, in_sw, None, self)),
                known(se) or remember(se, Node(level, se, in_se, None, self)),
            )


def _fill_tiles(stubs: list[Node], contents: list[Any]) -> None:
    for node, bitmap in zip(stubs, map(decode_tile, contents), strict=True):
        if digest_of(bitmap) != node.digest:
            raise ValueError(node)
        node.content = bitmap
