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
    from sclerobench.core.files import require_free, write_file
    from sclerobench.core.folders import shipped_folder
    from sclerobench.reports.leaderboard import MARKER, leaderboard_markdown, verification_text

    folder = runs or shipped_folder("results")
    if verify:
        verification = standings.verify(folder, verify)
        print(verification_text(verification))
        raise typer.Exit(Status.DONE if verification.holds else Status.FAILED)
    page = leaderboard_markdown(standings.standings(folder))
    if check:
        current = out.is_file() and out.read_text(encoding="utf-8") == page
        print(
            f"{out} is up to date." if current else f"{out} is out of date: run bench leaderboard."
        )
        raise typer.Exit(Status.DONE if current else Status.FAILED)
    require_free(out, overwrite, MARKER)
    write_file(out, page, overwrite=True)
    print(out)
