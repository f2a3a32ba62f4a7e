"""What `bench list` shows."""

from collections.abc import Iterator

from sclerobench.benchmarks.data import is_present
from sclerobench.catalog.cards import BenchmarkCard, DatasetCard, EvaluatorCard, ModelCard
from sclerobench.catalog.lookup import all_cards
from sclerobench.core.errors import UnknownNameError
from sclerobench.reports.document import Block, Code, Heading, Table

Listed = dict[str, list[dict[str, str | int]]]
Rows = Iterator[dict[str, str | int]]


def catalogue(*kinds: str) -> Listed:
    """The rows of these kinds, or of all four."""
    listers = {
        "benchmarks": _benchmarks,
        "datasets": _datasets,
        "models": _models,
        "evaluators": _evaluators,
    }
    if unknown := set(kinds) - set(listers):
        raise UnknownNameError("kind to list", min(unknown), listers)
    return {kind: list(listers[kind]()) for kind in kinds or listers}


def catalogue_blocks(listed: Listed) -> Iterator[Block]:
    for kind, rows in listed.items():
        yield Heading(kind.capitalize())
        header = [name for name in rows[0] if name != "fetch"]
        yield Table(header, [[str(row[name]) for name in header] for row in rows], kind)
        if commands := [Code(row["fetch"]) for row in rows if row.get("fetch")]:
            yield from ("To download an absent data set:", *commands)


def _benchmarks() -> Rows:
    for card in all_cards(BenchmarkCard):
        yield {"name": card.name, "recommended": card.recommended, "title": card.title}


def _datasets() -> Rows:
    for card in all_cards(DatasetCard):
        present = is_present(card)
        status = "made on first use" if card.simulator else "present" if present else "absent"
        yield {
            "name": card.name,
            "kind": card.kind,
            "images": card.counts.samples,
            "specimens": card.counts.specimens,
            "status": status,
            "fetch": f"bench data fetch {card.name}" if card.files and not present else "",
        }


def _models() -> Rows:
    for benchmark in all_cards(BenchmarkCard):
        for card in all_cards(ModelCard, benchmark.name):
            untrained = "trains on first use" if card.schedules else "none needed"
            yield {
                "benchmark": benchmark.name,
                "name": card.name,
                "weights": "shipped" if card.weights else untrained,
                "title": card.title,
            }


def _evaluators() -> Rows:
    for card in all_cards(EvaluatorCard):
        yield {"name": card.name, "title": card.title}
