"""What `bench list` shows."""

from collections.abc import Iterator

from sclerobench.benchmarks.data import is_present
from sclerobench.catalog.cards import BenchmarkCard, DatasetCard, EvaluatorCard, ModelCard
from sclerobench.catalog.lookup import all_cards
from sclerobench.core.errors import UnknownNameError
from sclerobench.reports.document import Block, Heading, Table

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
        yield Table(list(rows[0]), [[str(cell) for cell in row.values()] for row in rows])


def _benchmarks() -> Rows:
    for card in all_cards(BenchmarkCard):
        yield {"name": card.name, "recommended": card.recommended, "title": card.title}


def _datasets() -> Rows:
    for card in all_cards(DatasetCard):
        absent = f"absent: bench data fetch {card.name}" if card.files else "absent"
        status = (
            "made on first use" if card.simulator else "present" if is_present(card) else absent
        )
        yield {
            "name": card.name,
            "kind": card.kind,
            "images": card.counts.samples,
            "specimens": card.counts.specimens,
            "status": status,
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
