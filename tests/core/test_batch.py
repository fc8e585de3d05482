"""Batches hold the same trees as nodes that are made one by one."""

import pickle
import weakref
from hashlib import blake2b

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lifestore import Universe
from lifestore.store import nodes
from lifestore.store.database import Database
from lifestore.tree import kernels
from lifestore.tree.batch import Batch, Walk
from lifestore.tree.cells import cells, from_cells
from lifestore.tree.kernels.layout import Hasher
from lifestore.tree.keys import KeyTable
from lifestore.tree.node import empty, join, levels, pad, tile
from tests.support import soup

coordinates = st.integers(-200, 200) | st.integers(-(2**70), 2**70)


def shape(root):
    return [sorted((n.level, n.digest, n.population) for n in level) for level in levels(root)]


def held(*roots):
    batch = Batch()
    return [batch.node(int(n), root.level) for n, root in zip(batch.take(roots), roots, strict=True)]


@pytest.mark.parametrize("words", [1, 8, 16, 17, 64, 128])
@pytest.mark.parametrize("count", [1, 7, 32, 75])
def test_digests_are_those_of_hashlib(words, count):
    messages = np.random.default_rng(count).integers(2**64, size=(count, words), dtype=np.uint64)
    digests = np.empty((count, 2), np.int64)
    kernels.digest_all(Hasher(), messages, words, count, digests)
    assert [d.tobytes() for d in digests] == [blake2b(m.tobytes(), digest_size=16).digest() for m in messages]


@given(st.lists(st.lists(st.tuples(st.integers(-9, 9), st.sampled_from([0, 1, -(2**63)])), min_size=1)))
def test_keys_are_numbered_as_they_come(rounds):
    table, expected = KeyTable(), {}
    for keys in rounds:
        assert table.find(np.array(keys)).tolist() == [expected.get(key, 0) for key in keys]
        numbers = [expected.setdefault(key, len(expected) + 1) for key in keys]
        assert table.number(np.array(keys)).tolist() == numbers


@given(st.lists(st.sets(st.tuples(coordinates, coordinates), max_size=8), max_size=3))
def test_trees_come_back_cell_for_cell(lives):
    roots = [from_cells(live) for live in lives]
    for live, root, again in zip(lives, roots, held(*roots), strict=True):
        assert (again, shape(again), set(cells(again))) == (root, shape(root), live)


def test_populations_are_exact_in_a_deep_tree():
    node = tile(b"\xff" * 512)
    for _ in range(3000):
        node = join(node, node, empty(node.level), node)
    [again] = held(node)
    assert again.population == 4096 * 3**3000
    assert shape(again) == shape(node)


def test_a_tree_may_span_batches():
    [first], [second] = (held(from_cells(soup(seed, 100, 60))) for seed in (1, 2))
    root = pad(join(first, second, second, empty(first.level)), 12)
    batch, [number], nodes = Batch.whole([root])
    assert shape(batch.node(number)) == shape(root)
    assert len(nodes) == sum(map(len, shape(root)))


def test_a_tree_that_lies_whole_in_a_batch_is_not_copied_again():
    root = from_cells(soup(1, 200, 200))
    with Database(None) as db:
        nodes.save(db, [root])
        loaded, numbers, _ = Batch.whole([nodes.stub(db, root.level, root.digest, root.population)])
    copy = Batch()
    [number] = copy.copy(loaded, numbers)
    assert Batch.of([copy.node(number)])[0] is copy


@pytest.mark.parametrize(
    "cut",
    [
        lambda whole: whole.window(0, 1, 200, 200),
        lambda whole: whole & whole.window(0, 1, 200, 200),
        lambda whole: whole - whole.window(200, 0, 2000, 2000),
    ],
)
def test_a_small_part_does_not_keep_a_large_batch_alive(cut):
    whole = Universe.from_numpy(np.random.default_rng(1).integers(2, size=(1024, 1024)))
    batch, part = weakref.ref(whole.state.root.loader), cut(whole)
    expected = whole.to_numpy((0, 1, 200, 200))
    del whole
    assert batch() is None
    assert np.array_equal(part.to_numpy((0, 1, 200, 200)), expected)


def test_a_walk_meets_each_node_once_whatever_its_stride():
    batch, roots, nodes = Batch.whole([from_cells(soup(1, 700, 700, 0.001))])
    walk = Walk(batch)
    front, seen = walk.meet(np.repeat(roots, 2)), []
    while len(front):
        opened, front = walk.descend(front, 5)
        assert 0 < len(opened) <= 5
        seen += opened.tolist()
    assert sorted(seen) == sorted(nodes.tolist())


def test_a_pickled_universe_is_equal():
    for universe in (Universe.from_cells(soup(1, 200, 200)).shift(10**900, 0), Universe.from_cells()):
        again = pickle.loads(pickle.dumps(universe))
        assert (again, again.cells()) == (universe, universe.cells())


def test_a_deep_node_with_no_cells_is_the_empty_one():
    numbers, no_tiles = np.array([0, 9], np.uint32), np.zeros((0, 64), np.uint64)
    Batch().add(np.array([100], np.uint16), np.zeros(4, np.uint32), no_tiles, numbers)
    assert numbers.tolist() == [0, 0]
