"""Censuses and splits: each object once, with its sparks, whatever else is on the sheet."""

import os
import random
from functools import cache

import numpy as np
import pytest

from lifestore.analysis.lineage import Lineage, object_labels
from lifestore.formats.reading import read_file
from lifestore.rules import LIFE, parse_rule
from tests.analysis import sheets
from tests.analysis.finding import BLOCK, GLIDER, bundled, decoded, fate, later, moved, split, zipped
from tests.support import DATA, naive_step, needs_data, picture, soup

SPARKY = "xq8_ciire2272hm0mh2722eriiczw1x2c8960698c2x1"
"""58P8H4V0, a ship whose sparks come loose."""
BUNDLED = (
    "glider lwss hwss loafer cordership dart pulsar pentadecathlon queen-bee-shuttle twin-bees-shuttle unix"
)
DECORATIONS = ("none", "labels", "text", "dotted frame", "solid frame")
SHEETS = int(os.environ.get("LIFESTORE_TEST_SHEETS", 6))


@cache
def bundled_specimens():
    return [
        *(sheets.specimen_of(bundled(name)) for name in BUNDLED.split()),
        sheets.specimen_of(decoded(SPARKY)),
    ]


@cache
def is_one_object(specimen):
    """Many of LifeWiki's files hold several. The naive stepper confirms a part that we cut off."""
    live = sorted(specimen.live)
    labels = object_labels(LIFE, 0, np.array(live), specimen.period)
    part = {cell for cell, label in zip(live, labels, strict=True) if label == labels[0]}
    if len(part) < len(live):
        assert naive_step(part, LIFE.table, specimen.period) == moved(part, specimen.dx, specimen.dy)
    return len(part) == len(live)


def check_sheets(copies, spacing, decoration):
    live, census = sheets.flying_apart(copies, spacing)
    assert fate(live).census == census
    things = sheets.shelved(copies, spacing)
    decorated = sheets.decoration(things, spacing + 2, decoration)
    found = [thing for thing in split(decorated.union(*things)) if not thing <= decorated]
    assert sorted(map(sorted, found)) == sorted(map(sorted, things))


@pytest.mark.parametrize("seed", range(10))
def test_a_sheet_of_bundled_objects_gives_them_back(seed):
    chance = random.Random(seed)
    copies = sheets.random_copies(bundled_specimens(), chance, 5)
    check_sheets(copies, chance.choice((5, 10, 40)), DECORATIONS[seed % 5])


@needs_data
@pytest.mark.parametrize("seed", range(SHEETS))
def test_a_sheet_of_lifewikis_objects_gives_them_back(seed):
    chance, specimens = random.Random(seed), sheets.lifewiki_specimens().values()
    copies = []
    for are_ships in (True, False):
        drawn = chance.sample([each for each in specimens if any(each[2:4]) == are_ships], 20)
        copies += sheets.random_copies(list(filter(is_one_object, drawn)), chance, chance.randint(2, 5))
    chance.shuffle(copies)
    check_sheets(copies, chance.choice((5, 10, 20, 50)), DECORATIONS[seed % 5])


@pytest.mark.parametrize("phase", range(8))
def test_a_spark_belongs_to_the_ship_that_makes_it(phase):
    ship = later(decoded(SPARKY), phase)
    assert split(ship) == [ship]
    assert fate(ship | moved(BLOCK, 300, 300)).census == {SPARKY: 1, "xs4_33": 1}


@pytest.mark.parametrize("distance", [100, 10**7, 10**30])
def test_copies_count_separately_at_any_distance(distance):
    ship = decoded(SPARKY)
    live = ship | moved(ship, distance, distance) | moved(ship, -distance, distance) | {(50, -40)}
    assert fate(live).census == {SPARKY: 3}


def test_objects_whose_common_period_is_too_long_to_record_count_separately():
    names = ("twin-bees-shuttle", "queen-bee-shuttle", "tumbler", "figure-eight")
    live = {(-50, -50)}.union(*(moved(bundled(name), 100 * place, 0) for place, name in enumerate(names)))
    assert fate(live).census == {fate(bundled(name)).apgcode: 1 for name in names}


@needs_data
@pytest.mark.parametrize(
    ("name", "census"), [("two_ships", {SPARKY: 2}), ("ship_and_block", {SPARKY: 1, "xs4_33": 1})]
)
def test_files_made_to_have_a_census(name, census):
    assert fate(read_file(DATA / f"fates/{name}.rle")[0]).census == census


@needs_data
@pytest.mark.parametrize(
    ("name", "ships"), [("c12d/ships-c12d", 15), ("c3/ships-c3-hp", 20), ("c2/ships-c2-small", 99)]
)
def test_labelled_sheets_of_ships(name, ships):
    live = zipped("jslife", f"jslife-moving/velocity-{name}.rle")
    *things, labels = map(fate, split(live))
    assert (len(things), labels.kind) == (ships, "dies")
    assert fate(live, budget=0.5).census == {thing.apgcode: 1 for thing in things}


@needs_data
@pytest.mark.parametrize(
    "name",
    [
        "ecologist",
        "58p8h4v0",
        "2enginecordership",
        "p264piheptominohassler",
        "period45glidergun2",
        "p21gun",
        "puffer2",
        "gliderproducingswitchengine",
        "blocklayingswitchenginepredecessor",
    ],
)
def test_a_lone_thing_of_lifewikis_stays_whole(name):
    live = zipped("lifewiki", f"{name}.rle")
    assert split(live) == [live]


@pytest.mark.parametrize("name", ["cordership", "gosper-gun", "simkin-gun", "space-rake", "diehard", "acorn"])
def test_a_lone_thing_stays_whole(name):
    assert split(bundled(name)) == [bundled(name)]


def test_a_gun_keeps_its_stream_but_not_its_victim():
    gun = later(bundled("gosper-gun"), 100)
    x, y = max(gun, key=sum)
    pulsar = moved(bundled("pulsar"), x + 40, y + 40)
    assert split(gun | pulsar) == [gun, pulsar]


def test_a_ship_that_is_drawn_without_its_sparks_is_one_thing():
    ship = decoded(SPARKY)
    bare = next(phase - spark for n in range(8) if (spark := loose_sparks(phase := later(ship, n))))
    word = moved(sheets.EXPLODING_WORD, 50, 0)
    assert set(split(bare | word)) == {frozenset(bare), frozenset(word)}
    assert fate(bare).census == {SPARKY: 1}


def loose_sparks(live):
    return {cell for cell in live if later(live - {cell}, 1) == later(live, 1)} & {
        (x, y) for x, y in live if sum(max(abs(x - a), abs(y - b)) <= 2 for a, b in live) <= 2
    }


def test_labels_are_one_thing_and_come_last():
    labels = sheets.DOTTED_NINE | moved(sheets.DOTTED_NINE, 100, 0)
    glider, block = moved(GLIDER, 0, 20), moved(BLOCK, 100, 20)
    assert split(labels | glider | block) == [glider, block, labels]
    assert split(labels) == [labels]
    assert split(set()) == []


def test_neighbours_are_one_object_only_if_one_needs_the_other():
    assert len(split(picture("OO.OO OO.OO"))) == 2
    assert len(split(picture("O..O OOOO .... OOOO O..O"))) == 1


@pytest.mark.parametrize("rule", ["B3/S23", "B1/S1", "B2-a/S12", "B2/S34H", "B013468/S02", "B03/S23V"])
@pytest.mark.parametrize("seed", range(4))
def test_groups_by_descent_evolve_alone_as_they_do_together(rule, seed):
    rule, live = parse_rule(rule), sorted(soup(seed, 60, 60, 0.01) | soup(seed, 8, 8))
    lineage = Lineage(rule, seed, np.array(live))
    lineage.advance(3)
    labels, (descendants, ancestors) = lineage.labels(), lineage.living()
    assert len(set(labels)) > 1
    for label in set(labels):
        group = {cell for cell, own in zip(live, labels, strict=True) if own == label}
        for generation in range(seed, seed + 3):
            group = naive_step(group, rule.phases[generation % len(rule.phases)])
        assert group == set(map(tuple, descendants[labels[ancestors] == label].tolist()))
