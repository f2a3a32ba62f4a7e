"""Options that the `bench data` commands share."""

from typing import Annotated

from typer import Argument, Option

from sclerobench.core.errors import InputError

Labels = Annotated[
    str | None, Argument(metavar="LABELS", help="A file or folder of labels, or a data set's name.")
]
RulesOf = Annotated[
    str | None, Option("--benchmark", help="Read the labels, and specimens, as this one does.")
]
LabelsOnly = Annotated[bool, Option("--labels-only", help="Do not copy the images.")]


def chosen(labels: str | None, data: str | None) -> str:
    """The labels may also be given with --data, as in every other command."""
    if (labels is None) == (data is None):
        raise InputError("Name the labels once: as the argument, or with --data.")
    return labels or data or "."
