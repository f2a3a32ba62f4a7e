from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from sclerobench.cli import completion
from sclerobench.cli.machines import on_machines
from sclerobench.cli.options import Json, Overwrite
from sclerobench.cli.printing import show
from sclerobench.cli.scoring_options import (
    CONTENDER_HELP,
    TRAINING,
    Benchmark,
    Margins,
    parse_margins,
    with_scoring_options,
)
from sclerobench.cli.status import Status

_STATUS = {"PASS": Status.DONE, "FAIL": Status.FAILED, "INCONCLUSIVE": Status.INCONCLUSIVE}
_SUMMARY_MARKER = "<!-- sclerobench gate -->"


@on_machines
@with_scoring_options(without=TRAINING)
def command(
    data: Annotated[
        str,
        Option(
            "--data",
            metavar="NAME_OR_PATH",
            help="The data to judge on.",
            autocompletion=completion.datasets,
        ),
    ],
    baseline: Annotated[str, Option("--baseline", metavar="CONTENDER", help=CONTENDER_HELP)],
    candidate: Annotated[str, Option("--candidate", metavar="CONTENDER", help="The same.")],
    benchmark: Benchmark = None,
    margin: Margins = None,
    fixed_set: Annotated[
        bool, Option("--fixed-set", help="Compare plain values, with no claim about new specimens.")
    ] = False,
    junit: Annotated[Path | None, Option("--junit", help="Write JUnit XML here.")] = None,
    summary: Annotated[
        Path | None,
        Option("--summary", "--markdown", help="Write Markdown for a pull request here."),
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """May this checkpoint ship? Test it against a baseline.

    Exits with 0 for PASS, 1 for FAIL and 3 for INCONCLUSIVE. It never trains.

    Example: bench gate circuli --data test/ --specimen '(.+)_' --baseline pinned.json
    --candidate new.safetensors
    """
    from sclerobench import api
    from sclerobench.core.files import require_free, write_file
    from sclerobench.reports.junit import SUITE

    for path, marker in ((junit, SUITE), (summary, _SUMMARY_MARKER)):
        require_free(path, overwrite, marker)
        if path and path.is_file():
            # An earlier PASS must not outlive a run that ends in an error.
            path.write_bytes(b"")
    decision = api.gate(
        benchmark,
        data=data,
        baseline=baseline,
        candidate=candidate,
        margins=parse_margins(margin),
        fixed_set=fixed_set,
        **options,
    )
    if junit:
        write_file(junit, decision.to_junit(), overwrite=True)
    if summary:
        write_file(summary, f"{_SUMMARY_MARKER}\n\n{decision.to_markdown()}", overwrite=True)
    show(decision, as_json)
    raise typer.Exit(_STATUS[decision.verdict])
