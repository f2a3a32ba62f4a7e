from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sclerobench.cli.options import Data, Json, Overwrite, PerImage, Save
from sclerobench.cli.printing import show_and_exit
from sclerobench.cli.scoring_options import CONTENDER_HELP, Benchmark, with_scoring_options


@with_scoring_options()
def command(
    benchmark: Benchmark = None,
    model: Annotated[
        str | None, Option("--model", metavar="CONTENDER", help=CONTENDER_HELP)
    ] = None,
    data: Data = None,
    save: Save = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    per_image: PerImage = False,
    **options: Any,
) -> None:
    """How good is this model? Run it and score it.

    Without --data, on every data set of the benchmark that is present. Without --model, the
    recommended one. A model with no weights trains on first use.

    Example: bench run circuli --model yolov3
    """
    from sclerobench import api
    from sclerobench.core.files import require_free
    from sclerobench.core.folders import cache_folder
    from sclerobench.core.progress import notify

    require_free(save, overwrite)
    results = api.run(benchmark, model, data=data, per_image=per_image, **options)
    kept: list[Path] = results.save(
        save or cache_folder() / "runs", overwrite=overwrite or not save
    )
    for path in kept:
        notify(f"Run record: {path}")
    show_and_exit(results, as_json)
