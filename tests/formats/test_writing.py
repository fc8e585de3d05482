import gzip
import io
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lifestore as api
from lifestore.errors import InputError, LimitError
from lifestore.formats import limits
from lifestore.formats.reading import read_file
from lifestore.formats.writing import FORMATS, write_file
from lifestore.rules import LIFE, parse_rule
from lifestore.state import Metadata, State
from lifestore.tree.cells import cells, from_cells
from lifestore.tree.node import join, tile
from tests.formats.samples import GLIDER, read, written
from tests.support import needs_golly, soup

GLIDER_STATE = State(LIFE, 0, from_cells(GLIDER))
DESCRIBED = Metadata(
    "Törmä's gun",
    "A. Person",
    ("One.", "See https://a.org/b."),
    ("https://a.org/b", "www.c.org"),
    ("a.zip/b.rle",),
)

coordinates = st.integers(-200, 200) | st.sampled_from([2**31, -(2**59), 2**59, 2**63, -(2**64), 10**30])
clumps = st.builds(
    lambda x, y, seed, width, density: {(x + dx, y + dy) for dx, dy in soup(seed, width, 6, density)},
    coordinates,
    coordinates,
    st.integers(0, 99),
    st.integers(0, 200),
    st.sampled_from([0.05, 0.5, 1]),
)
rules = st.sampled_from(["Life", "B36/S23", "B2-a/S12", "B03/S23", "B2/S34H"]).map(parse_rule)
generations = st.sampled_from([0, 1, 2**64, 10**100])


@pytest.mark.parametrize("format", FORMATS)
@given(parts=st.lists(clumps, max_size=4), rule=rules, generation=generations)
def test_round_trip(format, parts, rule, generation):
    live = set().union(*parts[: 1 if format == "plaintext" else None])
    state = State(rule, generation, from_cells(live))
    assert read(written(state, format, DESCRIBED)) == (state, DESCRIBED)


@pytest.mark.parametrize("format", FORMATS)
def test_round_trip_past_the_cap_on_integers_as_text(format):
    state = State(LIFE, 10**4400, from_cells([(10**4400, -(10**4400))]))
    assert read(written(state, format))[0] == state


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("live", [GLIDER, {(-10, -3)}, set()], ids=len)
def test_round_trip_on_a_grid(format, live):
    state = State(parse_rule("B3/S23:K20*,7"), 0, from_cells(live))
    assert read(written(state, format))[0] == state


HOSTILE = [
    "x = 9, y = 9\n9o!",
    "a\r#R B2/S\r!Rule: B2/S",
    "Rule: B2/S",
    "XRLE Pos=5,5",
    "a\x1a\0\u2028*",
    "\udc80",
]


@pytest.mark.parametrize("format", FORMATS)
@given(text=st.sampled_from(HOSTILE) | st.text())
def test_metadata_cannot_change_the_pattern(format, text):
    metadata = Metadata(text, text, (text,), (text,), (text,))
    assert read(written(GLIDER_STATE, format, metadata))[0] == GLIDER_STATE


def test_the_text_of_each_format():
    state = State(parse_rule("HighLife"), 4, from_cells((x + 1, y + 1) for x, y in GLIDER))
    assert {format: written(state, format).decode() for format in FORMATS} == {
        "rle": "#CXRLE Pos=1,1 Gen=4\nx = 3, y = 3, rule = B36/S23\nbo$2bo$3o!\n",
        "macrocell": "[M2] (lifestore)\n#R B36/S23\n#G 4\n..*$...*$.***$\n"
        "4 1 0 0 0\n5 2 0 0 0\n6 3 0 0 0\n7 0 0 0 4\n",
        "plaintext": "!Rule: B36/S23\n!Position: 1,1\n!Generation: 4\n.O.\n..O\nOOO\n",
        "life106": "#Life 1.06\n#R B36/S23\n#CXRLE Gen=4\n2 1\n3 2\n1 3\n2 3\n3 3\n",
    }


def test_rle_lines_have_at_most_70_characters():
    text = written(State(LIFE, 0, from_cells(soup(1, 300, 20, 0.1))), "rle")
    assert max(map(len, text.splitlines())) == 70


def filled(level):
    node = tile(b"\xff" * 512)
    while node.level < level:
        node = join(node, node, node, node)
    return State(LIFE, 0, node)


def test_macrocell_of_thousands_of_tiles():
    state = State(LIFE, 0, from_cells((n * 65, n // 64) for n in range(3000)))
    assert read(written(state, "macrocell"))[0] == state


def test_macrocell_never_expands_the_tree():
    text = written(filled(3000), "macrocell")
    assert text.count(b"\n") == 3000
    assert read(text)[0].root.population == 4**3000


@pytest.mark.parametrize("name", ["a.rle", "a.cells", "a.lif.gz"])
def test_too_large_leaves_the_old_file(name, tmp_path):
    (tmp_path / name).write_text("old")
    with pytest.raises(LimitError, match=r"too large.*write macrocell"):
        write_file(filled(100), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("format", ["rle", "life106"])
def test_cells_too_far_apart_are_refused(format, monkeypatch):
    monkeypatch.setattr(limits, "MAX_NODES", 100)
    with pytest.raises(LimitError, match="far apart"):
        written(State(LIFE, 0, from_cells([(0, 0), (2**100, 0)])), format)


def test_rle_of_too_many_bytes_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)
    with pytest.raises(LimitError, match="too large for RLE"):
        written(State(LIFE, 0, from_cells(soup(1, 64, 64))), "rle")


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.rle", b"x ="),
        ("a.MC", b"[M2]"),
        ("a.cells", b".O."),
        ("a.life", b"#Life 1.06"),
        ("a.mc.gz", b"\x1f\x8b"),
        ("a.rle.bz2", b"BZh"),
        ("a.rle.xz", b"\xfd7zXZ"),
    ],
)
def test_the_extension_chooses_format_and_compression(name, start, tmp_path):
    write_file(GLIDER_STATE, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert read_file(tmp_path / name) == (GLIDER_STATE, Metadata(sources=(str(tmp_path / name),)))


def test_an_unknown_extension_needs_a_format(tmp_path):
    with pytest.raises(InputError, match="names no format"):
        write_file(GLIDER_STATE, tmp_path / "a.txt.gz")
    write_file(GLIDER_STATE, tmp_path / "a.txt.gz", "mc")
    assert gzip.decompress((tmp_path / "a.txt.gz").read_bytes()).startswith(b"[M2]")


def test_an_unwritable_place_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing/a\.rle"):
        write_file(GLIDER_STATE, tmp_path / "missing" / "a.rle")


@pytest.mark.parametrize("name", ["a.rle", "a.lif"])
@pytest.mark.parametrize("cell", [(2**31, 0), (-(2**31) - 1, 0), (0, 2**31 + 1), (0, -(2**31))])
def test_what_golly_would_misread_is_written_only_by_name(name, cell, tmp_path):
    universe = api.Universe.from_cells([(0, 0), cell])
    for target in tmp_path / name, io.BytesIO():
        with pytest.raises(LimitError, match=r"Golly would misread.*macrocell"):
            universe.save(target)
    assert not list(tmp_path.iterdir())
    universe.save(tmp_path / name, name[2:])
    assert read_file(tmp_path / name)[0] == read(universe.to_rle())[0] == universe.state


def test_plaintext_rows_too_long_for_golly(tmp_path):
    with pytest.raises(LimitError, match="Golly would misread"):
        write_file(State(LIFE, 0, from_cells([(0, 0), (19_999, 1)])), tmp_path / "a.cells")


@pytest.mark.parametrize(("rule", "warnings"), [("B03/S23", 1), ("B03/S238", 0), ("Life", 0)])
def test_macrocell_that_golly_cannot_open_is_said_so(rule, warnings, caplog):
    written(GLIDER_STATE._replace(rule=parse_rule(rule)), "macrocell")
    assert caplog.text.count("Golly cannot open") == warnings


@needs_golly
@pytest.mark.parametrize(
    ("name", "live"),
    [
        *((name, {(-(2**31), 1 - 2**31), (2**31 - 1, 2**31)}) for name in ("a.rle", "a.lif")),
        ("a.cells", {(0, 0), (19_998, 0), (0, 1)}),
    ],
)
def test_bgolly_reads_the_farthest_cells_that_are_written(name, live, tmp_path):
    write_file(State(LIFE, 0, from_cells(live)), tmp_path / name)
    assert set(cells(loaded_by_bgolly(tmp_path / name).root)) == live


def loaded_by_bgolly(path):
    command = ["bgolly", "-a", "HashLife", "-m", "0", "-o", path.with_name("loaded.mc"), path]
    subprocess.run(command, check=True, capture_output=True)
    return read_file(path.with_name("loaded.mc"))[0]


@needs_golly
@pytest.mark.parametrize("name", ["a.rle", "a.mc", "a.mc.gz", "a.lif", "a.cells"])
@pytest.mark.parametrize("metadata", [Metadata(), DESCRIBED._replace(comments=("é" * 30_000,))], ids=bool)
def test_bgolly_loads_the_same_cells(name, metadata, tmp_path):
    # Other programs put a plaintext file at (0, 0), and take its rule to be Life.
    left, top, rule = (0, 0, LIFE) if name == "a.cells" else (-1000, 77, parse_rule("B36/S23"))
    live = {(x + left, y + top) for x, y in soup(3, 150, 90, 0.3)}
    write_file(State(rule, 12, from_cells(live)), tmp_path / name, metadata=metadata)
    state = loaded_by_bgolly(tmp_path / name)
    assert (set(cells(state.root)), state.rule) == (live, rule)
    assert state.generation == (0 if name in ("a.lif", "a.cells") else 12)
