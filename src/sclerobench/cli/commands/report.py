from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sclerobench.cli.options import Data, Overwrite
from sclerobench.cli.scoring_options import TRAINING, with_scoring_options


@with_scoring_options(without=(*TRAINING, "no_cache", "val_data"))
def command(
    runs: Annotated[
        list[str],
        Argument(
            metavar="RUN...",
            help="Run records or folders of them. With --data, predictions or a checkpoint too.",
        ),
    ],
    out: Annotated[Path, Option("--out", help="The page to write.")] = Path("report.html"),
    data: Data = None,
    benchmark: Annotated[
        str | None, Option("--benchmark", help="The benchmark, for what is not a run record.")
    ] = None,
    worst: Annotated[int, Option("--worst", min=0, help="How many images to draw a run.")] = 6,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Where does it go wrong? Write one HTML page to look through or pass on.

    It holds the tables, precision-recall curves, confidence, strata, and the worst images with
    truth and prediction drawn on them. Runs on your own labels need --data for the pictures.

    Example: bench report yolov3.json ringnet.json --out report.html
    """
    from sclerobench.core.progress import notify
    from sclerobench.reports.html.page import report

    path = report(
        *runs, out=out, data=data, benchmark=benchmark, worst=worst, overwrite=overwrite, **options
    )
    notify(f"Wrote {path}")
