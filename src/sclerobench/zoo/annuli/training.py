"""Training annulusnet."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import TypeVar

import msgspec
import numpy as np
import torch
from torch.nn import functional

from sclerobench.core.arrays import Array
from sclerobench.core.names import fold
from sclerobench.core.progress import progress
from sclerobench.zoo.annuli import network
from sclerobench.zoo.annuli.calibration import calibrated
from sclerobench.zoo.annuli.examples import Example, foreign, varied
from sclerobench.zoo.annuli.lives import Lives
from sclerobench.zoo.annuli.model import Annulusnet, Covariates, Facts, traits

_FEWEST_TO_LEARN = 10
"""Fish of one site, or with one kind of mark. As many of one age make it a tested age."""
_FOREIGN_SHARE = 0.12
_MARK_WEIGHT = 1.5
_NO_AGE = -100

Key = TypeVar("Key", int, str)
Draw = Callable[[np.random.Generator], Example]


class AnnulusnetConfig(msgspec.Struct, frozen=True):
    """What a config of annulusnet sets."""

    members: int
    width: int
    steps: int
    batch: int
    learning_rate: float
    detected_share: float
    """Of the examples, which get a detector's errors."""
    covariates: bool
    """Whether to use the fish's length and site."""
    age_shares: tuple[float, ...] = ()
    """If set, salmon of each sea age from 0 are spliced together in these shares."""


def fit(
    fish: Sequence[Example],
    specimens: Sequence[str],
    settings: AnnulusnetConfig,
    *,
    at_sea: bool,
    seed: int,
    start: Annulusnet | None = None,
) -> Annulusnet:
    """Each network leaves out one fold of the specimens, which then calibrates the confidence."""
    rng = np.random.default_rng(seed)
    if not settings.covariates:
        fish = [replace(each, length=None, site=None) for each in fish]
    facts = _facts(rng, fish, settings, at_sea)
    oldest = max(max(each.winters or 0, each.river_winters or 0) for each in fish)
    ages = max(oldest + 1, len(settings.age_shares))
    names, numbers = np.unique(specimens, return_inverse=True)
    folds = rng.permutation(len(names))[numbers] % settings.members
    members = []
    with progress("Training", settings.members * settings.steps) as advance:
        for member in range(settings.members):
            covariates = len(facts.covariates.of(fish[0].circuli))
            weights = network.initial_weights(rng, settings.width, covariates, ages)
            earlier = start.members[member % len(start.members)] if start else {}
            weights |= {k: v for k, v in earlier.items() if v.shape == weights[k].shape}
            draw = _drawing(list(compress(fish, folds != member)), settings)
            members.append(_trained(rng, weights, draw, facts.covariates, settings, advance))
    unseen = [list(compress(fish, folds == member)) for member in range(len(members))]
    return Annulusnet(members, calibrated(rng, members, unseen, facts, settings.age_shares))


def _drawing(fish: Sequence[Example], settings: AnnulusnetConfig) -> Draw:
    lives = Lives(fish, settings.age_shares) if settings.age_shares else None

    def draw(rng: np.random.Generator) -> Example:
        example = lives.draw(rng) if lives else fish[int(rng.integers(len(fish)))]
        # One model then serves with either, both or neither.
        hidden = rng.random()
        if hidden < 0.4:
            length, site = example.length, example.site
            length, site = length if hidden < 0.06 else None, site if hidden > 0.34 else None
            example = replace(example, length=length, site=site)
        return example

    return draw


def _facts(
    rng: np.random.Generator, fish: Sequence[Example], settings: AnnulusnetConfig, at_sea: bool
) -> Facts:
    def enough(values: Sequence[object]) -> bool:
        return sum(each is not None for each in values) >= min(_FEWEST_TO_LEARN, len(fish))

    def common(counts: Counter[Key]) -> tuple[Key, ...]:
        return tuple(sorted(key for key, count in counts.items() if count >= _FEWEST_TO_LEARN))

    lengths = [each.length for each in fish if each.length]
    shortest, longest = np.quantile(lengths or [0], [0.001, 0.999]).tolist()
    draw = _drawing(fish, settings)
    drawn = [varied(rng, draw(rng), settings.detected_share) for _ in range(3000)]
    low, high = np.quantile([traits(np.cumsum(x.gaps)) for x in drawn], [0.001, 0.999], axis=0)
    years = [year for each in drawn for year in np.diff(each.annuli or []).tolist()]
    marks = zip(*((x.first_marine, x.annuli, x.river_annuli) for x in fish), strict=True)
    return Facts(
        covariates=Covariates(
            circuli=float(np.median([len(each.gaps) for each in fish])),
            lengths=(shortest, longest) if enough(lengths) else None,
            sites=common(Counter(fold(each.site) for each in fish if each.site)),
        ),
        at_sea=at_sea,
        marks=tuple(kind for kind, found in enumerate(marks) if enough(found)),
        counts_river_winters=at_sea and enough([each.river_winters for each in fish]),
        shortest_year=max(1, int(0.8 * np.quantile(years or [1], 0.01))),
        # A detector can be smoother than a person's clicks, so evenness has more room.
        usual=tuple(zip((low * (0.9, 0.5, 0)).tolist(), (high * 1.1).tolist(), strict=True)),
        tested_ages=common(Counter(each.winters for each in fish if each.winters is not None)),
    )


def _trained(
    rng: np.random.Generator,
    initial: Mapping[str, Array],
    draw: Draw,
    covariates: Covariates,
    settings: AnnulusnetConfig,
    advance: Callable[[], object],
) -> dict[str, Array]:
    weights = {name: torch.tensor(each, requires_grad=True) for name, each in initial.items()}
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.learning_rate, total_steps=settings.steps, pct_start=0.1
    )
    for _ in range(settings.steps):
        drawn = (draw(rng) for _ in range(settings.batch))
        drawn = (foreign(rng, each) if rng.random() < _FOREIGN_SHARE else each for each in drawn)
        examples = [varied(rng, each, settings.detected_share) for each in drawn]
        optimiser.zero_grad()
        _loss(weights, examples, covariates).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(weights.values(), 2)
        optimiser.step()
        schedule.step()
        advance()
    return {name: each.detach().numpy() for name, each in weights.items()}


def _loss(
    weights: Mapping[str, torch.Tensor], examples: Sequence[Example], covariates: Covariates
) -> torch.Tensor:
    fish = [each.circuli for each in examples]
    batch = network.encoded([each.positions for each in fish])
    given = torch.tensor(list(map(covariates.of, fish)), dtype=torch.float32)
    outputs = network.forward(weights, torch.from_numpy(batch), given, torch)

    marks = np.zeros((len(examples), batch.shape[1] + 2, len(network.MARKS)), np.float32)
    known = np.zeros_like(marks[:, :1])
    for row, each in enumerate(examples):
        marine = None if each.first_marine is None else [each.first_marine]
        for kind, found in enumerate((marine, each.annuli, each.river_annuli)):
            known[row, 0, kind] = _MARK_WEIGHT * (found is not None)
            for index in found or ():
                start = batch.shape[1] - len(each.gaps) + index
                marks[row, start : start + 3, kind] += (0.25, 0.5, 0.25)

    def yes_or_no(logits: torch.Tensor, truth: object, weight: object) -> torch.Tensor:
        truth, weight = (torch.tensor(each, dtype=torch.float32) for each in (truth, weight))
        return functional.binary_cross_entropy_with_logits(logits, truth, weight, reduction="sum")

    def count(logits: torch.Tensor, ages: Sequence[int | None]) -> torch.Tensor:
        truth = torch.tensor([_NO_AGE if each is None else each for each in ages])
        return functional.cross_entropy(logits, truth, ignore_index=_NO_AGE, reduction="sum")

    unmarked = [len(each.annuli or ()) < (each.winters or 0) for each in examples]
    total = (
        yes_or_no(outputs.marks, marks[:, 1:-1].clip(0, 1), known * batch[..., -1:])
        + count(outputs.winters, [each.winters for each in examples])
        + count(outputs.river_winters, [each.river_winters for each in examples])
        + yes_or_no(outputs.unmarked, unmarked, [each.annuli is not None for each in examples])
        + yes_or_no(outputs.foreign, [each.foreign for each in examples], 1)
    )
    return total / len(examples)
