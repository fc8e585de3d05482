"""Trees as rows, one a node, addressed by digest.

A row is written after its children's rows, and with a higher id. So a row's existence implies that of its
whole subtree, and saving a tree stops wherever it meets one. Empty nodes have no rows.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Connection

from lifestore.store import node_index
from lifestore.store.database import Database
from lifestore.store.node_codec import CHILD_DIGEST_BYTES, UNREADABLE, decode_branch, decode_tile
from lifestore.store.rows import batches, damage
from lifestore.tree.node import Node, digest_of, empty
from lifestore.tree.tile import TILE_LEVEL

if TYPE_CHECKING:
    from lifestore.tree.batch import Batch
    from lifestore.tree.keys import Numbers


def save(db: Database, roots: Iterable[Node]) -> int:
    """Writes the rows that the trees lack, and counts them.

    It asks the store, inside the transaction, and remembers nothing: a `gc` cannot leave it misinformed.
    """
    if not (trees := [root for root in roots if root.population]):
        return 0
    from lifestore.tree.batch import in_batches

    with db.writing():
        return sum(Rows(db).save(batch, numbers) for batch, numbers in in_batches(trees))


def stub(db: Database, level: int, digest: bytes, population: int) -> Node:
    """A node that reads its content from the store when it is needed."""
    return Node(level, digest, population, None, Rows(db)) if population else empty(level)


class Rows(NamedTuple):
    """A store as the source of stubs. It is equal for all of them, so that they load together."""

    db: Database

    def save(self, batch: Batch, roots: Numbers) -> int:
        from lifestore.store import node_batches

        with self.db.writing() as connection:
            return node_batches.save(connection, batch, roots)

    def fill(self, batch: Batch, stubs: Numbers) -> None:
        from lifestore.store import node_batches

        with self._reading() as connection:
            node_batches.fill(connection, batch, stubs)

    def load(self, stubs: Sequence[Node]) -> None:
        children: dict[bytes, Node] = {}
        with self._reading() as connection:
            for part in batches(sorted(stubs, key=attrgetter("digest")), node_index.BATCH):
                contents = node_index.contents(connection, b"".join([node.digest for node in part]))
                for node, content in zip(part, contents, strict=True):
                    if node.level == TILE_LEVEL:
                        _load_tile(node, content)
                    else:
                        self._load_branch(node, content, children)

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        try:
            with self.db.reading() as connection:
                yield connection
        except UNREADABLE as error:
            raise damage("a node's row does not match its digest") from error

    def _load_branch(self, node: Node, content: bytes, made: dict[bytes, Node]) -> None:
        fields, level = decode_branch(content), node.level - 1
        if digest_of(content[:CHILD_DIGEST_BYTES]) != node.digest or sum(fields[4:8]) != node.population:
            raise ValueError(node)
        node.content = tuple(
            [
                made.get(digest) or made.setdefault(digest, Node(level, digest, population, None, self))
                if population
                else empty(level)
                for digest, population in zip(fields[:4], fields[4:8], strict=True)
            ]
        )


def _load_tile(node: Node, content: bytes) -> None:
    bitmap = decode_tile(content)
    if digest_of(bitmap) != node.digest:
        raise ValueError(node)
    node.content = bitmap
