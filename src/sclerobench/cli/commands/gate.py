from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from sclerobench.cli import options as flags
from sclerobench.cli.output import Figures, Status, Tables, show

_STATUS = {"PASS": Status.DONE, "FAIL": Status.FAILED, "INCONCLUSIVE": Status.INCONCLUSIVE}


@flags.with_flags(*flags.SCORING, "val_data", "no_cache", *flags.MACHINES)
def command(
    data: flags.Data,
    baseline: Annotated[str, Option(metavar="CONTENDER", help=flags.CONTENDER_HELP)],
    candidate: Annotated[str, Option(metavar="CONTENDER", help="The model that may replace it.")],
    benchmark: flags.Benchmark = None,
    margin: flags.Margins = None,
    fixed_set: Annotated[
        bool, Option("--fixed-set", help="Compare plain values, with no claim about new specimens.")
    ] = False,
    junit: Annotated[Path | None, Option("--junit", help="Write JUnit XML here.")] = None,
    summary: Annotated[
        Path | None,
        Option("--summary", "--markdown", help="Write Markdown for a pull request here."),
    ] = None,
    tables: Tables = None,
    figures: Figures = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    **options: Any,
) -> None:
    """Is a new model safe to adopt? Test it against the one that you use now.

    The exit status is 0 for PASS, 1 for FAIL and 3 for INCONCLUSIVE. It never trains.

    Example: bench gate circuli --data test/ --specimen '(.+)_' --baseline pinned.json
    --candidate new.safetensors
    """
    from sclerobench import api

    decision = api.gate(
        benchmark,
        data=data,
        baseline=baseline,
        candidate=candidate,
        margins=flags.parse_margins(margin),
        fixed_set=fixed_set,
        junit=junit,
        summary=summary,
        overwrite=overwrite,
        **options,
    )
    show(decision, as_json, tables, figures, overwrite)
    raise Exit(_STATUS[decision.verdict])
