"""The flags that say where the work is done, for the commands that run models."""

import os
from typing import Annotated, Any

from typer import Option

from sclerobench.cli.flags import Command, with_flags

_FLAGS = {
    "device": Annotated[
        str | None,
        Option("--device", help="cpu, cuda, cuda:N or mps.  [default: cuda if there is one]"),
    ],
    "jobs": Annotated[int | None, Option("--jobs", "-j", help="Work in this many processes.")],
    "cluster": Annotated[
        str | None,
        Option(
            "--cluster",
            metavar="ADDRESS",
            help="Work on this Dask scheduler: its address, or its --scheduler-file.",
        ),
    ],
}


def on_machines(command: Command) -> Command:
    def run(device: str | None, jobs: int | None, cluster: str | None, **given: Any) -> None:
        from sclerobench.core.workers import workers

        if device:
            # In the environment, so that workers see it too.
            os.environ["SCLEROBENCH_DEVICE"] = device
        with workers(jobs, cluster):
            command(**given)

    return with_flags(command, _FLAGS, run)
