"""Recomputing a sample of a store's results.

A result's row names its node by digest alone, so it can be recomputed only if that node can be found.
A run starts from a snapshot with a margin and descends through overlapping squares, and so does the search.
"""

import random
import time
from collections.abc import Callable, Iterator, Sequence

from lifestore.errors import DamageError
from lifestore.rules import Rule
from lifestore.store import node_index, nodes, results, snapshots
from lifestore.store.database import Database
from lifestore.store.node_codec import decode_branch
from lifestore.store.results import Result
from lifestore.tree.node import Node, join, load, pad
from lifestore.tree.tile import TILE_LEVEL

Recompute = Callable[[Rule, Node, int], Node]
"""Takes a rule, a node and the log2 of a step, and computes the result without any store."""

_SAMPLE_SIZE = 64
_SECONDS = 3
_SNAPSHOTS = 16
_SQUARES_PER_LEVEL = 48
_STORED_NODES = 2048


def verify_sample(db: Database, rule: Rule, recompute: Recompute) -> int:
    """Counts the results that it recomputed, which may be none. Raises DamageError for a wrong one."""
    found = {}
    give_up = time.monotonic() + _SECONDS
    for node, result in _with_nodes(db, rule):
        found[result.node, result.step] = node, result
        if time.monotonic() > give_up:
            break
    sample = random.sample(list(found.values()), min(len(found), _SAMPLE_SIZE))
    deadline = None
    # Short steps first: the longest may stand for days of work.
    for done, (node, result) in enumerate(sorted(sample, key=lambda pair: (pair[1].step, pair[0].level))):
        if deadline and time.monotonic() > deadline:
            return done
        right = recompute(rule, node, result.step)
        if right != result.value or right.population != result.value.population:
            raise DamageError(f"{db.path} holds a wrong result under {rule}, so nothing was merged")
        deadline = deadline or time.monotonic() + _SECONDS
    return len(sample)


def _with_nodes(db: Database, rule: Rule) -> Iterator[tuple[Node, Result]]:
    with db.reading() as connection:
        shapes = connection.exec_driver_sql(
            "SELECT DISTINCT level + 1, step FROM results WHERE rule_key = ?", (rule.key,)
        ).all()
    steps_by_level: dict[int, list[int]] = {}
    for level, step in shapes:
        steps_by_level.setdefault(level, []).append(step)
    yield from _with_stored_nodes(db, rule)
    for root in _some_roots(db, rule):
        yield from _descend(db, rule, root, steps_by_level)


def _with_stored_nodes(db: Database, rule: Rule) -> Iterator[tuple[Node, Result]]:
    """Results whose nodes happen to have rows, as parts of snapshots or of other results' values."""
    with db.reading() as connection:
        rows = connection.exec_driver_sql(
            "SELECT * FROM results WHERE rule_key = ? ORDER BY random() LIMIT ?", (rule.key, _STORED_NODES)
        ).all()
        chosen = [results.from_row(db, row) for row in rows]
        chosen = [chosen[i] for i in node_index.present(connection, b"".join(r.node for r in chosen))]
        contents = node_index.contents(connection, b"".join(result.node for result in chosen))
    for result, content in zip(chosen, contents, strict=True):
        yield nodes.stub(db, result.value.level + 1, result.node, decode_branch(content)[-1]), result


def _some_roots(db: Database, rule: Rule) -> list[Node]:
    """Snapshots that runs may have started from: those of patterns that have more than one."""
    with db.reading() as connection:
        rows = connection.exec_driver_sql(
            "SELECT * FROM snapshots WHERE pattern_id IN"
            " (SELECT pattern_id FROM snapshots GROUP BY pattern_id HAVING count(*) > 1"
            " UNION SELECT pattern_id FROM runs)"
        ).all()
    states = (snapshots.from_row(db, row).state for row in rows)
    roots = [state.root for state in states if state.rule.key == rule.key and state.root.population]
    return random.sample(roots, min(len(roots), _SNAPSHOTS))


def _descend(
    db: Database, rule: Rule, root: Node, steps_by_level: dict[int, list[int]]
) -> Iterator[tuple[Node, Result]]:
    squares = [pad(root, max(steps_by_level))]
    while squares and (level := squares[0].level) >= min(steps_by_level):
        by_digest = {square.digest: square for square in squares}
        keys = [(digest, step) for digest in by_digest for step in steps_by_level.get(level, ())]
        hits = results.find(db, rule.key, keys)
        yield from ((by_digest[result.node], result) for result in hits)
        if level <= TILE_LEVEL + 1:
            return
        # Costly results lie under costly results.
        promising = {result.node for result in hits}
        squares.sort(key=lambda square: (square.digest not in promising, random.random()))
        squares = _overlapping_squares(squares[:_SQUARES_PER_LEVEL])


def _overlapping_squares(parents: Sequence[Node]) -> list[Node]:
    """The distinct non-empty ones among each parent's nine squares of half its side."""
    load(parents)
    load(child for parent in parents for child in parent.children)
    squares: set[Node] = set()
    for parent in parents:
        grid = [
            [
                parent.children[row // 2 * 2 + column // 2].children[row % 2 * 2 + column % 2]
                for column in range(4)
            ]
            for row in range(4)
        ]
        for row in range(3):
            squares.update(join(*grid[row][c : c + 2], *grid[row + 1][c : c + 2]) for c in range(3))
    return [square for square in squares if square.population]
