"""In a job over many patterns, one that fails is reported by name, and the rest go on."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

from lifestore import errors
from lifestore.errors import DamageError, LifestoreError, Stopped, StoreError

_MOST_NAMED = 5


def as_failure(error: Exception) -> LifestoreError:
    """One pattern's error, as one of ours. Raises those that concern the whole job, such as a full disk."""
    if isinstance(error, Stopped | StoreError) and not isinstance(error, DamageError):
        raise error
    if isinstance(error, LifestoreError):
        failure = _public_kind(error)(str(error))
    elif isinstance(error, MemoryError):
        failure = LifestoreError("out of memory")
    else:
        failure = LifestoreError(f"unexpected {type(error).__name__}: {error}")
    failure.__cause__ = error
    return failure


def _public_kind(error: LifestoreError) -> Callable[[str], LifestoreError]:
    return next(kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__)


class Failures:
    """Logs each failure as it comes. When the `with` block has done the rest, one error names them.

    Open it around the `CallContext`, which then ends without an error, and so saves the others' work.
    """

    def __init__(self, is_many: bool = False) -> None:
        self.is_many = is_many
        """Whether other patterns may keep that error waiting."""
        self._failed: list[tuple[str, LifestoreError]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if self._failed and not kind:
            first, count = self._failed[0][1], len(self._failed)
            named = "; ".join(f"{name}: {error}" for name, error in self._failed[:_MOST_NAMED])
            more = f"; and {count - _MOST_NAMED:,} more" if count > _MOST_NAMED else ""
            heading = f"{count:,} failed, and the rest are done. " if self.is_many else ""
            raise _public_kind(first)(heading + named + more) from first.__cause__

    def add(self, name: str, error: Exception) -> None:
        failure = as_failure(error)
        if len(self._failed) >= _MOST_NAMED:
            failure.__cause__ = None  # Its frames hold trees.
        self._failed.append((name, failure))
        if self.is_many:
            logging.getLogger("lifestore").warning("Failed: %s: %s", name, failure)

    @contextmanager
    def of(self, name: str) -> Iterator[None]:
        """An exception ends this block alone, as the failure of that pattern."""
        try:
            yield
        except Exception as error:
            self.add(name, error)
