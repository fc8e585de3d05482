"""Runs many jobs, on this machine's cores or on a Dask cluster. Workers see no store: trees travel with the
jobs, and the Hashlife results worth keeping come back with the values.

Both kinds of pool are a `concurrent.futures.Executor`, so batching, retrying and stopping are written once.
"""

from __future__ import annotations

import logging
import os
import signal
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from lifestore import stopping
from lifestore.api.pickling import dumps, loads
from lifestore.api.work import Work
from lifestore.errors import InputError, LifestoreError
from lifestore.evolution.settings import MIN_MEMORY, Settings
from lifestore.store import results
from lifestore.store.database import Database
from lifestore.store.results import Result
from lifestore.store.rows import batches

Key = TypeVar("Key")
Job = TypeVar("Job")
Value = TypeVar("Value")

_Function = Callable[[Any, Work], Any]
_Batch = list[tuple[Any, Any]]
_Finished = Generator[tuple[_Batch, bytes], None, None]

_BATCH_SECONDS = 0.5
_BATCHES_PER_WORKER = 4
_POLL_SECONDS = 0.1
_CONNECT_SECONDS = 10
_COUNT_SECONDS = 2
"""How often to ask a scheduler whether workers have joined or left."""
_MOST_LOSSES = 3


class _Pool(NamedTuple):
    executor: futures.Executor
    workers: Callable[[], int]


def run_all(
    function: Callable[[Job, Work], Value],
    jobs: Iterable[tuple[Key, Job]],
    work: Work,
    *,
    scheduler: str | None = None,
    batch: int = 1,
) -> Iterator[list[tuple[Key, Value]]]:
    """Calls a module-level function on each job, and yields the values of each batch as it finishes.

    Every job gets a `Work` of its own on a scratch store, so that its value does not depend on where it ran
    or on what ran before it. The results that they compute are saved in the store of `work`.
    """
    settings = work.settings
    settings.check()
    queue = _Queue(jobs, batch)
    cores = settings.thread_count() if queue.has(2) else 1
    if scheduler and queue.has(1):
        theirs = Settings(memory=settings.memory, threads=1)
        finished = _in_pool(partial(_cluster, scheduler), function, queue, theirs)
    elif cores > 1:
        theirs = Settings(memory=_share_of_memory(settings, cores), threads=1)
        finished = _in_pool(partial(_local, cores), function, queue, theirs)
    else:
        finished = _in_this_process(function, queue, settings._replace(progress=None, time_limit=None))
    with closing(finished):
        for sent, outcome in finished:
            values, computed = loads(outcome)
            queue.put_back(sent[len(values) :])
            if computed and work.database.writable:
                with work.database.writing():
                    for rule_key, found in computed.items():
                        results.save(work.database, rule_key, found)
            yield [(key, value) for (key, _), value in zip(sent, values, strict=False)]


class _Queue:
    """Batches of jobs, which are read from their source only as they are needed."""

    def __init__(self, jobs: Iterable[tuple[Any, Any]], size: int) -> None:
        self._source, self._ready = batches(jobs, size), deque[_Batch]()

    def has(self, count: int) -> bool:
        self._ready += islice(self._source, max(count - len(self._ready), 0))
        return len(self._ready) >= count

    def take(self) -> _Batch:
        return self._ready.popleft()

    def put_back(self, batch: _Batch) -> None:
        self._ready.extendleft([batch] if batch else [])


def _share_of_memory(settings: Settings, workers: int) -> int:
    from lifestore.engine.memory import available

    return max((settings.memory or available() // 2) // workers, MIN_MEMORY)


def _packed(batch: _Batch) -> bytes:
    return dumps([job for _, job in batch])


def _run_batch(function: _Function, jobs: bytes, settings: Settings) -> bytes:
    """Returns early from a slow batch, so that a stop or a lost worker wastes little."""
    values, began = [], time.monotonic()
    computed: defaultdict[bytes, list[Result]] = defaultdict(list)
    with ExitStack() as scratch_stores:
        for job in loads(jobs):
            database = scratch_stores.enter_context(Database(None))
            with Work(database, settings) as work:
                values.append(function(job, work))
            for rule_key, result in results.every(database) if any(work.results()) else ():
                computed[rule_key].append(result)
            if time.monotonic() - began > _BATCH_SECONDS:
                break
        return dumps((values, computed))


def _in_this_process(function: _Function, queue: _Queue, settings: Settings) -> _Finished:
    while queue.has(1):
        stopping.check()
        batch = queue.take()
        yield batch, _run_batch(function, _packed(batch), settings)


def _in_pool(
    open_pool: Callable[[], AbstractContextManager[_Pool]],
    function: _Function,
    queue: _Queue,
    settings: Settings,
) -> _Finished:
    """Keeps every worker fed. Dask gives a lost worker's batches to another; a local pool is replaced."""
    for _ in range(_MOST_LOSSES):
        running: dict[futures.Future[bytes], _Batch] = {}
        submitting: _Batch = []
        try:
            with open_pool() as pool:
                while queue.has(1) or running:
                    stopping.check()
                    room = _BATCHES_PER_WORKER * max(pool.workers(), 1)
                    while len(running) < room and queue.has(1):
                        submitting = queue.take()
                        future = pool.executor.submit(_run_batch, function, _packed(submitting), settings)
                        running[future], submitting = submitting, []
                    for future in futures.wait(running, _POLL_SECONDS, futures.FIRST_COMPLETED).done:
                        outcome = future.result()
                        yield running.pop(future), outcome
                return
        except futures.BrokenExecutor:
            logging.getLogger("lifestore").warning("A worker process was lost; its jobs will be run again.")
            for batch in (submitting, *running.values()):
                queue.put_back(batch)
    raise LifestoreError("worker processes keep dying, perhaps for lack of memory; finished work is saved")


@contextmanager
def _local(workers: int) -> Iterator[_Pool]:
    # Unlike the standard library's pool, loky neither forks nor imports the caller's script again.
    import loky

    executor = loky.ProcessPoolExecutor(
        workers, initializer=_serve, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
    )
    try:
        yield _Pool(executor, lambda: workers)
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
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(
            f"{address[:100]!r} is not a scheduler's address, such as tcp://host:8786"
        ) from error
    except OSError as error:
        raise LifestoreError(f"no Dask scheduler answers at {address[:100]!r}") from error

    @lru_cache(maxsize=1)
    def threads(_interval: float) -> int:
        return sum(client.nthreads().values())

    with client:
        if not client.nthreads():
            logging.getLogger("lifestore").info("Waiting for workers to join the scheduler...")
        try:
            yield _Pool(client.get_executor(pure=False), lambda: threads(time.monotonic() // _COUNT_SECONDS))
        except dask.KilledWorker as error:
            raise LifestoreError("a job keeps killing its worker; finished work is saved") from error
        except (futures.CancelledError, dask.comm.CommClosedError) as error:
            raise LifestoreError("lost the Dask scheduler; what was finished is saved") from error
