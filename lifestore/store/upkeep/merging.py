"""`merge`: brings another store's patterns, snapshots, fates and results into this one."""

from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from lifestore.errors import DamageError, InputError, NotFoundError, StoreError
from lifestore.integers import abbreviate
from lifestore.rules import LIFE, Rule, parse_rule
from lifestore.store import catalogue, records, results, snapshots
from lifestore.store.database import Database
from lifestore.store.results import Result
from lifestore.store.rows import batches
from lifestore.store.upkeep import checking
from lifestore.store.upkeep.copying import copy_patterns
from lifestore.store.upkeep.node_scan import Progress
from lifestore.store.upkeep.sampling import Recompute, verify_sample

_RESULTS_PER_TRANSACTION = 1024


class MergeReport(NamedTuple):
    patterns: int
    snapshots: int
    fates: int
    results: int
    """These four count what was new here."""
    results_recomputed: int
    results_left_out: int
    """Under rules for which not one result could be recomputed."""
    renamed: dict[str, str]
    """For each name that another pattern holds here, the name that it got."""


def merge(db: Database, path: Path, recompute: Recompute, progress: Progress | None = None) -> MergeReport:
    """Verifies first, and writes nothing if the other store fails. If it is stopped, a repeat finishes it."""
    if not path.exists():
        raise NotFoundError(f"there is no store at {path}")
    if db.path and db.path.exists() and path.samefile(db.path):
        raise InputError(f"{path} is this store itself")
    with Database(path, upgrade=False) as source, source.reading() as connection:
        if not source.exists:
            raise StoreError(f"{path} is not a lifestore store: it is empty")
        if problems := checking.check(source, progress=progress).problems:
            raise DamageError(f"{path} is damaged, so nothing was merged. It has {'; '.join(problems)}")
        _compare_snapshots(source, db)
        sql = "SELECT rule_key, count(*) FROM results GROUP BY rule_key"
        counts: dict[bytes, int] = {row[0]: row[1] for row in connection.exec_driver_sql(sql)}
        if progress:
            progress("recomputing a sample", 0)
        rules = _rules_by_key(source, db)
        recomputed = {key: verify_sample(source, rules[key], recompute) for key in counts if key in rules}
        trusted = {key for key, number in recomputed.items() if number}
        total = sum(counts[key] for key in trusted)
        if any(results.any_for(db, key) for key in trusted):
            for _ in _new_results(source, db, trusted):  # Finds any contradiction before the first write.
                pass

        copied = copy_patterns(source, db, sorted(records.where(connection), key=lambda r: r.id), progress)
        added = 0
        for rule_key, new in _new_results(source, db, trusted):
            if progress:
                progress("copying results", added / total)
            results.save(db, rule_key, new)
            added += len(new)
    return MergeReport(
        copied.patterns,
        copied.snapshots,
        copied.fates,
        added,
        sum(recomputed.values()),
        sum(counts.values()) - total,
        copied.renamed,
    )


def _rules_by_key(*stores: Database) -> dict[bytes, Rule]:
    """A key does not tell its rule, but the catalogues do."""
    names = {LIFE.name}
    for db in stores:
        with db.reading() as connection:
            names.update(connection.exec_driver_sql("SELECT DISTINCT rule FROM patterns").scalars())
    return {rule.key: rule for rule in (parse_rule(name).unbounded for name in names)}


def _compare_snapshots(source: Database, db: Database) -> None:
    with source.reading() as connection:
        sql = "SELECT pattern_id FROM snapshots GROUP BY pattern_id HAVING count(*) > 1"
        evolved = records.by_ids(connection, connection.exec_driver_sql(sql).scalars())
    for record in evolved:
        theirs = [snapshot.state for snapshot in snapshots.of_pattern(source, record.id)]
        twin = catalogue.with_state(db, theirs[0])
        ours = {s.state.generation: s.state.root for s in snapshots.of_pattern(db, twin.id)} if twin else {}
        for _, generation, root in theirs:
            if ours.get(generation, root) != root:
                raise DamageError(
                    f"{source.path} and this store disagree about generation {abbreviate(generation)} of "
                    f"{record.name!r}, so nothing was merged"
                )


def _new_results(source: Database, db: Database, trusted: set[bytes]) -> Iterator[tuple[bytes, list[Result]]]:
    """Batches of those that this store lacks, each with its rule's key."""
    with closing(results.every(source)) as stored:
        for rule_key, of_rule in groupby(stored, key=itemgetter(0)):
            for batch in batches(of_rule, _RESULTS_PER_TRANSACTION) if rule_key in trusted else ():
                yield rule_key, _lacking(db, rule_key, [result for _, result in batch])


def _lacking(db: Database, rule_key: bytes, offered: list[Result]) -> list[Result]:
    theirs = {(result.node, result.step): result for result in offered}
    for ours in results.find(db, rule_key, list(theirs)):
        if theirs.pop((ours.node, ours.step)).value != ours.value:
            raise DamageError("the two stores disagree about a result, so nothing was merged")
    return list(theirs.values())
