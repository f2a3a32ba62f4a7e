"""From circuli to a season's figures: ages, yearly growth and back-calculated lengths.

`measure annuli` and `measure scales` share all of this.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from sclerobench.catalog.cards import ModelCard
from sclerobench.catalog.lookup import card_names, model_card
from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError, UnknownNameError, some_of
from sclerobench.core.names import fold
from sclerobench.measure.inputs import user_columns
from sclerobench.measure.runner import Row, Run
from sclerobench.tasks.series.annotations import Ageing, Circuli
from sclerobench.tasks.series.circulus_tables import Fish
from sclerobench.tasks.series.task import TASK
from sclerobench.zoo.annuli.model import Annulusnet, Doubt
from sclerobench.zoo.model import ModelSource
from sclerobench.zoo.sources import trained_source

AGES = ("age", "river_age", "sea_age", "age_confidence")
SHOWN_AGES = {"age": "Age", "sea_age": "Sea age"}
ADVICE: dict[str, str] = {
    Doubt.DOUBTFUL: "The model is not sure of the age. Read the scale yourself.",
    Doubt.UNTESTED: "No real fish of this age tested the model. Read the scale yourself.",
    Doubt.UNFAMILIAR: "The circuli are unlike those that the model learnt from, so there is no "
    "age. Check the species and the circuli.",
    Doubt.UNUSUAL_LENGTH: "The length is far from those that the model learnt from, so the model "
    "did not use it. Check the length and its unit.",
}
_NEARLY_WHOLE = 0.8
"""A transect with less of the circuli, or of the radius, lies on the scale's side."""

InUnits = Callable[[str, float | None], Row]
"""From a distance's name and value to its cells, such as plus_growth_px and plus_growth_mm."""


def species_names() -> dict[str, str]:
    """Each species that has a shipped model, and that model's name."""
    cards = (model_card("annuli", name) for name in card_names(ModelCard, "annuli"))
    return {card.options["species"]: card.name for card in cards if "species" in card.options}


def species_source(species: str) -> ModelSource:
    known, name = species_names(), "-".join(fold(species).replace("_", " ").split())
    if name not in known:
        raise InputError(
            f"{UnknownNameError('species', species, known)} For other fish, train a model with "
            "`bench train annuli --data TABLE`, and give it with --annuli-model."
        )
    return trained_source("annuli", known[name])


def fullest(transects: Sequence[Floats]) -> list[int]:
    """The transects that show the whole life of the fish, the longest first."""
    most = max(map(len, transects))
    full = [i for i, each in enumerate(transects) if len(each) >= _NEARLY_WHOLE * most]
    full.sort(key=lambda index: -transects[index][-1])
    return [i for i in full if transects[i][-1] >= _NEARLY_WHOLE * transects[full[0]][-1]]


class Growth(NamedTuple):
    """One transect's reading. Its distances are in one unit, and the lengths in any other."""

    ageing: Ageing
    radius: float | None
    length: float | None
    intercept: float

    @property
    def radii(self) -> list[float]:
        """To the end of each winter. A last winter that has no annulus ends at the edge."""
        edge = [self.radius] if self.radius and self.ageing.ends_in_winter else []
        return [*(self.ageing.annuli or ()), *edge]

    def length_at(self, distance: float | None) -> float | None:
        """By Fraser-Lee. With an intercept of 0, that is Dahl-Lea's direct proportion."""
        if not (distance and self.radius and self.length) or self.length <= self.intercept:
            return None
        return round(self.intercept + (self.length - self.intercept) * distance / self.radius, 2)

    def summary(self, in_units: InUnits) -> dict[str, Any]:
        ageing, plus_growth = self.ageing, None
        if self.radius and ageing.annuli is not None:
            plus_growth = max(0, self.radius - max([ageing.first_marine or 0, *self.radii]))
        ages = (ageing.age, ageing.river_age, ageing.sea_age, ageing.confidence)
        return {
            "annuli": None if ageing.annuli is None else len(ageing.annuli),
            **dict(zip(AGES, ages, strict=True)),
            **in_units("river_zone", ageing.first_marine),
            **in_units("plus_growth", plus_growth),
            "smolt_length": self.length_at(ageing.first_marine),
        }

    def annuli(self, circuli: Floats, in_units: InUnits) -> Iterator[dict[str, Any]]:
        """The first year at sea starts at the first marine circulus."""
        before, marine = 0.0, self.ageing.first_marine
        for number, distance in enumerate(self.ageing.annuli or (), 1):
            at_sea = marine is not None and distance > marine
            start = max(before, marine or 0) if at_sea else before
            yield {
                "annulus_nr": number,
                **in_units("distance", distance),
                "circuli_within": int(np.sum(circuli <= distance * (1 + 1e-9))),
                "habitat": "sea" if at_sea else "river" if marine else None,
                **in_units("increment", distance - start),
                "back_calculated_length": self.length_at(distance),
            }
            before = distance


@dataclass(frozen=True)
class Ager:
    """The annulus model of a run, if it has one, and what is known about its fish."""

    source: ModelSource | None = None
    species: str | None = None
    fish: Fish = field(default_factory=dict)
    intercept: float = 0.0

    def __post_init__(self) -> None:
        if not math.isfinite(self.intercept):
            raise InputError("--length-intercept must be a number, in the unit of the lengths.")

    def models(self) -> dict[str, ModelSource]:
        return {"annuli_model": self.source} if self.source else {}

    def key(self, sample: Sample) -> object:
        """The shipped models use no length, so adding lengths later measures nothing again."""
        return self.fish.get(sample.id) if self.source and not self.species else None

    def ageings(self, scales: Mapping[str, Sequence[Floats]]) -> dict[str, Ageing]:
        """Of each scale's transects, the first is marked, and all count towards the age."""
        fish = [
            Circuli(first, *self.fish.get(name, (None, None)), beside=others)
            for name, (first, *others) in scales.items()
        ]
        outputs = zip(scales, self._model.predict(fish), strict=True)
        return {name: _trusted(TASK.from_memory(Sample(name), x).ageings[0]) for name, x in outputs}

    def growth(self, sample: Sample, ageing: Ageing | None, radius: float | None) -> Growth:
        length, _ = self.fish.get(sample.id, (None, None))
        return Growth(ageing or Ageing(), radius, length, self.intercept)

    def method(self) -> dict[str, object]:
        return {"species": self.species, "length_intercept": self.intercept}

    def remarks(self) -> Iterator[str]:
        if self.source is None:
            yield (
                f"For ages, give --species {' or '.join(species_names())}, or --annuli-model with "
                "a model that `bench train annuli` made from your own aged fish."
            )
            return
        if isinstance(self._model, Annulusnet):
            yield from self._model.facts.described()
            known, given = self._model.facts.covariates.sites, self.fish.values()
            if known and (new := {x for _, x in given if x and fold(x) not in known}):
                yield f"The model has not seen the sites {some_of(sorted(new))}, and may do worse."
        if any(length for length, _ in self.fish.values()):
            yield (
                f"Lengths are back-calculated by Fraser-Lee with an intercept of "
                f"{self.intercept:g}. Give your own with --length-intercept."
            )
        else:
            yield "For back-calculated lengths, give a column 'length', or --column length=HEADING."

    @cached_property
    def _model(self) -> Any:
        assert self.source is not None
        return self.source.load()


def _trusted(ageing: Ageing) -> Ageing:
    """An unfamiliar fish gets no age at all, and a model with no confidence gets no `ok`."""
    if Doubt.UNFAMILIAR in ageing.flags:
        return Ageing(flags=(str(Doubt.UNFAMILIAR),))
    if ageing.confidence is None:
        ageing = msgspec.structs.replace(ageing, flags=(*ageing.flags, str(Doubt.DOUBTFUL)))
    if ageing.age is None and ageing.sea_age is None:
        whole = "age" if ageing.first_marine is None else "sea_age"
        return msgspec.structs.replace(ageing, **{whole: ageing.winters})
    return ageing


def write_with_user_columns(
    run: Run[Any], name: str, columns: Sequence[str], rows: Iterable[tuple[Sample, Row]]
) -> None:
    theirs = user_columns(run.samples, columns)
    joined = (
        {x: sample.strata.get(k) for k, x in theirs.items()} | {**row} for sample, row in rows
    )
    run.write_table(name, [*columns, *theirs.values()], joined)


def write_rfishbc(
    run: Run[Any], fish: Iterable[tuple[Sample, str, str, Sequence[float | None]]]
) -> None:
    """Each fish has the status of its annuli, its flags, and its radii with the edge last."""

    def rows() -> Iterator[tuple[Sample, Row]]:
        for sample, status, flags, (*radii, edge) in fish:
            row = {"id": sample.id, "reading": status, "agecap": len(radii), "radcap": edge}
            years = [{"ann": number, "rad": at} for number, at in enumerate(radii, 1)] or [{}]
            yield from ((sample, {**row, **year, "flags": flags}) for year in years)

    columns = ("id", "reading", "agecap", "ann", "rad", "radcap", "flags")
    write_with_user_columns(run, "rfishbc", columns, rows())
