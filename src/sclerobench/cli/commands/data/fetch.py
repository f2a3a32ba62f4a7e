from typing import Annotated

from typer import Argument


def command(
    names: Annotated[list[str], Argument(metavar="NAME...", help="From `bench list datasets`.")],
) -> None:
    """Download real data sets into SCLEROBENCH_DATA, with checksums.

    Example: bench data fetch sscd-example
    """
    from sclerobench.catalog.lookup import dataset_card
    from sclerobench.core.progress import notify
    from sclerobench.datasets.download import fetch

    for card in [dataset_card(name) for name in names]:
        print(fetch(card))
        notify(f"Licence: {card.licence}. Please cite: {card.citation}")
