"""`run` and `score`: contenders to results, with their thresholds and leakage checks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import isfinite
from pathlib import Path
from typing import NamedTuple, TypeVar

from sclerobench.benchmarks.contenders import Contender, submit
from sclerobench.benchmarks.data import card_of, load_data
from sclerobench.benchmarks.evaluation import Evaluation, evaluation_on, evaluations
from sclerobench.benchmarks.leakage import Leakage, check_declared, check_recorded
from sclerobench.benchmarks.options import Data, Options
from sclerobench.benchmarks.results import Scored, Submission
from sclerobench.benchmarks.score import best_threshold, score_submission
from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, NotOnThisDataError, NoWeightsError
from sclerobench.core.evidence import Threshold
from sclerobench.core.files import list_files
from sclerobench.core.names import IMAGE_SUFFIXES, sample_ids
from sclerobench.core.progress import notify
from sclerobench.core.workers import spread

Found = TypeVar("Found")


class Job(NamedTuple):
    benchmark: str | None
    model: Contender | None
    """None for the recommended one."""
    data: Data | None
    options: Options
    optional: bool = False
    """Skip it if the model does not apply to the data."""


def run_jobs(jobs: Sequence[Job]) -> list[Scored]:
    """A lone job keeps the workers for its own folds."""
    done = map(run, jobs) if len(jobs) == 1 else spread(run, jobs)
    return [scored for each in done for scored in each]


def run(job: Job) -> list[Scored]:
    """Score a contender on each data set."""

    def on(evaluation: Evaluation) -> Scored:
        usual = evaluation.benchmark.recommended if evaluation.benchmark else None
        if (contender := usual if job.model is None else job.model) is None:
            raise InputError("Name a benchmark, or give a model with --model.")
        return score_all(evaluation, [contender], [submit(contender, evaluation)])[0]

    try:
        return on_each(evaluations(job.benchmark, job.data, job.options), on)
    except NotOnThisDataError as error:
        if not job.optional:
            raise
        notify(f"Skipped {job.data}. {error}")
        return []


def score(benchmark: str | None, data: Data, predictions: Contender, options: Options) -> Scored:
    """Score marks that exist already. An image that they do not list counts as empty."""
    (evaluation,) = evaluations(benchmark, data, options)
    submission = submit(predictions, evaluation, may_train=False)
    return score_all(evaluation, [predictions], [submission])[0]


def on_each(found: Sequence[Evaluation], measure: Callable[[Evaluation], Found]) -> list[Found]:
    """Measure on each data set, skipping those that a contender has no marks for."""
    results, reasons = [], []
    for evaluation in found:
        try:
            results.append(measure(evaluation))
        except NotOnThisDataError as error:
            reasons.append((evaluation.dataset.name, error))
    if not results:
        raise reasons[0][1]
    for name, reason in reasons:
        notify(f"Skipped {name}. {reason}")
    return results


def score_all(
    evaluation: Evaluation, contenders: Sequence[Contender], submissions: Sequence[Submission]
) -> list[Scored]:
    """Score several. A threshold that the user gives goes to those that bring none."""
    all_have_one = all(x.info.threshold is not None for x in submissions if x.marks.has_scores)
    return [
        score_submission(
            evaluation,
            submission,
            _threshold(evaluation, contender, submission, all_have_one),
            _leakage(evaluation, submission),
        )
        for contender, submission in zip(contenders, submissions, strict=True)
    ]


def _threshold(
    evaluation: Evaluation, contender: Contender, submission: Submission, overrule: bool
) -> Threshold:
    given, val_data = evaluation.options.threshold, evaluation.options.val_data
    own, marks = submission.info.threshold, submission.marks
    if given is not None and not isfinite(given):
        raise InputError(f"A threshold must be a number, not {given}.")
    if not marks.has_scores:
        applies = submission.kind != "labeller" and evaluation.task.takes_threshold(marks)
        return Threshold(given, "user") if applies and given is not None else Threshold()
    if own is None or overrule:
        if given is not None:
            return Threshold(given, "user")
        if val_data is not None:
            return Threshold(_validated(evaluation, contender, submission, val_data), "validation")
    if own is not None:
        return Threshold(own, "model")
    usual = evaluation.benchmark.threshold if evaluation.benchmark else None
    if usual is not None and evaluation.trusts_threshold_of(submission.info):
        return Threshold(usual, "benchmark")
    return Threshold()


def _validated(
    evaluation: Evaluation, contender: Contender, tested: Submission, val_data: Data
) -> float:
    benchmark, options = evaluation.benchmark, evaluation.options
    whole = load_data(val_data, benchmark, options, "val", task=evaluation.task.name)
    split = "val" if any(sample.split == "val" for sample in whole.samples) else "all"
    options = replace(options, split=split, metadata=None, specimen=None)
    validation = evaluation_on(whole, benchmark, options)
    if (shared := check_declared(evaluation.dataset, validation.dataset)).status == "found":
        raise InputError(
            f"--val-data shares images or specimens with the test data, such as "
            f"{shared.images[0]}. A threshold must be chosen on other specimens."
        )
    try:
        submission = submit(contender, validation, may_train=False)
    except NoWeightsError:
        submission = None
    if submission is None or submission.info.weights_hash != tested.info.weights_hash:
        raise InputError(
            f"{tested.info.name} was trained for this run, and has its threshold from that "
            "training. Leave out --val-data, or give a checkpoint from `bench train` as the model."
        )
    if (threshold := best_threshold(validation, submission)) is None:
        raise InputError(
            f"{submission.info.name} has no hit on --val-data, so it gives no threshold."
        )
    return threshold


def _leakage(evaluation: Evaluation, submission: Submission) -> Leakage | None:
    if submission.kind == "labeller":
        return None
    if submission.cross_validated:
        return Leakage("none", "each specimen was marked by a model trained on the others")
    trained_on, declared = submission.info.trained_on, evaluation.options.trained_on
    recorded = check_recorded(evaluation.dataset, trained_on)
    only_simulated = trained_on is not None and all(each.simulated for each in trained_on)
    if declared is None or only_simulated or recorded.status == "found":
        return recorded
    return check_declared(evaluation.dataset, _declared_training(declared, evaluation))


def _declared_training(data: Data, evaluation: Evaluation) -> Dataset:
    """Labelled data less its test split, or a plain folder of images."""
    benchmark, given = evaluation.benchmark, evaluation.options
    if isinstance(data, str | Path) and card_of(data) is None and Path(data).is_dir():
        files = list_files(Path(data))
        if files and all(file.suffix.lower() in IMAGE_SUFFIXES for file in files):
            ids = sample_ids([file.as_posix() for file in files])
            samples = [Sample(i, file.name, path=file) for i, file in zip(ids, files, strict=True)]
            data = evaluation.dataset.truth.on_samples(samples, [-1] * len(samples))
    try:
        options = Options(metadata=given.metadata, specimen=given.specimen)
        dataset = load_data(data, benchmark, options, "train")
    except InputError:
        # The test set's table or pattern need not fit the training images.
        dataset = load_data(data, benchmark, Options(), "train")
        notify("--specimen does not fit the --trained-on images, so their specimens are not known.")
    if {"train", "val"} & {sample.split for sample in dataset.samples}:
        return dataset.where(lambda sample: sample.split != "test")
    return dataset
