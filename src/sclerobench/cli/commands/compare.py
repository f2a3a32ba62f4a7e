from typing import Annotated, Any

from typer import Argument

from sclerobench.cli.machines import on_machines
from sclerobench.cli.options import Data, Json
from sclerobench.cli.printing import show_and_exit
from sclerobench.cli.scoring_options import (
    CONTENDER_HELP,
    Margins,
    parse_margins,
    with_scoring_options,
)


@on_machines
@with_scoring_options()
def command(
    names: Annotated[
        list[str], Argument(metavar="[BENCHMARK] FIRST SECOND...", help=CONTENDER_HELP)
    ],
    data: Data = None,
    margin: Margins = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Which is better, or is it as good as a person?

    The first contender is set beside each of the others. Differences are second minus first.
    Write labeller:PATH for a person's marks, and model:PATH for a model's that have no scores.

    Example: bench compare circuli ringnet labeller:second
    """
    from pathlib import Path

    from sclerobench import api
    from sclerobench.catalog.cards import BenchmarkCard
    from sclerobench.catalog.lookup import card_names

    is_contender = Path(names[0]).exists() or not names[0].replace("-", "").isalnum()
    named = names[0] in card_names(BenchmarkCard) or not is_contender
    benchmark, contenders = (names[0], names[1:]) if named else (None, names)
    found = api.compare(benchmark, *contenders, data=data, margins=parse_margins(margin), **options)
    show_and_exit(found, as_json)
