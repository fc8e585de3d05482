"""Pickles values that hold trees, for a `Universe` and for the trip to a worker and back."""

import io
import pickle
from typing import Any

import numpy as np

from lifestore.tree.batch import Batch
from lifestore.tree.node import Node
from lifestore.tree.tile import TILE_LEVEL


class _Packer(pickle.Pickler):
    """Leaves the nodes out, for one batch to carry: trees are too deep for recursion."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.roots: list[Node] = []

    def persistent_id(self, value: object) -> tuple[int, int] | None:
        if not isinstance(value, Node):
            return None
        self.roots.append(value)
        return len(self.roots) - 1, value.level


def dumps(value: object) -> bytes:
    packer = _Packer(body := io.BytesIO())
    packer.dump(value)
    batch, roots, nodes = Batch.whole(packer.roots)
    places = np.zeros(batch.count, np.uint32)
    places[nodes] = np.arange(1, len(nodes) + 1)
    levels, children = batch.entries["level"][nodes], batch.entries["children"][nodes]
    is_tile = levels == TILE_LEVEL
    bitmaps, children[is_tile] = batch.bitmaps[children[is_tile, 0]], 0
    trees = levels, places[children], bitmaps, places[roots].tolist()
    return pickle.dumps((trees, body.getvalue()), pickle.HIGHEST_PROTOCOL)


def loads(data: bytes) -> Any:
    (levels, children, bitmaps, roots), body = pickle.loads(data)
    batch, numbers = Batch(), np.zeros(len(levels) + 1, np.uint32)
    batch.add(levels, children, bitmaps, numbers)

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, reference: tuple[int, int]) -> Node:
            return batch.node(int(numbers[roots[reference[0]]]), reference[1])

    return Unpacker(io.BytesIO(body)).load()
