"""How far to trust annulusnet, from real fish that each of its networks did not learn from."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from sclerobench.core.arrays import Array, Floats
from sclerobench.tasks.series.annotations import Ageing, Circuli
from sclerobench.zoo.annuli.examples import Example, misdetected
from sclerobench.zoo.annuli.model import Annulusnet, Facts, HeldOut, softmax
from sclerobench.zoo.annuli.network import Outputs

_MOST_WRONG = 0.01
"""Of the fish that need no person."""
_LEAST_CONFIDENCE = 0.95
"""Other years and other stocks are harder than the training fish."""
_NEVER = 2.0

Seen = list[tuple[Circuli, Outputs]]


def calibrated(
    rng: np.random.Generator,
    members: Sequence[Mapping[str, Array]],
    unseen: Sequence[Sequence[Example]],
    facts: Facts,
    age_shares: Sequence[float],
) -> Facts:
    """Set the temperature and the limits. `unseen` has each member's fold of the fish."""
    fish = [each for part in unseen for each in part]

    def read(view: Callable[[Circuli], Circuli]) -> Seen:
        found: Seen = []
        for member, part in zip(members, unseen, strict=True):
            shown = [view(each.circuli) for each in part]
            found += zip(shown, Annulusnet([member], facts).outputs(shown), strict=True)
        return found

    alone, helped = read(lambda each: Circuli(each.positions)), read(lambda each: each)
    detected = read(lambda x: x._replace(positions=misdetected(rng, x.positions, 0.05, 0.05)))
    truth = np.array([each.winters for each in fish])
    weight = np.ones(len(fish))
    if age_shares:
        # Ages count as they did in training, so that a rare age is not outvoted.
        weight = np.take(age_shares, truth, mode="clip") / np.bincount(truth)[truth]
    logits = np.array([[x.winters for _, x in view] for view in (alone, helped, detected)])

    def surprise(temperature: float) -> float:
        chances = softmax(logits / temperature)[:, np.arange(len(fish)), truth]
        return float(-np.log(chances + 1e-9).sum(axis=0) @ weight)

    facts = replace(
        facts,
        temperature=float(min(np.geomspace(1, 8, 41), key=surprise)),
        most_foreign=max(0.0, float(np.quantile([x.foreign for _, x in alone], 0.99))),
    )
    model = Annulusnet(members, facts)
    record, with_length = (
        _record([model.ageing(*each) for each in view], fish, weight / weight.mean())
        for view in (alone, helped)
    )
    uses_length = facts.covariates.lengths is not None
    return replace(facts, record=record, record_with_length=with_length if uses_length else None)


def _record(ageings: Sequence[Ageing], fish: Sequence[Example], weight: Floats) -> HeldOut:
    right = np.array(list(map(_is_right, ageings, fish)))
    confidence = np.array([0 if each.flags else each.confidence for each in ageings])
    order = np.argsort(-confidence)
    # One more error than was seen, so that a few lucky fish cannot earn trust.
    wrong = (1 + np.cumsum(weight[order] * ~right[order])) / np.cumsum(weight[order])
    least = max(_LEAST_CONFIDENCE, confidence[order][wrong <= _MOST_WRONG].min(initial=_NEVER))
    ok = confidence >= least
    return HeldOut(float(least), len(fish), int(right.sum()), int(ok.sum()), int(right[ok].sum()))


def _is_right(ageing: Ageing, fish: Example) -> bool:
    river = {ageing.river_age, fish.river_winters} - {None}
    return ageing.winters == fish.winters and len(river) < 2
