"""bench measure identity"""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sclerobench.cli.options import Json, on_machines
from sclerobench.cli.output import Status


@on_machines
def command(
    queries: Annotated[list[Path], Argument(help="Images of one fish each, or folders of them.")],
    gallery: Annotated[
        Path,
        Option(
            help="The known individuals: a folder for each, or a table of image and individual."
        ),
    ],
    out: Annotated[Path, Option("--out", help="The folder for tables and contact sheets.")] = Path(
        "identity-results"
    ),
    model: Annotated[
        str | None, Option(help="A zoo model or a checkpoint.  [default: the recommended one]")
    ] = None,
    top: Annotated[int, Option(help="How many candidates to list for each query.")] = 5,
    threshold: Annotated[
        float | None,
        Option(help="The score from which a candidate fits.  [default: set from the gallery]"),
    ] = None,
    sheets: Annotated[bool, Option(help="Draw contact sheets.")] = True,
    as_json: Json = False,
) -> None:
    """Look fish up in a catalogue: ranked candidates, or "new individual" where none fits.

    Example: bench measure identity catch-2026 --gallery known-fish --out matches
    """
    from sclerobench.measure.identity.run import measure_identity
    from sclerobench.reports.document import to_text
    from sclerobench.reports.identity import draw_sheet, summary_blocks

    found = measure_identity(
        queries,
        gallery,
        out,
        model=model,
        top=top,
        threshold=threshold,
        sheet=draw_sheet if sheets else None,
    )
    if as_json:
        document = {"matches": list(found.match_rows()), "candidates": list(found.candidate_rows())}
        print(json.dumps(document, indent=2))
    else:
        print(to_text(summary_blocks(found)))
    if found.failed:
        raise typer.Exit(Status.SOME_IMAGES_FAILED)
