"""Overlapping the reading of files with the work on them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Read = TypeVar("Read")

_AHEAD = 4


def read_ahead(read: Callable[[Item], Read], items: Iterable[Item]) -> Iterator[Read]:
    """Like `map`, with the next few items read in threads. Memory stays bounded."""
    with ThreadPoolExecutor(2) as pool:
        pending: deque[Future[Read]] = deque()
        for item in items:
            pending.append(pool.submit(read, item))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
