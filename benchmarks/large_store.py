"""A store of 20 million rows against an empty one: new runs, a stored query, and the memory of upkeep.

    python -m benchmarks.large_store [ROWS]

It takes about a quarter of an hour, and 8 GB in the temporary folder.
"""

import gc
import random
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.measure import DATA, Measured, lifestore, median_of, print_table, run
from lifestore.rules import LIFE
from lifestore.store import nodes, results
from lifestore.store.database import Database
from lifestore.tree.node import DIGEST_BYTES, Node, join, tile
from lifestore.tree.tile import TILE_BYTES

RUNS = ("metacatacryst.mc", "2^38"), ("fermat-primes.rle", "2^21"), ("unlimited-novelty.mc", "2^21")
TREES_PER_TRANSACTION = 3000
GARBAGE_SHARE = 0.1


def random_tree(chance: random.Random) -> Node:
    """85 nodes that no other tree has. Its tiles compress about as well as those of real patterns."""
    level = [tile(chance.randbytes(64).ljust(TILE_BYTES, b"\0")) for _ in range(64)]
    while len(level) > 1:
        level = [join(*level[i : i + 4]) for i in range(0, len(level), 4)]
    return level[0]


def fill(path: Path, rows: int) -> None:
    """With results under Life, which a new run must look through, and with some garbage."""
    gc.disable()
    chance = random.Random(0)
    with Database(path, upgrade=False) as db:
        while rows > 0:
            trees = [random_tree(chance) for _ in range(TREES_PER_TRANSACTION)]
            made = [
                results.Result(chance.randbytes(DIGEST_BYTES), chance.randrange(40), tree, 20_000)
                for tree in trees[int(GARBAGE_SHARE * len(trees)) :]
            ]
            with db.writing():
                rows -= nodes.save(db, trees) + results.save(db, LIFE.key, made) + len(made)


def compared(job: str, empty: Measured, large: Measured) -> list[object]:
    ratios = large.seconds / empty.seconds, large.cpu_seconds / empty.cpu_seconds
    return [job, empty.seconds, large.seconds, *ratios, large.peak_bytes >> 20]


def measure(folder: Path, large: Path) -> Iterator[list[object]]:
    run(lifestore(folder / "warm-up.db", "evolve", DATA / "large" / RUNS[0][0], "--to", "2^20"))
    for file, generation in RUNS:
        stores = folder / f"{file}.db", large
        evolve = "evolve", DATA / "large" / file, "--to", generation
        yield compared(f"evolve {file} to {generation}", *(run(lifestore(db, *evolve)) for db in stores))
    query = "query", Path(file).stem, "--window", "0,0,1000,1000", "--stored-only"
    timings = (median_of(9, partial(run, lifestore(db, *query))) for db in stores)
    yield compared("stored query of a window", *timings)
    for command in ("stats", "check", "gc"):
        upkeep = run(lifestore(large, command))
        yield [
            f"{command} ({upkeep.cpu_seconds:.0f} s of CPU)",
            "",
            upkeep.seconds,
            "",
            "",
            upkeep.peak_bytes >> 20,
        ]


def main(rows: int = 20_000_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        large = Path(name, "large.db")
        # In a process of its own, or its memory would count toward the peak of every later child.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(fill, (large, rows))
        print(f"{rows:,} rows, {large.stat().st_size >> 20:,} MB\n")
        header = "job", "empty store s", "large store s", "ratio", "CPU ratio", "peak MB on the large one"
        print_table(header, measure(Path(name), large))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
