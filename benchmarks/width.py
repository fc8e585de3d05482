"""Every command and API call on a tiny, a usual and a ten-times input, beside a peer that does the job.

    python -m benchmarks.width [TINY USUAL LARGE]

The inputs are random soups, or three pattern files.
"""

import pickle
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks import workloads
from benchmarks.measure import DATA, in_child, lifestore, print_table, run

SOUP_SIDES = 16, 1024, 3238
WARM_UP = DATA / "large" / "fermat-primes.rle"
ENDINGS = 0, 3
"""Done, or no answer."""

# In order, on one store. FILE is the input, and OUT starts a new file's name.
COMMANDS = {
    "import FILE --name p": "-m 0 -o OUT.mc FILE",
    "list": None,
    "info p": None,
    "tag p new": None,
    "export p -o OUT.rle": "-m 0 -o OUT.rle FILE",
    "export p -o OUT.mc": "-m 0 -o OUT.mc FILE",
    "export p -o OUT.lif": None,
    "export p -o OUT.png": None,
    "show p": None,
    "query p --at 1000 --window 0,0,64,64": None,
    "query p --range 1:100:1": "-m 100 -i 1 FILE",
    "evolve p --to 5000": "-m 5000 FILE",
    "query p --at 5000": None,
    "plot p --to 1000 -o OUT.svg": None,
    "analyze p --budget 1": None,
    "identify p": None,
    "resume": None,
    "stats": None,
    "check": None,
    "backup OUT.db": None,
    "backup OUT-p.db --only p": None,
    "merge OUT.db": None,
    "rename p q": None,
    "remove q": None,
    "gc": None,
}

Call = Callable[[Any, Path], object]
CALLS: dict[str, tuple[Call, Call | None]] = {
    "load": (lambda u, path: u.load(path), lambda p, path: p.owner.load(str(path))),
    "bbox": (lambda u, _: u.replace().bbox, lambda p, _: p.bounding_box),
    "advance(100)": (lambda u, _: u.advance(100).population, lambda p, _: p[100].population),
    "shift": (lambda u, _: u.shift(5, 3), lambda p, _: p.shift(5, 3)),
    "rotate": (lambda u, _: u.rotate(), lambda p, _: p("rcw")),
    "flip": (lambda u, _: u.flip(), lambda p, _: p("flip_x")),
    "shift and xor": (lambda u, _: u ^ u.shift(1, 2), lambda p, _: p ^ p.shift(1, 2)),
    "window": (lambda u, _: u.window(3, 3, 900, 900), lambda p, _: p[3:903, 3:903]),
    "100 cells tested": (
        lambda u, _: [(n, n) in u for n in range(100)],
        lambda p, _: [p[n, n] for n in range(100)],
    ),
    "cells": (lambda u, _: u.cells(), lambda p, _: p.coords().tolist()),
    "cell_array": (lambda u, _: u.cell_array(), lambda p, _: p.coords()),
    "cells and from_cells": (lambda u, _: u.from_cells(u.cells()), None),
    "cell_array and from_cells": (lambda u, _: u.from_cells(u.cell_array()), None),
    "to_numpy and from_numpy": (lambda u, _: u.from_numpy(u.to_numpy((0, 0, 4096, 4096))), None),
    "to_rle": (lambda u, _: u.to_rle(), lambda p, _: p.rle_string()),
    "to_png": (lambda u, _: u.to_png(), None),
    "pickle and unpickle": (lambda u, _: pickle.loads(pickle.dumps(u)), None),
}


def time_commands(path: Path) -> Iterator[tuple[float, float | None]]:
    """Each command's seconds, and those of bgolly's faster algorithm."""
    with tempfile.TemporaryDirectory() as folder:

        def words(line: str) -> list[str]:
            return [word.replace("OUT", f"{folder}/out").replace("FILE", str(path)) for word in line.split()]

        for ours, theirs in COMMANDS.items():
            seconds = run(lifestore(Path(folder, "life.db"), *words(ours)), exit_codes=ENDINGS).seconds
            quick = theirs and ".mc" not in f"{theirs} {path.name}"
            peers = [
                run(["bgolly", "-q", "-M", "8000", "-a", algorithm, *words(theirs)], kill_after=10).seconds
                for algorithm in (("QuickLife", "HashLife") if quick else ("HashLife",))
                if theirs
            ]
            yield seconds, min(peers, default=None)


def time_calls(path: Path, in_lifelib: bool) -> list[float | None]:
    """Milliseconds, after a use of each call on two other patterns."""
    if in_lifelib:
        import lifelib

        tree = lifelib.load_rules("b3s23").lifetree(n_layers=1, memory=8000)
        others, subject = [tree.pattern("3o!"), tree.load(str(WARM_UP))], tree.load(str(path))
    else:
        from lifestore import Universe

        others, subject = [Universe.from_rle("3o!"), Universe.load(WARM_UP)], Universe.load(path)
    timings: list[float | None] = []
    for calls in CALLS.values():
        if call := calls[in_lifelib]:
            for other in reversed(others):
                call(other, WARM_UP)
            start = time.perf_counter()
            call(subject, path)
        timings.append(1000 * (time.perf_counter() - start) if call else None)
    return timings


def side_by_side(ours: float | None, theirs: float | None) -> str:
    return f"{ours:.2f}" + ("" if theirs is None else f" ({theirs:.2f})")


def main() -> None:
    workloads.warm_up()
    with tempfile.TemporaryDirectory() as folder:
        paths = list(map(Path, sys.argv[1:])) or [workloads.soup(Path(folder), side) for side in SOUP_SIDES]
        names = [path.name.split(".")[0] for path in paths]
        list(time_commands(paths[0]))  # Compiles what the commands need.
        columns = [[side_by_side(*pair) for pair in time_commands(path)] for path in paths]
        print_table(["command, s (bgolly)", *names], zip(map("`{}`".format, COMMANDS), *columns, strict=True))
        print()
        columns = [
            list(map(side_by_side, in_child(time_calls, path, False), in_child(time_calls, path, True)))
            for path in paths
        ]
        print_table(["call, ms (lifelib)", *names], zip(CALLS, *columns, strict=True))


if __name__ == "__main__":
    main()
