from typing import Annotated

from typer import Argument


def command(
    names: Annotated[list[str], Argument(metavar="NAME...", help="From `bench list datasets`.")],
) -> None:
    """Download real data sets into SCLEROBENCH_DATA, with checksums.

    Example: bench data fetch sscd-example
    """
    from sclerobench.datasets.download import fetch

    for name in names:
        print(fetch(name))
