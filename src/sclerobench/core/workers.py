"""Spreading independent jobs over processes or a Dask cluster, through one executor interface."""

import os
import pickle
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from sclerobench.core.errors import BenchError, InputError, SetupError

Item = TypeVar("Item")
Done = TypeVar("Done")

THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_QUEUED_FOR_EACH_WORKER = 8
_CLUSTER_QUEUE = 2000
_CONNECT_SECONDS = 10
# Also what ends the workers of a main process that was killed.
_IDLE_SECONDS = 10


class _Pool(NamedTuple):
    executor: Callable[[], Executor]
    queue: int


_POOL: ContextVar[_Pool | None] = ContextVar("pool", default=None)
# Models are not safe to share between the threads of a Dask worker.
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def workers(jobs: int | None = None, cluster: str | None = None) -> Iterator[None]:
    """Within this block, images, folds and runs go to `jobs` processes or to a Dask scheduler."""
    if jobs is not None and cluster:
        raise InputError("Give --jobs or --cluster, not both.")
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {jobs}.")
    with ExitStack() as stack:
        pool = None
        if cluster:
            executor = _on_cluster(cluster, stack)
            pool = _Pool(lambda: executor, _CLUSTER_QUEUE)
        elif jobs and jobs > 1:
            pool = _Pool(cache(lambda: _processes(jobs, stack)), jobs * _QUEUED_FOR_EACH_WORKER)
        token = _POOL.set(pool)
        try:
            yield
        finally:
            _POOL.reset(token)


def spread(function: Callable[[Item], Done], items: Iterable[Item]) -> Iterator[Done]:
    """Like `map`, on the workers if there are any. A worker keeps `function` between items."""
    if (pool := _POOL.get()) is None:
        yield from map(function, items)
        return
    import cloudpickle

    settings = {name: value for name, value in os.environ.items() if name.startswith("SCLEROBENCH")}
    job = cloudpickle.dumps((function, settings, Path.cwd()))
    try:
        yield from in_order(pool.executor(), _call, ((job, item) for item in items), pool.queue)
    except BrokenExecutor as error:
        raise BenchError(
            "A worker was killed, perhaps for lack of memory. Run the command again, with fewer "
            "--jobs if need be: finished work is kept."
        ) from error


def in_order(
    executor: Executor, function: Callable[[Item], Done], items: Iterable[Item], queue: int
) -> Iterator[Done]:
    """`Executor.map` with a bounded queue, so that memory does not grow with the input."""
    pending: deque[Future[Done]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > queue:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _call(task: tuple[bytes, Any]) -> Any:
    job, item = task
    with _ONE_AT_A_TIME:
        return _unpacked(job)(item)


@lru_cache(maxsize=1)
def _unpacked(job: bytes) -> Any:
    """The function, with the caller's folders. Kept, so that its models are loaded once."""
    function, settings, folder = pickle.loads(job)
    os.environ.update(settings)
    os.chdir(folder)
    return function


def _processes(jobs: int, stack: ExitStack) -> Executor:
    import loky

    threads = str(max(loky.cpu_count() // jobs, 1))
    share = {name: os.environ.get(name, threads) for name in THREAD_SETTINGS}
    # A worker that has idled, or grown by loading a model, is replaced, and no work is lost.
    warnings.filterwarnings("ignore", "A worker (was restarted|stopped while)", module="loky")
    executor = loky.ProcessPoolExecutor(jobs, timeout=_IDLE_SECONDS, env=share)
    stack.push(lambda failure, *_: executor.shutdown(kill_workers=failure is not None))
    local: Executor = executor
    return local


def _on_cluster(address: str, stack: ExitStack) -> Executor:
    try:
        from distributed import Client
    except ImportError as error:
        raise SetupError("--cluster needs Dask: pip install distributed") from error
    try:
        where = {"scheduler_file" if Path(address).is_file() else "address": address}
        client = stack.enter_context(Client(**where, timeout=_CONNECT_SECONDS))
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}).") from error
    remote: Executor = client.get_executor(pure=False)
    return remote
