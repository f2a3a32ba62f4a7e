from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from sclerobench.cli.options import Overwrite
from sclerobench.cli.status import Status


def command(
    runs: Annotated[
        Path | None,
        Option("--runs", "--results", help="A folder of run records.  [default: the shipped ones]"),
    ] = None,
    out: Annotated[Path, Option("--out", help="The file to write.")] = Path("LEADERBOARD.md"),
    check: Annotated[
        bool, Option("--check", help="Write nothing; exit with 1 if the file is out of date.")
    ] = False,
    verify: Annotated[
        str | None, Option("--verify", metavar="ROW", help="Run this row again; 1 if it moved.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write LEADERBOARD.md from run records.

    Example: bench leaderboard --runs my-runs/ --out OURS.md
    """
    from sclerobench.benchmarks import standings
    from sclerobench.core.folders import shipped_folder
    from sclerobench.reports import leaderboard

    if verify:
        verification = standings.verify(runs or shipped_folder("results"), verify)
        print(leaderboard.verification_text(verification))
        raise typer.Exit(Status.DONE if verification.holds else Status.FAILED)
    if check:
        page = leaderboard.leaderboard_markdown(runs)
        current = out.is_file() and out.read_text(encoding="utf-8") == page
        print(f"{out} is {'up to date' if current else 'out of date: run bench leaderboard'}.")
        raise typer.Exit(Status.DONE if current else Status.FAILED)
    print(leaderboard.write_leaderboard(runs, out, overwrite=overwrite))
