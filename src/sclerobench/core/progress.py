"""Notices and progress, always on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

_LOG = logging.getLogger("sclerobench")
_SECONDS_BETWEEN_LINES = 20


def notify(message: str) -> None:
    """Tell the user. Programs can silence or redirect the 'sclerobench' logger."""
    _LOG.warning(message)


@contextmanager
def progress(description: str, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each step: a bar on a terminal, else occasional lines."""
    if sys.stderr.isatty() and _LOG.isEnabledFor(logging.WARNING):
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        ) as bar:
            task = bar.add_task(escape(description), total=total, completed=done)
            yield lambda: bar.advance(task)
        return

    last_line = time.monotonic()

    def advance() -> None:
        nonlocal done, last_line
        done += 1
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            notify(f"{description}: {done}/{total}")

    yield advance


def track(items: Collection[Item], description: str) -> Iterator[Item]:
    """Iterate with progress."""
    with progress(description, len(items)) as advance:
        for item in items:
            yield item
            advance()
