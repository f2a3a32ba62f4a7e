"""Add a catch to a gallery of known fish, undo that, and export capture histories."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sclerobench.cli.options import Overwrite

Gallery = Annotated[Path, Argument(help="The known fish, with a folder for each.")]


def update(
    gallery: Gallery,
    table: Annotated[Path, Argument(help="A matches.csv with your answers in it.")],
    occasion: Annotated[
        str | None, Option(help="When the fish were caught, such as 2026-06 or survey-3.")
    ] = None,
    accept_decisions: Annotated[
        bool,
        Option("--accept-decisions", help="Where you gave no answer, take a decision that is ok."),
    ] = False,
    prefix: Annotated[str, Option(help="New ids are this and a number.")] = "fish-",
    images: Annotated[
        Path | None, Option(help="The folder of the photographs, if they have moved.")
    ] = None,
) -> None:
    """Copy the photographs that you answered into the gallery, and give new fish their ids.

    In the column 'answer', write accept or reject for the candidate, new, new:YOUR-ID, or the id
    of another known fish.

    Example: bench catalogue update known-fish matches/matches.csv --occasion 2026-06
    """
    from sclerobench import api

    changed = api.update_catalogue(
        gallery,
        table,
        occasion=occasion,
        accept_decisions=accept_decisions,
        prefix=prefix,
        images=images,
    )
    _show(changed)


def undo(gallery: Gallery) -> None:
    """Take back the last update. Run it again to take back the one before.

    Example: bench catalogue undo known-fish
    """
    from sclerobench import api

    _show(api.undo_catalogue(gallery))


def histories(
    gallery: Gallery,
    out: Annotated[Path, Option("--out", help="A file: .inp for MARK, .txt for RMark, or .csv.")],
    first_occasion: Annotated[
        str | None, Option(help="The occasion of the images that you put in the gallery yourself.")
    ] = None,
    occasions: Annotated[
        str, Option(help="All occasions in order, with commas between them.", show_default=False)
    ] = "",
    side: Annotated[str | None, Option(help="Use only this side: left or right.")] = None,
    metadata: Annotated[Path | None, Option(help="A table of image and occasion.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the occasions on which each fish was caught.

    Example: bench catalogue histories known-fish --first-occasion 2025-06 --out fish.inp
    """
    from sclerobench import api

    found = api.capture_histories(
        gallery,
        out,
        first_occasion=first_occasion,
        occasions=occasions,
        side=side,
        metadata=metadata,
        overwrite=overwrite,
    )
    _show(f"Wrote {out}: {found}")


COMMANDS = (update, undo, histories)


def _show(outcome: object) -> None:
    from sclerobench.reports.document import wrapped

    print(wrapped(str(outcome)))
