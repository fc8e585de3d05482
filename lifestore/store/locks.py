"""Locks between processes, which the operating system releases when their holder dies."""

import logging
import sqlite3
import time
from pathlib import Path

from lifestore.store.forks import Driver

POLL_SECONDS = 0.002
_PATIENCE_SECONDS = 3


class FileLock:
    """A shared or exclusive lock on an empty file, or on nothing if `path` is None.

    The file is opened as a database only to borrow SQLite's locking, which works on every platform and
    also between two holders in one process.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._connection: Driver | None = None

    def acquire(self, *, shared: bool = False) -> bool:
        """Takes the lock if that needs no waiting."""
        if self._connection is None:
            self._connection = Driver(self._path, timeout=0)
        try:
            self._connection.executescript(
                "BEGIN; PRAGMA schema_version" if shared else "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE"
            )
        except sqlite3.OperationalError as error:
            self.release()
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            return False
        return True

    def release(self) -> None:
        if self._connection is not None:
            self._connection.rollback()

    def wait(self, *, shared: bool = False) -> None:
        """Takes the lock, however long that takes: a checkpoint must outlast a `gc`. Ctrl-C ends the wait."""
        complain_at = time.monotonic() + _PATIENCE_SECONDS
        while not self.acquire(shared=shared):
            if time.monotonic() > complain_at:
                logging.getLogger("lifestore").warning("Waiting for another process to finish writing")
                complain_at = float("inf")
            time.sleep(POLL_SECONDS)

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None
