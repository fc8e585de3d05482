"""`backup`: a copy of the store, or of some of its patterns, in one file."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from lifestore.errors import InputError, NotFoundError
from lifestore.files import replacing
from lifestore.state import shareable
from lifestore.store import catalogue
from lifestore.store.connections import beside, explained, run_interruptibly
from lifestore.store.database import Database
from lifestore.store.upkeep.copying import copy_patterns


class BackupReport(NamedTuple):
    path: Path
    patterns: int
    bytes: int


def backup(db: Database, path: Path, only: Sequence[str] = (), overwrite: bool = False) -> BackupReport:
    """Copies the store as of one moment, without holding up a run. The file appears whole or not at all.

    With `only`, the copy has just those patterns, their snapshots and fates: no results or local paths.
    """
    _require_free(db, path, overwrite)
    with db.as_found() as db, replacing(path) as scratch:
        if not db.exists:
            raise NotFoundError(f"there is no store to back up at {db.path or 'this place in memory'} yet")
        scratch.touch()  # So that an unwritable place is an OSError that names it.
        if not only:
            return BackupReport(path, _write_compact(db, scratch, path), scratch.stat().st_size)
        with TemporaryDirectory() as folder, Database(Path(folder, "part.db")) as part, db.reading():
            chosen = (catalogue.get(db, name) for name in dict.fromkeys(only))
            copy_patterns(db, part, [each._replace(metadata=shareable(each.metadata)) for each in chosen])
            return BackupReport(path, _write_compact(part, scratch, path), scratch.stat().st_size)


def _require_free(db: Database, path: Path, overwrite: bool) -> None:
    if db.path and path.exists() and db.path.exists() and path.samefile(db.path):
        raise InputError(f"{path} is the store itself")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; give --force to replace it")
    if beside(path, "wal").exists():
        # SQLite would apply the old file's log to the new file.
        raise InputError(f"{path} has a write-ahead log: it is a store in use, or one whose user was killed")


def _write_compact(db: Database, scratch: Path, path: Path) -> int:
    """Returns the number of patterns that were written."""
    with db.outside_transactions(writes=False) as connection, explained(path):
        run_interruptibly(
            connection, "VACUUM INTO CAST(? AS TEXT)", bytes(scratch)
        )  # A path need not be UTF-8.
    with Database(scratch, upgrade=False) as copy:
        return len(catalogue.names(copy))
