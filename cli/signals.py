"""Ctrl-C and SIGTERM. Both stop a command in the same way, and differ in the exit code."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from lifestore.stopping import SIGNALS


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.cause = "Ctrl-C" if number == signal.SIGINT else "SIGTERM"
        self.exit_code = 128 + number


def _interrupt(number: int, _frame: FrameType | None) -> None:
    raise Interrupted(number)


@contextmanager
def handling() -> Iterator[None]:
    """Raises `Interrupted` in the block when a signal arrives."""
    numbers = SIGNALS if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, _interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)
