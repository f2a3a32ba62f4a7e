"""An age for each photograph, given only with the error that the model showed on unseen fish."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Floats
from sclerobench.core.errors import InputError
from sclerobench.core.files import existing
from sclerobench.core.images import read_image
from sclerobench.core.opencv import cv2
from sclerobench.measure.overlays import jpeg_bytes
from sclerobench.measure.runner import Kind, Measured, Row, Run, Table, status_cells
from sclerobench.stats.estimates import differences, estimate
from sclerobench.tasks.classification.ages import AgeEvidence, whole_years
from sclerobench.zoo.ageing.regression import COVERAGE, AgeRegression
from sclerobench.zoo.checkpoints import read_tensors
from sclerobench.zoo.model import ModelSource
from sclerobench.zoo.sources import trained_source

_COLUMNS = (
    *("image", "status", "flags", "age", "age_low", "age_high", "estimate", "strangeness"),
    *("picture", "message"),
)
_SHOWN = {"image": "Image", "status": "Status", "age": "Age", "age_low": "From", "age_high": "To"}
_ERRORS = {"reader_age": "Training fish aged", "images": "Images", "mean_age": "Model's mean age"}
_ERRORS |= {"agreement": "Exact", "within_one": "Within a year"}
_ADVICE = {
    "unfamiliar": "The image is unlike the training images, so it has no age. Read it by eye.",
    "outside_training": "The fish seems older or younger than all those in training, so it has "
    "no age. Read it by eye.",
    "weak_model": "The model is no better than the median age, so it gives no ages. Train it on "
    "more fish.",
    "wide_range": "The age may be wrong by more than one year. Read it by eye if that matters.",
}


class ImageAge(msgspec.Struct, frozen=True):
    estimate: float
    strangeness: float
    picture: str | None


@dataclass(kw_only=True)
class ImageAges(Kind[ImageAge]):
    name = "age"
    result_type = ImageAge
    outputs = ("summary.csv", "errors.csv", "zones")
    advice = _ADVICE

    source: ModelSource
    regression: AgeRegression
    pictures: bool

    @classmethod
    def of(cls, model: str | os.PathLike[str] | None, *, pictures: bool) -> Self:
        if model is None or Path(model).suffix.lower() != ".safetensors":
            raise InputError(
                "This needs a model that was trained on your own ages. Make one from a table of "
                "image and age: bench train age --data AGES.csv --specimen image --out models. "
                "Then give --model models/zones.safetensors."
            )
        source, tensors = trained_source("age", os.fspath(model)), read_tensors(existing(model))
        if all(each.simulated for each in source.info.trained_on or ()):
            raise InputError(f"{model} has seen only simulated images. Train it on your own ages.")
        if "held_out" not in tensors:
            raise InputError(f"{source.info.name} has no measured error. Train the model zones.")
        return cls(source=source, regression=AgeRegression.from_tensors(tensors), pictures=pictures)

    def models(self) -> dict[str, ModelSource]:
        return {"model": self.source}

    def key(self, sample: Sample) -> str:
        return repr(self.pictures)

    def measure(self, sample: Sample) -> Measured[ImageAge]:
        assert sample.path is not None
        model: Any = self.loaded["model"]
        whole, zones = model.extractor.views(read_image(sample.path))
        features = model.extractor.features([whole, zones])[None]
        picture = f"zones/{sample.id}.jpg" if self.pictures else None
        result = ImageAge(
            round(float(self.regression.estimates(features)[0]), 2),
            round(float(self.regression.familiarity.strangeness(features)[0]), 2),
            picture,
        )
        return Measured(result, {picture: _picture(zones.pixels)} if picture else {})

    def tables(self, run: Run[ImageAge]) -> Sequence[Table[ImageAge]]:
        return [
            Table("summary", _COLUMNS, self._rows, _SHOWN),
            Table("errors", list(_ERRORS), list(self._errors_by_age()), _ERRORS),
        ]

    def failed_row(self, sample: Sample, table: Table[ImageAge]) -> Row:
        return {"image": sample.file}

    def finish(self, run: Run[ImageAge]) -> dict[str, object]:
        return {
            "held_out_fish": len(set(self._specimens)),
            "held_out_metrics": msgspec.to_builtins(estimate(self._evidence, self._specimens)),
            "range_coverage": COVERAGE,
        }

    def remarks(self, run: Run[ImageAge]) -> Iterator[str]:
        found = estimate(self._evidence, self._specimens)
        yield (
            f"On {len(set(self._specimens)):,} fish that were held out in training, the age was "
            f"the reader's for {found['agreement'].value:.0%}, and within one year for "
            f"{found['within_one'].value:.0%}. The mean error was {found['mae'].value:.2f} years."
        )
        yield f"The range holds the reader's age for about {COVERAGE:.0%} of such fish."

    def _rows(self, sample: Sample, result: ImageAge) -> Iterator[Row]:
        age, known = int(whole_years(np.asarray(result.estimate))), self.regression.ages
        withheld = {
            "weak_model": not self._beats_the_median,
            "unfamiliar": not result.strangeness <= 1,
            "outside_training": not known.min() <= age <= known.max(),
        }
        row = {"image": sample.file, "strangeness": result.strangeness, "picture": result.picture}
        if flags := [flag for flag, is_raised in withheld.items() if is_raised]:
            yield row | status_cells(flags)
            return
        low, high = self.regression.likely_range(result.estimate)
        ages = {"age": age, "age_low": low, "age_high": high, "estimate": result.estimate}
        yield row | ages | status_cells(["wide_range"] * (max(age - low, high - age) > 1))

    def _errors_by_age(self) -> Iterator[Row]:
        """Old fish tend to be given too few years, and young ones too many."""
        read, given = self._evidence.ages.T
        for age in np.unique(read):
            errors = given[read == age] - age
            yield {
                "reader_age": int(age),
                "images": len(errors),
                "mean_age": round(float(age + errors.mean()), 2),
                "agreement": round(float(np.mean(errors == 0)), 3),
                "within_one": round(float(np.mean(np.abs(errors) <= 1)), 3),
            }

    @cached_property
    def _beats_the_median(self) -> bool:
        ages = self.regression.ages
        median = self._against_reader(np.full_like(ages, np.median(ages)))
        change = differences(median, self._evidence, self._specimens)["mae"]
        return change.high is not None and change.high < 0

    @cached_property
    def _evidence(self) -> AgeEvidence:
        return self._against_reader(self.regression.held_out)

    @cached_property
    def _specimens(self) -> list[str]:
        return list(map(str, self.regression.specimen))

    def _against_reader(self, estimates: Floats) -> AgeEvidence:
        ages = np.column_stack([self.regression.ages, whole_years(estimates)])
        return AgeEvidence(ages=ages, specimen=self.regression.specimen)


def _picture(zones: Array) -> bytes:
    return jpeg_bytes(cv2.resize(zones, None, fx=2, fy=2).round().astype(np.uint8))
