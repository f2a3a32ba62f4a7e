from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sclerobench.cli import completion
from sclerobench.cli.options import Json, Overwrite, PerImage, Save
from sclerobench.cli.printing import show_and_exit
from sclerobench.cli.scoring_options import TRAINING, Benchmark, with_scoring_options


@with_scoring_options(without=(*TRAINING, "no_cache"))
def command(
    data: Annotated[
        str,
        Option(
            "--data",
            "--anns_dir",
            metavar="NAME_OR_PATH",
            help="The truth.",
            autocompletion=completion.datasets,
        ),
    ],
    predictions: Annotated[
        str, Option("--predictions", "--dets_csv", metavar="PATH", help="The marks to score.")
    ],
    benchmark: Benchmark = None,
    out: Annotated[
        Path | None, Option("--out", "--output_dir", help="Write results_by_image.csv here.")
    ] = None,
    save: Save = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    per_image: PerImage = False,
    **options: Any,
) -> None:
    """Score predictions that you already have.

    The formats are recognised from the files. SSCD's flags work as aliases.

    Example: bench score circuli --data labels/ --predictions detections.csv
    """
    from sclerobench import api
    from sclerobench.core.files import require_free
    from sclerobench.core.progress import notify
    from sclerobench.reports.results import write_by_image

    require_free(save, overwrite)
    results = api.score(
        benchmark, data=data, predictions=predictions, per_image=per_image, **options
    )
    if out:
        notify(f"Wrote {write_by_image(results.scored[0], out, overwrite=overwrite)}")
    for path in results.save(save, overwrite=overwrite) if save else ():
        notify(f"Run record: {path}")
    show_and_exit(results, as_json)
