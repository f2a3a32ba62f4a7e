"""`compare`: two contenders on the same images, or a model beside a second person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import msgspec
import numpy as np

from sclerobench.benchmarks.baselines import is_undertrained, recorded_in_place_of
from sclerobench.benchmarks.contenders import Contender, stated, submit
from sclerobench.benchmarks.evaluation import Evaluation, evaluations
from sclerobench.benchmarks.options import Data, Options
from sclerobench.benchmarks.results import Metrics, Scored
from sclerobench.benchmarks.run import on_each, score_all
from sclerobench.benchmarks.score import score_submission
from sclerobench.core.annotations import Annotations, Stated
from sclerobench.core.errors import InputError, NotOnThisDataError, counted
from sclerobench.core.evidence import Threshold
from sclerobench.stats.estimates import differences, estimate
from sclerobench.stats.verdicts import Outcome, Verdict, judge

_MOST_DIFFERENT = 5


class ImageDifference(msgspec.Struct, frozen=True):
    id: str
    metric: str
    first: float
    second: float


class CommonFloor(msgspec.Struct, frozen=True):
    """AP with both contenders cut at the higher of their score floors."""

    floor: float
    first: Metrics
    second: Metrics
    differences: Metrics


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    first: Scored
    second: Scored
    differences: Metrics
    """Second minus first."""
    verdict: Verdict
    """Whether the second is no worse than the first; beside a person, whether the model is."""
    most_different: list[ImageDifference]
    common_floor: CommonFloor | None
    against_person: Scored | None
    """Beside a person: the other contender, scored with that person's marks as the truth."""
    notices: tuple[str, ...] = ()

    @property
    def lead_metric(self) -> str:
        return self.verdict.checks[0].metric

    @property
    def better(self) -> Scored | None:
        """The one that is ahead, unless the other is a paper's model that is barely trained."""
        behind = self.second if self.ahead is self.first else self.first
        return None if is_undertrained(behind.submission.info) else self.ahead

    @property
    def ahead(self) -> Scored | None:
        """The contender that the paired interval of the lead metric favours, if either."""
        gap = self.differences.get(self.lead_metric)
        way = self.first.evidence.METRICS[self.lead_metric].better
        if gap is None or gap.low is None or gap.high is None or way == "zero":
            return None
        if gap.low <= 0 <= gap.high:
            return None
        return self.second if (gap.low > 0) == (way == "higher") else self.first

    def overruled(self, outcome: Outcome, reason: str) -> Self:
        checks = tuple(
            msgspec.structs.replace(check, outcome=outcome, reason=reason, specimens_needed=None)
            for check in self.verdict.checks
        )
        verdict = msgspec.structs.replace(
            self.verdict, outcome=outcome, checks=checks, unseen_share=None
        )
        return replace(self, verdict=verdict)


def compare(
    benchmark: str | None,
    contenders: Sequence[Contender],
    data: Data | None,
    margins: Mapping[str, float] | None,
    options: Options,
) -> list[Comparison]:
    """The first contender beside each of the others, on each data set."""
    if len(contenders) < 2:
        raise InputError("Give two contenders, as in: bench compare circuli yolov3 ringnet")
    # People first: finding that one is absent should not cost a training.
    order = sorted(
        range(len(contenders)), key=lambda i: not isinstance(stated(contenders[i]), Stated)
    )

    def on(evaluation: Evaluation) -> list[Comparison]:
        chosen = [recorded_in_place_of(each, evaluation) for each in contenders]
        found = {i: submit(chosen[i], evaluation, role_needed=True) for i in order}
        first, *others = score_all(evaluation, chosen, [found[i] for i in sorted(found)])
        return [paired(first, other, margins) for other in others]

    found = on_each(evaluations(benchmark, data, options, specimens_needed=True), on)
    return [comparison for each in found for comparison in each]


def paired(
    first: Scored, second: Scored, margins: Mapping[str, float] | None, *, fixed_set: bool = False
) -> Comparison:
    """Compare on the images that both cover. `margins` add to the card's, or replace them."""
    first, second, notices = _on_common_images(first, second)
    person = next((x for x in (second, first) if x.submission.kind == "labeller"), None)
    baseline, candidate, usual = first, second, first.evaluation.margins
    against_person = None
    if person:
        baseline, candidate = person, first if person is second else second
        # People give no scores, so no AP.
        usual = {m: v for m, v in usual.items() if person.result.metrics[m].value is not None}
        usual = usual or {"f1": min(first.evaluation.margins.values())}
        as_truth = replace(person.marks.without_scores(), notices=())
        against_person = _rescored(candidate, as_truth, candidate.marks)
    weights = first.submission.info.weights_hash
    same_model = weights is not None and weights == second.submission.info.weights_hash
    gated = usual | dict(margins or {})
    comparison = Comparison(
        first=first,
        second=second,
        differences=differences(first.evidence, second.evidence, first.specimens),
        verdict=judge(
            baseline.evidence,
            candidate.evidence,
            first.specimens,
            gated,
            fixed_set=fixed_set,
            same_model=same_model,
        ),
        most_different=_most_different(first, second, list(gated)),
        common_floor=_common_floor(first, second),
        against_person=against_person,
        notices=notices,
    )
    anchored = first.evaluation.dataset.suggested.intersection(x.id for x in first.truth.samples)
    if person and anchored and comparison.verdict.outcome == "PASS":
        return comparison.overruled(
            "INCONCLUSIVE",
            "the truth began as a model's marks, so a model is nearer to it than any person. Let "
            "the first reader read with --blind too",
        )
    return comparison


def on_images(scored: Scored, ids: set[str]) -> Scored:
    """The same contender, scored on these images alone."""
    kept = [index for index, sample in enumerate(scored.truth.samples) if sample.id in ids]
    if len(kept) == len(scored.truth.samples):
        return scored
    return _rescored(scored, scored.truth.select(kept), scored.marks.select(kept))


def _on_common_images(first: Scored, second: Scored) -> tuple[Scored, Scored, tuple[str, ...]]:
    ours, theirs = ({sample.id for sample in each.truth.samples} for each in (first, second))
    noun, total = first.evaluation.image_noun, len(first.evaluation.dataset.samples)
    if not (common := ours & theirs):
        raise NotOnThisDataError(
            f"{first.result.model} and {second.result.model} have no {noun} in common."
        )
    notice = f"Compared on the {counted(len(common), noun)} that both cover, of {total:,}."
    notices = (notice,) if len(common) < total else ()
    return on_images(first, common), on_images(second, common), notices


def _rescored(scored: Scored, truth: Annotations, marks: Annotations) -> Scored:
    evaluation, result = scored.evaluation, scored.result
    # The marks are joined already, and have the truth's class ids.
    options = replace(evaluation.options, first_class_id=None)
    return score_submission(
        replace(evaluation, dataset=replace(evaluation.dataset, truth=truth), options=options),
        replace(scored.submission, marks=marks),
        Threshold(result.threshold, result.threshold_source),
        result.leakage,
    )


def _most_different(first: Scored, second: Scored, gated: list[str]) -> list[ImageDifference]:
    ours, theirs = first.evidence.per_sample(), second.evidence.per_sample()
    metric = next((name for name in (*gated, "f1") if name in ours), next(iter(ours)))
    gap = np.nan_to_num(np.abs(theirs[metric] - ours[metric]))
    return [
        ImageDifference(
            first.truth.samples[row].id,
            metric,
            float(ours[metric][row]),
            float(theirs[metric][row]),
        )
        for row in np.argsort(-gap, kind="stable")[:_MOST_DIFFERENT]
        if gap[row] > 0
    ]


def _common_floor(first: Scored, second: Scored) -> CommonFloor | None:
    low, high = first.result.score_floor, second.result.score_floor
    if low is None or high is None or low == high:
        return None
    floor = max(low, high)
    # A model whose own threshold lies under the floor scores on another scale.
    for result in (first.result, second.result):
        if result.threshold_source in ("model", "validation") and (result.threshold or 0) < floor:
            return None
    ours, theirs = first.evidence.cut_at(floor), second.evidence.cut_at(floor)
    if ours is None or theirs is None:
        return None
    tables = [
        estimate(ours, first.specimens),
        estimate(theirs, first.specimens),
        differences(ours, theirs, first.specimens),
    ]
    only_ap: list[Metrics] = [{k: v for k, v in x.items() if k in ("ap50", "ap")} for x in tables]
    return CommonFloor(floor, *only_ap)
