"""`compare`: two contenders on the same images, or a model beside a second person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from sclerobench.benchmarks.contenders import Contender, enter
from sclerobench.benchmarks.data import Data
from sclerobench.benchmarks.exam import Exam, Options, exams
from sclerobench.benchmarks.result import Metrics, Scored
from sclerobench.benchmarks.running import on_each, score_all
from sclerobench.benchmarks.scoring import Threshold, score_entry
from sclerobench.core.annotations import Annotations
from sclerobench.core.boxes import Boxes
from sclerobench.core.errors import InputError, NotOnThisDataError, counted
from sclerobench.evaluators.detection import HIT, DetectionEvidence
from sclerobench.stats.estimates import differences, estimate
from sclerobench.stats.verdicts import Verdict, judge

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
        """The contender that the paired interval of the lead metric favours, if either."""
        gap = self.differences.get(self.lead_metric)
        way = self.first.evidence.METRICS[self.lead_metric].better
        if gap is None or gap.low is None or gap.high is None or way == "zero":
            return None
        if gap.low <= 0 <= gap.high:
            return None
        return self.second if (gap.low > 0) == (way == "higher") else self.first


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

    def on(exam: Exam) -> list[Comparison]:
        # People first: finding that one is absent should not cost a training.
        order = sorted(range(len(contenders)), key=lambda i: "labeller:" not in str(contenders[i]))
        entries = {index: enter(contenders[index], exam, role_needed=True) for index in order}
        first, *others = score_all(exam, contenders, [entries[i] for i in sorted(entries)])
        return [paired(first, other, margins) for other in others]

    found = on_each(exams(benchmark, data, options, guess_specimens=False), on)
    return [comparison for each in found for comparison in each]


def paired(
    first: Scored, second: Scored, margins: Mapping[str, float] | None, *, fixed_set: bool = False
) -> Comparison:
    """Compare on the images that both cover. `margins` add to the card's, or replace them."""
    first, second, notices = _on_common_images(first, second)
    people = [each for each in (second, first) if each.entry.kind == "labeller"]
    baseline, candidate, usual = first, second, first.exam.margins
    if people:
        baseline, candidate = people[0], first if people[0] is second else second
        # People give no scores, so no AP.
        usual = {m: v for m, v in usual.items() if baseline.result.metrics[m].value is not None}
        usual = usual or {"f1": min(first.exam.margins.values())}
    weights = first.entry.info.weights_hash
    same_model = weights is not None and weights == second.entry.info.weights_hash
    gated = usual | dict(margins or {})
    return Comparison(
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
        against_person=_rescored(candidate, _as_truth(baseline), candidate.marks)
        if people
        else None,
        notices=notices,
    )


def on_images(scored: Scored, ids: set[str]) -> Scored:
    """The same contender, scored on these images alone."""
    kept = [index for index, sample in enumerate(scored.truth.samples) if sample.id in ids]
    if len(kept) == len(scored.truth.samples):
        return scored
    return _rescored(scored, scored.truth.select(kept), scored.marks.select(kept))


def _on_common_images(first: Scored, second: Scored) -> tuple[Scored, Scored, tuple[str, ...]]:
    ours, theirs = ({sample.id for sample in each.truth.samples} for each in (first, second))
    noun, common, total = first.exam.image_noun, ours & theirs, len(first.exam.dataset.samples)
    if not common:
        raise NotOnThisDataError(
            f"{first.result.model} and {second.result.model} have no {noun} in common."
        )
    notice = f"Compared on the {counted(len(common), noun)} that both cover, of {total:,}."
    notices = (notice,) if len(common) < total else ()
    return on_images(first, common), on_images(second, common), notices


def _as_truth(person: Scored) -> Annotations:
    marks = replace(person.marks, notices=())
    return replace(marks, score=None) if isinstance(marks, Boxes) else marks


def _rescored(scored: Scored, truth: Annotations, marks: Annotations) -> Scored:
    exam = replace(scored.exam, dataset=replace(scored.exam.dataset, truth=truth))
    result = scored.result
    threshold = Threshold(result.threshold, result.threshold_source)
    return score_entry(exam, replace(scored.entry, marks=marks), threshold, result.leakage)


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


def _can_be_cut(evidence: DetectionEvidence, floor: float) -> bool:
    """A floor that takes most of a model's hits is on another scale than its scores."""
    if evidence.score is None or ((evidence.score < 0) | (evidence.score > 1)).any():
        return False
    hits = evidence.score[evidence.outcome == HIT]
    return bool(2 * (hits >= floor).sum() >= len(hits))


def _common_floor(first: Scored, second: Scored) -> CommonFloor | None:
    floors = {first.result.score_floor, second.result.score_floor}
    ours, theirs = first.evidence, second.evidence
    if None in floors or len(floors) == 1:
        return None
    if not (isinstance(ours, DetectionEvidence) and isinstance(theirs, DetectionEvidence)):
        return None
    floor = max(each or 0.0 for each in floors)
    if not all(_can_be_cut(each, floor) for each in (ours, theirs)):
        return None
    ours, theirs = ours.above(floor), theirs.above(floor)
    tables = [
        estimate(ours, first.specimens),
        estimate(theirs, first.specimens),
        differences(ours, theirs, first.specimens),
    ]
    only_ap: list[Metrics] = [{k: v for k, v in x.items() if k in ("ap50", "ap")} for x in tables]
    return CommonFloor(floor, *only_ap)
