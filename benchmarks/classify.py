"""Classifies LifeWiki's small Life patterns up to period 1,024, beside lifelib, then queries the fates.

    python -m benchmarks.classify
    python -m benchmarks.classify soups [THOUSANDS [PYTHON]]

The second analyses random 16x16 soups, a thousand at a time into one store. PYTHON is another installation's.
"""

import json
import random
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import DATA, Measured, lifestore, median_of, print_table, run
from lifestore.analysis.derive import PERIODIC_KINDS
from lifestore.errors import InputError
from lifestore.formats.reading import read_pattern
from lifestore.formats.writing import write_stream
from lifestore.rules import LIFE
from lifestore.state import Metadata

MAX_CELLS = 3000

# lifelib is asked only whether a pattern is periodic as given. `analyze` also proves the other fates.
OSCAR = """
import pathlib, sys, lifelib
tree = lifelib.load_rules("b3s23").lifetree(memory=1000, n_layers=1)
periodic = 0
for path in sorted(pathlib.Path(sys.argv[1]).glob("*.rle")):
    pattern = tree.load(str(path))
    periodic += bool(
        pattern.oscar(10, eventual_oscillator=False, verbose=False, return_apgcode=True, allow_guns=False)
    )
print(periodic)
"""

# It prints the seconds that each folder of soups takes, without imports and parsing.
SOUP_CALLS = """
import pathlib, sys, time, lifestore
call, path, *folders = sys.argv[1:]
with lifestore.open(path) as store:
    store["blom"].analyze()
    for folder in folders:
        soups = [lifestore.Universe.load(file) for file in sorted(pathlib.Path(folder).iterdir())]
        start = time.perf_counter()
        eval(call)
        print(time.perf_counter() - start)
"""
SOUPS = 1000


def unpack_small_life_patterns(folder: Path) -> int:
    """Written afresh, because lifelib misreads some of the originals."""
    folder.mkdir()
    with zipfile.ZipFile(DATA / "collections/lifewiki.zip") as archive:
        for name in (name for name in archive.namelist() if name.endswith(".rle")):
            try:
                state, _ = read_pattern(archive.read(name), name)
            except InputError:
                continue
            if state.rule == LIFE and 0 < state.root.population <= MAX_CELLS:
                with (folder / Path(name).name).open("wb") as file:
                    write_stream(state, file, "rle", Metadata())
    return len(list(folder.iterdir()))


def classifying(folder: Path, patterns: Path) -> Iterator[tuple[object, ...]]:
    run([sys.executable, "-c", OSCAR, folder])  # Compiles lifelib, on no files.
    run(lifestore(folder / "warm.db", "analyze", "blom"))
    peer = run([sys.executable, "-c", OSCAR, patterns])
    yield "lifelib: load and oscar", peer.seconds, peer.output.split()[-1], "", 1.0
    for label, options in (("one core", ["--threads", "1"]), ("all cores", [])):
        db = folder / f"{label}.db"
        importing = run(lifestore(db, "import", patterns))
        ours = run(lifestore(db, "analyze", "--all", "--max-generations", "1024", "--json", *options))
        kinds = [json.loads(line)["kind"] for line in ours.output.splitlines()]
        counts = sum(kind in PERIODIC_KINDS for kind in kinds), sum(kind != "unknown" for kind in kinds)
        yield f"analyze, {label}", ours.seconds, *counts, peer.seconds / ours.seconds
        seconds = ours.seconds + importing.seconds
        yield f"import and analyze, {label}", seconds, *counts, peer.seconds / seconds


def querying(db: Path) -> Iterator[tuple[object, ...]]:
    def timed(*arguments: str) -> Measured:
        return median_of(5, lambda: run(lifestore(db, *arguments)))

    stored = timed("query", "glider")
    yield "query glider", stored.seconds, stored.cpu_seconds, 1.0
    for arguments in (
        "list --kind spaceship --period 4",
        "query glider --at 10^100 --stored-only",
        "query herschel --at 10^100 --stored-only",
        "query cappedp808glidergun --at 10^100 --stored-only",
        "identify xq4_153",
    ):
        measured = timed(*arguments.split())
        yield arguments, measured.seconds, measured.cpu_seconds, measured.seconds / stored.seconds


def write_soups(folder: Path, seed: int) -> Path:
    folder.mkdir()
    chance = random.Random(seed)
    for number in range(SOUPS):
        rows = ("".join(chance.choices("bo", k=16)) for _ in range(16))
        (folder / f"soup-{seed}-{number}.rle").write_text(f"x = 16, y = 16\n{'$'.join(rows)}!\n")
    return folder


def analysing_soups(folder: Path, thousands: int, python: Path) -> Iterator[tuple[object, ...]]:
    def row(job: str, seconds: list[float]) -> tuple[object, ...]:
        return f"`{job}`", *(round(SOUPS / time) for time in (seconds[0], seconds[-1]))

    def command(db: str, *arguments: str | Path) -> float:
        return run([python.with_name("lifestore"), "--db", folder / db, *arguments]).seconds

    def analyze_all(db: str, *soups: Path) -> float:
        command(db, "import", *soups)
        return command(db, "analyze", "--all")

    soups = [write_soups(folder / f"soups-{seed}", seed) for seed in range(thousands)]
    command("warm.db", "analyze", "blom")
    yield row("analyze --all", [analyze_all("each.db", some) for some in soups])
    yield (
        "the same, on all the thousands at once",
        round(thousands * SOUPS / analyze_all("all.db", *soups)),
        "",
    )
    for number, call in enumerate(("[store[soup].analyze() for soup in soups]", "store.analyze(soups)")):
        timings = run([python, "-P", "-c", SOUP_CALLS, call, folder / f"{number}.db", *soups]).output
        yield row(call, list(map(float, timings.split())))


def main(part: str = "", thousands: str = "10", python: str = sys.executable) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if part == "soups":
            header = ["soups a second", "first thousand", "last thousand"]
            print_table(header, analysing_soups(folder, int(thousands), Path(python)))
            return
        print(f"{unpack_small_life_patterns(folder / 'patterns'):,} files\n")
        header = ["job", "seconds", "periodic", "fates proved", "times lifelib's speed"]
        print_table(header, classifying(folder, folder / "patterns"))
        print()
        print_table(
            ["command", "seconds", "CPU seconds", "times a stored query"], querying(folder / "all cores.db")
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
