"""What the writers share."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from lifestore.errors import LimitError
from lifestore.formats.kernels.layout import Output
from lifestore.formats.limits import MAX_NODES, MAX_TILES
from lifestore.native.layout import pointer
from lifestore.tree.node import Node, levels, load
from lifestore.tree.tile import TILE_LEVEL, TILE_SIDE


class TextBuffer:
    """Room for a kernel to write in. Memory that it does not reach is never touched."""

    def __init__(self, capacity: int) -> None:
        self._room = np.empty(capacity, np.uint8)
        self.layout = Output(text=pointer(self._room), capacity=capacity)

    def text(self) -> bytes:
        return self._room[: self.layout.length].tobytes()


def tile_array(tiles: Sequence[Node]) -> NDArray[np.uint64]:
    load(tiles)
    return np.frombuffer(b"".join([node.content for node in tiles]), np.uint64).reshape(-1, TILE_SIDE)


def encode_lines(lines: Iterable[str]) -> bytes:
    return "".join(line + "\n" for line in lines).encode(errors="replace")


def check_spread(root: Node, format_name: str) -> None:
    """For formats that repeat a node in each place where it is: counts those places without visiting them."""
    copies = Counter({root.digest: 1})
    places = 0
    for nodes in levels(root):
        if copies.total() > MAX_TILES:
            raise too_large(format_name, f"its cells cover over {MAX_TILES:,} tiles of 64x64")
        if nodes[0].level == TILE_LEVEL:
            return
        places += copies.total()
        if places > MAX_NODES:
            raise too_large(
                format_name, f"its cells lie so far apart that they need over {MAX_NODES:,} nodes"
            )
        below: Counter[bytes] = Counter()
        for node in nodes:
            for child in node.content:
                if child.population:
                    below[child.digest] += copies[node.digest]
        copies = below


def too_large(format_name: str, cause: str) -> LimitError:
    return LimitError(
        f"the pattern is too large for {format_name}: {cause}; write macrocell (.mc), or only a window"
    )
