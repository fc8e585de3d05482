"""Life 1.05, which is blocks of picture each placed by a #P line, and Life 1.06, which is one cell a line."""

from collections.abc import Iterator
from itertools import islice

from lifestore.formats.canvas import Canvas, alphabet
from lifestore.formats.comments import comment_lines
from lifestore.formats.document import Document
from lifestore.formats.limits import MAX_FILE_BYTES
from lifestore.formats.notes import split_tag
from lifestore.formats.output import check_spread, encode_lines, too_large
from lifestore.formats.plaintext import LIVE_MARKS
from lifestore.integers import abbreviate, to_text
from lifestore.rules import LIFE
from lifestore.state import Metadata, State
from lifestore.tree.cells import cells
from lifestore.tree.geometry import Box, bounding_box
from lifestore.tree.node import Node

_BLOCKS = alphabet(DEAD=b".", ALIVE=LIVE_MARKS, FILLED_LINE=b"\n", NOTE=b"#!")
_CELLS_AT_A_TIME = 1 << 16


def read_blocks(document: Document) -> Node:
    canvas = Canvas(document, 0)
    for position, line in canvas.paint_runs(_BLOCKS):
        tag, text = split_tag(line)
        if tag == "P":
            canvas.move_to(*document.point(position, text) if text else canvas.cursor)
        elif tag == "I":
            raise document.error(position, "XLife's #I, which includes another pattern, is not supported")
        else:
            document.read_note(position, line)
    document.settle_rule()
    return canvas.root()


def read_points(document: Document) -> Node:
    canvas = Canvas(document, 0)
    for position, line in canvas.paint_points():
        if not line.startswith(("#", "!")):
            canvas.paint_cell(*document.point(position, line))
        elif split_tag(line)[0] == "P":
            raise document.error(position, "#P has no meaning in Life 1.06, whose coordinates are absolute")
        else:
            document.count_interruption()
            document.read_note(position, line)
    document.settle_rule()
    return canvas.root()


def write_points(state: State, metadata: Metadata) -> Iterator[bytes]:
    box = bounding_box(state.root) or Box(0, 0, 0, 0)
    farthest = -max(abs(box.x), abs(box.x + box.width)), -max(abs(box.y), abs(box.y + box.height))
    line_length = sum(len(to_text(coordinate)) + 1 for coordinate in farthest)
    if state.root.population * line_length > MAX_FILE_BYTES:
        count = abbreviate(state.root.population)
        raise too_large("Life 1.06", f"{count} cells could take over {MAX_FILE_BYTES >> 20} MiB")
    check_spread(state.root, "Life 1.06")
    lines = [
        "#Life 1.06",
        *comment_lines(metadata, title="#D Name:", author="#D Author:", comment="#D"),
        *([f"#R {state.rule}"] if state.rule != LIFE else []),
        *([f"#CXRLE Gen={to_text(state.generation)}"] if state.generation else []),
    ]
    yield encode_lines(lines)
    spell = str if line_length < 1000 else to_text
    live = cells(state.root)
    while text := encode_lines(f"{spell(x)} {spell(y)}" for x, y in islice(live, _CELLS_AT_A_TIME)):
        yield text
