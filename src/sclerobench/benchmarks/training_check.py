"""The end of a training: its threshold, and whether it beats the trivial answer."""

from collections import Counter
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from msgspec import structs

from sclerobench.benchmarks.evaluation import Evaluation
from sclerobench.benchmarks.predict import predict
from sclerobench.benchmarks.results import Submission
from sclerobench.benchmarks.score import best_threshold, joined
from sclerobench.catalog.cards import BenchmarkCard, ModelCard
from sclerobench.catalog.lookup import evaluator_card
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.provenance import ModelInfo, TrainingCheck
from sclerobench.stats.estimates import estimate
from sclerobench.tasks.task import task_of
from sclerobench.zoo.checks import check_score
from sclerobench.zoo.sources import checkpoint_source

_MOST_TRAINING_IMAGES = 48


def concluded(
    weights: Path,
    card: ModelCard,
    benchmark: BenchmarkCard,
    training: Dataset,
    validation: Dataset | None,
) -> ModelInfo:
    """The checkpoint's information, with its threshold and its check."""
    source, task = checkpoint_source(weights), task_of(training.truth)
    info, tunes = source.info, validation is not None and task.tunes_threshold
    # A baseline is there to be beaten, and may be the trivial answer itself.
    checked = card.origin != "baseline" or card.control is not None
    if info.check:
        own = structs.replace(info.check, control=card.control)
        return structs.replace(info, check=own if checked else None)
    if not (tunes or (checked and task.trivial_answer)):
        return info
    evaluation = Evaluation(
        benchmark=benchmark,
        evaluator=evaluator_card(benchmark.evaluator),
        dataset=validation or _some_specimens(training),
        card=None,
    )
    submission = predict(source, evaluation.dataset)
    best = best_threshold(evaluation, submission) if task.tunes_threshold else None
    check = None
    # Labels too few to score, such as one image of each fish, leave a model unchecked.
    with suppress(InputError):
        if checked and not evaluation.dataset.truth.is_empty:
            check = _check_marks(evaluation, submission, best, validation is not None)
    return structs.replace(info, threshold=(best if tunes else None) or info.threshold, check=check)


def _some_specimens(dataset: Dataset) -> Dataset:
    sizes = Counter(each.specimen or each.id for each in dataset.samples)
    before = zip(sizes, accumulate(sizes.values(), initial=0), strict=False)
    kept = {name for name, earlier in before if earlier < _MOST_TRAINING_IMAGES}
    return dataset.where(lambda each: (each.specimen or each.id) in kept)


def _check_marks(
    evaluation: Evaluation, submission: Submission, threshold: float | None, held_out: bool
) -> TrainingCheck | None:
    task, name = evaluation.task, next(iter(evaluation.evaluator.margins))
    truth, marks, _ = joined(evaluation, submission)
    evidences = [
        evaluation.evaluate(truth, each, threshold)
        for each in (marks, *task.trivial_marks(truth, marks))
    ]
    value, *others = (estimate(each, None)[name].value for each in evidences)
    metric = evidences[0].METRICS[name]
    if value is None or not task.trivial_answer or (metric.better, metric.high) != ("higher", 1):
        return None
    trivial = max(each or 0 for each in others)
    answer, scores = task.trivial_answer, evidences[0].scores_by_truth()
    return check_score(
        metric.title, value, trivial, answer, held_out=held_out, scores_by_truth=scores
    )
