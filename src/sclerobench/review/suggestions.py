"""The marks that a reader begins with, and a model's marks along a line that they have drawn."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import msgspec
import numpy as np

from sclerobench.catalog.lookup import benchmark_card
from sclerobench.core.files import read_bytes
from sclerobench.core.images import read_stored, stated_calibration
from sclerobench.datasets.readings import Marking
from sclerobench.measure.index import IndexedImage
from sclerobench.measure.records import model_result
from sclerobench.review.archive import Archive
from sclerobench.zoo.model import Model, ModelSource
from sclerobench.zoo.sources import trained_source


class Suggestion(NamedTuple):
    marking: Marking | None
    mm_per_pixel: float | None


@dataclass
class Suggester:
    """Plain images, such as otoliths, have no suggestions."""

    archive: Archive
    words: ClassVar[Mapping[str, str]] = {}
    """What the page calls its marks, where that is not as on a scale."""

    @property
    def can_mark(self) -> bool:
        return False

    def first(self, image: IndexedImage) -> Suggestion:
        stated = stated_calibration(self.archive.path(image))
        return Suggestion(None, stated.mm_per_pixel if stated else None)

    def along(self, image: IndexedImage, drawn: Marking) -> Marking:
        """`drawn` has only its line and width."""
        return drawn

    @cached_property
    def method(self) -> dict[str, Any]:
        path = self.archive.root / "method.json"
        return msgspec.json.decode(read_bytes(path), type=dict) if self.archive.kind else {}


@dataclass
class ScaleSuggester(Suggester):
    model: str | None = None
    annuli_model: str | None = None
    _one_at_a_time: threading.Lock = field(default_factory=threading.Lock)

    @property
    def can_mark(self) -> bool:
        return True

    def first(self, image: IndexedImage) -> Suggestion:
        from sclerobench.measure.scales.by_person import as_marking
        from sclerobench.measure.scales.reading import Reading

        if (reading := model_result(self.archive.root, image.id, Reading)) is None:
            return super().first(image)
        size = reading.calibration.mm_per_pixel if reading.calibration else None
        if (main := reading.main_transect) is None:
            return Suggestion(None, size)
        marking = as_marking(main, reading.ageing_on(main)).by_model(self.method.get("model"))
        return Suggestion(marking, size)

    def along(self, image: IndexedImage, drawn: Marking) -> Marking:
        from sclerobench.measure.scales.by_person import as_marking, marked_along

        with self._one_at_a_time:
            source, model, threshold = self._detector
            grey = self.archive.grey(image)
            transect, ageing = marked_along(
                grey, drawn, self._finder, model, threshold, self._ager, image.id
            )
        return as_marking(transect, ageing).by_model(source.info.name)

    @cached_property
    def _finder(self) -> Any:
        return trained_source("focus", "orientation").load()

    @cached_property
    def _detector(self) -> tuple[ModelSource, Model, float]:
        # A folder may come from anyone, so nothing in it says which file is loaded as a model.
        source = trained_source("circuli", self.model)
        same = source.info.weights_hash == self.method.get("weights_hash")
        usual = (source.info.threshold, benchmark_card("circuli").threshold)
        thresholds = (self.method.get("threshold") if same else None, *usual)
        return source, source.load(), next(each for each in thresholds if each is not None)

    @cached_property
    def _ager(self) -> Any:
        from sclerobench.measure.growth import Ager, species_source

        fish = (self.archive.for_tables or {}).get("fish", {})
        if self.annuli_model:
            return Ager(trained_source("annuli", self.annuli_model), None, fish)
        species = self.method.get("species")
        return Ager(species_source(species) if species else None, species, fish)


class CoralSuggester(Suggester):
    """The run's longest axis, or its boundaries where another line crosses them."""

    words: ClassVar[Mapping[str, str]] = {
        "circulus": "Boundary",
        "circuli": "Boundaries",
        "annulus": "Year mark",
        "annuli": "Year marks",
        "edge": "Surface",
        "age": "Year marks counted",
    }

    @property
    def can_mark(self) -> bool:
        return True

    def first(self, image: IndexedImage) -> Suggestion:
        from sclerobench.measure.coral.by_person import as_marking
        from sclerobench.measure.coral.growth import SliceGrowth

        if (found := model_result(self.archive.root, image.id, SliceGrowth)) is None:
            return Suggestion(None, None)
        marking = as_marking(found, self.archive.size(image))
        size = found.voxel_mm if found.stretch == (1, 1) else None
        return Suggestion(marking and marking.by_model(self.method.get("model")), size)

    def along(self, image: IndexedImage, drawn: Marking) -> Marking:
        from sclerobench.measure.coral.by_person import marked_along

        if not (path := self.archive.root / "boundaries" / f"{image.id}.png").exists():
            return drawn
        mask = np.atleast_3d(read_stored(path))[..., 0]
        return marked_along(mask, drawn).by_model(self.method.get("model"))


def suggester_for(archive: Archive, model: str | None, annuli_model: str | None) -> Suggester:
    if archive.kind == "coral":
        return CoralSuggester(archive)
    if archive.kind == "scales" or model:
        for benchmark, given in (("circuli", model), ("annuli", annuli_model)):
            if given:
                trained_source(benchmark, given)
        return ScaleSuggester(archive, model, annuli_model)
    return Suggester(archive)
