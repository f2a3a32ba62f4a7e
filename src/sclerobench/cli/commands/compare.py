from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

from sclerobench.cli import options as flags
from sclerobench.cli.output import Figures, Tables, show


@flags.with_flags(*flags.SCORING, "val_data", "seed", *flags.TRAINING, "no_cache", *flags.MACHINES)
def command(
    names: Annotated[
        list[str], Argument(metavar="[BENCHMARK] FIRST SECOND...", help=flags.CONTENDER_HELP)
    ],
    data: flags.Data = None,
    margin: flags.Margins = None,
    tables: Tables = None,
    figures: Figures = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """Which model is better? Is it as good as a person?

    The first contender is compared with each of the others. Differences are second minus first.
    Three or more models are shown in one table.

    Example: bench compare circuli ringnet labeller:second
    """
    from sclerobench import api

    is_contender = Path(names[0]).exists() or not names[0].replace("-", "").isalnum()
    named = names[0] in flags.benchmark_names() or not is_contender
    benchmark, contenders = (names[0], names[1:]) if named else (None, names)
    margins = flags.parse_margins(margin)
    found = api.compare(benchmark, *contenders, data=data, margins=margins, **options)
    raise Exit(show(found, as_json, tables, figures, overwrite))
