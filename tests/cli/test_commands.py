"""info, evolve, query and export, as scripts see them."""

import csv
import io
import os
from pathlib import Path

import pytest
from PIL import Image

from lifestore import Universe
from lifestore.integers import to_text
from tests.cli.running import answers, lifestore

GLIDER = "x = 3, y = 3\nbo$2bo$3o!\n"
UNIVERSE_FIELDS = {"name", "rule", "generation", "population", "digest", "bbox"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ship.rle").write_text(GLIDER)


def column(lines, field):
    return [line[field] for line in lines]


def test_evolve_catalogues_a_file_and_reports_in_strings():
    (line,) = answers("evolve", "ship.rle", "--to", "4e30")
    assert line.keys() >= UNIVERSE_FIELDS | {"results_computed", "results_loaded"}
    assert (line["name"], line["rule"], line["complete"]) == ("ship", "B3/S23", True)
    assert (line["generation"], line["population"]) == (str(4 * 10**30), "5")
    assert line["bbox"] == [str(10**30), str(10**30), "3", "3"]
    (stored,) = answers("query", "ship")
    assert stored == {field: line[field] for field in UNIVERSE_FIELDS} | {"origin": "stored"}


def test_evolve_prints_the_name_that_a_clash_gave():
    lifestore("evolve", "ship.rle", "--by", 1)
    Path("ship.rle").write_text("x = 3, y = 1\n3o!")
    assert lifestore("evolve", "ship.rle", "--by", 1).stdout.startswith(
        "ship~2 at generation 1: population 3"
    )


@pytest.mark.parametrize(
    ("text", "generation"),
    [("1,000,000", 10**6), ("1_000_000", 10**6), ("2**100", 2**100), ("3*2^100+7", 3 * 2**100 + 7)],
)
def test_generations_are_exact(text, generation):
    assert column(answers("query", "block", "--at", text), "generation") == [str(generation)]


def test_numbers_past_pythons_cap_on_digits():
    digits = to_text(10**4400)
    Path("ship.rle").write_text(f"#CXRLE Gen={digits}\n{GLIDER}")
    (line,) = answers("evolve", "ship.rle", "--to", "1e4400+4")
    assert (line["generation"], line["bbox"]) == (digits[:-1] + "4", ["1", "1", "3", "3"])
    digits = digits[:-1]
    assert digits in lifestore("query", "ship").stdout
    assert digits in lifestore("query", "ship", "--csv").stdout
    assert digits in lifestore("info", "ship").stdout


def test_at_counts_from_the_current_generation():
    lifestore("evolve", "acorn", "--by", 100)
    lifestore("evolve", "acorn", "--by", 100)
    lines = answers("query", "acorn", "--at", "+5", "--at", "start", "--at", 100, "--range", "+0:+10:5")
    assert column(lines, "generation") == ["205", "0", "100", "200", "205", "210"]
    assert column(lines, "origin")[:4] == ["computed", "stored", "stored", "stored"]


def test_sources_in_order_of_precedence():
    assert column(answers("query", "acorn", "xp2_7"), "population") == ["7", "3"]
    lifestore("import", "ship.rle", "--name", "acorn")
    assert column(answers("query", "acorn"), "population") == ["5"]
    Path("acorn").write_text("x = 2, y = 2\n2o$2o!")
    ran = lifestore("query", "acorn", "--json")
    assert column(ran.json, "population") == ["4"] and "hides" in ran.stderr
    assert column(lifestore("query", "-", "--json", input=GLIDER).json, "population") == ["5"]


def test_a_folder_does_not_hide_a_name():
    Path("acorn").mkdir()
    assert column(answers("query", "acorn"), "population") == ["7"]


def test_reading_makes_no_store_and_asking_catalogues_nothing():
    for command in ["info", "ship.rle"], ["query", "acorn"], ["export", "acorn", "-o", "-"], ["resume"]:
        assert lifestore(*command).exit_code == 0
    assert os.listdir(Path(os.environ["LIFESTORE_DB"]).parent) == []
    lifestore("query", "ship.rle", "acorn", "--at", 100)
    assert answers("list") == []


def test_the_option_wins_over_the_variable():
    lifestore("--db", "other.db", "evolve", "glider", "--by", 1)
    assert column(answers("--db", "other.db", "list"), "name") == ["glider"]
    assert answers("list") == []


def test_stored_only_gives_what_it_has_and_exits_3():
    lifestore("evolve", "acorn", "--to", 100)
    ran = lifestore("query", "acorn", "--at", 99, "--at", 100, "--stored-only", "--json")
    assert (ran.exit_code, column(ran.json, "generation")) == (3, ["100"])
    assert "generation 99 of 'acorn' is not stored" in ran.stderr


def test_all_takes_filters_and_passes_over_patterns_that_start_later():
    Path("late.rle").write_text("#CXRLE Gen=500\n" + GLIDER)
    lifestore("import", "ship.rle", "late.rle", "--tag", "ships")
    lifestore("evolve", "acorn", "--by", 0)
    assert column(answers("query", "--all", "--at", "+4"), "name") == ["acorn", "late", "ship"]
    assert column(answers("query", "--all", "--tag", "ships", "--text", "shi"), "name") == ["ship"]
    ran = lifestore("query", "--all", "--at", 8, "--json")
    assert (ran.exit_code, column(ran.json, "name")) == (3, ["acorn", "ship"])


def test_a_range_as_csv_keeps_names_as_text():
    lifestore("import", "ship.rle", "--name", '=cmd,"x"')
    rows = list(csv.DictReader(io.StringIO(lifestore("query", "--all", "--range", "0:8:4", "--csv").stdout)))
    assert [(row["generation"], row["x"]) for row in rows] == [("0", "0"), ("4", "1"), ("8", "2")]
    assert rows[0]["name"] == '\'=cmd,"x"'


def test_a_window_computed_and_stored_agree():
    question = "query", "acorn", "--at", 1000, "--window", "-30,-2^5,60,1e2"
    (computed,) = answers(*question)
    lifestore("evolve", "acorn", "--to", 1000)
    assert answers(*question) == [computed | {"origin": "stored"}]
    assert 0 < int(computed["population"]) < int(answers("query", "acorn")[0]["population"])
    assert column(answers("query", "acorn", "--window", "2^200,0,5,5"), "bbox") == [None]


def test_b0_adds_the_background():
    assert column(answers("evolve", "ship.rle", "--rule", "B03/S23", "--to", 3), "background") == [1]
    assert column(answers("query", "ship", "--range", "0:2"), "background") == [0, 1, 0]


def test_info_tells_snapshots_runs_and_fate():
    lifestore("evolve", "glider", "--to", 8)
    lifestore("evolve", "glider", "--to", "2^4000", "--time-limit", 0)
    lifestore("analyze", "glider")
    (line,) = answers("info", "glider")
    assert (line["generation"], line["snapshots"][:2], line["fate"]["kind"]) == ("8", ["0", "8"], "spaceship")
    assert column(line["runs"], "complete") == [True, False]
    assert "unfinished" in lifestore("info", "glider").stdout


def test_info_knows_a_file_that_has_been_catalogued():
    assert "ship (not in the catalogue)" in lifestore("info", "ship.rle").stdout
    lifestore("evolve", "ship.rle", "--to", 8)
    lifestore("rename", "ship", "boat")
    (line,) = answers("info", "ship.rle")
    assert (line["generation"], line["catalogued_as"], line["snapshots"]) == ("0", "boat", ["0", "8"])


def test_users_text_cannot_drive_the_terminal():
    Path("evil.rle").write_text("#N \x1b]0;title\x07\n#C \x1b[2J\u202ecleared\n" + GLIDER, encoding="utf-8")
    printed = lifestore("info", "evil.rle").stdout + lifestore("info", "\x1b[2J").stderr
    assert "cleared" in printed and all(character.isprintable() for character in printed.replace("\n", ""))


@pytest.mark.parametrize("name", ["out.rle", "out.mc.gz", "OUT.RLE.XZ"])
def test_export_keeps_position_and_generation(name):
    assert lifestore("export", "acorn", "--at", 500, "-o", name).exit_code == 0
    (exported,), (original,) = answers("query", name), answers("query", "acorn", "--at", 500)
    assert (exported["generation"], exported["digest"]) == ("500", original["digest"])


def test_standard_output_holds_only_the_pattern():
    ran = lifestore("evolve", "ship.rle", "--by", 4, "-o", "-", "--format", "mc")
    assert ran.stdout.startswith("[M2]") and "ship at generation 4" in ran.stderr
    assert Universe.from_rle(ran.stdout) == Universe.from_rle(GLIDER).advance(4)


def test_pictures():
    lifestore("export", "gosper-gun", "--window", "0,0,40,20", "--size", 80, "-o", "gun.png")
    assert Image.open("gun.png").size == (80, 40)
    lifestore("export", "pulsar", "-o", "period.gif")
    assert Image.open("period.gif").n_frames == 3
    lifestore("export", "acorn", "--frames", 5, "--step", 10, "-o", "frames.gif")
    assert Image.open("frames.gif").n_frames == 5
    lifestore("evolve", "glider", "--by", 100, "-o", "evolved.gif")
    assert Image.open("evolved.gif").n_frames == 4


@pytest.mark.parametrize("rule", ["B3/S23", "B03/S23", "B3/S23:T40,40"])
def test_fields_are_those_of_the_whole_answers(rule):
    lifestore("evolve", "diehard", "--rule", rule, "--to", 0)
    question = "query", "--all", "--range", "100:140"
    fields = ["population", "x", "background", "generation", "bbox", "rule"]
    chosen, whole = answers(*question, "--fields", ",".join(fields)), answers(*question)
    for line in whole:
        line |= {"x": line["bbox"] and line["bbox"][0], "background": line.get("background", 0)}
    assert [[*line.items()] for line in chosen] == [[(each, line[each]) for each in fields] for line in whole]
    table = lifestore(*question, "--fields", "population,generation").stdout.replace(",", "")
    assert table.split() == [
        "population",
        "generation",
        *(line[each] for line in whole for each in fields[:4:3]),
    ]
    rows = csv.reader(io.StringIO(lifestore(*question, "--fields", "x", "--csv").stdout))
    assert [*rows] == [["x"], *([line["x"] or ""] for line in whole)]


@pytest.mark.parametrize("options", [[], ["--csv"], ["--json"], ["--fields", "digest"]])
def test_a_range_keeps_its_figures_in_any_format(options):
    lifestore("evolve", "acorn", "--to", 0)
    lifestore("query", "acorn", "--range", "0:99", *options)
    assert column(answers("query", "acorn", "--range", "0:99"), "origin") == ["stored"] * 100


def test_an_unknown_field_is_wrong_usage():
    refusal = lifestore("query", "acorn", "--fields", "generation,mass")
    assert (refusal.exit_code, refusal.stdout) == (2, "")
    assert "'mass'" in refusal.stderr


def test_a_table_widens_where_its_numbers_do():
    lines = lifestore("query", "block", "--range", "10^10-30:10^10+30", "--fields", "generation").stdout
    assert [*map(len, lines.splitlines())] == [13] * 31 + [14] * 31
