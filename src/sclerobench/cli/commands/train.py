import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sclerobench.cli import completion
from sclerobench.cli.machines import on_machines
from sclerobench.cli.options import Data, Format, Images, Json, Metadata, Overwrite, Seed, Specimen
from sclerobench.cli.scoring_options import Schedule


@on_machines
def command(
    benchmark: Annotated[
        str, Argument(help="From `bench list benchmarks`.", autocompletion=completion.benchmarks)
    ],
    out: Annotated[Path, Option("--out", help="The folder for the checkpoint.")],
    model: Annotated[
        str | None,
        Option("--model", help="From `bench list models`.", autocompletion=completion.models),
    ] = None,
    data: Data = None,
    schedule: Schedule = None,
    seed: Seed = None,
    init: Annotated[
        str | None,
        Option(
            "--init",
            help="A checkpoint to start from, or 'scratch'.  [default: with --data, "
            "the shipped weights]",
        ),
    ] = None,
    leave_out: Annotated[
        list[str] | None, Option("--leave-out", help="Train on all but this specimen.")
    ] = None,
    images: Images = None,
    format: Format = None,
    metadata: Metadata = None,
    specimen: Specimen = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train a zoo model, on your labels or on simulated data.

    If it is interrupted, the same command carries on from where it stopped.

    Example: bench train circuli --model ringnet --data corrected/ --out tuned/
    """
    import msgspec

    from sclerobench import api
    from sclerobench.zoo.checkpoints import read_info

    path = api.train(
        benchmark,
        model,
        out=out,
        data=data,
        schedule=schedule,
        seed=seed,
        init=init,
        leave_out=leave_out or (),
        images=images,
        format=format,
        metadata=metadata,
        specimen=specimen,
        overwrite=overwrite,
    )
    info = read_info(path)
    described = msgspec.structs.asdict(info) | {
        "model": info.name,
        "trained_on": list(dict.fromkeys(each.name for each in info.trained_on or ())),
    }
    print(json.dumps({"results": [{"checkpoint": str(path), **described}]}) if as_json else path)
