"""Runs many jobs, on this machine's cores or on a Dask cluster. Workers see no store: trees travel with the
jobs, and the Hashlife results worth keeping come back with the values.

Each kind of pool is a `concurrent.futures.Executor`, so batching, retrying and stopping are written once.
"""

from __future__ import annotations

import logging
import os
import signal
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack, contextmanager, nullcontext
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from lifestore import stopping
from lifestore.engine.memory import available
from lifestore.errors import InputError, LifestoreError
from lifestore.evolution.settings import MIN_MEMORY, Settings
from lifestore.jobs.failures import as_failure
from lifestore.queries.call import CallContext
from lifestore.store import results
from lifestore.store.database import Database
from lifestore.store.results import Result
from lifestore.store.rows import batches
from lifestore.tree.pickling import dumps, loads

Key = TypeVar("Key")
Job = TypeVar("Job")
Value = TypeVar("Value")

_Function = Callable[[CallContext, Any], Any]
_Batch = list[tuple[Any, Any]]

_BATCH_SECONDS = 0.5
_BATCHES_PER_WORKER = 4
_POLL_SECONDS = 0.1
_CONNECT_SECONDS = 10
_COUNT_SECONDS = 2
"""How often to ask a scheduler whether workers have joined or left."""
_MOST_LOSSES_IN_A_ROW = 12


class _Pool(NamedTuple):
    submit: Callable[..., futures.Future[bytes]]
    room: Callable[[], int]
    """How many batches to hand out at once."""
    lost_worker: type[Exception] = futures.BrokenExecutor
    lost_pool: tuple[type[Exception], ...] = ()


def run_all(
    call: CallContext,
    function: Callable[[CallContext, Job], Value],
    jobs: Iterable[tuple[Key, Job]],
    *,
    scheduler: str | None = None,
    batch: int = 1,
) -> Iterator[list[tuple[Key, Value | LifestoreError]]]:
    """Calls a module-level function on each job. Yields each batch's values, or errors, as it finishes.

    Every job starts from an empty cache and store, so that its value does not depend on where it ran or on
    what ran before it. The results that they compute are saved in the store of `call`.
    """
    queue, settings = _Queue(jobs, batch), call.settings._replace(progress=None)
    cores = settings.thread_count() if queue.has(2) else 1
    open_pool: Callable[[], Any] = partial(nullcontext, _Pool(_run_here, lambda: 1))
    if scheduler:
        open_pool, settings = partial(_cluster, scheduler), Settings(settings.memory, threads=1)
    elif cores > 1:
        share = max((settings.memory or available() // 2) // cores, MIN_MEMORY)
        open_pool, settings = partial(_local, cores), Settings(share, threads=1)
    while queue.has(1):  # A local pool breaks with its first lost worker, and is replaced.
        with open_pool() as pool:
            yield from _feed(pool, queue, partial(_run_batch, function, settings), call.database)


class _Queue:
    """Batches of jobs, which are read from their source only as they are needed.

    When a whole batch fails, as with a lost worker, its jobs become suspects. Each of those runs with
    nothing beside it, so that a second failure is its own.
    """

    def __init__(self, jobs: Iterable[tuple[Any, Any]], size: int) -> None:
        self._source, self.ready, self.suspects = batches(jobs, size), deque[_Batch](), deque[_Batch]()
        self._on_trial: _Batch | None = None
        self.losses_in_a_row = 0

    def has(self, count: int) -> bool:
        self.ready += islice(self._source, max(count - len(self.ready), 0))
        return len(self.ready) + len(self.suspects) >= count

    def take(self, running: list[_Batch], room: int) -> _Batch | None:
        if len(running) >= room or (running and (self.suspects or running[0] is self._on_trial)):
            return None
        if self.suspects:
            self._on_trial = self.suspects.popleft()
            return self._on_trial
        return self.ready.popleft() if self.has(1) else None

    def fail(self, batch: _Batch, error: Exception) -> _Batch:
        """The jobs that have failed for good, each with its error."""
        failure = as_failure(error)
        if batch is self._on_trial:
            return [(batch[0][0], failure)]
        self.suspects += [[job] for job in batch]
        return []


def _feed(pool: _Pool, queue: _Queue, run: Callable[..., bytes], database: Database) -> Iterator[_Batch]:
    """Keeps every worker busy, until the jobs are done or the pool breaks."""
    running: dict[futures.Future[bytes], _Batch] = {}
    is_broken = False
    while running or (queue.has(1) and not is_broken):
        stopping.check()
        while not is_broken and (batch := queue.take([*running.values()], pool.room())):
            running[_future_of(pool, run, batch)] = batch
        for future in futures.wait(running, _POLL_SECONDS, futures.FIRST_COMPLETED).done:
            batch = running.pop(future)
            try:
                values, computed = loads(future.result())
            except pool.lost_pool:
                raise
            except pool.lost_worker as loss:
                is_broken |= isinstance(loss, futures.BrokenExecutor)
                failed = queue.fail(batch, LifestoreError("it kills its worker, perhaps for lack of memory"))
                queue.losses_in_a_row += len(failed)
                yield failed
                if queue.losses_in_a_row >= _MOST_LOSSES_IN_A_ROW:
                    raise LifestoreError("every job kills its worker; what was finished is saved") from loss
            except Exception as error:
                yield queue.fail(batch, error)
            else:
                queue.losses_in_a_row = 0
                queue.ready.extendleft(filter(None, [batch[len(values) :]]))
                _save_results(database, computed)
                yield [(key, value) for (key, _), value in zip(batch, values, strict=False)]


def _future_of(pool: _Pool, run: Callable[..., bytes], batch: _Batch) -> futures.Future[bytes]:
    """A damaged tree and a broken pool both show at once. They too become the future's error."""
    packed = _run_here(dumps, [job for _, job in batch])
    try:
        return packed if packed.exception() else pool.submit(run, packed.result(), stopping.remaining())
    except futures.BrokenExecutor as error:
        (broken := futures.Future[bytes]()).set_exception(error)
        return broken


def _run_here(function: Callable[..., bytes], *arguments: Any) -> futures.Future[bytes]:
    future = futures.Future[bytes]()
    try:
        future.set_result(function(*arguments))
    except Exception as error:
        future.set_exception(error)
    return future


def _run_batch(function: _Function, settings: Settings, jobs: bytes, time_limit: float | None) -> bytes:
    """Returns early from a slow batch, so that a stop or a lost worker wastes little."""
    values, began = [], time.monotonic()
    computed: defaultdict[bytes, list[Result]] = defaultdict(list)
    with stopping.deadline(time_limit), ExitStack() as scratch_stores:
        for job in loads(jobs):
            database = scratch_stores.enter_context(Database(None))
            try:
                with CallContext(database, settings) as call:
                    value = function(call, job)
            except Exception as error:
                value = as_failure(error)
            values.append(value)
            for rule_key, result in results.every(database) if any(call.results()) else ():
                computed[rule_key].append(result)
            if time.monotonic() - began > _BATCH_SECONDS:
                break
        return dumps((values, computed))


@stopping.exempt()
def _save_results(database: Database, computed: dict[bytes, list[Result]]) -> None:
    if computed and database.writable:
        with database.writing():
            for rule_key, found in computed.items():
                results.save(database, rule_key, found)


@contextmanager
def _local(workers: int) -> Iterator[_Pool]:
    # Unlike the standard library's pool, loky neither forks nor imports the caller's script again.
    import loky

    executor = loky.ProcessPoolExecutor(
        workers, initializer=_serve, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
    )
    try:
        yield _Pool(executor.submit, lambda: _BATCHES_PER_WORKER * workers)
    finally:
        executor.shutdown(kill_workers=True)


def _serve(caller: int) -> None:
    """Leaves Ctrl-C to the caller, and ends this worker if the caller is killed."""

    def watch() -> None:
        while os.getppid() == caller:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[_Pool]:
    try:
        import distributed
    except ImportError:
        raise LifestoreError("a scheduler needs Dask: pip install 'lifestore[cluster]'") from None
    dask: Any = distributed
    remaining = stopping.remaining()
    try:
        patience = _CONNECT_SECONDS if remaining is None else min(remaining + 1, _CONNECT_SECONDS)
        client = dask.Client(address, timeout=patience, set_as_default=False)
    except ValueError as error:
        raise InputError(
            f"{address[:100]!r} is not a scheduler's address, such as tcp://host:8786"
        ) from error
    except OSError as error:
        stopping.check()
        raise LifestoreError(f"no Dask scheduler answers at {address[:100]!r}") from error

    @lru_cache(maxsize=1)
    def room(_interval: float) -> int:
        return _BATCHES_PER_WORKER * max(sum(client.nthreads().values()), 1)

    lost = futures.CancelledError, dask.comm.CommClosedError
    with client:
        if not client.nthreads():
            logging.getLogger("lifestore").info("Waiting for workers to join the scheduler...")
        try:
            submit = client.get_executor(pure=False).submit
            yield _Pool(submit, lambda: room(time.monotonic() // _COUNT_SECONDS), dask.KilledWorker, lost)
        except lost as error:
            raise LifestoreError("lost the Dask scheduler; what was finished is saved") from error
