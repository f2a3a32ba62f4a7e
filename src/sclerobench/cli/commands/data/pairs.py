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
    from sclerobench.benchmarks.exam import Options, exams
    from sclerobench.core.identities import Identities
    from sclerobench.core.progress import notify
    from sclerobench.datasets.identities.answers import write_questions

    options = Options(split=split, images=images, format=format, specimen=specimen)
    truth = exams("reid", data, options)[0].dataset.truth
    assert isinstance(truth, Identities)
    pairs = write_questions(truth, out, overwrite=overwrite)
    for notice in (*truth.notices, *pairs.notices):
        notify(notice)
    print(f"Wrote {len(pairs.score):,} pairs to {out}. Fill in the score: higher is more alike.")
