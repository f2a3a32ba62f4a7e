"""Run a model over images and write growth tables."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from sclerobench.cli.output import Status

if TYPE_CHECKING:
    from sclerobench.reports.measurements import Measurements

Photographs = Annotated[list[Path], Argument(help="Photographs, or folders of them.")]
Out = Annotated[Path, Option("--out", "--output_dir", help="The folder for the results.")]
Pictures = Annotated[bool, Option(help="Draw a picture of each result, to check it by eye.")]
ZooModel = Annotated[
    str | None,
    Option("--model", help="A model's name, or a checkpoint.  [default: the recommended one]"),
]
Checkpoint = Annotated[
    Path | None, Option("--model", help="A checkpoint that `bench train` made from your labels.")
]
ErrorRate = Annotated[
    float, Option(help="The share of wrong answers to allow among those that nobody checks.")
]


def show_and_exit(done: "Measurements", as_json: bool) -> None:
    print(json.dumps(done.to_dict(), indent=2) if as_json else done)
    raise typer.Exit(Status.SOME_IMAGES_FAILED if done.failed else Status.DONE)
