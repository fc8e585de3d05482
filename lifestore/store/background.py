"""Work on a store that goes on beside its caller's."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")


def in_background(job: Callable[[], T]) -> Future[T]:
    """On a daemon thread, so that Ctrl-C can end a process whose job waits, or is deep inside SQLite."""
    from concurrent.futures import Future

    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="lifestore-background", daemon=True).start()
    return future


class BackgroundWriter:
    """One write at a time. Whatever ends a write is raised by the next method that notices."""

    _writing: Future[None] | None = None

    def start(self, write: Callable[[], None], *, wait: bool) -> None:
        self.wait()
        if wait:
            write()
        else:
            self._writing, self._process = in_background(write), os.getpid()

    def is_busy(self) -> bool:
        if self._writing and (self._writing.done() or self._process != os.getpid()):
            self.wait()
        return self._writing is not None

    def wait(self) -> None:
        writing, self._writing = self._writing, None
        if writing and self._process == os.getpid():  # A forked child has no such thread.
            writing.result()
