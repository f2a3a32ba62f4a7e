"""A trained annulusnet: its networks' outputs as marks, an age, a confidence and flags."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from sclerobench.core.arrays import Array, Floats
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.names import fold
from sclerobench.core.provenance import ModelInfo
from sclerobench.tasks.series.annotations import Ageing, Circuli
from sclerobench.zoo.annuli import network
from sclerobench.zoo.annuli.network import Outputs
from sclerobench.zoo.checkpoints import read_tensors, write_checkpoint

_VERSION = 1
_BATCH = 32
_DISPUTED = 0.1
"""A transect that gives the scale's age a lower chance than this speaks against it."""
_WITHIN_TWO = (0.8, 0.95, 1, 0.95, 0.8)
"""A mark goes where the reader's is most likely to lie within two circuli."""

Range = tuple[float, float]


class Doubt(StrEnum):
    """Why a person should read the scale."""

    DOUBTFUL = "doubtful_annuli"
    UNTESTED = "untested_age"
    UNFAMILIAR = "unfamiliar_fish"
    UNUSUAL_LENGTH = "unusual_length"


class Covariates(msgspec.Struct, frozen=True):
    """What the training fish were like, to put a new fish's numbers on the same scale."""

    circuli: float
    lengths: Range | None = None
    sites: tuple[str, ...] = ()

    def usual_length(self, length: float) -> bool:
        return self.lengths is None or 0.8 * self.lengths[0] <= length <= 1.25 * self.lengths[1]

    def of(self, fish: Circuli) -> list[float]:
        """A length in another unit, or a new site, counts as not given."""
        length = [0.0, 0.0]
        if self.lengths and fish.length and self.usual_length(fish.length):
            low, high = np.log(self.lengths)
            length = [1, 8 * (math.log(fish.length) - (low + high) / 2) / max(high - low, 0.1)]
        sites = [float(fold(fish.site or "") == each) for each in self.sites]
        return [3.5 * math.log(len(fish.positions) / self.circuli), *length, *sites]


class HeldOut(msgspec.Struct, frozen=True):
    """How the networks did on the training fish that each of them had not seen."""

    least_confidence: float
    """Below this, a fish goes to a person."""
    fish: int
    right: int
    ok: int
    ok_and_right: int


class Facts(msgspec.Struct, frozen=True, kw_only=True):
    """All that a checkpoint holds besides the weights."""

    version: int = _VERSION
    covariates: Covariates
    at_sea: bool
    """The winters that it counts are those at sea."""
    marks: tuple[int, ...]
    """The `network.MARKS` that it was taught."""
    counts_river_winters: bool
    shortest_year: int
    """In circuli."""
    usual: tuple[Range, ...]
    """The range of each of the `traits`."""
    tested_ages: tuple[int, ...]
    temperature: float = 1.0
    most_foreign: float = 0.0
    record: HeldOut | None = None
    record_with_length: HeldOut | None = None

    def described(self) -> Iterator[str]:
        """How often it is right, for the user."""
        helped = " from spacings alone" if self.record_with_length else ""
        for record, how in ((self.record, helped), (self.record_with_length, " with a length")):
            if record is None:
                continue
            trusted = "That earns no fish the status ok, so a person must check them all."
            if record.ok:
                trusted = (
                    f"It gave ok to {record.ok / record.fish:.0%}, and "
                    f"{record.ok_and_right / record.ok:.1%} of those were right."
                )
            yield (
                f"In cross-validation on its {record.fish:,} training scales, the model's "
                f"{'sea ' * self.at_sea}age{how} was right for {record.right / record.fish:.1%}. "
                f"{trusted}"
            )
        if self.tested_ages:
            ages = some_of(self.tested_ages, 20)
            yield f"Enough real fish tested only these {'sea ' * self.at_sea}ages: {ages}."


def traits(positions: Floats) -> list[float]:
    """The number of circuli, how uneven their spacing is, and how wide the widest gap is."""
    logs = np.log(np.diff(positions))
    widest = math.exp(logs.max() - np.sort(logs)[-1 - len(logs) // 5])
    return [len(positions), float(np.abs(np.diff(logs)).mean()), widest]


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return shares


@dataclass(frozen=True)
class Annulusnet:
    """Several networks, each trained without one fold of the fish. Their logits are averaged."""

    members: Sequence[Mapping[str, Array]]
    facts: Facts

    @classmethod
    def read(cls, path: Path) -> Self:
        tensors = read_tensors(path)
        try:
            facts = msgspec.json.decode(tensors.pop("facts").tobytes(), type=Facts)
        except (KeyError, msgspec.DecodeError) as error:
            raise InputError(f"{path}: these are not weights of an annulus model.") from error
        if facts.version != _VERSION:
            raise InputError(f"{path} was written by a later sclerobench. Upgrade to use it.")
        count = len(tensors["stem.bias"])
        return cls([{name: each[i] for name, each in tensors.items()} for i in range(count)], facts)

    def write(self, path: Path, info: ModelInfo) -> None:
        tensors = {name: np.stack([x[name] for x in self.members]) for name in self.members[0]}
        facts = np.frombuffer(msgspec.json.encode(self.facts), np.uint8)
        write_checkpoint(path, {**tensors, "facts": facts}, info, ())

    def predict(self, fish: Sequence[Circuli]) -> list[Ageing]:
        lines = [x._replace(positions=each) for x in fish for each in (x.positions, *x.beside)]
        found = iter(self.outputs(lines))
        return [self.ageing(each, *islice(found, 1 + len(each.beside))) for each in fish]

    def outputs(self, lines: Sequence[Circuli]) -> list[Outputs]:
        order = sorted(range(len(lines)), key=lambda index: len(lines[index].positions))
        found: dict[int, Outputs] = {}
        for start in range(0, len(order), _BATCH):
            chosen = order[start : start + _BATCH]
            found |= zip(chosen, self._outputs([lines[index] for index in chosen]), strict=True)
        return [found[index] for index in range(len(lines))]

    def _outputs(self, lines: Sequence[Circuli]) -> list[Outputs]:
        batch = network.encoded([each.positions for each in lines])
        covariates = np.array(list(map(self.facts.covariates.of, lines)), np.float32)
        answers = (network.forward(each, batch, covariates, np) for each in self.members)
        means = (np.mean(each, axis=0, dtype=np.float64) for each in zip(*answers, strict=True))
        rows = (Outputs(*row) for row in zip(*means, strict=True))
        return [
            row._replace(marks=row.marks[-len(line.positions) :])
            for line, row in zip(lines, rows, strict=True)
        ]

    def ageing(self, fish: Circuli, *transects: Outputs) -> Ageing:
        """The marks are those of the first transect, and the age is that of all together."""
        facts, positions = self.facts, fish.positions
        marks, *rest = zip(*transects, strict=True)
        outputs = Outputs(marks[0], *(sum(each) / len(each) for each in rest))
        chances = softmax(outputs.winters / facts.temperature)
        winters, confidence = int(chances.argmax()), float(chances.max())
        river_age = None
        if facts.counts_river_winters:
            chances = softmax(outputs.river_winters / facts.temperature)
            river_age, confidence = int(chances.argmax()), confidence * float(chances.max())

        near = [
            np.convolve(1 / (1 + np.exp(-each.clip(-30, 30))), _WITHIN_TWO)[2:-2]
            for each in outputs.marks.T
        ]
        marine = -1
        if network.FIRST_MARINE in facts.marks:
            marine = int(near[network.FIRST_MARINE].argmax())
        annuli, no_room = None, False
        marked = max(0, winters - int(outputs.unmarked > 0))
        if network.ANNULUS in facts.marks:
            later = _peaks(near[network.ANNULUS], marked, facts.shortest_year, marine + 1)
            no_room = len(later) < marked
            if network.RIVER_ANNULUS in facts.marks and marine > 0:
                later += _peaks(near[network.RIVER_ANNULUS][:marine], river_age or 0, 3)
            annuli = None if no_room else tuple(positions[sorted(later)].tolist())

        helped = fish.length and facts.covariates.usual_length(fish.length)
        record = (facts.record_with_length if helped else None) or facts.record
        unsure = record is not None and confidence < record.least_confidence
        disputed = any(softmax(each.winters)[winters] < _DISPUTED for each in transects)
        raised = {
            Doubt.UNFAMILIAR: outputs.foreign > facts.most_foreign or not self._is_usual(positions),
            Doubt.DOUBTFUL: unsure or disputed or no_room,
            Doubt.UNTESTED: winters not in facts.tested_ages,
            Doubt.UNUSUAL_LENGTH: fish.length and not helped,
        }
        whole = None if river_age is None else river_age + winters
        return Ageing(
            annuli=annuli,
            first_marine=float(positions[marine]) if marine >= 0 else None,
            age=whole if facts.at_sea else winters,
            river_age=river_age,
            sea_age=winters if facts.at_sea else None,
            confidence=round(confidence, 4),
            flags=tuple(str(flag) for flag, is_raised in raised.items() if is_raised),
        )

    def _is_usual(self, positions: Floats) -> bool:
        pairs = zip(traits(positions), self.facts.usual, strict=True)
        return all(low <= value <= high for value, (low, high) in pairs)


def _peaks(chances: Floats, count: int, apart: int, first: int = 0) -> list[int]:
    """The `count` likeliest places from `first` on, or fewer if there is no room for them."""
    free, found = np.arange(len(chances)) >= first, list[int]()
    while len(found) < count and free.any():
        found.append(best := int(np.where(free, chances, -1).argmax()))
        free[max(0, best - apart + 1) : best + apart] = False
    return found
