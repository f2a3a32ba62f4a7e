"""An age for each photograph, given only with the error that the model showed on unseen fish."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.files import existing
from sclerobench.core.images import read_image
from sclerobench.core.opencv import cv2
from sclerobench.datasets.readings import ImageReadings
from sclerobench.measure.overlays import jpeg_bytes
from sclerobench.measure.reading_tables import READERS_ADVICE
from sclerobench.measure.runner import Kind, Measured, Row, Run, Table, status_cells
from sclerobench.stats.estimates import estimate
from sclerobench.tasks.classification.ages import AgeEvidence, whole_years
from sclerobench.zoo.ageing.regression import COVERAGE, AgeRegression
from sclerobench.zoo.checkpoints import read_tensors
from sclerobench.zoo.model import ModelSource
from sclerobench.zoo.sources import trained_source

_COLUMNS = (
    *("image", "status", "flags", "age", "age_status", "age_low", "age_high", "estimate"),
    *("strangeness", "read_by", "readability", "reader_note", "picture", "message"),
)
_SHOWN = {"image": "Image", "status": "Status", "age": "Age", "age_low": "From", "age_high": "To"}
_ERRORS = {"reader_age": "Training fish aged", "images": "Images", "mean_age": "Model's mean age"}
_ERRORS |= {"agreement": "Exact", "within_one": "Within a year"}
_ADVICE = {
    "unfamiliar": "The image is unlike the training images, so it has no age. Read it by eye.",
    "outside_training": "The fish seems older or younger than all those in training, so it has "
    "no age. Read it by eye.",
    "weak_model": "The model is not clearly better than the median age, so it gives no ages. "
    "Train it on more fish.",
    "wide_range": "The age may be wrong by more than one year. Read it by eye if that matters.",
    **READERS_ADVICE,
}


class ImageAge(msgspec.Struct, frozen=True):
    """The fields are columns of summary.csv."""

    flags: tuple[str, ...] = ()
    age: int | None = None
    age_status: str | None = None
    age_low: int | None = None
    age_high: int | None = None
    estimate: float | None = None
    strangeness: float | None = None
    read_by: str | None = None
    readability: str | None = None
    reader_note: str | None = None
    picture: str | None = None


@dataclass(kw_only=True)
class ImageAges(Kind[ImageAge]):
    name = "age"
    result_type = ImageAge
    outputs = ("summary.csv", "errors.csv", "zones")
    advice = _ADVICE

    held_out: AgeEvidence
    """The training fish, each aged by a model that had not seen it."""
    source: ModelSource | None = None
    """None where only the tables are written again."""
    pictures: bool = False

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
        held_out = AgeEvidence.of(tensors["ages"], tensors["held_out"], tensors["specimen"])
        return cls(held_out=held_out, source=source, pictures=pictures)

    def models(self) -> dict[str, ModelSource]:
        return {"model": self.source} if self.source else {}

    def key(self, sample: Sample) -> str:
        return repr(self.pictures)

    def measure(self, sample: Sample) -> Measured[ImageAge]:
        assert sample.path is not None
        model: Any = self.loaded["model"]
        whole, zones = model.extractor.views(read_image(sample.path))
        result = self._aged(model.regression, model.extractor.features([whole, zones])[None])
        if not self.pictures:
            return Measured(result)
        picture = f"zones/{sample.id}.jpg"
        return Measured(replace(result, picture=picture), {picture: _picture(zones.pixels)})

    def _aged(self, regression: AgeRegression, features: Array) -> ImageAge:
        years = round(float(regression.estimates(features)[0]), 2)
        strangeness = round(float(regression.familiarity.strangeness(features)[0]), 2)
        age, check = int(whole_years(np.asarray(years))), self.source and self.source.info.check
        withheld = {
            "weak_model": not (check and check.outcome == "passed"),
            "unfamiliar": not strangeness <= 1,
            "outside_training": not regression.ages.min() <= age <= regression.ages.max(),
        }
        if flags := tuple(flag for flag, is_raised in withheld.items() if is_raised):
            return ImageAge(flags, strangeness=strangeness)
        low, high = regression.likely_range(years)
        flags = ("wide_range",) if max(age - low, high - age) > 1 else ()
        return ImageAge(flags, age, "suggested", low, high, years, strangeness)

    def for_tables(self) -> dict[str, Any]:
        return {"ages": self.held_out.ages.tolist(), "specimen": self.held_out.specimen.tolist()}

    @classmethod
    def restored(cls, out: Path, for_tables: Mapping[str, Any]) -> Self:
        return cls(held_out=AgeEvidence(**{k: np.array(v) for k, v in for_tables.items()}))

    def revised(
        self, sample: Sample, result: ImageAge | None, readings: ImageReadings
    ) -> Measured[ImageAge] | None:
        """A person's age takes the place of the model's, whose estimate stays beside it."""
        if (final := readings.final) is None or not (result or final.settles_age):
            return None
        result = result or ImageAge()
        if final.settles_age:
            age, flags = final.checked_age, tuple(readings.flags)
            status = None if age is None else "reviewed"
            result = replace(
                result, flags=flags, age=age, age_status=status, age_low=None, age_high=None
            )
        note, grade = final.note or None, final.readability
        return Measured(replace(result, read_by=final.reader, readability=grade, reader_note=note))

    def tables(self, run: Run[ImageAge]) -> Sequence[Table[ImageAge]]:
        return [
            Table("summary", _COLUMNS, self._rows, _SHOWN),
            Table("errors", list(_ERRORS), list(self._errors_by_age()), _ERRORS),
        ]

    def failed_row(self, sample: Sample, table: Table[ImageAge]) -> Row:
        return {"image": sample.file}

    def finish(self, run: Run[ImageAge]) -> dict[str, object]:
        fish = self.held_out.specimens
        return {
            "held_out_fish": len(set(fish)),
            "held_out_metrics": msgspec.to_builtins(estimate(self.held_out, fish)),
            "range_coverage": COVERAGE,
        }

    def remarks(self, run: Run[ImageAge]) -> Iterator[str]:
        fish = self.held_out.specimens
        found = estimate(self.held_out, fish)
        yield (
            f"On {len(set(fish)):,} fish that were held out in training, the age was "
            f"the reader's for {found['agreement'].value:.0%}, and within one year for "
            f"{found['within_one'].value:.0%}. The mean error was {found['mae'].value:.2f} years."
        )
        yield f"The range holds the reader's age for about {COVERAGE:.0%} of such fish."

    def _rows(self, sample: Sample, result: ImageAge) -> Iterator[Row]:
        yield {"image": sample.file, **asdict(result), **status_cells(result.flags)}

    def _errors_by_age(self) -> Iterator[Row]:
        """Old fish tend to be given too few years, and young ones too many."""
        read, given = self.held_out.ages.T
        for age in np.unique(read):
            errors = given[read == age] - age
            yield {
                "reader_age": int(age),
                "images": len(errors),
                "mean_age": round(float(age + errors.mean()), 2),
                "agreement": round(float(np.mean(errors == 0)), 3),
                "within_one": round(float(np.mean(np.abs(errors) <= 1)), 3),
            }


def _picture(zones: Array) -> bytes:
    return jpeg_bytes(cv2.resize(zones, None, fx=2, fy=2).round().astype(np.uint8))
