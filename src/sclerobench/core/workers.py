"""Spreading independent jobs over processes or a Dask cluster, through one executor interface."""

import os
import pickle
import re
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, chdir, contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

from sclerobench.core.errors import BenchError, InputError, SetupError
from sclerobench.core.settings import current_settings, using

Item = TypeVar("Item")
Done = TypeVar("Done")

THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_QUEUED_FOR_EACH_WORKER = 8
_CLUSTER_QUEUE = 2000
_MOST_DEFAULT_JOBS = 8
_ITEMS_WORTH_A_WORKER = 8
_CONNECT_SECONDS = 10
# Also what ends the workers of a main process that was killed.
_IDLE_SECONDS = 10


class _Workers(NamedTuple):
    executor: Executor
    queue: int


_WORKERS: ContextVar[_Workers | None] = ContextVar("pool")
"""None after `jobs=1`, and unset where nobody has chosen."""
# The threads of a Dask worker share its models and its working folder.
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def workers(
    jobs: int | None = None, cluster: str | None = None, device: str | None = None
) -> Iterator[None]:
    """Inside this block, work goes to `jobs` processes or to a Dask scheduler, and to `device`.

    What is not given stays as an enclosing block set it.
    """
    if jobs is not None and cluster:
        raise InputError("Give --jobs or --cluster, not both.")
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {jobs}.")
    settings = current_settings()
    settings = settings._replace(device=device or settings.device)
    if not re.fullmatch(r"cpu|mps|cuda(:(0|[1-9]\d?))?", settings.device or "cpu"):
        raise InputError(f"Unknown device '{settings.device}'. Use cpu, cuda, cuda:N or mps.")
    with ExitStack() as stack, using(settings):
        if cluster:
            pool = stack.enter_context(_on_cluster(cluster))
            stack.callback(_WORKERS.reset, _WORKERS.set(pool))
        elif jobs:
            local = stack.enter_context(_processes(jobs)) if jobs > 1 else None
            stack.callback(_WORKERS.reset, _WORKERS.set(local))
        yield


def default_jobs(items: int) -> int | None:
    """The processes for light work on many items; None where the user has chosen.

    Processes keep the cores busier than the libraries' own threads do.
    """
    if _WORKERS.get(False) is not False or thread_limit() or items < 2 * _ITEMS_WORTH_A_WORKER:
        return None
    import loky

    cores: int = loky.cpu_count(only_physical_cores=True)
    return min(cores, _MOST_DEFAULT_JOBS, items // _ITEMS_WORTH_A_WORKER)


def thread_limit() -> int | None:
    """The threads that this process may use, where the user or `--jobs` has set a limit."""
    first = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return int(first) if first.isdecimal() else None


def on_threads(function: Callable[[Item], Done], items: Iterable[Item]) -> list[Done]:
    """Like `map`, for long pieces of work in numpy, which lets other threads run meanwhile."""
    with ThreadPoolExecutor(thread_limit() or min(os.cpu_count() or 1, _MOST_DEFAULT_JOBS)) as pool:
        return list(pool.map(function, items))


def spread(function: Callable[[Item], Done], items: Iterable[Item]) -> Iterator[Done]:
    """Like `map`, on the workers if there are any. A worker keeps `function` between items."""
    if (pool := _WORKERS.get(None)) is None:
        yield from map(function, items)
        return
    import cloudpickle

    # The id keeps a worker from using the models of an earlier job, whose files may have changed.
    job = cloudpickle.dumps((function, current_settings(), Path.cwd(), uuid4()))
    try:
        yield from in_order(pool.executor, partial(_call, job), items, pool.queue)
    except BrokenExecutor as error:
        raise BenchError(
            "A worker was stopped, perhaps because memory ran out. Run the command again, with "
            "fewer --jobs if it happens again. Finished work is kept."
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


_unpacked = lru_cache(maxsize=1)(pickle.loads)


def _call(job: bytes, item: object) -> Any:
    """Run with the caller's settings and working folder, and leave neither behind."""
    with _ONE_AT_A_TIME:
        function, settings, folder, _ = _unpacked(job)
        with using(settings), chdir(folder):
            return function(item)


@contextmanager
def _processes(jobs: int) -> Iterator[_Workers]:
    import loky

    threads = str(max(loky.cpu_count() // jobs, 1))
    share = {name: os.environ.get(name, threads) for name in THREAD_SETTINGS}
    # A worker that has idled, or grown by loading a model, is replaced, and no work is lost.
    warnings.filterwarnings("ignore", category=UserWarning, module="loky")
    with loky.ProcessPoolExecutor(jobs, timeout=_IDLE_SECONDS, env=share) as executor:
        try:
            yield _Workers(executor, jobs * _QUEUED_FOR_EACH_WORKER)
        except BaseException:
            executor.shutdown(kill_workers=True)
            raise


@contextmanager
def _on_cluster(address: str) -> Iterator[_Workers]:
    try:
        from distributed import Client
    except ImportError as error:
        raise SetupError("--cluster needs Dask. Install it: pip install distributed") from error
    try:
        where = {"scheduler_file" if Path(address).is_file() else "address": address}
        client = Client(**where, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}).") from error
    with client:
        yield _Workers(client.get_executor(pure=False), _CLUSTER_QUEUE)
