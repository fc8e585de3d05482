"""What the writers share."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lifestore.errors import LimitError
from lifestore.formats import limits
from lifestore.formats.kernels.layout import Output
from lifestore.integers import MAX_DIGITS, MAX_INTEGER
from lifestore.native.layout import pointer
from lifestore.tree.geometry import Box, bounding_box
from lifestore.tree.node import Node, levels, load
from lifestore.tree.tile import TILE_LEVEL, TILE_SIDE

_HEADER_SLACK = 16
"""The reader spells out #N and #O, and looks for the first cells within the limit."""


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


def header(*lines: str) -> bytes:
    text = "".join(line + "\n" for line in lines).encode(errors="replace")
    if len(text) + _HEADER_SLACK > limits.MAX_COMMENT_BYTES or len(lines) > limits.MAX_COMMENT_LINES:
        most = f"{limits.mebibytes(limits.MAX_COMMENT_BYTES)} or {limits.MAX_COMMENT_LINES:,} lines"
        raise LimitError(f"the pattern's comments pass the limit of {most}; save its universe without them")
    return text


def check_jumps(count: int) -> None:
    if count > limits.MAX_JUMPS:
        raise limits.TooLargeError(f"it needs over {limits.MAX_JUMPS:,} huge numbers")


def checked_box(root: Node) -> Box:
    """For formats that repeat a node in each place where it is: counts those places without visiting them."""
    copies = Counter({root.digest: 1})
    places = 0
    for nodes in levels(root):
        if copies.total() > limits.MAX_TILES:
            raise limits.TooLargeError(f"its cells cover over {limits.MAX_TILES:,} tiles of 64x64")
        if nodes[0].level == TILE_LEVEL:
            break
        places += copies.total()
        if places > limits.MAX_NODES:
            raise limits.TooLargeError(
                f"its cells lie so far apart that they need over {limits.MAX_NODES:,} nodes"
            )
        below: Counter[bytes] = Counter()
        for node in nodes:
            for child in node.content:
                if child.population:
                    below[child.digest] += copies[node.digest]
        copies = below
    box = bounding_box(root) or Box(0, 0, 0, 0)
    if max(map(abs, (*box, box.x + box.width - 1, box.y + box.height - 1))) > MAX_INTEGER:
        raise limits.TooLargeError(f"it needs numbers above 10^{MAX_DIGITS}")
    return box
