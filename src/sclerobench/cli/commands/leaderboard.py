from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from sclerobench.cli.options import Overwrite
from sclerobench.cli.output import Status, Tables, named_files


def command(
    runs: Annotated[
        Path | None,
        Option("--runs", "--results", help="A folder of run records.  [default: the shipped ones]"),
    ] = None,
    out: Annotated[Path, Option("--out", help="The file to write.")] = Path("LEADERBOARD.md"),
    check: Annotated[
        bool, Option("--check", help="Write nothing. Exit with 1 if the file is out of date.")
    ] = False,
    verify: Annotated[
        str | None, Option(metavar="ROW", help="Run this row again. Exit with 1 if it changed.")
    ] = None,
    tables: Tables = None,
    overwrite: Overwrite = False,
) -> None:
    """Write LEADERBOARD.md from run records.

    Example: bench leaderboard --runs my-runs/ --out OURS.md
    """
    from sclerobench import api
    from sclerobench.reports.leaderboard import verification_text

    if verify:
        verification = api.verify_row(verify, runs)
        print(verification_text(verification))
        raise Exit(Status.DONE if verification.holds else Status.FAILED)
    if check:
        current = api.check_leaderboard(runs, out)
        print(f"{out} is {'up to date' if current else 'out of date: run bench leaderboard'}.")
        raise Exit(Status.DONE if current else Status.FAILED)
    print(api.leaderboard(runs, out, tables=named_files(tables), overwrite=overwrite))
