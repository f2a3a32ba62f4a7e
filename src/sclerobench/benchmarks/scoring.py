"""From a contender's entry to its result: the one path that every command scores by."""

import math
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sclerobench.benchmarks.data import id_pattern, of_classes
from sclerobench.benchmarks.entry import Entry
from sclerobench.benchmarks.exam import Exam
from sclerobench.benchmarks.fit import check_fit
from sclerobench.benchmarks.leakage import Leakage
from sclerobench.benchmarks.result import Metrics, RankTest, Result, Scored, Values
from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Bools
from sclerobench.core.boxes import Boxes, Category
from sclerobench.core.errors import InputError, UnknownNameError, counted, some_of
from sclerobench.core.evidence import Evidence
from sclerobench.core.joining import align, find_samples
from sclerobench.core.labels import Labels
from sclerobench.core.naming import fold
from sclerobench.evaluators import box_fit
from sclerobench.evaluators.detection import DetectionEvidence
from sclerobench.stats.estimates import estimate
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL
from sclerobench.stats.strata import kruskal_wallis

_MAX_LEVELS = 200


class Threshold(NamedTuple):
    value: float | None = None
    source: str | None = None


def align_entry(exam: Exam, entry: Entry) -> tuple[Annotations, Annotations, Bools]:
    """The entry on the exam's truth, less the images that it never looked at."""
    truth, marks = exam.dataset.truth, entry.marks
    if exam.benchmark:
        marks = of_classes(marks, exam.benchmark)
        if entry.kind == "model" and len(exam.benchmark.classes) == 1:
            marks = _under_the_truths_name(marks, truth, exam.benchmark.classes[0])
    aligned = align(truth, marks, exam.image_noun)
    check_fit(truth, entry, find_samples(truth.samples, marks.samples))
    truth, marks, covered = aligned.truth, aligned.other, aligned.covered
    if isinstance(truth, Boxes) and isinstance(marks, Boxes):
        truth = box_fit.without_repeats(truth, "the truth")
        if entry.kind != "model":
            marks = box_fit.without_repeats(marks, entry.info.name)
            marks = marks.with_notices(*box_fit.check_coordinates(truth, marks, entry.info.name))
    if covered.all() or not entry.partial:
        return truth, marks, covered
    kept = np.flatnonzero(covered).tolist()
    if not kept:
        raise InputError(f"{entry.info.name} marked none of {exam.dataset.name}'s images.")
    marks = marks.select(kept).with_notices(
        f"{entry.info.name} covers {len(kept):,} of {counted(len(covered), exam.image_noun)}, "
        "and only those in common are scored."
    )
    return truth.select(kept), marks, covered[kept]


def score_entry(exam: Exam, entry: Entry, threshold: Threshold, leakage: Leakage | None) -> Scored:
    truth, marks, covered = align_entry(exam, entry)
    evidence = exam.evaluate(truth, marks, threshold.value)
    specimens = replace(exam.dataset, truth=truth).specimens
    count = specimens and len(set(specimens))
    unlisted = tuple(truth.samples[index].id for index in np.flatnonzero(~covered))
    unlisted += tuple(sorted({each.id for each in truth.samples}.intersection(entry.unlisted)))
    notices = [*truth.notices, *marks.notices]
    if isinstance(truth, Boxes) and isinstance(marks, Boxes):
        stated = threshold.source != "the benchmark's card"
        if entry.info.threshold is None or threshold.source == "--threshold":
            box_fit.check_scores(marks, entry.info.name, threshold.value, stated=stated)
        if isinstance(evidence, DetectionEvidence):
            notices += box_fit.check_misses(truth, marks, evidence, entry.info.name)
    if unlisted:
        scored_as = "wrong" if isinstance(truth, Labels) else "finding nothing there"
        notices.append(
            f"{entry.info.name} lists nothing for {counted(len(unlisted), exam.image_noun)}, "
            f"scored as {scored_as}: {some_of(unlisted, 3)}."
        )
    strata = _strata(exam, truth.samples)
    few = specimens if count and count < MIN_FOR_INTERVAL else []
    result = Result(
        benchmark=exam.benchmark.name if exam.benchmark else None,
        dataset=exam.dataset.name,
        simulated=exam.dataset.simulated,
        model=entry.info.name,
        evaluator=exam.protocol_name,
        samples=len(truth.samples),
        specimens=count or None,
        threshold=threshold.value,
        threshold_source=threshold.source,
        score_floor=_score_floor(entry),
        metrics=estimate(evidence, specimens),
        strata={name: by_level(evidence, levels, specimens) for name, levels in strata.items()}
        | {
            name: {level: estimate(part, specimens) for level, part in parts.items()}
            for name, parts in evidence.strata().items()
        },
        kruskal_wallis={name: _rank_tests(evidence, levels) for name, levels in strata.items()},
        by_specimen=by_specimen(evidence, few or []),
        details=evidence.details(),
        leakage=leakage,
        failures=entry.failures,
        notices=tuple(dict.fromkeys(notices)),
    )
    return Scored(
        result=result,
        evidence=evidence,
        truth=truth,
        marks=marks,
        unlisted=unlisted,
        entry=entry,
        exam=exam,
    )


def by_level(
    evidence: Evidence, levels: list[str], specimens: list[str] | None
) -> dict[str, Metrics]:
    """The metrics of the samples at each level, in natural order."""
    found = {}
    for level in sorted(set(levels), key=_natural):
        rows = np.flatnonzero(np.array(levels) == level)
        found[level] = estimate(evidence.select(rows), specimens and [specimens[i] for i in rows])
    return found


def by_specimen(evidence: Evidence, specimens: list[str]) -> dict[str, Values]:
    return {
        specimen: {name: each.value for name, each in metrics.items()}
        for specimen, metrics in by_level(evidence, specimens, None).items()
    }


def _under_the_truths_name(marks: Annotations, truth: Annotations, ours: str) -> Annotations:
    """A lab may call our 'circulus' a 'ring'. Where that is its only class, they are one."""
    if not (isinstance(marks, Boxes) and isinstance(truth, Boxes)):
        return marks
    theirs = [truth.classes[label] for label in np.flatnonzero(np.bincount(truth.label))]
    named = {fold(each.name or ours) for each in marks.classes}
    if len(theirs) != 1 or named != {fold(ours)} or fold(theirs[0].name or ours) == fold(ours):
        return marks
    return replace(marks, classes=(Category(),) * len(marks.classes)).with_notices(
        f"The truth's only class, '{theirs[0]}', is taken to be '{ours}'."
    )


def _strata(exam: Exam, samples: tuple[Sample, ...]) -> dict[str, list[str]]:
    """Each sample's level in the columns asked for, or else in those that the ids hold."""
    columns = {fold(name): name for sample in samples for name in sample.strata}
    pattern = id_pattern(exam.card, exam.benchmark)
    in_ids = [name for name in re.compile(pattern or "").groupindex if name in columns]
    strata = {}
    for name in exam.options.get("by") or in_ids:
        if fold(name) not in columns:
            raise UnknownNameError("column to group by", name, columns.values())
        column = columns[fold(name)]
        levels = [sample.strata.get(column, "") for sample in samples]
        if len(set(levels)) <= _MAX_LEVELS:
            strata[column] = levels
        elif exam.options.get("by"):
            raise InputError(
                f"'{column}' has more than {_MAX_LEVELS} values, too many to group by."
            )
    return strata


def _rank_tests(evidence: Evidence, levels: list[str]) -> dict[str, RankTest]:
    known = np.array(levels) != ""
    tests = {
        name: kruskal_wallis(np.where(known, values, np.nan), levels)
        for name, values in evidence.per_sample().items()
        if evidence.METRICS[name].decimals
    }
    return {name: RankTest(*test) for name, test in tests.items() if test}


def _score_floor(entry: Entry) -> float | None:
    scores = entry.marks.score if isinstance(entry.marks, Boxes) else None
    if entry.info.score_floor is not None or scores is None or not len(scores):
        return entry.info.score_floor
    return math.floor(round(float(scores.min()) * 100, 6)) / 100


def _natural(text: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", text)]
