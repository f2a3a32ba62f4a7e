"""Results to standard output, their notices to standard error, and the exit status."""

import json
from enum import IntEnum
from typing import TYPE_CHECKING

import typer

from sclerobench.core.progress import notify

if TYPE_CHECKING:
    from sclerobench.reports.views import View


class Status(IntEnum):
    """Scripts rely on these."""

    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    SOME_IMAGES_FAILED = 4


def show(view: "View", as_json: bool) -> None:
    for notice in view.notices:
        notify(notice)
    print(json.dumps(view.to_dict(), indent=2, allow_nan=False) if as_json else view)


def show_and_exit(view: "View", as_json: bool) -> None:
    show(view, as_json)
    raise typer.Exit(Status.SOME_IMAGES_FAILED if view.has_failures else Status.DONE)
