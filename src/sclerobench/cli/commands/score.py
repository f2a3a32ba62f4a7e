from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from sclerobench.cli import options as flags
from sclerobench.cli.output import Figures, Tables, show


class Switch(StrEnum):
    """SSCD's flags take a value."""

    TRUE = "True"
    FALSE = "False"


def _switch(flag: str, help: str) -> Any:
    return Option(flag, case_sensitive=False, metavar="True|False", help=help)


@flags.with_flags(*flags.SCORING, "val_data")
def command(
    data: flags.Data,
    predictions: Annotated[
        str, Option("--predictions", "--dets_csv", metavar="PATH", help="The marks to score.")
    ],
    benchmark: flags.Benchmark = None,
    out: Annotated[
        Path | None, Option("--out", "--output_dir", help="Write results_by_image.csv here.")
    ] = None,
    get_details: Annotated[
        Switch, _switch("--get_details", "Also write a row for each detection and true mark.")
    ] = Switch.FALSE,
    plot: Annotated[
        Switch, _switch("--plot_dets_vs_anns", "Also draw each image into the folder plots.")
    ] = Switch.FALSE,
    sep_plots: Annotated[
        Switch, _switch("--sep_plots", "Draw the truth and the detections in separate panels.")
    ] = Switch.FALSE,
    save: flags.Save = None,
    tables: Tables = None,
    figures: Figures = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    per_image: flags.PerImage = False,
    **options: Any,
) -> None:
    """Score predictions that you already have.

    The formats are recognised from the files. SSCD's flags work too.

    Example: bench score circuli --data labels/ --predictions detections.csv
    """
    from sclerobench import api

    results = api.score(
        benchmark,
        data=data,
        predictions=predictions,
        per_image=per_image,
        out=out,
        get_details=get_details is Switch.TRUE,
        plot_dets_vs_anns=plot is Switch.TRUE,
        sep_plots=sep_plots is Switch.TRUE,
        save=save,
        overwrite=overwrite,
        **options,
    )
    raise Exit(show(results, as_json, tables, figures, overwrite))
