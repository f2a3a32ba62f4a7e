"""Results to standard output and to files, their notices to standard error, and the exit status."""

import json
import re
from enum import IntEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sclerobench.core.progress import notify

if TYPE_CHECKING:
    from sclerobench.reports.views import Files, View


class Status(IntEnum):
    """Scripts rely on these."""

    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    SOME_IMAGES_FAILED = 4


Tables = Annotated[
    list[str] | None,
    typer.Option(
        "--table",
        metavar="[NAME=]FILE",
        help="Save the main table, a named one, or all, as .csv, .md or .tex.",
    ),
]
Figures = Annotated[
    list[str] | None,
    typer.Option(
        "--figure",
        metavar="[NAME=]FILE",
        help="Save the first figure, a named one, or all, as .svg, .pdf or .png.",
    ),
]


def named_files(given: list[str] | None) -> "Files":
    """From each [NAME=]FILE. An '=' after a folder is part of the path."""
    files: dict[str, list[Any]] = {}
    for each in given or ():
        name, path = each.split("=", 1) if re.match(r"[\w-]+=", each) else ("", each)
        files.setdefault(name, []).append(path)
    return files


def show(
    view: "View",
    as_json: bool,
    tables: list[str] | None = None,
    figures: list[str] | None = None,
    overwrite: bool = False,
) -> Status:
    """Files are saved last, so that a wrong name does not cost the result."""
    from sclerobench.reports.document import wrapped
    from sclerobench.reports.views import save_parts

    for notice in view.notices:
        notify(wrapped(notice))
    print(json.dumps(view.to_dict(), indent=2, allow_nan=False) if as_json else view)
    save_parts(view, named_files(tables), named_files(figures), overwrite)
    return Status.SOME_IMAGES_FAILED if view.has_failures else Status.DONE
