from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sclerobench.cli import options
from sclerobench.cli.output import show


def command(
    sources: Annotated[
        list[str],
        Argument(
            metavar="TABLE_OR_FOLDERS...",
            help="One table of readings, or each reader's table, file or folder.",
        ),
    ],
    columns: Annotated[
        list[str] | None, Option("--columns", metavar="A,B", help="The columns of readings.")
    ] = None,
    kind: Annotated[
        str | None,
        Option("--kind", help="classes, ages, river-sea, counts or measurements."),
    ] = None,
    missing: Annotated[
        list[str] | None,
        Option("--missing", help="What stands for no reading, besides an empty cell and NA."),
    ] = None,
    key: Annotated[
        list[str] | None, Option("--key", metavar="A,B", help="The columns that name the fish.")
    ] = None,
    reader: Annotated[
        str | None,
        Option("--reader", metavar="COLUMN", help="With a row a reading: the readers' names."),
    ] = None,
    suggestions: Annotated[
        bool,
        Option("--suggestions", help="Also count what no person reviewed in `measure` tables."),
    ] = False,
    plot: Annotated[
        Path | None, Option("--plot", help="Draw the readings into this PNG, SVG or PDF file.")
    ] = None,
    specimen: options.Specimen = None,
    metadata: options.Metadata = None,
    evaluator: options.Evaluator = None,
    iou: Annotated[float | None, Option("--iou", help="The overlap at which boxes agree.")] = None,
    threshold: options.Threshold = None,
    images: options.Images = None,
    format: options.Format = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """How well do readers agree among themselves?

    Classes get Cohen's and Fleiss' kappa. Ages and counts get agreement, APE, ACV and tests of
    symmetry. Measurements get a paired t, R2 and limits of agreement. Boxes get F1 and centre
    error for each pair.

    Example: bench agree ages.csv --columns otolith,scale --plot bias.png
    """
    from sclerobench.core.files import require_apart
    from sclerobench.core.progress import notify
    from sclerobench.reports.agreement import agree

    require_apart(plot, *sources, metadata, read_back=False)
    found = agree(
        *sources,
        columns=columns or (),
        kind=kind,
        missing=missing or (),
        key=key or (),
        reader=reader,
        suggestions=suggestions,
        specimen=specimen,
        metadata=metadata,
        evaluator=evaluator,
        iou=iou,
        threshold=threshold,
        images=images,
        format=format,
    )
    if plot:
        found.plot(plot, overwrite=overwrite)
        notify(f"Wrote {plot}")
    show(found, as_json)
