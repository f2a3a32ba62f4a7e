from typing import Annotated, Any

from typer import Option

from sclerobench.cli import completion
from sclerobench.cli.machines import on_machines
from sclerobench.cli.options import Data, Json, Overwrite, PerImage, Save
from sclerobench.cli.printing import show_and_exit
from sclerobench.cli.scoring_options import CONTENDER_HELP, Benchmark, with_scoring_options
from sclerobench.core.errors import InputError


@on_machines
@with_scoring_options(without=("seed",))
def command(
    benchmark: Benchmark = None,
    models: Annotated[
        list[str] | None,
        Option(
            "--model", metavar="CONTENDER", help=CONTENDER_HELP, autocompletion=completion.models
        ),
    ] = None,
    data: Data = None,
    seeds: Annotated[
        list[int] | None, Option("--seed", min=0, help="The training seed.  [default: 0]")
    ] = None,
    every_row: Annotated[
        bool, Option("--all", help="Run every row of the leaderboard, and rewrite it here.")
    ] = False,
    save: Save = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    per_image: PerImage = False,
    **options: Any,
) -> None:
    """How good is this model? Run it and score it.

    Without --data, on every data set of the benchmark that is present. Without --model, the
    recommended one. A model with no weights trains on first use. --model and --seed may be
    repeated.

    Example: bench run circuli --model yolov3
    """
    from sclerobench import api
    from sclerobench.core.files import require_free
    from sclerobench.core.folders import cache_folder
    from sclerobench.core.progress import notify

    if every_row:
        if models or data or seeds or any(v for k, v in options.items() if k != "no_cache"):
            raise InputError("--all runs each row with its own model, data and options.")
        results = api.run_all(benchmark, save=save or "results", no_cache=options["no_cache"])
        notify(f"Wrote {api.leaderboard(save or 'results', overwrite=overwrite)}")
    else:
        require_free(save, overwrite)
        results = api.run(
            benchmark, *models or (), data=data, seeds=seeds or (), per_image=per_image, **options
        )
        for path in results.save(save or cache_folder() / "runs", overwrite=overwrite or not save):
            notify(f"Run record: {path}")
    show_and_exit(results, as_json)
