"""Small files that ask for enormous work."""

import gzip
import io
import re
import subprocess
import sys
import tracemalloc
from bisect import bisect_left
from contextlib import suppress
from random import Random

import pytest

from lifestore.errors import LimitError
from lifestore.formats import limits
from lifestore.formats.writing import FORMATS, write_stream
from lifestore.rules import LIFE
from lifestore.state import Metadata, State
from lifestore.tree.cells import cells, from_cells
from lifestore.tree.node import empty, join, tile
from tests.cli.running import COMMAND
from tests.formats.samples import read, written
from tests.support import soup

HEADER = b"x = 1, y = 1\n"
CHAIN = "[M2]\n*$\n" + "".join(f"{level} {level - 3} 0 0 0\n" for level in range(4, 200))


@pytest.mark.parametrize(
    ("limit", "text", "message"),
    [
        ("MAX_FILE_BYTES", HEADER + b"b" * 100, "larger than"),
        ("MAX_COMMENT_BYTES", b"#C " + b"a" * 100 + b"\n" + HEADER, "comments"),
        ("MAX_COMMENT_BYTES", HEADER + b"o!" + b"a" * 100, "comments"),
        ("MAX_COMMENT_LINES", HEADER + b"#\n" * 101, "comment lines"),
        ("MAX_JUMPS", HEADER + b"99999999999b" * 101, "huge numbers"),
        ("MAX_TILES", HEADER + b"6401o!", "tiles"),
        ("MAX_JUMPS", HEADER + (b"9" * 4000 + b"b") * 3, "huge numbers"),
        ("MAX_JUMPS", b"1 99999999999999999999\n" * 101, "huge numbers"),
        ("MAX_NODES", HEADER + b"o" + b"9" * 40 + b"bo!", "far apart"),
        ("MAX_MACROCELL_LINES", CHAIN, "nodes"),
        ("MAX_NODES", CHAIN, "nodes"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_each_limit_is_enforced(limit, text, message, monkeypatch):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(LimitError, match=message):
        read(text)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("limit", [name for name in vars(limits) if re.match("MAX_(?!EXP|NEST)", name)])
def test_whatever_is_written_under_the_tightest_limit_reads_back(format, limit, monkeypatch):
    choices = Random(limit)
    for _ in range(6):
        far = choices.choice([0, 100] if format == "plaintext" else [100, 10**10, 10**17, 2**70, 10**120])
        corners = [(far * choices.randint(-1, 1), far * choices.randint(-1, 1)) for _ in range(3)]
        live = {(x + dx, y + dy) for x, y in corners for dx, dy in soup(choices.randrange(99), 70, 5, 0.05)}
        state = State(LIFE, choices.randrange(2), from_cells(live))
        metadata = Metadata("Title", "Author", ("A comment." * 30,) * choices.randint(1, 4))

        def is_written(value, state=state, metadata=metadata):
            monkeypatch.setattr(limits, limit, value)
            stream = io.BytesIO()
            with suppress(LimitError):
                write_stream(state, stream, format, metadata)
            return bool(stream.getvalue())

        assert is_written(max(1, bisect_left(range(1 << 20), True, key=is_written)))
        assert read(written(state, format, metadata)) == (state, metadata)


@pytest.mark.parametrize("format", ["rle", "life106", "plaintext"])
def test_a_coordinate_past_the_limit_is_not_written(format):
    with pytest.raises(LimitError, match=r"above 10\^5000"):
        written(State(LIFE, 0, from_cells([(10**5000 + 1, 0)])), format)


@pytest.mark.parametrize("format", ["rle", "life106", "plaintext"])
def test_far_tiles_take_no_more_memory_than_near_ones(format):
    def peak(level):
        node = tile(b"\1" + bytes(511))
        while node.level < level:
            gap = empty(node.level)
            node = join(node, node, node, node) if node.level < 12 else join(node, gap, gap, gap)
        tracemalloc.start()
        size = len(written(State(LIFE, 0, node), format)) if format != "life106" else len(next(cells(node)))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert size
        return most

    peak(13)  # Loads the kernels.
    assert peak(8000) < peak(13) + 3_000_000  # Two coordinates for each tile would take 8 MB.


def test_mcells_lines_of_cells_are_not_comments(monkeypatch):
    monkeypatch.setattr(limits, "MAX_COMMENT_BYTES", 100)
    assert read("#MCell\n" + "#L A$\n" * 200)[0].root.population == 200


@pytest.mark.skipif(sys.platform != "linux", reason="needs a working cap on address space")
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: gzip.compress(HEADER) + gzip.compress(b"b" * (1 << 24)) * 256, "256 MiB"),
        (lambda: HEADER + b"1" + b"0" * 30 + b"o!", "tiles"),
        (lambda: HEADER + b"9999999999o!", "tiles"),
    ],
    ids=["4 GiB of text", "10^30 cells", "10^10 cells"],
)
def test_bombs_are_refused_in_one_gigabyte(content, message, tmp_path):
    (tmp_path / "bomb.rle").write_bytes(content())
    capped = ["sh", "-c", 'ulimit -v 1000000; exec "$@"', "sh", *COMMAND]
    process = subprocess.run([*capped, "import", tmp_path / "bomb.rle"], capture_output=True, text=True)
    assert process.returncode == 1
    assert message in process.stderr
