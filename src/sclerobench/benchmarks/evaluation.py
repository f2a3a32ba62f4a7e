"""What contenders are measured on: a data set, and the evaluator that scores it."""

import shlex
from dataclasses import dataclass, field, replace
from functools import cached_property

from sclerobench.benchmarks.data import card_of, held_out_part, how_to_get, is_present, load_data
from sclerobench.benchmarks.options import Data, Options
from sclerobench.catalog.cards import BenchmarkCard, DatasetCard, EvaluatorCard
from sclerobench.catalog.lookup import benchmark_card, dataset_card, evaluator_card
from sclerobench.core.annotations import Annotations
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted
from sclerobench.core.evidence import Evidence
from sclerobench.core.progress import notify
from sclerobench.core.provenance import ModelInfo
from sclerobench.tasks.task import AnyTask, evaluator_module, task_named, task_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    benchmark: BenchmarkCard | None
    evaluator: EvaluatorCard
    dataset: Dataset
    card: DatasetCard | None
    options: Options = field(default_factory=Options)
    source: object = None
    """Where the truth was read from, so that no output replaces it."""

    @property
    def task(self) -> AnyTask:
        return task_named(self.evaluator.task)

    def trusts_threshold_of(self, model: ModelInfo) -> bool:
        is_new_to_it = model.saw_only_simulated and not self.dataset.simulated
        return self.task.keeps_simulated_threshold or not is_new_to_it

    @property
    def image_noun(self) -> str:
        return self.benchmark.image_noun if self.benchmark else "image"

    @property
    def specimen_noun(self) -> str:
        # With --specimen the unit is the user's own, and may be a fish where ours is a scale.
        ours = self.benchmark and not self.options.specimen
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
        given = {"iou": self.options.iou, "tolerance": self.options.tolerance}
        changes = {name: value for name, value in given.items() if value is not None}
        if foreign := changes.keys() - self.evaluator.options.keys():
            raise InputError(f"The {self.evaluator.name} evaluator takes no --{min(foreign)}.")
        return {name: x for name, x in changes.items() if x != self.evaluator.options[name]}

    @property
    def protocol_name(self) -> str:
        """The evaluator as `--evaluator` and its flags would give it."""
        given = {name: f"{value:g}" for name, value in self.changes.items()} | {
            "difficult": self.options.difficult,
            "positive": self.options.positive,
        }
        flags = (f" --{name} {shlex.quote(value)}" for name, value in given.items() if value)
        return self.evaluator.name + "".join(flags)

    def evaluate(self, truth: Annotations, marks: Annotations, threshold: float | None) -> Evidence:
        """Score marks that are already joined to this truth."""
        evidence: Evidence = evaluator_module(self.evaluator.protocol).evaluate(
            truth, marks, threshold=threshold, **self.evaluator.options | self.changes
        )
        return evidence


def evaluations(
    benchmark: str | None, data: Data | None, options: Options, *, specimens_needed: bool = False
) -> list[Evaluation]:
    """The named data, or else every data set of the benchmark that is present."""
    card = benchmark_card(benchmark) if benchmark else None
    if data is not None:
        return [evaluation_on(data, card, options, specimens_needed=specimens_needed)]
    if card is None:
        raise InputError("Name a benchmark, or give the truth with --data.")
    found = []
    for each in map(dataset_card, card.datasets):
        if is_present(each):
            found.append(evaluation_on(each.name, card, options))
        else:
            notify(how_to_get(each))
    if not found:
        raise InputError(f"No data set of {card.name} is present. Fetch one, or give --data.")
    return found


def evaluation_on(
    data: Data, benchmark: BenchmarkCard | None, options: Options, *, specimens_needed: bool = False
) -> Evaluation:
    name = options.evaluator or (benchmark and benchmark.evaluator)
    evaluator = evaluator_card(name) if name else None
    card, split = card_of(data), options.split
    whole = load_data(
        data,
        benchmark,
        options,
        split or "test",
        task=evaluator.task if evaluator else None,
        specimens_needed=specimens_needed,
    )
    noun = benchmark.image_noun if benchmark else "image"
    dataset, task = held_out_part(whole, split, noun), task_of(whole.truth)
    in_folds = options.cross_validate or options.folds is not None
    if in_folds and not (card or split) and any(x.split == "train" for x in whole.samples):
        dataset = whole.where(lambda sample: sample.split != "test").with_notices(
            "Cross-validation uses the train and val splits, and never the test split."
        )
    if not dataset.samples:
        raise InputError(f"{dataset.name} has no images to score.")
    if card and split is None and len(dataset.samples) != task.expected_samples(card):
        # A result must not carry a data set's name if it was measured on something else.
        raise InputError(
            f"{card.name} should have {counted(task.expected_samples(card), noun)} to score, "
            f"but {len(dataset.samples)} were found. Restore it, or give your copy by its path."
        )
    if card:
        # So that no record of another split, or of other folds, can pass for a row of ours.
        changes = [split != "test" and split, options.folds and f"{options.folds}-folds"]
        dataset = replace(dataset, name=":".join([dataset.name, *(x for x in changes if x)]))
    evaluator = evaluator or evaluator_card(task.evaluator)
    if evaluator.task != task.name:
        raise InputError(
            f"The {evaluator.name} evaluator scores {evaluator.task}, but {dataset.name} has "
            f"labels for {task.name}."
        )
    return Evaluation(
        benchmark=benchmark,
        evaluator=evaluator,
        dataset=dataset,
        card=card,
        options=options,
        source=data,
    )
