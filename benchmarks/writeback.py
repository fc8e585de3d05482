"""Saving trees, beside release 1: python -m benchmarks.writeback RELEASE_1_PROGRAM [WORKLOAD...]

The first table times all that follows the engine's last slice, since these runs end before their first
checkpoint. The second times whole commands.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from benchmarks import workloads
from benchmarks.measure import DATA, lifestore, print_table, run
from benchmarks.workloads import Workload

REPEATS = 3
CATERPILLAR = DATA / "large" / "caterpillar.mc.gz"

# Runs in either release's Python. Like the command, it leaves the cache's memory to the system at exit.
PROBE = """
import json, os, sys, time
start = time.perf_counter()
from lifestore.cli import main
from lifestore.engine.hashlife import Engine
run, slices = Engine.run, []

def noted(engine, results):
    is_done = run(engine, results)
    slices[:] = engine, time.perf_counter()
    return is_done

Engine.run = noted
main(sys.argv[1:], standalone_mode=False)
end = time.perf_counter()
print(json.dumps([end - start, end - slices[1]]), flush=True)
os._exit(0)
"""


def in_turns(programs: list[Path], measure: Callable[[Path, Path], list[float]]) -> list[list[float]]:
    """Each program's medians. Every measurement gets a store's path in an empty folder."""

    def once(program: Path) -> list[float]:
        with tempfile.TemporaryDirectory() as folder:
            return measure(program, Path(folder, "life.db"))

    rounds = [[once(program) for program in programs] for _ in range(REPEATS)]
    return [[*map(median, zip(*figures, strict=True))] for figures in zip(*rounds, strict=True)]


def after_last_slice(programs: list[Path], workload: Workload) -> list[object]:
    def measure(program: Path, db: Path) -> list[float]:
        arguments = workloads.evolve_command(db, workload)[1:]
        output = run([program.with_name("python"), "-I", "-c", PROBE, *arguments]).output
        return list(json.loads(output.splitlines()[-1]))

    (old_whole, old), (whole, new) = in_turns(programs, measure)
    shares = f"{old / old_whole:.1%}", f"{new / whole:.1%}"
    return [workload.label, round(1000 * old), round(1000 * new), old / new, *shares]


def commands(programs: list[Path], folder: Path) -> Iterator[list[object]]:
    stores = {program: folder / f"{number}.db" for number, program in enumerate(programs)}
    for program, store in stores.items():
        run([program, "--db", store, "import", CATERPILLAR])
    for arguments in ("--at 1 --at 2 --at 3 --at 4 --at 5", "--at 0"):

        def measure(program: Path, db: Path, arguments: str = arguments) -> list[float]:
            shutil.copy(stores[program], db)
            return [run([program, "--db", db, "query", "caterpillar", *arguments.split()]).seconds]

        [old], [new] = in_turns(programs, measure)
        yield [f"`query caterpillar {arguments}`", round(1000 * old), round(1000 * new), old / new]


def main(release_1: str, *names: str) -> None:
    programs = [Path(release_1), Path(lifestore(Path())[0])]
    with tempfile.TemporaryDirectory() as folder:
        for program in programs:  # Compiles the kernels.
            run([program, "--db", ":memory:", "evolve", workloads.SMALL_FILE, "--to", "1000"])
        header = "release 1 ms", "ms", "times as fast"
        rows = (after_last_slice(programs, each) for each in workloads.named(workloads.suite(), names))
        print_table(("workload", *header, "release 1's share of the run", "share"), rows)
        print()
        print_table(("command", *header), commands(programs, Path(folder)))


if __name__ == "__main__":
    main(*sys.argv[1:])
