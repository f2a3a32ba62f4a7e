"""`run` and `score`: contenders to results, with their thresholds and leakage checks."""

from collections.abc import Callable, Sequence
from math import isfinite
from pathlib import Path
from typing import TypeVar

from sclerobench.benchmarks.contenders import Contender, enter
from sclerobench.benchmarks.data import Data, DataOptions, card_of, load_data
from sclerobench.benchmarks.entry import Entry
from sclerobench.benchmarks.exam import Exam, Options, data_options, exam_on, exams
from sclerobench.benchmarks.leakage import Leakage, check_declared, check_recorded
from sclerobench.benchmarks.result import Scored
from sclerobench.benchmarks.scoring import Threshold, score_entry
from sclerobench.benchmarks.training import best_threshold
from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, NotOnThisDataError
from sclerobench.core.files import list_files
from sclerobench.core.masks import Masks
from sclerobench.core.naming import IMAGE_SUFFIXES, sample_ids
from sclerobench.core.progress import notify

Found = TypeVar("Found")


def run(
    benchmark: str | None, model: Contender | None, data: Data | None, options: Options
) -> list[Scored]:
    """Score a contender, by default the recommended model, on each data set."""

    def on(exam: Exam) -> Scored:
        contender = exam.benchmark.recommended if model is None and exam.benchmark else model
        if contender is None:
            raise InputError("Name a benchmark, or give a model with --model.")
        return score_all(exam, [contender], [enter(contender, exam)])[0]

    return on_each(exams(benchmark, data, options), on)


def score(benchmark: str | None, data: Data, predictions: Contender, options: Options) -> Scored:
    """Score marks that exist already. An image that they do not list counts as empty."""
    (exam,) = exams(benchmark, data, options)
    return score_all(exam, [predictions], [enter(predictions, exam, may_train=False)])[0]


def on_each(found: Sequence[Exam], measure: Callable[[Exam], Found]) -> list[Found]:
    """Measure on each exam, passing over those that a contender has no marks for."""
    results, reasons = [], []
    for exam in found:
        try:
            results.append(measure(exam))
        except NotOnThisDataError as error:
            reasons.append((exam.dataset.name, error))
    if not results:
        raise reasons[0][1]
    for name, reason in reasons:
        notify(f"Skipped {name}. {reason}")
    return results


def score_all(
    exam: Exam, contenders: Sequence[Contender], entries: Sequence[Entry]
) -> list[Scored]:
    """Score several entries. A threshold that the user gives goes to those that bring none."""
    all_have_one = all(each.info.threshold is not None for each in entries if each.marks.has_scores)
    return [
        score_entry(
            exam, entry, _threshold(exam, contender, entry, all_have_one), _leaks(exam, entry)
        )
        for contender, entry in zip(contenders, entries, strict=True)
    ]


def _threshold(exam: Exam, contender: Contender, entry: Entry, overrule: bool) -> Threshold:
    given, val_data = exam.options.get("threshold"), exam.options.get("val_data")
    if given is not None and not isfinite(given):
        raise InputError(f"A threshold must be a number, not {given}.")
    if not entry.marks.has_scores:
        # A map of probabilities is cut by the protocol's own rule, unless the user says otherwise.
        overruled = (
            given is not None and isinstance(entry.marks, Masks) and entry.kind != "labeller"
        )
        return Threshold(given, "--threshold") if overruled else Threshold()
    own = entry.info.threshold
    if own is None or overrule:
        if given is not None:
            return Threshold(given, "--threshold")
        if val_data is not None:
            return Threshold(_validated(exam, contender, val_data), "--val-data")
    if own is not None:
        return Threshold(own, "the model")
    if exam.benchmark and exam.benchmark.threshold is not None:
        return Threshold(exam.benchmark.threshold, "the benchmark's card")
    return Threshold()


def _validated(exam: Exam, contender: Contender, val_data: Data) -> float:
    whole = load_data(val_data, exam.benchmark, data_options(exam.options), "val")
    split = "val" if any(sample.split == "val" for sample in whole.samples) else "all"
    options = exam.options | Options(split=split, metadata=None, specimen=None)
    validation = exam_on(whole, exam.benchmark, options)
    if (shared := check_declared(exam.dataset, validation.dataset)).status == "found":
        raise InputError(
            f"--val-data shares images or specimens with the test data, such as "
            f"{shared.images[0]}. A threshold must be chosen on other specimens."
        )
    entry = enter(contender, validation, may_train=False)
    if (threshold := best_threshold(validation, entry)) is None:
        raise InputError(f"{entry.info.name} has no hit on --val-data, so it gives no threshold.")
    return threshold


def _leaks(exam: Exam, entry: Entry) -> Leakage | None:
    if entry.kind == "labeller":
        return None
    if entry.cross_validated:
        return Leakage("none", "each specimen was marked by a model trained on the others")
    recorded = check_recorded(exam.dataset, entry.info.trained_on)
    declared = exam.options.get("trained_on")
    trained_on = entry.info.trained_on
    only_simulated = trained_on is not None and all(each.simulated for each in trained_on)
    if declared is None or only_simulated or recorded.status == "found":
        return recorded
    return check_declared(exam.dataset, _declared_training(declared, exam))


def _declared_training(data: Data, exam: Exam) -> Dataset:
    """Labelled data less its test split, or a plain folder of images."""
    if isinstance(data, str | Path) and card_of(data) is None and Path(data).is_dir():
        files = list_files(Path(data))
        if files and all(file.suffix.lower() in IMAGE_SUFFIXES for file in files):
            ids = sample_ids([file.as_posix() for file in files])
            samples = tuple(Sample(i, f.name, path=f) for i, f in zip(ids, files, strict=True))
            data = Masks(samples=samples, arrays=(None,) * len(samples))
    given = data_options(exam.options)
    try:
        options = DataOptions(metadata=given.metadata, specimen=given.specimen)
        dataset = load_data(data, exam.benchmark, options, "train")
    except InputError:
        # The test set's table or pattern need not fit the training images.
        dataset = load_data(data, exam.benchmark, DataOptions(), "train")
        notify("--specimen does not fit the --trained-on images, so their specimens are not known.")
    if {"train", "val"} & {sample.split for sample in dataset.samples}:
        return dataset.where(lambda sample: sample.split != "test")
    return dataset
