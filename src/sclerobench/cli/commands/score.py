from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sclerobench.cli import options as flags
from sclerobench.cli.output import show_and_exit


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
    save: flags.Save = None,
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
        save=save,
        overwrite=overwrite,
        **options,
    )
    show_and_exit(results, as_json)
