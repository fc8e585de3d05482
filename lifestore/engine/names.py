"""Translates between `Node` trees and the engine's ids, and pages nodes in and out.

A node is *named* while this module holds its `Node`. Names spare work both ways: loading stops at a digest
that is resident, and exporting hashes only what has no name. A stub's name is all that is left of it.
"""

from collections.abc import Callable, Iterable, Sequence
from copy import copy

import numpy as np

from lifestore.engine import kernels
from lifestore.engine.cache import Cache, Ids
from lifestore.engine.kernels import layout
from lifestore.tree.node import EMPTY_DIGEST, Node, empty, join, load, tile
from lifestore.tree.tile import TILE_BYTES, TILE_LEVEL

Spill = Callable[[list[Node]], list[Node]]
"""Saves trees somewhere, and returns stubs that load them again.

It is also called with no trees, to say that the engine now depends on stubs.
"""

NAME_BYTES = 1000
"""About what a named tile takes in Python."""
CHUNK = 1 << 13


class Names:
    def __init__(self, cache: Cache, worker: layout.Worker, limit: int, spill: Spill | None) -> None:
        self._cache, self._worker, self._spill = cache, worker, spill
        self._least_limit = self._limit = limit
        self._nodes: dict[int, Node] = {}
        self._ids = {EMPTY_DIGEST: layout.EMPTY}
        self._spilled: set[int] = set()
        self.exported = 0

    def add(self, roots: Sequence[Node], most: int) -> list[int]:
        """The ids of nodes of one level. Loads as many whole levels as fit in `most`; the rest are stubs."""
        self._trim()
        readable = self._least_limit  # Rows that are read take Python's memory too.
        loaded: list[list[Node]] = []
        nodes = self._absent(roots)
        while nodes and len(nodes) <= most:
            most -= len(nodes)
            readable -= sum(node.content is None for node in nodes)
            if readable < 0:
                break
            load(nodes)
            loaded.append(nodes)
            if nodes[0].level == TILE_LEVEL:
                nodes = []
            else:
                nodes = self._absent([child for node in nodes for child in node.content])
        cache = self._cache
        if nodes:
            if self._spill:
                self._spill([])
            cache.expect(len(nodes))
            stubs = np.empty(len(nodes), np.uint32)
            kernels.add_stubs(cache.shared, self._worker, len(nodes), stubs)
            self._name(stubs, nodes)
        for nodes in reversed(loaded):
            cache.expect(len(nodes) * (5 if nodes[0].level == TILE_LEVEL else 1))
            ids = np.empty(len(nodes), np.uint32)
            kernels.add_nodes(cache.shared, self._worker, self._children(nodes), len(nodes), ids)
            self._name(ids, nodes)
            if nodes[0].level > TILE_LEVEL:
                self._share_children(nodes)
        return [self._ids[root.digest] for root in roots]

    def _share_children(self, nodes: list[Node]) -> None:
        """Loading stopped at resident children. Their names replace them, or `gc` could take their rows."""
        for node in nodes:
            if node.loader:
                node.content = tuple(
                    [self._nodes[self._ids[c.digest]] if c.population else c for c in node.content]
                )

    def _absent(self, nodes: Iterable[Node]) -> list[Node]:
        ids = self._ids
        return list({node.digest: node for node in nodes if node.digest not in ids}.values())

    def _children(self, nodes: list[Node]) -> Ids:
        if nodes[0].level > TILE_LEVEL:
            ids = self._ids
            return np.array([ids[child.digest] for node in nodes for child in node.content], np.uint32)
        quarters = np.empty(4 * len(nodes), np.uint32)
        for start in range(0, len(nodes), CHUNK):
            bitmaps = [node.content for node in nodes[start : start + CHUNK]]
            kernels.add_quarters(
                self._cache.shared,
                self._worker,
                np.frombuffer(b"".join(bitmaps), np.uint32),
                len(bitmaps),
                quarters[4 * start :],
            )
        return quarters

    def _name(self, ids: Ids, nodes: list[Node]) -> None:
        self._cache.records["named"][ids] = layout.COUNTED
        listed = ids.tolist()
        self._nodes.update(zip(listed, nodes, strict=True))
        self._ids.update(zip([node.digest for node in nodes], listed, strict=True))

    def export(
        self, roots: Sequence[int], most: int | None = None, mark: int = layout.NAMED
    ) -> list[Node | None]:
        """The trees of non-empty nodes: None for those not reached within `most` newly marked nodes."""
        cache, wanted = self._cache, np.array(roots, np.uint32)
        self._trim()
        made: list[Ids] = []
        while most is None or most > 0:
            found = np.empty(min(CHUNK, most or CHUNK), np.uint32)
            count = kernels.list_unnamed(
                cache.shared, self._worker, wanted, len(wanted), mark, found, len(found)
            )
            self.exported += count
            self._build(new := found[np.flatnonzero(found[:count])])
            if count < len(found):
                break
            most = most and most - count
            made.append(new)
            if self._spill and len(self._nodes) > self._limit:
                self._spill_tops(np.concatenate(made), wanted)
                made = []
        reached = (cache.records["named"][wanted] >= mark).tolist()
        return [self._nodes.get(root) if done else None for root, done in zip(roots, reached, strict=True)]

    def _build(self, found: Ids) -> None:
        cache, nodes, ids = self._cache, self._nodes, self._ids
        children, buffer = np.empty((len(found), 4), np.uint32), np.empty((len(found), TILE_BYTES), np.uint8)
        bitmaps = buffer[: kernels.describe(cache.shared, found, len(found), children, buffer)].tobytes()
        start, known = 0, nodes.get
        for number, (nw, ne, sw, se) in zip(found.tolist(), children.tolist(), strict=True):
            if se >= layout.QUARTER_FLAG:
                node = tile(bitmaps[start : start + TILE_BYTES], se - layout.QUARTER_FLAG)
                start += TILE_BYTES
            else:
                gap = empty(nodes[nw or ne or sw or se].level)
                node = join(known(nw, gap), known(ne, gap), known(sw, gap), known(se, gap))
            nodes[number] = node
            ids[node.digest] = number

    def _spill_tops(self, made: Ids, roots: Ids) -> None:
        """Replaces newly exported trees by stubs for their tops, to bound Python's memory."""
        tops = np.setdiff1d(made, self._cache.children(made))
        named_roots = roots[self._cache.records["named"][roots] != layout.UNNAMED]
        fresh = list({*tops.tolist(), *named_roots.tolist()} - self._spilled - {layout.EMPTY})
        if self._spill:
            self._nodes.update(zip(fresh, self._spill([self._nodes[top] for top in fresh]), strict=True))
        self._cache.records["named"][fresh] = layout.COUNTED
        self._forget_names(keeping=self._spilled.union(fresh))

    def _trim(self) -> None:
        if len(self._nodes) > self._limit:
            self._forget_names(keeping=set())

    def _forget_names(self, keeping: set[int]) -> None:
        self._spilled = keeping
        named = np.fromiter(self._nodes.keys() - keeping, np.uint32)
        self.forget(named[~self._cache.stubs_among(named)])
        self._limit = len(self._nodes) + self._least_limit

    def forget(self, nodes: Ids) -> None:
        self._cache.records["named"][nodes] = layout.UNNAMED
        for number in nodes.tolist():
            self._ids.pop(self._nodes.pop(number).digest, None)
            self._spilled.discard(number)

    def forget_evicted(self) -> None:
        named = np.fromiter(self._nodes, np.uint32, len(self._nodes))
        self.forget(named[~self._cache.survived(named)])

    def page_out(self, roots: Ids) -> None:
        """Makes stubs of nodes, so that an eviction can free all that is under them."""
        records = self._cache.records
        resident = roots[(roots != layout.EMPTY) & (roots < layout.QUARTER_FLAG)]
        resident = resident[records["south"][resident] >= 0]
        self.export(resident.tolist())
        self._spill_tops(resident, resident)
        records["north"][resident], records["south"][resident] = layout.EMPTY, layout.STUB

    def page_in(self, stubs: Sequence[int], most: int) -> None:
        """Gives stubs their children, and as much below as fits in `most` nodes."""
        by_level: dict[int, dict[int, Node]] = {}
        for stub in stubs:
            # A copy, so that the loaded tree does not stay in memory for as long as the stub's parent does.
            by_level.setdefault(self._nodes[stub].level, {})[stub] = copy(self._nodes[stub])
        cache = self._cache
        for level, group in by_level.items():
            nodes = list(group.values())
            load(nodes)
            if level > TILE_LEVEL:
                self.add([child for node in nodes for child in node.content], most // len(by_level))
            cache.expect(5 * len(nodes))
            ids = np.array(list(group), np.uint32)
            kernels.fill_stubs(cache.shared, self._worker, self._children(nodes), len(nodes), ids)
