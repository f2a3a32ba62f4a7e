"""Scoring a zoo model on data that it must also learn from."""

from dataclasses import replace
from functools import partial
from statistics import median

import msgspec

from sclerobench.benchmarks.entry import Entry
from sclerobench.benchmarks.exam import Exam
from sclerobench.benchmarks.leakage import check_recorded
from sclerobench.benchmarks.predicting import predict
from sclerobench.benchmarks.training.recipe import Recipe
from sclerobench.benchmarks.training.weights import of_specimens, weights_without
from sclerobench.catalog.cards import BenchmarkCard
from sclerobench.core.errors import InputError
from sclerobench.core.files import hash_bytes
from sclerobench.core.labels import Labels
from sclerobench.core.workers import spread
from sclerobench.datasets.folds import deal_folds, require_fold_classes
from sclerobench.zoo.sources import checkpoint_source


def cross_validate(recipe: Recipe, exam: Exam) -> Entry:
    """Mark each specimen with a model that was trained on the others."""
    folds = folds_of(recipe.benchmark, exam)
    entries = []
    checkpoints = list(spread(partial(weights_without, recipe, exam.dataset), folds))
    for fold, (held_out, weights) in enumerate(zip(folds, checkpoints, strict=True)):
        source = checkpoint_source(weights)
        test = of_specimens(exam.dataset, held_out)
        if (leakage := check_recorded(test, source.info.trained_on)).status == "found":
            raise InputError(f"Fold {fold + 1} is not held out: {leakage.detail}.")
        entries.append(predict(source, test, use_cache=not exam.options.get("no_cache")))
    first = entries[0]
    weights_hash = hash_bytes(*(entry.info.weights_hash or "" for entry in entries))
    return replace(
        first,
        info=msgspec.structs.replace(first.info, weights_hash=weights_hash),
        marks=type(first.marks).concatenate([entry.marks for entry in entries]),
        cross_validated=True,
        seconds_per_image=median(entry.seconds_per_image or 0.0 for entry in entries),
        failures={name: why for entry in entries for name, why in entry.failures.items()},
    )


def folds_of(benchmark: BenchmarkCard, exam: Exam) -> list[set[str]]:
    """Each fold's specimens. They never depend on the model or its seed, so that rows pair up."""
    specimens, truth = sorted(set(exam.dataset.specimens or [])), exam.dataset.truth
    if len(specimens) < 2:
        raise InputError(
            "Cross-validation needs two specimens or more. Say which images share one with "
            "--specimen: a column, a regular expression, or 'image' if none do."
        )
    usual = (exam.card.folds if exam.card else {}).get(benchmark.name)
    asked = exam.options.get("folds")
    if asked is not None and asked < 2:
        raise InputError(f"--folds must be 2 or more, not {asked}.")
    count = min(len(specimens), asked or usual or benchmark.folds)
    if not isinstance(truth, Labels):
        return [set(specimens[fold::count]) for fold in range(count)]
    require_fold_classes(truth, count)
    return deal_folds(truth, count)
