"""`check`: verifies every row, and names the patterns that any damage touches."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from sqlalchemy import Connection, Table

from lifestore.errors import DamageError, StoreError
from lifestore.store import fates, records, schema
from lifestore.store.connections import driver_of, explained, run_interruptibly
from lifestore.store.database import Database
from lifestore.store.records import PatternRecord
from lifestore.store.rows import Row, is_sound, pack
from lifestore.store.upkeep import node_scan, references, repairing
from lifestore.store.upkeep.node_scan import Marks, Progress


@dataclass(frozen=True)
class CheckReport:
    nodes: int
    results: int
    patterns: int
    """These three count the rows that were read."""
    problems: dict[str, int]
    """Each kind of damage that was found, and how often."""
    touched: list[str]
    """The names of the patterns that it touches."""
    repairs: list[str] = field(default_factory=list)
    """What repair did, a sentence each."""
    remaining: dict[str, int] | None = None
    """The problems that are left after repair, if there was one."""

    @property
    def ok(self) -> bool:
        """Whether the store is sound now."""
        return not (self.problems if self.remaining is None else self.remaining)


def check(db: Database, repair: bool = False, progress: Progress | None = None) -> CheckReport:
    """Other processes may go on writing meanwhile. `repair` rebuilds the store, if it is damaged."""
    with db.as_found(salvage=True) as opened:
        inspection = _Inspection(opened, progress)
        report = inspection.report
        if report.ok or not repair:
            return report
        repairs = repairing.repair(opened, progress, keep_original=inspection.has_broken_pages)
        return replace(report, repairs=repairs, remaining=_Inspection(opened, progress).report.problems)


def _require_schema(connection: Connection) -> None:
    for table in schema.metadata.tables.values():
        sql = "SELECT name, pk > 0 FROM pragma_table_info(?)"
        columns = connection.exec_driver_sql(sql, (table.name,)).all()
        if list(map(tuple, columns)) != [(column.name, column.primary_key) for column in table.columns]:
            raise DamageError(
                f"the store's definition of its table {table.name} is damaged; restore a backup"
            )


class _Inspection:
    def __init__(self, db: Database, progress: Progress | None) -> None:
        self._db = db
        self._problems: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._sound_nodes = Marks()
        self._records: dict[int, PatternRecord] = {}
        self._names: dict[int, str] = {}
        self._touched: set[int] = set()
        self._owed: set[tuple[object, ...]] = set()  # Rows that others imply, and that are not yet seen.
        self.has_broken_pages = False
        with db.reading() as connection:
            _require_schema(connection)
            self._check_pages(connection, progress)
            self._check_nodes(connection, progress)
            self._check_patterns(connection)
            for table in schema.SEALED:
                self._check_table(connection, table)
            self._check_fate_keys(connection)
            self._check_text_index(connection)
        for table_name, pattern_id, *_ in self._owed:
            self._found(f"missing rows of {table_name}", pattern_id)
        touched = sorted({self._names[i] for i in self._touched if i in self._names})
        counts = self._counts
        self.report = CheckReport(
            counts["nodes"], counts["results"], counts["patterns"], dict(self._problems), touched
        )

    def _found(self, problem: str, pattern_id: object = None) -> None:
        self._problems[problem] += 1
        if isinstance(pattern_id, int):
            self._touched.add(pattern_id)

    @contextmanager
    def _unreadable_as(self, problem: str) -> Iterator[None]:
        try:
            with explained(self._db.path):
                yield
        except StoreError:
            self._found(problem)

    def _check_pages(self, connection: Connection, progress: Progress | None) -> None:
        if progress:
            progress("checking pages", 0)
        problem = "faults in the file's pages or indexes"
        with self._unreadable_as(problem), self._db.as_found() as strict, strict.reading():
            pass  # Opening it as other commands do finds what salvaging overlooks.
        with self._unreadable_as(problem):
            for (verdict,) in run_interruptibly(connection, "PRAGMA integrity_check"):
                if verdict != "ok":
                    self._found(problem)
        self.has_broken_pages = problem in self._problems

    def _check_nodes(self, connection: Connection, progress: Progress | None) -> None:
        sound = self._sound_nodes
        for rows in node_scan.scan(connection, "checking nodes", progress):
            self._counts["nodes"] += len(rows)
            for row, children in node_scan.linked(connection, rows):
                if children is None:
                    self._found("nodes that do not match their digests, or lack a child")
                elif all(map(sound.__getitem__, children)):
                    sound.raise_to(row.id, 1)
        problem = "faults in the index of digests"
        with self._unreadable_as(problem):
            sql = "SELECT (SELECT count(*) FROM recent_digests) + (SELECT count(*) FROM settled_digests)"
            if connection.exec_driver_sql(sql).scalar() != self._counts["nodes"]:
                self._found(problem)

    def _check_patterns(self, connection: Connection) -> None:
        for rows in references.readable_rows(connection, schema.patterns):
            self._counts["patterns"] += len(rows)
            for row in rows:
                self._names[row[0]] = records.encodable(str(row[1]))
                if not is_sound(row):
                    self._found("patterns that fail their check", row[0])
                    continue
                record = self._records[row[0]] = records.from_row(row)
                for generation in (record.first_generation, record.current_generation):
                    self._owed.add(("snapshots", record.id, pack(generation)))

    def _check_table(self, connection: Connection, table: Table) -> None:
        noun = schema.ROLES[table].noun
        for rows in references.readable_rows(connection, table):
            self._counts[table.name] += len(rows)
            for row, root_ids in references.root_ids(connection, table, rows):
                pattern_id = references.owner(table, row)
                self._owed.discard((table.name, *row[: len(table.primary_key)]))
                if root_ids is None:
                    self._found(f"{noun} that fail their check", pattern_id)
                    continue
                if not all(root_id and self._sound_nodes[root_id] for root_id in root_ids):
                    self._found(f"{noun} whose nodes are damaged or missing", pattern_id)
                if pattern_id is not None and pattern_id not in self._names:
                    self._found(f"{noun} of no pattern")
                if table is schema.fates:
                    self._expect_rest_of_fate(row)

    def _expect_rest_of_fate(self, row: Row) -> None:
        self._owed.add(("phases", row[0]))
        self._owed.update(("fate_keys", row[0], key) for key in fates.from_row(self._db, row).keys)

    def _check_fate_keys(self, connection: Connection) -> None:
        for rows in references.readable_rows(connection, schema.fate_keys):
            for key, pattern_id in rows:
                if ("fate_keys", pattern_id, key) not in self._owed:
                    self._found("keys that belong to no fate", pattern_id)
                self._owed.discard(("fate_keys", pattern_id, key))

    def _check_text_index(self, connection: Connection) -> None:
        """Compares it with a temporary one. FTS5's own check counts as a write, and so waits for writers."""
        driver = driver_of(connection)
        problem = "faults in the search index"
        with self._unreadable_as(problem):
            driver.execute(f"CREATE VIRTUAL TABLE temp.fresh USING {schema.TEXT_INDEX}")
            records.index_text(connection, list(self._records.values()), "temp.fresh")
            driver.execute("CREATE VIRTUAL TABLE temp.words USING fts5vocab(main, pattern_text, instance)")
            driver.execute("CREATE VIRTUAL TABLE temp.fresh_words USING fts5vocab(temp, fresh, instance)")
            for stored, fresh in (("words", "fresh_words"), ("pattern_text", "fresh")):
                pairs = zip_longest(*(driver.execute(f"SELECT * FROM {t}") for t in (stored, fresh)))
                if any(ours != theirs for ours, theirs in pairs):
                    self._found(problem)
