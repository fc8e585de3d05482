"""Stopping and going on: `resume` after a kill, Ctrl-C's delay, and carrying on from stored results."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean

from benchmarks import workloads
from benchmarks.measure import DATA, lifestore, print_table, run
from benchmarks.workloads import Workload

LARGE = DATA / "large"
CHECKPOINTS = "--checkpoint-every", "2"
SOUP_SIDE = 16_384
SLOW_RULE = "B2ein3cijn4cnrwy5cnq6e/S1c2-ai3acny4anqy5c6ek8"
"""No jump is left undivided beyond 1,024 generations, which under Life would be over too soon."""
INTERRUPT_AFTER = 1.0, 3.0


def long_runs(folder: Path) -> list[Workload]:
    """The soup's 1,024 generations are one jump."""
    return [
        Workload(LARGE / "gemini.mc.gz", "2^22"),
        Workload(LARGE / "metacatacryst.mc", "2^60"),
        Workload(LARGE / "fermat-primes.rle", "2^24"),
        Workload(LARGE / "line-puffer-unstable.rle", "2^23"),
        Workload(workloads.soup(folder, SOUP_SIDE, SLOW_RULE), "1024"),
    ]


def kills(chosen: list[Workload]) -> Iterator[tuple[object, ...]]:
    shares = []
    for workload in chosen:
        whole = workloads.evolve(workload, *CHECKPOINTS)
        with tempfile.TemporaryDirectory() as folder:
            db, seconds = Path(folder, "life.db"), whole.measured.seconds
            run(workloads.evolve_command(db, workload, *CHECKPOINTS), kill_after=0.75 * seconds)
            resumed = run(lifestore(db, "resume", "--json", *CHECKPOINTS))
        if json.loads(resumed.output)["digest"] != whole.answer["digest"]:
            raise SystemExit(f"{workload.label} ends on another digest when it is resumed")
        shares.append(resumed.seconds / seconds)
        yield workload.label, seconds, resumed.seconds, shares[-1]
    yield "geometric mean", "", "", geometric_mean(shares)


def interrupt(workload: Workload, after: float) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = workloads.evolve_command(Path(folder, "life.db"), workload)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(after)
            sent = time.perf_counter()
            process.send_signal(signal.SIGINT)
        return time.perf_counter() - sent


def interrupts() -> Iterator[tuple[object, ...]]:
    for workload in workloads.suite():
        yield workload.label, max(interrupt(workload, after) for after in INTERRUPT_AFTER)


def carry_on() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for to in "2^100", "2^101":
            workload = Workload(LARGE / "metapixel-galaxy.mc.gz", to)
            answer = json.loads(run(workloads.evolve_command(Path(folder, "life.db"), workload)).output)
            computed, loaded = answer["results_computed"], answer["results_loaded"]
            print(f"{workload.label}: {computed:,} results computed, {loaded:,} loaded")


def main() -> None:
    workloads.warm_up()
    names = tuple(sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        chosen = workloads.named(long_runs(Path(folder)), names)
        print_table(["workload", "uninterrupted s", "resumed s", "share"], kills(chosen))
    if not names:
        print()
        print_table(["workload", "longest wait after Ctrl-C s"], interrupts())
        print()
        carry_on()


if __name__ == "__main__":
    main()
