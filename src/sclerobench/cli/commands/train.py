import json
from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Argument, Exit, Option

from sclerobench.cli import options as flags
from sclerobench.cli.output import Status
from sclerobench.core.errors import TrainingFailedError
from sclerobench.core.progress import notify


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
    keep_failed: Annotated[
        bool, Option("--keep-failed", help="Write the checkpoint even if it fails its check.")
    ] = False,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """Train a model, on your labels or on simulated data.

    If it is interrupted, the same command continues from where it stopped. A model that is no
    better than the trivial answer is not written, and the exit status is 1.

    Example: bench train circuli --model ringnet --data corrected/ --out tuned/
    """
    from sclerobench import api
    from sclerobench.zoo.checkpoints import read_info

    try:
        path = api.train(
            benchmark,
            model,
            out=out,
            data=data,
            init=init,
            leave_out=leave_out or (),
            overwrite=overwrite,
            keep_failed=keep_failed,
            **options,
        )
    except TrainingFailedError as error:
        notify(str(error))
        if as_json:
            print(_document({"checkpoint": None, "check": error.check}))
        raise Exit(Status.FAILED) from None
    info = read_info(path)
    described = msgspec.structs.asdict(info) | {
        "model": info.name,
        "trained_on": list(dict.fromkeys(each.name for each in info.trained_on or ())),
    }
    print(_document({"checkpoint": str(path), **described}) if as_json else path)


def _document(result: dict[str, object]) -> str:
    return json.dumps({"results": [msgspec.to_builtins(result)]})
