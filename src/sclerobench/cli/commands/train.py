import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sclerobench.cli import options as flags


@flags.with_flags("schedule", "seed", *flags.READING, *flags.MACHINES)
def command(
    benchmark: Annotated[
        str, Argument(help="From `bench list benchmarks`.", autocompletion=flags.benchmark_names)
    ],
    out: Annotated[Path, Option("--out", help="The folder for the checkpoint.")],
    model: Annotated[
        str | None, Option(help="From `bench list models`.", autocompletion=flags.model_names)
    ] = None,
    data: flags.Data = None,
    init: Annotated[
        str | None,
        Option(
            help="A checkpoint to start from, or 'scratch'.  [default: with --data, the shipped "
            "weights]"
        ),
    ] = None,
    leave_out: Annotated[list[str] | None, Option(help="Do not train on this specimen.")] = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """Train a model, on your labels or on simulated data.

    If it is interrupted, the same command continues from where it stopped.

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
        init=init,
        leave_out=leave_out or (),
        overwrite=overwrite,
        **options,
    )
    info = read_info(path)
    described = msgspec.structs.asdict(info) | {
        "model": info.name,
        "trained_on": list(dict.fromkeys(each.name for each in info.trained_on or ())),
    }
    print(json.dumps({"results": [{"checkpoint": str(path), **described}]}) if as_json else path)
