from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sclerobench.cli import options as flags
from sclerobench.cli.output import Figures, Tables, named_files
from sclerobench.core.progress import notify


@flags.with_flags(*flags.SCORING)
def command(
    runs: Annotated[
        list[str],
        Argument(
            metavar="RUN...",
            help="Run records or folders of them. With --data, predictions or a checkpoint too.",
        ),
    ],
    out: Annotated[Path, Option("--out", help="The page to write.")] = Path("report.html"),
    data: flags.Data = None,
    benchmark: Annotated[
        str | None, Option("--benchmark", help="The benchmark, for what is not a run record.")
    ] = None,
    worst: Annotated[int, Option(min=0, help="How many images to draw for each run.")] = 6,
    tables: Tables = None,
    figures: Figures = None,
    overwrite: flags.Overwrite = False,
    **options: Any,
) -> None:
    """Where does a model go wrong? Write one HTML page to read or to share.

    It has the tables, the precision-recall curves, and the worst images with the truth and the
    predictions drawn on them. For runs on your own labels, give --data to get the images.
    The page gives the name of each table and figure, for --table and --figure.

    Example: bench report yolov3.json ringnet.json --out report.html
    """
    from sclerobench import api

    path = api.report(
        *runs,
        out=out,
        data=data,
        benchmark=benchmark,
        worst=worst,
        tables=named_files(tables),
        figures=named_files(figures),
        overwrite=overwrite,
        **options,
    )
    notify(f"Wrote {path}")
