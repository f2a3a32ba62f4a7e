from typing import Annotated, Any

from typer import Argument, Option

from sclerobench.cli import options as flags
from sclerobench.cli.output import Tables, show


@flags.with_flags(
    *("specimen", "metadata", "evaluator", "iou", "tolerance", "threshold", "first_class_id"),
    *("images", "format"),
)
def command(
    sources: Annotated[
        list[str],
        Argument(
            metavar="TABLE_OR_FOLDERS...",
            help="One table of readings, or each reader's table, file or folder.",
        ),
    ],
    columns: Annotated[
        list[str] | None, Option(metavar="A,B", help="The columns that hold the readings.")
    ] = None,
    kind: Annotated[
        str | None, Option(help="classes, ages, river-sea, counts or measurements.")
    ] = None,
    missing: Annotated[
        list[str] | None, Option(help="A value that means no reading, as an empty cell and NA do.")
    ] = None,
    key: Annotated[
        list[str] | None, Option(metavar="A,B", help="The columns that say which fish it is.")
    ] = None,
    reader: Annotated[
        str | None,
        Option(
            metavar="COLUMN", help="The readers' names, in a table with a row for each reading."
        ),
    ] = None,
    suggestions: Annotated[
        bool,
        Option("--suggestions", help="In `measure` tables, also count what no person reviewed."),
    ] = False,
    tables: Tables = None,
    figures: Annotated[
        list[str] | None,
        Option(
            "--plot",
            "--figure",
            metavar="[NAME=]FILE",
            help="Draw the readings, as .svg, .pdf or .png.",
        ),
    ] = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """How well do readers agree with each other?

    Classes get Cohen's and Fleiss' kappa. Ages and counts get agreement, APE, ACV and tests for
    bias. Measurements get a paired t, R2 and limits of agreement. Boxes get F1 and centre error.

    Example: bench agree ages.csv --columns otolith,scale --plot bias.png
    """
    from sclerobench import api

    options |= {"columns": columns or (), "missing": missing or (), "key": key or (), "kind": kind}
    found = api.agree(*sources, reader=reader, suggestions=suggestions, **options)
    show(found, as_json, tables, figures, overwrite)
