"""Golly's macrocell format: a quadtree, one node a line, children first."""

import re
from collections.abc import Generator, Iterator

import numpy as np
from numpy.typing import NDArray

from lifestore.errors import InputError, LimitError, RuleError
from lifestore.formats import kernels, limits
from lifestore.formats.canvas import split_tiles
from lifestore.formats.comments import comment_lines
from lifestore.formats.document import Document
from lifestore.formats.kernels import layout
from lifestore.formats.notes import split_tag
from lifestore.formats.output import TextBuffer, header, tile_array
from lifestore.integers import to_text
from lifestore.native.layout import pointer
from lifestore.state import Metadata, State
from lifestore.tree.cells import from_squares
from lifestore.tree.node import EMPTY_DIGEST, MAX_LEVEL, MIN_ROOT_LEVEL, Node, crop, empty, join, levels, tile
from lifestore.tree.tile import TILE_LEVEL, TILE_SIDE
from lifestore.tree.transform import shift

SIGNATURE = re.compile(rb"[ \t]*\[[Mm]2\]")
_LINES_IN_A_TILE = 64 + 16 + 4 + 1
_LONGEST_LINE = 8 * 9 + 1
_TILES_AT_A_TIME = 1024


class _NodeList:
    """The file's nodes as arrays, indexed by their numbers."""

    def __init__(self, document: Document, start: int) -> None:
        self._document = document
        self._text = np.frombuffer(document.text, np.uint8)
        capacity = min(document.text.count(b"\n") + 1, limits.MAX_MACROCELL_LINES) + 1
        self.levels = np.zeros(capacity, np.uint16)
        self.children = np.zeros((capacity, 4), np.uint32)
        self.is_child = np.zeros(capacity, np.bool_)
        self._layout = layout.NodeList(
            text=pointer(self._text),
            length=len(self._text),
            position=start,
            has_history=document.has_history,
            max_level=MAX_LEVEL,
            levels=pointer(self.levels),
            children=pointer(self.children),
            is_child=pointer(self.is_child),
            capacity=capacity,
            count=1,
        )

    def read(self) -> int:
        """Returns the last node's number."""
        while (outcome := kernels.read_nodes(self._layout)) == layout.AT_NOTE:
            self._document.count_line()
            position = self._layout.position
            _read_note(self._document, position, self._document.rest_of_line(position))
            self._layout.position = self._document.line_end(position)
        if outcome != layout.DONE:
            raise self._error(outcome)
        return self._layout.count - 1

    def tiles(self, chosen: NDArray[np.int64]) -> list[Node]:
        painted = np.zeros((len(chosen), TILE_SIDE), np.uint64)
        kernels.paint_nodes(self._layout, chosen, len(chosen), painted)
        return list(map(tile, *split_tiles(painted)))

    def _error(self, outcome: int) -> InputError:
        document, position = self._document, self._layout.position
        if outcome == layout.BAD_STATE and document.has_history:
            return document.boundary_error(position)
        if outcome == layout.BAD_STATE:
            return document.error(position, "its cells have more than two states", RuleError)
        if outcome == layout.TOO_DEEP:
            return document.error(
                position, f"the tree is deeper than the limit of {MAX_LEVEL:,} levels", LimitError
            )
        if outcome == layout.FULL:
            return document.error(
                position, f"it has over {limits.MAX_MACROCELL_LINES:,} nodes, the limit", LimitError
            )
        cause = {
            layout.UNDEFINED_CHILD: "a node has a child that is not defined before it",
            layout.WRONG_LEVEL: "a node has a child of the wrong level",
            layout.MALFORMED: "expected five numbers, or an 8x8 leaf of . * and $",
        }[outcome]
        is_unfinished = document.line_end(position) == len(document.text)
        return document.error(position, f"the file may be cut short: {cause}" if is_unfinished else cause)


def read(document: Document) -> Node:
    for position, line in document.head():
        _read_note(document, position, line)
    start = document.line_end(document.body)
    for position, line in document.lines(start, len(document.text)):
        if not line.startswith("#"):
            break
        _read_note(document, position, line)
        start = document.line_end(position)
    document.settle_rule()

    nodes = _NodeList(document, start)
    last = nodes.read()
    if not last:
        return empty(MIN_ROOT_LEVEL)
    root_level = int(nodes.levels[last])
    unused = nodes.levels[1:last][~nodes.is_child[1:last]]
    if (unused >= root_level).any() and not re.search(rb"\n#FRAME", document.text):
        raise document.error(len(document.text), "the file is cut short: its last node is not the root")
    if root_level > TILE_LEVEL:
        return crop(_build(nodes, root_level))
    half = 1 << root_level - 1
    return shift(from_squares({(0, 0): nodes.tiles(np.array([last], np.int64))[0]}), -half, -half)


def _read_note(document: Document, position: int, line: str) -> None:
    tag, text = split_tag(line)
    if tag == "G":
        document.set_generation(position, text)
    elif re.fullmatch(r"#R(?!ule)\S+", line):
        document.set_rule_text(position, line[2:])
    elif tag not in ("FRAME", "FRAMES"):
        document.read_note(position, line)


def _build(nodes: _NodeList, root_level: int) -> Node:
    """Level by level, each a list of nodes that starts with the empty one. The root comes last in its own."""
    numbers = np.flatnonzero((nodes.levels >= TILE_LEVEL) & (nodes.levels <= root_level))
    numbers = numbers[np.argsort(nodes.levels[numbers], kind="stable")]
    ends = np.cumsum(np.bincount(nodes.levels[numbers])[TILE_LEVEL:])
    if ends[0] > limits.MAX_MACROCELL_TILES or ends[-1] - ends[0] > limits.MAX_NODES:
        raise LimitError(
            f"it has over {limits.MAX_MACROCELL_TILES:,} tiles or {limits.MAX_NODES:,} larger nodes"
        )
    place_in_level = np.zeros(len(nodes.levels), np.uint32)
    built: list[Node] = []
    for level, chosen in enumerate(np.split(numbers, ends[:-1]), TILE_LEVEL):
        place_in_level[chosen] = np.arange(1, len(chosen) + 1)
        if level == TILE_LEVEL:
            made = nodes.tiles(chosen)
        else:
            quadrants = place_in_level[nodes.children[chosen]].T.tolist()
            made = list(map(join, *(map(built.__getitem__, quadrant) for quadrant in quadrants)))
        built = [empty(level), *made]
    return built[-1]


def write(state: State, metadata: Metadata) -> Iterator[bytes]:
    generation = [f"#G {to_text(state.generation)}"] if state.generation else []
    comments = comment_lines(metadata, title="#C Name:", author="#C Author:", comment="#C")
    by_level = list(levels(state.root))
    yield header("[M2] (lifestore)", f"#R {state.rule}", *generation, *comments)
    if not by_level:
        return
    tiles = by_level.pop()
    larger = sum(map(len, by_level))
    if state.root.level > MAX_LEVEL:
        raise limits.TooLargeError(f"its tree is deeper than {MAX_LEVEL:,} levels")
    if len(tiles) > limits.MAX_MACROCELL_TILES or larger > limits.MAX_NODES:
        raise limits.TooLargeError(
            f"it has over {limits.MAX_MACROCELL_TILES:,} tiles or {limits.MAX_NODES:,} larger nodes"
        )
    numbers, count = yield from _write_tiles(tiles)
    if count + larger > limits.MAX_MACROCELL_LINES:
        raise limits.TooLargeError(f"it has over {limits.MAX_MACROCELL_LINES:,} nodes")
    for nodes in reversed(by_level):
        numbers[EMPTY_DIGEST] = 0
        line = b"%d %%d %%d %%d %%d\n" % nodes[0].level
        children = [numbers[child.digest] for node in nodes for child in node.content]
        yield line * len(nodes) % tuple(children)
        numbers = {node.digest: number for number, node in enumerate(nodes, count + 1)}
        count += len(nodes)


def _write_tiles(tiles: list[Node]) -> Generator[bytes, None, tuple[dict[bytes, int], int]]:
    """Yields the lines of the tiles and their parts. Returns each tile's number, and the count of lines."""
    words = tile_array(tiles)
    # A live cell needs at most a leaf and the three nodes above it.
    most = int(np.minimum(4 * np.bitwise_count(words).sum(axis=1), _LINES_IN_A_TILE).sum())
    keys = np.empty(2 * (most + 1), np.int64)
    slots = np.zeros(1 << (most + most // 4).bit_length(), np.uint32)
    numbering = layout.Numbering(keys=pointer(keys), slots=pointer(slots), mask=len(slots) - 1)
    numbers = np.empty(len(tiles), np.int64)
    for first in range(0, len(tiles), _TILES_AT_A_TIME):
        some = words[first : first + _TILES_AT_A_TIME]
        output = TextBuffer(len(some) * _LINES_IN_A_TILE * _LONGEST_LINE)
        kernels.write_tiles(numbering, output.layout, some, len(some), numbers[first:])
        yield output.text()
    return dict(zip([node.digest for node in tiles], numbers.tolist(), strict=True)), numbering.count
