"""Follows every cell's descendants, to find which cells of a pattern have to do with one another."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from lifestore import stopping
from lifestore.analysis import kernels
from lifestore.analysis.direct import Cells, Integers
from lifestore.analysis.kernels.layout import CENTRE, FAR, INHIBITING, NEAR, TOUCHING, Kinship
from lifestore.native.layout import pointer
from lifestore.rules import Rule

_MOST_CHILDREN = 9


class Lineage:
    """Cells that hand their labels down. Labels are united where their cells meet, as `ties` says."""

    def __init__(
        self, rule: Rule, generation: int, cells: Cells, ties: int = NEAR, labels: Integers | None = None
    ) -> None:
        """A label is the number of one of the cells; by default each has its own."""
        self._generation, self._count = generation, len(cells)
        self.age = self.work = 0
        """The work is cells times generations."""
        self._parents = np.arange(len(cells)) if labels is None else labels.copy()
        self._outcomes, counted = _transitions(rule)
        groups = int((self._parents == np.arange(len(cells))).sum())
        self.kin = Kinship(pointer(self._parents), groups, ties, counted)
        self.order = np.lexsort(cells.T)
        self._rows = self._spare = np.full((len(cells) + 1, 3), FAR)
        self._rows[:-1, :2], self._rows[:-1, 2] = cells[self.order, ::-1], self._parents[self.order]

    def advance(self, age: int, work: int = FAR, least_groups: int = 0) -> bool:
        """Returns whether it got there, which it does not if the work runs out or fewer groups are left."""
        while self.age < age and self.work < work and self.kin.groups >= least_groups:
            stopping.check()
            if len(self._spare) < _MOST_CHILDREN * self._count + 2:
                self._spare = np.empty((2 * _MOST_CHILDREN * self._count + 2, 3), np.int64)
            outcomes = self._outcomes[(self._generation + self.age) & 1]
            self._count = kernels.descend(self.kin, outcomes, self._rows, self._spare)
            self._rows, self._spare = self._spare, self._rows
            self.age, self.work = self.age + 1, self.work + self._count
        return self.age == age

    def living(self) -> tuple[Cells, Integers]:
        """The present cells in reading order, and an ancestor of each."""
        return self._rows[: self._count, 1::-1].copy(), self._rows[: self._count, 2].copy()

    def labels(self) -> Integers:
        """For each of the first cells, the least of its group."""
        while ((above := self._parents[self._parents]) != self._parents).any():
            self._parents[:] = above
        return self._parents.copy()


def object_labels(rule: Rule, generation: int, cells: Cells, period: int) -> Integers:
    """The finest grouping of periodic cells in which each group evolves alone as among the others."""
    lineage = Lineage(rule, generation, cells, TOUCHING)
    if lineage.advance(period, least_groups=2):
        # The last generation is the first again. That is what gives a spark to its maker.
        kernels.unite_pairs(lineage.kin, lineage.order, lineage.living()[1], len(cells))
    # Groups that have been united can together give a birth that neither did.
    while lineage.kin.contested and (groups := lineage.kin.groups) > 1:
        lineage = Lineage(rule, generation, cells, INHIBITING, lineage.labels())
        if not lineage.advance(period, least_groups=2) or lineage.kin.groups == groups:
            break
    return lineage.labels()


@cache
def _transitions(rule: Rule) -> tuple[list[NDArray[np.uint8]], int]:
    """The tables from even and odd generations, and the bits of a neighbourhood that they depend on."""
    tables = rule.phases[0], rule.phases[-1]
    outcomes = np.array([[table >> index & 1 for index in range(512)] for table in tables], np.uint8)
    bits = (1 << place for place in range(9))
    counted = sum(bit for bit in bits if (outcomes != outcomes[:, np.arange(512) ^ bit]).any())
    return list(outcomes), counted | CENTRE
