"""Pickles values that hold trees, for a `Universe` and for the trip to a worker and back."""

import io
import pickle
from collections import defaultdict
from typing import Any

from lifestore.rules import Rule, parse_rule
from lifestore.tree.node import Node, empty, load
from lifestore.tree.tile import TILE_LEVEL


class _Packer(pickle.Pickler):
    """Leaves the nodes out: trees are too deep for recursion, and stubs must be loaded in batches."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.roots: defaultdict[int, dict[bytes, Node]] = defaultdict(dict)

    def reducer_override(self, value: object) -> Any:
        # Parsing is cached, so a worker works out a rule's symmetries once.
        return (parse_rule, (value.name,)) if isinstance(value, Rule) else NotImplemented

    def persistent_id(self, value: object) -> tuple[int, bytes] | None:
        if not isinstance(value, Node):
            return None
        self.roots[value.level][value.digest] = value
        return value.level, value.digest


def dumps(value: object) -> bytes:
    """Pickles a value that holds trees."""
    packer = _Packer(body := io.BytesIO())
    packer.dump(value)
    rows: list[tuple[int, bytes, int, Any]] = []
    for level in range(max(packer.roots, default=0), TILE_LEVEL - 1, -1):
        nodes = [node for node in packer.roots.pop(level, {}).values() if node.population]
        load(nodes)
        if level == TILE_LEVEL:
            rows += [(level, node.digest, node.population, node.content) for node in nodes]
        else:
            packer.roots[level - 1].update({child.digest: child for node in nodes for child in node.content})
            rows += [(level, n.digest, n.population, [child.digest for child in n.content]) for n in nodes]
    return pickle.dumps((rows, body.getvalue()), pickle.HIGHEST_PROTOCOL)


def loads(data: bytes) -> Any:
    rows, body = pickle.loads(data)
    nodes: dict[bytes, Node] = {}
    for level, digest, population, content in reversed(rows):
        if level > TILE_LEVEL:
            content = tuple(nodes.get(child) or empty(level - 1) for child in content)
        nodes[digest] = Node(level, digest, population, content)

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, reference: tuple[int, bytes]) -> Node:
            return nodes.get(reference[1]) or empty(reference[0])

    return Unpacker(io.BytesIO(body)).load()
