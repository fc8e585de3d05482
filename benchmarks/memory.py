"""Runs in a small cache: the suite in a quarter of its memory, pi beside Golly, and a paged universe."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import lifestore
from benchmarks import peers, workloads
from benchmarks.measure import DATA, in_child, print_table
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
    by_process, by_cache = [], []
    for workload in workloads.named(workloads.suite(), names):
        ample = workloads.evolve(workload)
        by_process.append(squeeze(workload, ample, (ample.measured.peak_bytes >> 20) // 4))
        by_cache.append(squeeze(workload, ample, in_child(cache_megabytes, workload) // 4))
        yield workload.label, ample.measured.seconds, *by_process[-1], *by_cache[-1]
    first, second = (geometric_mean(ratio for _, ratio, _ in each) for each in (by_process, by_cache))
    yield "geometric mean", "", "", first, "", "", second, ""


def paged_soup() -> None:
    with tempfile.TemporaryDirectory() as folder:
        soup = Workload(workloads.soup(Path(folder), SOUP_SIDE), "64")
        _, ratio, beyond = squeeze(soup, workloads.evolve(soup), SOUP_CACHE_MB)
    print(f"{soup.label} in {SOUP_CACHE_MB} MB: {ratio:.1f} times as long, and {beyond} MB beyond the bound")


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
    columns = "time ratio", "MB beyond it"
    header = "workload", "ample s", "quarter of peak, MB", *columns, "quarter of cache, MB", *columns
    print_table(header, rows(names))


if __name__ == "__main__":
    main()
