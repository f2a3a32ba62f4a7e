"""Is it the same individual? Pairs by the gap between their frames, and searches of a gallery."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from sclerobench.core.annotations import Annotations
from sclerobench.core.arrays import Array, Bools, Floats, Ints, ratio
from sclerobench.core.errors import InputError, counted
from sclerobench.core.evidence import Detail, Evidence, Metric, weighted_sum
from sclerobench.tasks.classification import metrics as class_metrics
from sclerobench.tasks.classification.metrics import binary_rates, weighted_auc
from sclerobench.tasks.identity.annotations import (
    COPY,
    SEARCH,
    STRANGER,
    Identities,
    Pairs,
    gap_name,
)

_OF_CLASSES = ("accuracy", "precision", "recall", "f1", "specificity", "lr_plus", "auc")
_COUNTS = ("tp", "fp", "fn", "tn")
_ELSEWHERE = -1
_FALSE_MATCHES = {"found_at_1": 0.01, "found_at_5": 0.05}


@dataclass(frozen=True, eq=False, kw_only=True)
class PairEvidence(Evidence):
    """A pair belongs to its first image, and counts as often as both its individuals do."""

    METRICS: ClassVar[dict[str, Metric]] = {
        **{name: class_metrics.METRICS[name] for name in _OF_CLASSES},
        "top1": Metric("Top-1", "higher"),
        "top5": Metric("Top-5", "higher"),
        "map": Metric("mAP", "higher"),
        "found_at_1": Metric("Found at 1%", "higher"),
        "found_at_5": Metric("Found at 5%", "higher"),
        **{name: class_metrics.METRICS[name] for name in _COUNTS},
    }

    first: Ints
    second: Ints
    """Both index the samples. The second is -1 where a selection has left it out."""
    gap: Ints
    same: Bools
    score: Array
    threshold: float | None
    has_scores: bool
    rank: Floats
    """For each sample as a query, the place of its individual. NaN if it is no query."""
    average_precision: Floats
    candidates: Floats
    """The individuals in each query's gallery."""
    own_score: Floats | None = None
    stranger_score: Floats | None = None
    """A query's best score without its own individual. Records of 0.1.0 have neither."""

    def __len__(self) -> int:
        return len(self.rank)

    def reduce(self, groups: Ints, weights: Floats) -> dict[str, Floats]:
        headline = self._headline()
        ours = groups[headline.first]
        theirs = np.where(headline.second == _ELSEWHERE, ours, groups[headline.second])
        couples, couple = np.unique(ours * weights.shape[1] + theirs, return_inverse=True)
        ours, theirs = np.divmod(couples, weights.shape[1])
        both = weights[:, ours] * np.where(ours == theirs, 1, weights[:, theirs])
        tp, fp, fn, tn = (weighted_sum(each, couple, both) for each in headline._cells())
        found = binary_rates(tp, fp, fn, tn, fp + tn)
        found["accuracy"] = ratio(tp + tn, tp + fp + fn + tn)
        if self.has_scores:
            found["auc"] = weighted_auc(headline.score, headline.same, couple, both)
        else:
            found["auc"] = np.full(len(weights), np.nan)
        queries = weighted_sum(~np.isnan(self.rank), groups, weights)
        for name, values in self._searches().items():
            found[name] = ratio(weighted_sum(np.nan_to_num(values), groups, weights), queries)
        for name, rate in _FALSE_MATCHES.items():
            found[name] = self._found_at(rate, groups, weights)
        return found

    def bearing(self) -> dict[str, Bools]:
        return super().bearing() | dict.fromkeys(_FALSE_MATCHES, ~np.isnan(self.rank))

    def totals(self) -> dict[str, float]:
        cells = zip(_COUNTS, self._headline()._cells(), strict=True)
        return {name: math.nan if self.threshold is None else int(x.sum()) for name, x in cells}

    def per_sample(self) -> dict[str, Floats]:
        headline = self._headline()
        tp, fp, fn, tn = (np.bincount(headline.first, x, len(self)) for x in headline._cells())
        return {"accuracy": ratio(tp + tn, tp + fp + fn + tn), **self._searches()}

    def select(self, samples: Ints) -> Self:
        # The extra place keeps a second image that is already elsewhere there.
        moved = np.full(len(self) + 1, _ELSEWHERE)
        moved[samples] = np.arange(len(samples))
        renumbered = replace(
            self,
            first=moved[self.first],
            second=moved[self.second],
            rank=self.rank[samples],
            average_precision=self.average_precision[samples],
            candidates=self.candidates[samples],
            own_score=None if self.own_score is None else self.own_score[samples],
            stranger_score=None if self.stranger_score is None else self.stranger_score[samples],
        )
        return renumbered._rows(renumbered.first != _ELSEWHERE)

    def best_threshold(self) -> float | None:
        headline = self._headline()
        scored = np.isfinite(headline.score)
        return class_metrics.best_f1_threshold(headline.score[scored], headline.same[scored])

    def scores_by_truth(self) -> tuple[Array, Array]:
        headline = self._headline()
        return headline.score[headline.same], headline.score[~headline.same]

    def strata(self) -> dict[str, dict[str, Self]]:
        nothing = np.full(len(self), np.nan)
        pairs = replace(self, rank=nothing, average_precision=nothing, candidates=nothing)
        gaps = np.unique(self.gap).tolist()
        return {"gap": {gap_name(gap): pairs._rows(self.gap == gap) for gap in gaps}}

    def details(self) -> list[Detail]:
        headline = self._headline()
        text = (
            f"The totals rest on {counted(int(headline.same.sum()), 'matched pair')} of different "
            f"images and {int((~headline.same).sum()):,} unmatched. Turned copies count only at "
            "gap 0."
        )
        found = [Detail("pairs", text)]
        if self.threshold is None:
            found.append(Detail("threshold", "For F1, give --threshold or --val-data."))
        elif self.has_scores and len(np.unique(headline.score >= self.threshold)) == 1:
            text = "At this threshold every pair gets the same answer. Choose one with --val-data."
            found.append(Detail("threshold", text))
        if len(sizes := self.candidates[~np.isnan(self.rank)]):
            text = (
                f"{counted(len(sizes), 'query')}, each against a gallery of {sizes.mean():.0f} "
                f"individuals on average. Guessing has a top-1 of {np.mean(1 / sizes):.3f} and a "
                f"top-5 of {np.minimum(5 / sizes, 1).mean():.3f}."
            )
            found.append(Detail("search", text))
        return found

    def _found_at(self, rate: float, groups: Ints, weights: Floats) -> Floats:
        """The share of queries whose own individual comes first, above all but `rate` of strangers.

        NaN with too few queries for one false match to be within the rate.
        """
        queries = np.flatnonzero(~np.isnan(self.rank))
        allowed = math.floor(rate * len(queries) + 1e-9)
        if self.own_score is None or self.stranger_score is None or not allowed:
            return np.full(len(weights), np.nan)
        queries = queries[np.argsort(-self.stranger_score[queries], kind="stable")]
        counts = weights[:, groups[queries]]
        threshold = self.stranger_score[queries[(counts.cumsum(axis=1) > allowed).argmax(axis=1)]]
        is_found = (self.rank[queries] == 1) & (self.own_score[queries] > threshold[:, None])
        return ratio((counts * is_found).sum(axis=1), counts.sum(axis=1))

    def _headline(self) -> Self:
        """Without the copies, which are too easy to count, unless there is nothing else."""
        return self._rows(self.gap != COPY) if self.gap.any() else self

    def _rows(self, kept: Bools) -> Self:
        return replace(
            self,
            first=self.first[kept],
            second=self.second[kept],
            gap=self.gap[kept],
            same=self.same[kept],
            score=self.score[kept],
        )

    def _cells(self) -> list[Bools]:
        """TP, FP, FN and TN. With no threshold no pair is any of them."""
        if self.threshold is None:
            return [np.zeros_like(self.same)] * len(_COUNTS)
        called = self.score.astype(np.float64) >= self.threshold
        return [called & self.same, called & ~self.same, ~called & self.same, ~called & ~self.same]

    def _searches(self) -> dict[str, Floats]:
        within = {f"top{k}": np.where(np.isnan(self.rank), np.nan, self.rank <= k) for k in (1, 5)}
        return within | {"map": self.average_precision}


EVIDENCE = PairEvidence


def evaluate(
    truth: Annotations, predicted: Annotations, *, threshold: float | None
) -> PairEvidence:
    """A pair is called the same individual from `threshold` upwards."""
    if not (isinstance(truth, Identities) and isinstance(predicted, Pairs)):
        raise InputError("The pairs evaluator scores pairs of images against their identities.")
    individual = np.unique(truth.individuals(), return_inverse=True)[1]
    pairs = predicted.rows(predicted.gap < SEARCH)
    searches = predicted.rows((predicted.gap == SEARCH) & predicted.has_scores)
    rank, average_precision, candidates, own, stranger = _search_outcomes(searches, individual)
    alone = predicted.rows(predicted.gap == STRANGER)
    stranger[alone.first] = alone.score
    return PairEvidence(
        first=pairs.first,
        second=pairs.second,
        gap=pairs.gap,
        same=individual[pairs.first] == individual[pairs.second],
        score=pairs.score,
        threshold=threshold if predicted.has_scores else 0.5,
        has_scores=predicted.has_scores,
        rank=rank,
        average_precision=average_precision,
        candidates=candidates,
        own_score=own,
        stranger_score=stranger,
    )


def _search_outcomes(searches: Pairs, individual: Ints) -> tuple[Floats, ...]:
    """For each sample: its rank, average precision, gallery size, own score and best other score.

    Individuals are ranked by their best image. A tie counts against the model, so that one which
    gives every pair the same score earns nothing. NaN where a sample has no match to find.
    """
    rank, average_precision, candidates, best, stranger = np.full((5, len(individual)), np.nan)
    for query, rows in searches.by_first():
        score, whose = searches.score[rows], individual[searches.second[rows]]
        own = score[whose == individual[query]]
        if len(own):
            rank[query] = len(np.unique(whose[score >= own.max()]))
            found, returned = ((each >= own[:, None]).sum(axis=1) for each in (own, score))
            average_precision[query] = np.mean(found / returned)
            candidates[query] = len(np.unique(whose))
            best[query] = own.max()
            stranger[query] = score[whose != individual[query]].max(initial=-np.inf)
    return rank, average_precision, candidates, best, stranger
