"""Sheets of known objects, built at random."""

import zipfile
from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from lifestore.formats.reading import read_pattern
from lifestore.rules import LIFE
from lifestore.tree.cells import cells
from lifestore.tree.transform import SYMMETRIES
from tests.analysis.finding import fate, later, moved, turned
from tests.support import DATA, naive_step, picture, table

DOTTED_NINE = picture("O.O.O ..... O...O ..... O.O.O ..... ....O ..... O.O.O")
EXPLODING_WORD = picture("OOO.OOO.O.O O.O..O..O.O OOO..O..OOO O....O..O.O O...OOO.O.O")


class Specimen(NamedTuple):
    live: frozenset
    period: int
    dx: int
    dy: int
    apgcode: str


class Copy(NamedTuple):
    live: set
    room: tuple
    """Left, top, right and bottom of a box that holds it for ever, gliding along."""
    velocity: tuple
    apgcode: str


def specimen_of(live):
    found = fate(live)
    return Specimen(frozenset(live), found.period, found.dx, found.dy, found.apgcode)


@cache
def lifewiki_specimens():
    """Its ships and oscillators, with lifelib's figures."""
    with zipfile.ZipFile(DATA / "collections/lifewiki.zip") as archive:
        return {
            row["file"]: Specimen(
                frozenset(cells(read_pattern(archive.read(row["file"]), row["file"])[0].root)),
                *(int(row[field]) for field in ("period", "dx", "dy")),
                row["apgcode"],
            )
            for row in table("collections/lifewiki-objects.tsv")
            if row["kind"] != "still-life"
        }


@cache
def _room(specimen):
    live, xs, ys = specimen.live, [], []
    for phase in range(specimen.period):
        for values, drift, found in zip(zip(*live, strict=True), specimen[2:4], (xs, ys), strict=True):
            found += [edge(values) - drift * phase // specimen.period for edge in (min, max)]
        live = naive_step(live, LIFE.table)
    return {(min(xs) - 1, min(ys) - 1), (max(xs) + 1, max(ys) + 1)}


def random_copy(specimen, chance):
    symmetry, phase, period = chance.choice(SYMMETRIES), chance.randrange(specimen.period), specimen.period
    live = moved(
        later(specimen.live, phase), -(specimen.dx * phase // period), -(specimen.dy * phase // period)
    )
    xs, ys = zip(*turned(_room(specimen), symmetry), strict=True)
    [(dx, dy)] = turned({specimen[2:4]}, symmetry)
    room, velocity = (min(xs), min(ys), max(xs), max(ys)), (Fraction(dx, period), Fraction(dy, period))
    return Copy(turned(live, symmetry), room, velocity, specimen.apgcode)


def random_copies(specimens, chance, kinds):
    copies = [
        random_copy(specimen, chance)
        for specimen in chance.sample(specimens, kinds)
        for _ in range(chance.choice((1, 1, 2, 3)))
    ]
    chance.shuffle(copies)
    return copies


def shelved(copies, spacing, width=150):
    """The cells of each, in rows, with `spacing` empty cells between their rooms."""
    things, x, y, height = [], 0, 0, 0
    for live, (left, top, right, bottom), *_ in copies:
        if x > width:
            x, y, height = 0, y + height, 0
        things.append(frozenset(moved(live, x - left, y - top)))
        x, height = x + right - left + 1 + spacing, max(height, bottom - top + 1 + spacing)
    return things


def flying_apart(copies, spacing):
    """A sheet on which nothing ever collides, with a stray cell so that it has to settle; and its census."""
    fleets, live = defaultdict(list), {(-50, -50)}
    for copy in copies:
        fleets[copy.velocity].append(copy)
    for (vx, vy), fleet in fleets.items():
        live = live.union(
            *(moved(thing, int(vx * 10**6), int(vy * 10**6)) for thing in shelved(fleet, spacing))
        )
    return live, Counter(copy.apgcode for copy in copies)


def decoration(things, margin, kind):
    """Cells around a sheet's things."""
    xs, ys = zip(*set().union(*things), strict=True)
    left, top, right, bottom = min(xs) - margin, min(ys) - margin, max(xs) + margin, max(ys) + margin
    if kind in ("dotted frame", "solid frame"):
        step = 1 if kind == "solid frame" else 3
        across = {(x, y) for x in range(left, right + 1, step) for y in (top, bottom)}
        return across | {(x, y) for x in (left, right) for y in range(top + step, bottom - step + 1, step)}
    word = {"labels": DOTTED_NINE, "text": EXPLODING_WORD, "none": set()}[kind]
    return set().union(*(moved(word, x, top - 9) for x in range(left, right, 30)))
