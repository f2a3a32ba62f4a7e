"""The rows of predictions.csv."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sclerobench.measure.batch import Batch
from sclerobench.measure.classes.examiner import Answer
from sclerobench.measure.classes.screening import Screening
from sclerobench.measure.user_tables import user_columns
from sclerobench.stats.estimates import defined

DOUBTFUL, UNFAMILIAR, NO_EGG = "doubtful", "unlike the training images", "no egg found"
_BOX = ("box_left", "box_top", "box_right", "box_bottom")

Row = dict[str, object]


@dataclass(frozen=True)
class Predictions:
    """A row for each answer, and one for each image that failed. It can be iterated again."""

    batch: Batch[list[Answer]]
    classes: tuple[str, ...]
    screening: Screening
    has_eggs: bool

    @cached_property
    def header(self) -> list[str]:
        return [*self._ours, *self._theirs.values()]

    def __iter__(self) -> Iterator[Row]:
        for outcome in self.batch:
            strata = outcome.sample.strata
            known: Row = {ours: strata.get(theirs) for theirs, ours in self._theirs.items()}
            blank = dict.fromkeys(self.header) | known | {"image": outcome.sample.file}
            if outcome.result is None:
                yield blank | {"status": "failed", "why": outcome.error}
            for number, answer in enumerate(outcome.result or (), 1):
                yield blank | self._cells(answer, number)

    def _cells(self, answer: Answer, number: int) -> Row:
        confidence = answer.probabilities[answer.label]
        doubts = {
            NO_EGG: answer.no_egg,
            UNFAMILIAR: not answer.strangeness <= 1,
            DOUBTFUL: not self.screening.trusts(confidence),
        }
        why = "; ".join(name for name, holds in doubts.items() if holds)
        numbers = {
            "confidence": confidence,
            **{f"p_{x}": p for x, p in zip(self.classes, answer.probabilities, strict=True)},
            "strangeness": answer.strangeness,
            **answer.measurements,
        }
        return {
            "status": "check" if why else "ok",
            "why": why or None,
            "prediction": self.classes[answer.label],
            **{name: defined(round(value, 6)) for name, value in numbers.items()},
            "heat_map": answer.heat_map,
            **({"egg": number, **dict(zip(_BOX, answer.box, strict=True))} if answer.box else {}),
        }

    @cached_property
    def _ours(self) -> list[str]:
        first = next((each.result[0] for each in self.batch if each.result), None)
        return [
            "image",
            *["egg"] * self.has_eggs,
            *("status", "why", "prediction", "confidence"),
            *(f"p_{name}" for name in self.classes),
            "strangeness",
            *(first.measurements if first else ()),
            *_BOX * self.has_eggs,
            "heat_map",
        ]

    @cached_property
    def _theirs(self) -> dict[str, str]:
        return user_columns(self.batch.samples, self._ours)
