"""bench measure eggs"""

from typing import Annotated

from typer import Option

from sclerobench.cli.commands.measure import (
    Checkpoint,
    ErrorRate,
    Out,
    Photographs,
    Pictures,
    show_and_exit,
)
from sclerobench.cli.options import Json, Metadata, on_machines


@on_machines
def command(
    images: Photographs,
    out: Out,
    model: Checkpoint = None,
    detector: Annotated[
        str | None,
        Option(help="An egg-detection checkpoint, or 'circles'.  [default: the central round egg]"),
    ] = None,
    all_eggs: Annotated[
        bool,
        Option("--all-eggs", help="Every egg that --detector finds, not just the central one."),
    ] = False,
    error_rate: ErrorRate = 0.05,
    metadata: Metadata = None,
    pictures: Pictures = True,
    as_json: Json = False,
) -> None:
    """Find each egg, predict its fate, and set the doubtful ones aside for a person.

    It needs a checkpoint from `bench train egg-hatch` or `egg-survival` on your own labels.

    Example: bench measure eggs photos/ --model models/linear.safetensors --out fates
    """
    from sclerobench.api.measuring import measure_eggs

    done = measure_eggs(
        images,
        out,
        model=model,
        detector=detector,
        all_eggs=all_eggs,
        error_rate=error_rate,
        metadata=metadata,
        pictures=pictures,
    )
    show_and_exit(done, as_json)
