"""bench measure origin"""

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
    error_rate: ErrorRate = 0.05,
    metadata: Metadata = None,
    pictures: Pictures = True,
    as_json: Json = False,
) -> None:
    """Call each scale farmed or wild, and set the doubtful ones aside for a person.

    It needs a checkpoint from `bench train origin` on your own labels.

    Example: bench measure origin scales/ --model models/combined.safetensors --out origins
    """
    from sclerobench.api.measuring import measure_origin

    done = measure_origin(
        images, out, model=model, error_rate=error_rate, metadata=metadata, pictures=pictures
    )
    show_and_exit(done, as_json)
