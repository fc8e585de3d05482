"""SQLite connections that are safe beside `os.fork`.

A child inherits SQLite's record of the locks on a file, but not the locks. Until the last inherited
connection to that file is closed, even a new one believes that it is protected, and loses its writes.

So a fork waits for other threads' transactions to end, and idle stores close and later reopen. What is still
open, such as a pin or a read of the forking thread, the child closes while the parent waits. That undoes
nothing, and the parent's locks keep SQLite from tidying the log away. Only a write would be harmed:
then the child leaves everything open, and refuses those files.
"""

import os
import sqlite3
import time
from contextlib import ExitStack
from pathlib import Path
from threading import RLock, local
from typing import Any, Protocol
from weakref import WeakSet

from lifestore.errors import StoreError

PATIENCE_SECONDS = 60.0
_ATTEMPT_SECONDS = 0.2


class Driver(sqlite3.Connection):
    """A connection to a file, or to memory. Any thread may use it, and it begins no transaction by itself."""

    def __init__(self, path: Path | None, options: str = "", *, timeout: float) -> None:
        self.path = path and path.resolve()
        self._is_open = False
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()
        self._require_usable()
        uri = f"{self.path.as_uri()}?{options}" if self.path else ":memory:"
        super().__init__(uri, uri=True, timeout=timeout, isolation_level=None, check_same_thread=False)
        self._is_open = True
        if path:
            _drivers.add(self)

    def _require_usable(self) -> None:
        if self.path in _refused:
            raise StoreError(
                f"cannot use {self.path}: this process was forked in the middle of a transaction on it. "
                "Fork at another time, or start processes with multiprocessing's 'spawn' method"
            )

    def cursor(self, *factory: Any) -> Any:
        self._require_usable()
        self._cursors.add(cursor := super().cursor(*factory))
        return cursor

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        cursor: sqlite3.Cursor = self.cursor()
        return cursor.execute(sql, parameters)

    def commit(self) -> None:
        self._require_usable()
        super().commit()

    def rollback(self) -> None:
        if self._is_open:
            super().rollback()

    def close(self) -> None:
        if self._is_open:
            for cursor in list(self._cursors):  # A cursor's statement would keep the file open.
                cursor.close()
            self._is_open = False
            _drivers.discard(self)
            super().close()

    def abandon(self) -> None:
        """It is never used again, nor closed, not even as the process ends."""
        import ctypes  # It would slow every start.

        _refused.add(self.path)
        self._is_open = False
        for kept in (self, *self._cursors):
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(kept))


class Member(Protocol):
    """An owner of connections, which uses them only while it holds `turn`."""

    turn: RLock

    def before_fork(self) -> bool:
        """Closes what is idle. False if it is in the middle of a write."""

    def in_child(self) -> None:
        """Forgets its connections."""


_drivers: WeakSet[Driver] = WeakSet()
_members: WeakSet[Member] = WeakSet()
_refused: set[Path | None] = set()
_gate = RLock()


def enrol(member: Member) -> None:
    with _gate:
        _members.add(member)


class _Fork(local):
    _pipe: tuple[int, ...]

    def before(self) -> None:
        self._is_safe, self._pipe, self._held = False, (), ExitStack()
        give_up = time.monotonic() + PATIENCE_SECONDS
        while True:
            self._held.enter_context(_gate)
            members = list(_members)
            ready = [member for member in members if self._take(member.turn)]
            if ready == members or time.monotonic() > give_up:
                break
            self._held.close()  # A thread that has one turn may be waiting for another.
            time.sleep(_ATTEMPT_SECONDS / 20)
        self._is_safe = sum(member.before_fork() for member in ready) == len(members)
        if _drivers:
            self._pipe = os.pipe()

    def _take(self, turn: RLock) -> bool:
        if is_taken := turn.acquire(timeout=_ATTEMPT_SECONDS):
            self._held.callback(turn.release)
        return is_taken

    def in_parent(self) -> None:
        with self._held:
            if self._pipe:
                os.close(self._pipe[1])
                with open(self._pipe[0], "rb") as from_child:
                    from_child.read()

    def in_child(self) -> None:
        with self._held:
            for end in self._pipe:
                self._held.callback(os.close, end)
            for driver in list(_drivers):
                (driver.close if self._is_safe else driver.abandon)()
            _drivers.clear()
            for member in list(_members):
                member.in_child()


if hasattr(os, "register_at_fork"):
    _fork = _Fork()
    os.register_at_fork(before=_fork.before, after_in_parent=_fork.in_parent, after_in_child=_fork.in_child)
