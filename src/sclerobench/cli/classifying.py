"""The flags and the ending that `measure eggs` and `measure origin` share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from sclerobench.cli.status import Status

if TYPE_CHECKING:
    from sclerobench.measure.classes.run import Classified

Photographs = Annotated[list[Path], Argument(help="Photographs, or folders of them.")]
Out = Annotated[Path, Option("--out", help="The folder for the results.")]
Checkpoint = Annotated[
    Path | None, Option("--model", help="A checkpoint that `bench train` made from your labels.")
]
ErrorRate = Annotated[
    float, Option(help="The share of wrong answers to allow among those left to the model.")
]
Pictures = Annotated[bool, Option(help="Draw a heat map of each answer.")]


def show_and_exit(run: "Classified", as_json: bool) -> None:
    from sclerobench.reports.classes import summary_blocks
    from sclerobench.reports.document import to_text

    screening = [each._asdict() for each in run.rows.screening.by_rate]
    if as_json:
        print(json.dumps({"results": list(run.rows), "screening": screening}))
    else:
        print(to_text(summary_blocks(run)))
    if run.failed:
        raise typer.Exit(Status.SOME_IMAGES_FAILED)
