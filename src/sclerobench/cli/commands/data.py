"""Fetch, convert, audit and split data sets."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from sclerobench.cli import options as flags
from sclerobench.cli.output import Status
from sclerobench.core.errors import InputError

Labels = Annotated[
    str | None, Argument(metavar="LABELS", help="A file or folder of labels, or a data set's name.")
]
RulesOf = Annotated[
    str | None, Option("--benchmark", help="Read the labels and specimens as this benchmark does.")
]
LabelsOnly = Annotated[bool, Option("--labels-only", help="Do not copy the images.")]


def fetch(
    names: Annotated[list[str], Argument(metavar="NAME...", help="From `bench list datasets`.")],
) -> None:
    """Download real data sets into SCLEROBENCH_DATA, and check each file.

    Example: bench data fetch sscd-example
    """
    from sclerobench import api

    for name in names:
        print(api.fetch(name))


@flags.with_flags(*flags.READING, "first_class_id")
def convert(
    out: Annotated[Path, Option("--out", help="A folder, or one COCO file ending in .json.")],
    labels: Labels = None,
    to: Annotated[
        str | None, Option(help="coco, voc, yolo, mmseg, masks, imagej or table.  [default: coco]")
    ] = None,
    truth: Annotated[
        str | None,
        Option(
            metavar="NAME_OR_PATH",
            help="Convert predictions on this truth. A .json is then a COCO results list.",
        ),
    ] = None,
    data: flags.Data = None,
    benchmark: RulesOf = None,
    labels_only: LabelsOnly = False,
    overwrite: flags.Overwrite = False,
    **options: Any,
) -> None:
    """Write labels of any format as COCO, mmseg folders, VOC or YOLO.

    Example: bench data convert labels/ --out labels.json
    """
    from sclerobench import api

    options |= {"benchmark": benchmark, "labels_only": labels_only, "overwrite": overwrite}
    print(api.convert(_chosen(labels, data), out, to=to, truth=truth, **options))


@flags.with_flags(*flags.READING)
def audit(
    labels: Labels = None,
    data: flags.Data = None,
    benchmark: RulesOf = None,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """Look for leaks between splits, and for faults in images and labels.

    The exit status is 1 for a leak or a fault, and 0 if there are only warnings.

    Example: bench data audit labels/ --metadata fish.csv --specimen fish
    """
    import msgspec

    from sclerobench import api
    from sclerobench.reports.curation import audit_blocks
    from sclerobench.reports.document import to_text

    report = api.audit(_chosen(labels, data), benchmark=benchmark, **options)
    document = {"passed": report.passed, **msgspec.to_builtins(report)}
    print(json.dumps(document) if as_json else to_text(audit_blocks(report)))
    raise Exit(Status.DONE if report.passed else Status.FAILED)


@flags.with_flags(*flags.READING)
def split(
    out: Annotated[Path, Option("--out", help="The folder to write. Give it later as --data.")],
    labels: Labels = None,
    shares: Annotated[
        tuple[float, float, float],
        Option(metavar="TRAIN VAL TEST", help="Each split's share of the images."),
    ] = (70, 20, 10),
    seed: Annotated[int, Option(min=0, help="Another seed gives another split.")] = 0,
    to: Annotated[
        str | None, Option(help="As in `convert`.  [default: coco, masks or table]")
    ] = None,
    data: flags.Data = None,
    benchmark: RulesOf = None,
    labels_only: LabelsOnly = False,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """Make train, val and test splits that keep each specimen, and any duplicates, together.

    Example: bench data split labels/ --benchmark circuli --out split/
    """
    from sclerobench import api
    from sclerobench.reports.curation import split_blocks, split_counts
    from sclerobench.reports.document import to_text

    options |= {"benchmark": benchmark, "labels_only": labels_only, "overwrite": overwrite}
    dataset = api.split(_chosen(labels, data), out, shares=shares, seed=seed, to=to, **options)
    document = {"out": str(out), "simulated": dataset.simulated, "splits": split_counts(dataset)}
    print(json.dumps(document) if as_json else to_text(split_blocks(dataset, out)))


@flags.with_flags("split", *flags.READING)
def pairs(
    data: Annotated[str, Argument(help="A data set's name, or your own identities.")],
    out: Annotated[Path, Option("--out", help="The table to write.")],
    overwrite: flags.Overwrite = False,
    **options: Any,
) -> None:
    """List the pairs of images that `reid` asks about, for your own program to score.

    Example: bench data pairs fish4knowledge-tracks --out pairs.csv
    """
    from sclerobench import api

    count = api.pairs(data, out, overwrite=overwrite, **options)
    print(f"Wrote {count:,} pairs to {out}. Fill in each score: higher means more alike.")


COMMANDS = (fetch, convert, audit, split, pairs)


def _chosen(labels: str | None, data: str | None) -> str:
    """The labels may also be given with --data, as in every other command."""
    if (labels is None) == (data is None):
        raise InputError("Name the labels once: as the argument, or with --data.")
    return labels or data or "."
