"""`check`, `gc` and `merge` beside release 1's, as whole processes, each on its own copy of one store.

    python -m benchmarks.upkeep RELEASE_1_PROGRAM [ROWS | STORE]

A number of rows makes a store as `large_store` does, with a tenth of garbage; the default is a million.
A STORE must be release 1's. The temporary folder needs five times the store's size, which is 115 bytes a row.
"""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Measured, in_child, lifestore, print_table, run

_AGREED = "ok", "nodes", "results", "snapshots", "patterns"


def _fill(store: Path, rows: int) -> None:
    from benchmarks.large_store import fill  # Here, or its imports would count in every command's memory.

    fill(store, rows)


def measure(program: Path, job: str, original: Path, folder: Path) -> Measured:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        command: list[str | Path] = [program, "--db", store := Path(name, "life.db")]
        if job == "merge":
            run([*command, "evolve", "glider", "--to", "4"])  # So that it must look for what it has.
            return run([*command, "merge", original, "--json"])
        shutil.copy(original, store)
        with store.open("r+b") as copy:
            os.fsync(copy.fileno())
        run([*command, "list"])  # Upgrades the format.
        return run([*command, job, "--json"])


def compare(old: Path, store: Path, folder: Path) -> Iterator[list[object]]:
    new = Path(lifestore(store)[0])
    for job in ("check", "gc", "merge"):
        before, after = (measure(program, job, store, folder) for program in (old, new))
        theirs, ours = (json.loads(each.output) for each in (before, after))
        if any(theirs.get(field) != ours.get(field) for field in _AGREED):
            raise RuntimeError(f"the releases disagree about {job}: {theirs} and {ours}")
        ratios = before.seconds / after.seconds, before.cpu_seconds / after.cpu_seconds
        yield [job, before.seconds, after.seconds, *ratios, before.peak_bytes >> 20, after.peak_bytes >> 20]


def main(release_1: str, size: str = "1000000") -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, store = Path(name), Path(name, "large.db")
        # Results that can be recomputed, without which a merge would copy none.
        run([release_1, "--db", store, "evolve", "gosper-gun", "--to", "2^30"])
        for program in (Path(release_1), Path(lifestore(store)[0])):
            measure(program, "merge", store, folder)  # Compiles the kernels.
        if size.isdigit():
            in_child(_fill, store, int(size))
        else:
            store = Path(size)
        print(f"{store.stat().st_size >> 20:,} MB\n")
        header = "job", "release 1 s", "s", "times as fast", "CPU ratio", "release 1 MB", "MB"
        print_table(header, compare(Path(release_1), store, folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
