"""Fates and futures of sets of cells."""

import zipfile

from lifestore import patterns
from lifestore.analysis import splitting
from lifestore.analysis.limits import Limits
from lifestore.evolution import scratch
from lifestore.evolution.settings import Settings
from lifestore.formats import apgcode
from lifestore.formats.reading import read_pattern
from lifestore.queries.call import CallContext
from lifestore.queries.identifying import AnalysisEngine, fate_of
from lifestore.rules import parse_rule
from lifestore.state import State
from lifestore.tree.cells import cells, from_cells
from tests.support import DATA, picture

GLIDER = picture(".O. ..O OOO")
"""It flies south-east."""
BLOCK = picture("OO OO")
BLINKER = picture("OOO")


def state_of(live, rule="B3/S23", generation=0):
    return State(parse_rule(rule), generation, from_cells(live))


def fate(pattern, rule="B3/S23", **limits):
    state = pattern if isinstance(pattern, State) else state_of(pattern, rule)
    with CallContext.in_memory(Settings(threads=1)) as call:
        return fate_of(call, state, Limits(**limits))


def split(live, rule="B3/S23"):
    """The cells of each thing on a sheet."""
    with CallContext.in_memory(Settings(threads=1)) as call:
        things = splitting.split(state_of(live, rule), AnalysisEngine(call))
    return [frozenset(cells(thing.root)) for thing in things]


def zipped(collection, name):
    with zipfile.ZipFile(DATA / f"collections/{collection}.zip") as archive:
        return set(cells(read_pattern(archive.read(name), name)[0].root))


def bundled(name):
    return set(cells(patterns.load(name)[0].root))


def decoded(code):
    return set(cells(apgcode.decode(code)))


def moved(live, dx, dy):
    return {(x + dx, y + dy) for x, y in live}


def turned(live, symmetry):
    xx, xy, yx, yy = symmetry
    return {(xx * x + xy * y, yx * x + yy * y) for x, y in live}


def later(live, generations, rule="B3/S23"):
    return set(cells(scratch.advance(state_of(live, rule), generations).root))
