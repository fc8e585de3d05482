"""Opening SQLite files as stores, and SQLite's errors in lifestore's terms."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast

from sqlalchemy import Connection, NullPool, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError

from lifestore.errors import DamageError, LifestoreError, NotFoundError, StoreError
from lifestore.store import speeds
from lifestore.store.background import in_background
from lifestore.store.forks import Driver

_PAGE_BYTES = 4096
_CACHE_KIB = 32 << 10
_SWEEPING_CACHE_KIB = 4 << 10
_KEPT_LOG_BYTES = 64 << 20
_BUSY_SECONDS = 60
_MOMENT_MILLISECONDS = 100
_UNLOCKED = f"vfs={'win32' if os.name == 'nt' else 'unix'}-none"
_LEAST_SQLITE = (3, 37)
"""Before it, `group_concat` cuts a blob at its first zero byte. The rest of our SQL needs 3.30."""


def beside(path: Path, suffix: str) -> Path:
    """A companion file. SQLite keeps its own beside the target of a symbolic link, so ours go there too."""
    return Path(f"{path.resolve()}-{suffix}")


def can_write(path: Path) -> bool:
    """Whether the store, and the log in its folder, can be written or made."""
    path = path.resolve()
    folder = next((parent for parent in path.parents if parent.exists()), path)
    return os.access(folder, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


def has_log(path: Path) -> bool:
    """Whether the log and its index are there. Without write access, SQLite takes locks only if they are."""
    return beside(path, "wal").exists() and beside(path, "shm").exists()


def read_only_options(path: Path, *, frozen: bool) -> str:
    """A `frozen` connection takes no locks and notices no changes, so the caller must rule those out."""
    if not frozen:
        return "mode=ro"
    return f"mode=ro&{_UNLOCKED}" if beside(path, "wal").exists() else "mode=ro&immutable=1"


def connect(path: Path | None, options: str = "", *, salvage: bool = False) -> Connection:
    """A connection that begins no transaction by itself. It writes nothing to the file."""
    _require_sqlite()

    def open_driver() -> sqlite3.Connection:
        driver = Driver(path, options, timeout=_BUSY_SECONDS)
        # Damaged text must reach its row's check, which says more than a decoding error would.
        driver.text_factory = lambda data: data.decode(errors="surrogateescape")
        driver.create_collation("speed", speeds.compare_keys)
        try:
            if salvage:
                # The first makes SQLite open a file that is cut short, and the second distrust each page.
                driver.executescript("PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON")
            if _UNLOCKED in options:
                driver.execute("PRAGMA locking_mode = EXCLUSIVE")  # Keeps the log's index in memory.
            driver.executescript(
                f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA cache_size = -{_CACHE_KIB};"
                f"PRAGMA journal_size_limit = {_KEPT_LOG_BYTES}; PRAGMA synchronous = FULL;"
                "PRAGMA foreign_keys = ON; PRAGMA secure_delete = OFF;"
                # On macOS a plain sync leaves the data in the drive's cache.
                "PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON;"
            )
        except BaseException as error:
            driver.close()
            if isinstance(error, UnicodeDecodeError):  # SQLite's complaint quotes the damaged text.
                raise DamageError(f"the store {path} is damaged: its schema cannot be read") from error
            raise
        return driver

    engine = create_engine("sqlite://", creator=open_driver, poolclass=NullPool, isolation_level="AUTOCOMMIT")
    event.listen(engine, "handle_error", _stay_connected)
    return engine.connect()


def _stay_connected(context: ExceptionContext) -> None:
    """SQLAlchemy would close the connection on Ctrl-C, and a store in memory would go with it."""
    context.is_disconnect = False


@cache
def _require_sqlite() -> None:
    try:
        with closing(sqlite3.connect(":memory:")) as probe:
            probe.execute("SELECT json(1), fts5_source_id()")
        fault = "" if sqlite3.sqlite_version_info >= _LEAST_SQLITE else "too old"
    except sqlite3.OperationalError:
        fault = "built without one of them"
    if fault:
        raise StoreError(
            f"lifestore needs SQLite {'.'.join(map(str, _LEAST_SQLITE))} or later, with JSON and FTS5. "
            f"This Python's, {sqlite3.sqlite_version}, is {fault}; use a newer build of Python"
        )


def driver_of(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.dbapi_connection)


def run_interruptibly(connection: Connection, sql: str, *parameters: object) -> list[Any]:
    """Runs a statement that may take minutes on another thread, so that this one can hear Ctrl-C."""
    driver = driver_of(connection)
    running = in_background(lambda: driver.execute(sql, parameters).fetchall())
    try:
        return running.result()
    finally:
        while not running.done():
            driver.interrupt()
            time.sleep(0.001)


@contextmanager
def _setting(connection: Connection, pragma: str, value: int) -> Iterator[None]:
    driver = driver_of(connection)
    [(usual,)] = driver.execute(f"PRAGMA {pragma}")
    try:
        driver.execute(f"PRAGMA {pragma} = {value}").close()
        yield
    finally:
        driver.execute(f"PRAGMA {pragma} = {usual}").close()


def impatient(connection: Connection) -> AbstractContextManager[None]:
    """For work that can be left for later: it waits only a moment for other connections."""
    return _setting(connection, "busy_timeout", _MOMENT_MILLISECONDS)


def sweeping(connection: Connection) -> AbstractContextManager[None]:
    """For going through whole tables, which would fill a large cache for nothing."""
    return _setting(connection, "cache_size", -_SWEEPING_CACHE_KIB)


def empty_log(connection: Connection) -> None:
    """Moves the log into the file, as far as readers allow."""
    with impatient(connection):
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()


@contextmanager
def explained(path: Path | None) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        raise _explain(error.orig or error, path) from error
    except sqlite3.Error as error:
        raise _explain(error, path) from error


def _explain(error: BaseException, path: Path | None) -> LifestoreError:
    code = getattr(error, "sqlite_errorcode", 0)
    if code == sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY:
        return NotFoundError("the pattern was removed from the store while it was in use")
    match code & 0xFF:
        case sqlite3.SQLITE_NOTADB:
            return StoreError(f"{path} is not a lifestore store")
        case sqlite3.SQLITE_CORRUPT:
            return DamageError(f"the store {path} is damaged or cut short ({error}); run `lifestore check`")
        case sqlite3.SQLITE_FULL:
            return StoreError(f"cannot write to {path}: the disk is full. What was saved before is intact")
        case sqlite3.SQLITE_IOERR:
            return StoreError(
                f"cannot use {path}: {error}; the disk may be full, over its quota or failing. "
                "What was saved before is intact"
            )
    return StoreError(f"cannot use {path or 'the store'}: {error}")
