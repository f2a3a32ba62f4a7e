"""`gate`: whether a candidate may replace a baseline. Every doubt counts against it."""

from collections.abc import Mapping
from dataclasses import replace

from sclerobench.benchmarks.compare import Comparison, on_images, paired
from sclerobench.benchmarks.contenders import Contender, submit
from sclerobench.benchmarks.evaluation import evaluations
from sclerobench.benchmarks.options import Data, Options
from sclerobench.benchmarks.results import Scored
from sclerobench.benchmarks.run import score_all
from sclerobench.core.errors import InputError, counted, some_of

_LEAST_OF_A_BASELINE = 0.1


def gate(
    benchmark: str | None,
    data: Data,
    baseline: Contender,
    candidate: Contender,
    margins: Mapping[str, float] | None,
    options: Options,
    *,
    fixed_set: bool = False,
) -> Comparison:
    """Test the candidate for non-inferiority on the named data. It never trains."""
    (evaluation,) = evaluations(benchmark, data, options, specimens_needed=not fixed_set)
    contenders = (baseline, candidate)
    submissions = [
        submit(contender, evaluation, may_train=False, role_needed=True) for contender in contenders
    ]
    before, after = score_all(evaluation, contenders, submissions)
    _require_fair_test("baseline", before)
    _require_fair_test("candidate", after)
    if before.submission.failures:
        raise InputError(f"The baseline cannot be scored on {_failures(before)}")
    _require_working(before)
    comparison = paired(before, after, margins, fixed_set=fixed_set)
    if after.submission.failures:
        return comparison.overruled(
            "FAIL", f"the candidate gave no usable output on {_failures(after)}"
        )
    if _found_nothing(after, comparison.lead_metric):
        return comparison.overruled("FAIL", "the candidate found nothing")
    if comparison.verdict.outcome == "PASS" and before.unlisted:
        # A baseline file that predates some images looks worse than its model is.
        listed = {sample.id for sample in evaluation.dataset.samples} - set(before.unlisted)
        if not listed:
            raise InputError(
                "The baseline has no predictions, so there is nothing to compare with."
            )
        before_listed, after_listed = on_images(before, listed), on_images(after, listed)
        fairer = paired(before_listed, after_listed, margins, fixed_set=fixed_set)
        if fairer.verdict.outcome != "PASS":
            notice = (
                f"Judged on the {counted(len(listed), evaluation.image_noun)} that the baseline "
                f"lists, since a PASS may not rest on the {len(before.unlisted):,} that it lacks."
            )
            return replace(fairer, notices=(notice,))
    return comparison


def _require_fair_test(role: str, scored: Scored) -> None:
    leakage, evaluation = scored.result.leakage, scored.evaluation
    if leakage and leakage.status == "found":
        raise InputError(f"The gate refuses the {role}: {leakage.detail}. Use unseen specimens.")
    covered = {sample.id for sample in scored.truth.samples}
    if missing := [sample.id for sample in evaluation.dataset.samples if sample.id not in covered]:
        why = scored.submission.failures.get(missing[0], "Make its record again on these images.")
        raise InputError(
            f"The {role} does not cover {counted(len(missing), evaluation.image_noun)} "
            f"({some_of(missing, 3)}). {why}"
        )


def _require_working(baseline: Scored) -> None:
    """Any candidate would pass against a baseline that finds almost nothing."""
    for name in ("recall", next(iter(baseline.evaluation.margins))):
        found, metric = baseline.result.metrics.get(name), baseline.evidence.METRICS.get(name)
        if found is None or metric is None or found.value is None or metric.better != "higher":
            continue
        if found.value < _LEAST_OF_A_BASELINE:
            raise InputError(
                f"The baseline finds almost nothing: its {metric.title} is {found.value:.3f}. "
                "Any candidate would pass against it. Check it with `bench score`."
            )


def _failures(scored: Scored) -> str:
    failures = scored.submission.failures
    return f"{counted(len(failures), scored.evaluation.image_noun)} ({some_of(failures, 3)})"


def _found_nothing(scored: Scored, lead: str) -> bool:
    metric, value = scored.evidence.METRICS[lead], scored.result.metrics.get(lead)
    return metric.better == "higher" and value is not None and value.value == metric.low
