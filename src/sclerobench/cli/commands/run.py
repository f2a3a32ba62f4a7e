from typing import Annotated, Any

from typer import Exit, Option

from sclerobench.cli import options as flags
from sclerobench.cli.output import Figures, Tables, show
from sclerobench.core.errors import InputError


@flags.with_flags(*flags.SCORING, "val_data", *flags.TRAINING, "no_cache", *flags.MACHINES)
def command(
    benchmark: flags.Benchmark = None,
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="CONTENDER",
            help=flags.CONTENDER_HELP,
            autocompletion=flags.model_names,
        ),
    ] = None,
    data: flags.Data = None,
    seeds: Annotated[
        list[int] | None, Option("--seed", min=0, help="The training seed.  [default: 0]")
    ] = None,
    every_row: Annotated[
        bool, Option("--all", help="Run every row of the leaderboard, and write it here.")
    ] = False,
    retrain: Annotated[
        bool, Option("--retrain", help="With --all: also train the rows that take hours.")
    ] = False,
    save: flags.Save = None,
    tables: Tables = None,
    figures: Figures = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    per_image: flags.PerImage = False,
    **options: Any,
) -> None:
    """How good is this model? Run it and score it.

    Without --data, it uses every data set of the benchmark that you have. Without --model, it
    uses the recommended model. A model with no weights is trained on first use. You can repeat
    --model and --seed.

    Example: bench run circuli --model yolov3
    """
    from sclerobench import api
    from sclerobench.core.progress import notify
    from sclerobench.core.settings import cache_folder

    if every_row:
        allowed = {name: options.pop(name) for name in ("no_cache", *flags.MACHINES)}
        if models or data or seeds or any(options.values()):
            raise InputError("--all runs each row with its own model, data and options.")
        results = api.run_all(benchmark, save=save or "results", retrain=retrain, **allowed)
        notify(f"Wrote {api.leaderboard(save or 'results', overwrite=overwrite)}")
    elif retrain:
        raise InputError("--retrain goes with --all. For one model, give --schedule standard.")
    else:
        results = api.run(
            benchmark,
            *models or (),
            data=data,
            seeds=seeds or (),
            per_image=per_image,
            save=save or cache_folder() / "runs",
            overwrite=overwrite or not save,
            **options,
        )
    raise Exit(show(results, as_json, tables, figures, overwrite))
