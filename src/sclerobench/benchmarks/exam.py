"""What contenders are measured on: a data set, and the protocol that scores it."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypedDict

from numpy.typing import ArrayLike

from sclerobench.benchmarks import data as datasets
from sclerobench.benchmarks.data import Data, DataOptions
from sclerobench.benchmarks.in_memory import image_files
from sclerobench.catalog.cards import BenchmarkCard, DatasetCard, EvaluatorCard
from sclerobench.catalog.code import named_module
from sclerobench.catalog.lookup import benchmark_card, dataset_card, evaluator_card
from sclerobench.core.annotations import Annotations
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.evidence import Evidence
from sclerobench.core.progress import notify


class Options(TypedDict, total=False):
    """The keywords that `run`, `score`, `compare` and `gate` share: one for each flag."""

    images: str | Path | Mapping[str, ArrayLike] | None
    format: str | None
    metadata: str | Path | None
    specimen: str | None
    split: str | None
    difficult: str | None
    positive: str | None
    evaluator: str | None
    iou: float | None
    tolerance: float | None
    predictions_format: str | None
    threshold: float | None
    val_data: Data | None
    trained_on: Data | None
    by: list[str] | None
    seed: int | None
    schedule: str | None
    cross_validate: bool
    folds: int | None
    no_cache: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Exam:
    benchmark: BenchmarkCard | None
    evaluator: EvaluatorCard
    dataset: Dataset
    card: DatasetCard | None
    options: Options = field(default_factory=lambda: Options())

    @property
    def image_noun(self) -> str:
        return self.benchmark.image_noun if self.benchmark else "image"

    @property
    def specimen_noun(self) -> str:
        # With --specimen the unit is the user's own, and may be a fish where ours is a scale.
        ours = self.benchmark and not self.options.get("specimen")
        return self.benchmark.specimen_noun if self.benchmark and ours else "specimen"

    @property
    def margins(self) -> dict[str, float]:
        """The gated metrics, of which the first leads a comparison."""
        ours = self.benchmark and self.benchmark.evaluator == self.evaluator.name
        margins = self.benchmark.margins if self.benchmark and ours else self.evaluator.margins
        if "iou" not in self.changes:
            return margins
        return {name.replace("ap50", "ap"): margin for name, margin in margins.items()}

    @cached_property
    def changes(self) -> dict[str, float]:
        """The evaluator's settings that the user has changed."""
        given = {"iou": self.options.get("iou"), "tolerance": self.options.get("tolerance")}
        changes = {name: value for name, value in given.items() if value is not None}
        if foreign := changes.keys() - self.evaluator.options.keys():
            raise InputError(f"The {self.evaluator.name} evaluator takes no --{min(foreign)}.")
        return {name: x for name, x in changes.items() if x != self.evaluator.options[name]}

    @property
    def protocol_name(self) -> str:
        """The evaluator as `--evaluator` and its flags would give it."""
        given = {name: f"{value:g}" for name, value in self.changes.items()} | {
            "difficult": self.options.get("difficult"),
            "positive": self.options.get("positive"),
        }
        flags = (f" --{name} {shlex.quote(value)}" for name, value in given.items() if value)
        return self.evaluator.name + "".join(flags)

    def evaluate(self, truth: Annotations, marks: Annotations, threshold: float | None) -> Evidence:
        """Score marks that are already aligned to this truth."""
        protocol = named_module("evaluators", self.evaluator.protocol)
        evidence: Evidence = protocol.evaluate(
            truth, marks, threshold=threshold, **self.evaluator.options | self.changes
        )
        return evidence


@contextmanager
def on_disk(options: Options) -> Iterator[Options]:
    """The options, with any images in memory turned into a folder."""
    if isinstance(images := options.get("images"), Mapping):
        with image_files(images) as folder:
            yield options | Options(images=folder)
    else:
        yield options


def data_options(options: Options) -> DataOptions:
    images, metadata = options.get("images"), options.get("metadata")
    return DataOptions(
        images=Path(images) if isinstance(images, str | Path) else None,
        format=options.get("format"),
        metadata=Path(metadata) if metadata else None,
        specimen=options.get("specimen"),
        difficult=options.get("difficult"),
        positive=options.get("positive"),
    )


def exams(
    benchmark: str | None, data: Data | None, options: Options, *, guess_specimens: bool = True
) -> list[Exam]:
    """The named data, or else every data set of the benchmark that is present."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"Unexpected keyword arguments: {', '.join(sorted(unknown))}")
    card = benchmark_card(benchmark) if benchmark else None
    if data is not None:
        return [exam_on(data, card, options, guess_specimens=guess_specimens)]
    if card is None:
        raise InputError("Name a benchmark, or give the truth with --data.")
    found = []
    for each in map(dataset_card, card.datasets):
        if datasets.is_present(each):
            found.append(exam_on(each.name, card, options))
        else:
            notify(datasets.how_to_get(each))
    if not found:
        raise InputError(f"No data set of {card.name} is present. Fetch one, or give --data.")
    return found


def exam_on(
    data: Data, benchmark: BenchmarkCard | None, options: Options, *, guess_specimens: bool = True
) -> Exam:
    name = options.get("evaluator") or (benchmark and benchmark.evaluator)
    evaluator = evaluator_card(name) if name else None
    card, split = datasets.card_of(data), options.get("split")
    reading = replace(
        data_options(options),
        guess_specimens=guess_specimens,
        task=evaluator.task if evaluator else None,
    )
    whole = datasets.load_data(data, benchmark, reading, split or "test")
    dataset = datasets.held_out_part(whole, split)
    if not dataset.samples:
        raise InputError(f"{dataset.name} has no images to score.")
    if card and split is None:
        datasets.check_counts(card, dataset)
    elif card and split != "test":
        # So that no record of another split can pass for a row of the benchmark.
        dataset = replace(dataset, name=f"{card.name}:{split}")
    if card and (folds := options.get("folds")):
        dataset = replace(dataset, name=f"{dataset.name}:{folds}-folds")
    task = dataset.truth.TASK
    evaluator = evaluator or evaluator_card(named_module("benchmarks.tasks", task).EVALUATOR)
    if evaluator.task != task:
        raise InputError(
            f"The {evaluator.name} evaluator scores {evaluator.task}, but {dataset.name} holds "
            f"{type(dataset.truth).__name__.lower()}."
        )
    return Exam(
        benchmark=benchmark, evaluator=evaluator, dataset=dataset, card=card, options=options
    )
