import json
from enum import StrEnum
from typing import Annotated

from typer import Argument

from sclerobench.cli.options import Json


class Listing(StrEnum):
    BENCHMARKS = "benchmarks"
    DATASETS = "datasets"
    MODELS = "models"
    EVALUATORS = "evaluators"


def command(
    kind: Annotated[Listing | None, Argument(help="Without it, all four.")] = None,
    as_json: Json = False,
) -> None:
    """List the benchmarks, data sets, models and evaluators.

    Example: bench list models
    """
    from sclerobench.reports.catalogue import catalogue, catalogue_blocks
    from sclerobench.reports.document import to_text

    listed = catalogue(kind.value) if kind else catalogue()
    print(json.dumps(listed, indent=2) if as_json else to_text(catalogue_blocks(listed)))
