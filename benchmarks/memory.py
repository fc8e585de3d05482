"""Runs in a small cache: the suite in a quarter of its cache, pi beside Golly, and a paged universe."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import lifestore
from benchmarks import peers, workloads
from benchmarks.measure import DATA, in_child, print_table, run
from benchmarks.measure import lifestore as command
from benchmarks.workloads import Evolved, Workload

SOUP_SIDE = 1 << 14
"""Its cells alone take 32 MB."""
SOUP_CACHE_MB = 16
GOLLY_PATIENCE = 10
"""Golly is stopped when it has taken this many times as long."""


def cache_megabytes(workload: Workload) -> int:
    """What the cache grows to with no bound in the way."""
    reports: list[lifestore.Progress] = []
    with lifestore.open(":memory:", progress=reports.append) as store:
        store[str(workload.path)].at(workload.generations)
    return reports[-1].cache_used >> 20


def squeeze(workload: Workload, ample: Evolved, megabytes: int) -> tuple[int, float, int]:
    """The bound, the time as a multiple of the ample run's, and the peak memory beyond the bound."""
    tight = workloads.evolve(workload, "--memory", f"{megabytes}M")
    if ample.answer["digest"] != tight.answer["digest"]:
        raise SystemExit(f"{workload.label} has another digest in {megabytes} MB")
    beyond = (tight.measured.peak_bytes >> 20) - megabytes
    return megabytes, tight.measured.seconds / ample.measured.seconds, beyond


def rows(names: tuple[str, ...]) -> Iterator[tuple[object, ...]]:
    ratios = []
    for workload in workloads.named(workloads.suite(), names):
        ample = workloads.evolve(workload)
        megabytes, ratio, beyond = squeeze(workload, ample, in_child(cache_megabytes, workload) // 4)
        ratios.append(ratio)
        yield workload.label, ample.measured.seconds, megabytes, ratio, beyond
    yield "geometric mean", "", "", geometric_mean(ratios), ""


def paged_soup() -> None:
    """It is imported first, since reading its 200 MB of RLE would otherwise set the peak."""
    with tempfile.TemporaryDirectory() as folder:
        stores = Path(folder, "ample.db"), Path(folder, "tight.db")
        run(command(stores[0], "import", workloads.soup(Path(folder), SOUP_SIDE), "--name", "soup"))
        shutil.copy(*stores)
        ample, tight = (
            run(command(db, "evolve", "soup", "--to", "64", "--json", *options))
            for db, options in zip(stores, ((), ("--memory", f"{SOUP_CACHE_MB}M")), strict=True)
        )
    if json.loads(ample.output)["digest"] != json.loads(tight.output)["digest"]:
        raise SystemExit("the paged soup has another digest")
    print(
        f"soup-{SOUP_SIDE} 64: {ample.seconds:.1f} s; in {SOUP_CACHE_MB} MB {tight.seconds:.1f} s, "
        f"with a peak of {tight.peak_bytes >> 20} MB"
    )


def pi_beside_golly() -> None:
    pi = Workload(DATA / "large" / "pi.mc.gz", "2^30")
    ours = workloads.evolve(pi, "--memory", "100M").measured.seconds
    golly = peers.golly(pi.path, pi.generations, megabytes=100, kill_after=GOLLY_PATIENCE * ours)
    print(f"{pi.label} in 100 MB: {ours:.1f} s; bgolly {'over ' * golly.killed}{golly.seconds:.1f} s")


def main() -> None:
    workloads.warm_up()
    names = tuple(sys.argv[1:])
    if not names:
        paged_soup()
        pi_beside_golly()
        print()
    header = "workload", "ample s", "bound MB", "times as long", "peak MB beyond the bound"
    print_table(header, rows(names))


if __name__ == "__main__":
    main()
