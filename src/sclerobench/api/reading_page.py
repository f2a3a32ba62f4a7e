"""`bench review`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from sclerobench.core.errors import InputError, printable
from sclerobench.core.files import existing
from sclerobench.core.in_memory import DataFrame, PathLike, accepts_frames
from sclerobench.core.names import fold

if TYPE_CHECKING:
    from sclerobench.review.server import ReadingPage

_LONGEST_NAME = 100


@accepts_frames
def review(
    folder: PathLike,
    *,
    reader: str,
    blind: bool = False,
    consensus: bool = False,
    out: PathLike | None = None,
    metadata: PathLike | DataFrame | None = None,
    images: PathLike | None = None,
    model: PathLike | None = None,
    annuli_model: PathLike | None = None,
    port: int | None = None,
    browser: bool = True,
) -> "ReadingPage":
    """Serve the reading page in the background, until its `close` or the end of a `with` block."""
    import webbrowser

    from sclerobench.review.archive import open_archive
    from sclerobench.review.desk import Desk
    from sclerobench.review.server import ReadingPage
    from sclerobench.review.suggestions import suggester_for

    reader = " ".join(printable(reader).split())
    if not 0 < len(reader) <= _LONGEST_NAME or fold(reader) == "consensus":
        raise InputError(
            f"--reader takes your own name, of up to {_LONGEST_NAME} letters. To settle a "
            "consensus, add --consensus."
        )
    if blind and consensus:
        raise InputError("A consensus shows every reader's marks, so it cannot be --blind.")
    archive = open_archive(
        existing(folder),
        Path(out).expanduser() if out else None,
        existing(images) if images else None,
        existing(str(metadata)) if metadata else None,
    )
    models = (os.fspath(each) if each else None for each in (model, annuli_model))
    suggester = suggester_for(archive, *models)
    try:
        desk = Desk(
            archive, suggester, reader, "blind" if blind else "consensus" if consensus else "open"
        )
    except OSError as error:
        remedy = "Copy it to a place of your own." if archive.kind else "Give a folder with --out."
        raise InputError(
            f"Readings cannot be saved in {archive.root}: {error.strerror}. {remedy}"
        ) from error
    page = ReadingPage(desk, port)
    if browser:
        webbrowser.open(page.link)
    return page
