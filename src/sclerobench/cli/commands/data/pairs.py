"""bench data pairs"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sclerobench.cli.options import Format, Images, Overwrite, Specimen


def command(
    data: Annotated[str, Argument(help="A data set's name, or your own identities.")],
    out: Annotated[Path, Option("--out", help="The table to write.")],
    split: Annotated[
        str | None, Option(help="train, val, test or all.  [default: as `bench score` takes]")
    ] = None,
    images: Images = None,
    format: Format = None,
    specimen: Specimen = None,
    overwrite: Overwrite = False,
) -> None:
    """List the pairs of images that `reid` asks about, for your own program to score.

    Example: bench data pairs fish4knowledge-tracks --out pairs.csv
    """
    from sclerobench.benchmarks.curation import pairs

    count = pairs(
        data, out, overwrite=overwrite, split=split, images=images, format=format, specimen=specimen
    )
    print(f"Wrote {count:,} pairs to {out}. Fill in the score: higher is more alike.")
