import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    folder: Annotated[Path, Argument(help="A `bench measure` folder, or a folder of images.")],
    reader: Annotated[str, Option(metavar="NAME", help="Your name, which each reading records.")],
    blind: Annotated[
        bool, Option("--blind", help="Hide all other marks, the file's name and the fish's length.")
    ] = False,
    consensus: Annotated[
        bool, Option("--consensus", help="Show the images on which readers differ, to settle them.")
    ] = False,
    out: Annotated[
        Path | None, Option(help="For plain images: another folder to keep the readings in.")
    ] = None,
    metadata: Annotated[
        Path | None, Option(help="For plain images: a table of your own columns.")
    ] = None,
    images: Annotated[Path | None, Option(help="Where a run's images are, if they moved.")] = None,
    model: Annotated[
        str | None, Option(help="The circuli model that marks a new line. By default, ringnet.")
    ] = None,
    annuli_model: Annotated[
        str | None, Option(help="Your own annulus model, to mark a new line.")
    ] = None,
    port: Annotated[int | None, Option(help="By default, a free one.")] = None,
    browser: Annotated[bool, Option(help="Open the link in your browser.")] = True,
) -> None:
    """Read scales, otoliths or coral in your browser.

    Correct a model's marks, read blind as a second person, or settle a consensus. Every edit is
    saved as you make it. `agree`, `compare`, `gate` and `train` then take the folder as it is.

    Example: bench review growth --reader reader2 --blind
    """
    options = dict(locals())
    from sclerobench import api
    from sclerobench.reports.document import wrapped

    page = api.review(**options)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        print(f"{page}\nEvery edit is saved. Press Ctrl+C here to stop.", flush=True)
        page.wait()
    if said := page.close():
        print(wrapped(said))
