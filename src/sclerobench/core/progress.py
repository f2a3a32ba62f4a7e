"""Notices and progress, always on standard error."""

import logging
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, redirect_stderr
from functools import partial
from typing import Any, TypeVar

Item = TypeVar("Item")

_LOG = logging.getLogger("sclerobench")
_SECONDS_BETWEEN_LINES = 20
_LOCK = threading.RLock()


def notify(message: str) -> None:
    """Tell the user. Programs can silence or redirect the 'sclerobench' logger."""
    _LOG.warning(message)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[], object]]:
    """Yield a function to call after each step: a bar on a terminal, else lines for a log file."""
    from tqdm import tqdm

    # tqdm's own lock would decide how the user's whole program starts its processes.
    tqdm.set_lock(_LOCK)
    bar = partial(tqdm, desc=description, total=total, leave=False)
    if sys.stderr.isatty() and _LOG.isEnabledFor(logging.WARNING):
        from tqdm.contrib import DummyTqdmFile

        notices_above_it: Any = DummyTqdmFile(sys.stderr)
        with bar(dynamic_ncols=True) as shown, redirect_stderr(notices_above_it):
            yield shown.update
    else:
        seldom = dict.fromkeys(("delay", "mininterval", "maxinterval"), _SECONDS_BETWEEN_LINES)
        with bar(file=_Notices(), bar_format="{desc}: {n}/{total}", position=0, **seldom) as logged:
            yield logged.update


def track(items: Collection[Item], description: str) -> Iterator[Item]:
    """Iterate with progress."""
    with progress(description, len(items)) as advance:
        for item in items:
            yield item
            advance()


class _Notices:
    def write(self, text: str) -> None:
        if line := text.strip():
            notify(line)
