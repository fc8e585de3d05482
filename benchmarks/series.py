"""Series and small chaotic patterns, as whole processes, beside Golly's QuickLife.

`python -m benchmarks.series [populations|figures|chaos] [--before OTHER/bin/lifestore] [NAME...]`
"""

import argparse
import json
import random
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measure import DATA, Measured, lifestore, print_table, run
from benchmarks.workloads import soup
from lifestore import Universe

LARGE = DATA / "large"
Row = tuple[object, ...]

# A source is the side of a soup, a bundled name or a file.
POPULATIONS = (
    (256, 800_000),
    (1024, 100_000),
    (3238, 1000),
    ("acorn", 700_000),
    ("r-pentomino", 1_000_000),
    ("gosper-gun", 60_000),
    ("breeder", 10_000),
    (LARGE / "spacefiller.rle", 20_000),
    (LARGE / "fermat-primes.rle", 16_000),
    (LARGE / "pi.mc.gz", 150_000),
    (LARGE / "gemini.mc.gz", 20),
    (LARGE / "caterpillar.mc.gz", 20),
    (LARGE / "metapixel-galaxy.mc.gz", 50),
)
FIGURES = (("acorn", 20_000), ("gosper-gun", 20_000), (256, 10_000), (1024, 2000))
PLOT = 3238, 1000
# A rule, the seed of a 16x16 soup, and a generation.
CHAOS = (
    ("B2en3ekqy4-cjrt5-nry6-en/S12-n3-c4-ewyz5-ckry6-n7", 1, 20_000_000),
    ("B2in3aqry4acijqrt5-aeiy6-ae/S1e2-ci3-e4-tyz5-enqy6-i7c", 1, 20_000_000),
    ("B3/S2-i34ei", 1, 30_000),
    ("B2n34c5c/S23", 1, 20_000),
    ("B2k3-k4jr5q/S23-n4kn", 1, 24_000),
    ("B3-cy4acnqz5iy/S23-k4k", 1, 10_000),
    ("B2i3-jnr4cenrt5acejn6ik/S12-an3-eq4-eij5-cinr6-k7", 1, 8000),
)


def source_file(source: int | str | Path, folder: Path) -> Path:
    """RLE, since QuickLife reads no macrocell files."""
    if isinstance(source, int):
        return soup(folder, source)
    run(lifestore(folder / "life.db", "export", source, "-o", folder / "source.rle"))
    return folder / "source.rle"


def label(source: int | str | Path) -> str:
    return f"soup-{source}" if isinstance(source, int) else Path(source).name.split(".")[0]


def on_an_empty_store(*arguments: str | Path, program: Path | None = None) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        ours, *rest = lifestore(Path(folder, "life.db"), *arguments)
        return run([program or ours, *rest])


def last_number(output: str) -> int:
    return int(output.split()[-1].replace(",", ""))


def populations(folder: Path, is_chosen: Callable[[str], bool], _: Path | None) -> Iterator[Row]:
    yield "a population for every generation", "QuickLife s", "lifestore s", "times as fast"
    for source, last in POPULATIONS:
        if is_chosen(label(source)):
            path = source_file(source, folder)
            ours = on_an_empty_store(
                "query", path, "--range", f"0:{last}", "--fields", "generation,population"
            )
            golly = run(["bgolly", "-a", "QuickLife", "-i", "1", "-m", str(last), path])
            if last_number(ours.output) != last_number(golly.output):
                raise SystemExit(f"{label(source)}: bgolly ends with {last_number(golly.output)} cells")
            yield f"{label(source)} to {last:,}", golly.seconds, ours.seconds, golly.seconds / ours.seconds


def figures(folder: Path, is_chosen: Callable[[str], bool], before: Path | None) -> Iterator[Row]:
    yield "with boxes and digests", "before s", "lifestore s", "times as fast"
    jobs = [(each, last, ("query", "--range", f"0:{last}", "--csv")) for each, last in FIGURES]
    for source, last, (command, *options) in (
        *jobs,
        (*PLOT, ("plot", "--to", str(PLOT[1]), "-o", folder / "a.png")),
    ):
        if is_chosen(label(source)):
            arguments = command, source_file(source, folder), *map(str, options)
            ours, theirs = on_an_empty_store(*arguments), on_an_empty_store(*arguments, program=before)
            if ours.output != theirs.output:
                raise SystemExit(f"{label(source)}: the two print different answers")
            yield (
                f"{command} {label(source)} to {last:,}",
                theirs.seconds,
                ours.seconds,
                theirs.seconds / ours.seconds,
            )


def chaos(folder: Path, is_chosen: Callable[[str], bool], before: Path | None) -> Iterator[Row]:
    yield "evolve a 16x16 soup", "QuickLife s", "before s", "lifestore s", "times QuickLife's speed"
    for rule, seed, last in CHAOS:
        if is_chosen(rule):
            chance, path = random.Random(seed), folder / "seed.rle"
            Universe.from_cells(
                [(x, y) for x in range(16) for y in range(16) if chance.random() < 0.5], rule
            ).save(path)
            on_an_empty_store("evolve", path, "--to", "1")  # Compiles the rule.
            ours = on_an_empty_store("evolve", path, "--to", str(last), "--json")
            golly = run(["bgolly", "-a", "QuickLife", "-i", str(last), "-m", str(last), path])
            if int(json.loads(ours.output)["population"]) != last_number(golly.output):
                raise SystemExit(f"{rule}: bgolly ends with {last_number(golly.output)} cells")
            theirs = (
                on_an_empty_store("evolve", path, "--to", str(last), program=before).seconds if before else ""
            )
            yield f"{rule} to {last:,}", golly.seconds, theirs, ours.seconds, golly.seconds / ours.seconds


def main() -> None:
    tables = {table.__name__: table for table in (populations, figures, chaos)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=tables)
    parser.add_argument("names", nargs="*", help="Only the rows that start so.")
    parser.add_argument("--before", type=Path, help="Another version's command. By default, this one again.")
    chosen = parser.parse_intermixed_args()
    for program in {None, chosen.before}:  # Fills the compile cache.
        on_an_empty_store("query", "acorn", "--at", "99", "--range", "0:99", program=program)
    with tempfile.TemporaryDirectory() as folder:
        for table in [tables[chosen.table]] if chosen.table else tables.values():
            rows = table(Path(folder), lambda name: name.startswith(tuple(chosen.names) or ""), chosen.before)
            print_table([*map(str, next(rows))], rows)
            print()


if __name__ == "__main__":
    main()
