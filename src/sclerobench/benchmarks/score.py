"""From a contender's submission to its result: the one path that every command scores by."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sclerobench.benchmarks.data import id_pattern
from sclerobench.benchmarks.evaluation import Evaluation
from sclerobench.benchmarks.fit import check_fit
from sclerobench.benchmarks.leakage import Leakage
from sclerobench.benchmarks.results import Metrics, RankTest, Result, Scored, Submission, Values
from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.arrays import Bools
from sclerobench.core.errors import InputError, UnknownNameError, counted, some_of
from sclerobench.core.evidence import Evidence, Threshold
from sclerobench.core.join import align
from sclerobench.core.names import fold
from sclerobench.stats.estimates import estimate
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL
from sclerobench.stats.strata import kruskal_wallis

_MAX_LEVELS = 200


def score_submission(
    evaluation: Evaluation, submission: Submission, threshold: Threshold, leakage: Leakage | None
) -> Scored:
    task, name, floor = evaluation.task, submission.info.name, submission.info.score_floor
    truth, marks, covered = joined(evaluation, submission)
    evidence = evaluation.evaluate(truth, marks, threshold.value)
    specimens = replace(evaluation.dataset, truth=truth).specimens
    count = specimens and len(set(specimens))
    notices = [
        *truth.notices,
        *(() if specimens else evaluation.dataset.why_no_specimens),
        *marks.notices,
        *task.check_result(truth, marks, evidence, name, threshold),
    ]
    earlier = set(submission.unlisted)
    unlisted = tuple(
        each.id
        for each, listed in zip(truth.samples, covered, strict=True)
        if not listed or each.id in earlier
    )
    if unlisted:
        notices.append(
            f"{name} lists nothing for {counted(len(unlisted), evaluation.image_noun)}, "
            f"scored as {task.unlisted_counts_as}: {some_of(unlisted, 3)}."
        )
    strata = _strata(evaluation, truth.samples)
    few = specimens if count and count < MIN_FOR_INTERVAL else []
    result = Result(
        benchmark=evaluation.benchmark.name if evaluation.benchmark else None,
        dataset=evaluation.dataset.name,
        simulated=evaluation.dataset.simulated,
        model=name,
        evaluator=evaluation.protocol_name,
        samples=len(truth.samples),
        specimens=count or None,
        threshold=threshold.value,
        threshold_source=threshold.source,
        score_floor=task.score_floor(submission.marks) if floor is None else floor,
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
        failures=submission.failures,
        notices=tuple(dict.fromkeys(notices)),
    )
    return Scored(
        result=result,
        evidence=evidence,
        truth=truth,
        marks=marks,
        unlisted=unlisted,
        submission=submission,
        evaluation=evaluation,
    )


def best_threshold(evaluation: Evaluation, submission: Submission) -> float | None:
    """The threshold with the highest F1 on this data, which must be validation data."""
    truth, marks, _ = joined(evaluation, submission)
    return evaluation.evaluate(truth, marks, None).best_threshold()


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


def joined(
    evaluation: Evaluation, submission: Submission
) -> tuple[Annotations, Annotations, Bools]:
    """The truth, the marks on it, and the samples that they list; less any never looked at."""
    task, truth, marks = evaluation.task, evaluation.dataset.truth, submission.marks
    name, noun, from_model = submission.info.name, evaluation.image_noun, submission.kind == "model"
    if marks.TASK != truth.TASK:
        raise InputError(f"{name} has marks for {marks.TASK}, but the truth is for {truth.TASK}.")
    if evaluation.benchmark:
        marks = task.prepare_marks(marks, truth, evaluation.benchmark, from_model=from_model)
    aligned = align(truth, marks, noun, first_class_id=evaluation.options.first_class_id)
    check_fit(truth, submission, aligned.sources)
    truth, marks = task.fit(
        aligned.truth, aligned.other, evaluation.benchmark, name, from_model=from_model
    )
    if aligned.covered.all() or not submission.partial:
        return truth, marks, aligned.covered
    kept = np.flatnonzero(aligned.covered).tolist()
    if not kept:
        raise InputError(f"{name} marked none of the images of {evaluation.dataset.name}.")
    marks = marks.select(kept).with_notices(
        f"{name} covers {len(kept):,} of {counted(len(truth.samples), noun)}, "
        "and only those in common are scored."
    )
    return truth.select(kept), marks, aligned.covered[kept]


def _strata(evaluation: Evaluation, samples: Sequence[Sample]) -> dict[str, list[str]]:
    """Each sample's level in the columns asked for, or else in those that the ids hold."""
    columns = {fold(name): name for sample in samples for name in sample.strata}
    pattern = id_pattern(evaluation.card, evaluation.benchmark)
    in_ids = [name for name in re.compile(pattern or "").groupindex if name in columns]
    strata = {}
    for name in evaluation.options.by or in_ids:
        if fold(name) not in columns:
            raise UnknownNameError("column to group by", name, columns.values())
        column = columns[fold(name)]
        levels = [sample.strata.get(column, "") for sample in samples]
        if len(set(levels)) <= _MAX_LEVELS:
            strata[column] = levels
        elif evaluation.options.by:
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


def _natural(text: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", text)]
