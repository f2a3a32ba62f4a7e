"""One photograph to its answers: find, crop, predict, and draw a heat map."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError, counted
from sclerobench.core.images import read_image
from sclerobench.measure.classes.heat_maps import draw_heat_map
from sclerobench.measure.classes.screening import Screening
from sclerobench.measure.runner import Kind, Measured, Row, Run, Table, status_cells
from sclerobench.stats.estimates import defined
from sclerobench.tasks.classification.crops import crop
from sclerobench.zoo.backends.circles import nearest_centre
from sclerobench.zoo.classifiers.classifier import Classifier
from sclerobench.zoo.model import Detections, ModelSource

_BOX = ("box_left", "box_top", "box_right", "box_bottom")
_WHY = {
    "no_egg": "no egg found",
    "unfamiliar": "unlike the training images",
    "doubtful": "doubtful",
}
_SHOWN = {"image": "Image", "egg": "Egg", "status": "Status"}
_SHOWN |= {"prediction": "Prediction", "confidence": "Confidence"}
_SCREENING = {
    "error_rate": "Error rate",
    "confidence": "From confidence",
    "share": "Share left to the model",
    "observed_error": "Share of errors seen",
}
_ADVICE = {
    "no_egg": "No egg was found, so the answer is about the whole photograph.",
    "unfamiliar": "The image is unlike the training images, so its confidence means little.",
    "doubtful": "The confidence is too low for the chosen --error-rate.",
}


class Answer(msgspec.Struct, frozen=True):
    label: int
    probabilities: list[float]
    strangeness: float
    measurements: dict[str, float]
    box: list[float] | None
    no_egg: bool
    """An egg was looked for and not found, so the answer is about the whole photograph."""
    heat_map: str | None


@dataclass(frozen=True)
class EggSearch:
    """Without one, a classifier that learnt from round eggs finds the central one by itself."""

    source: ModelSource
    threshold: float
    every_egg: bool


@dataclass(kw_only=True)
class Classes(Kind[list[Answer]]):
    """A class for each photograph, such as the origin of a fish."""

    name = "origin"
    result_type = list[Answer]
    outputs = ("predictions.csv", "screening.csv", "heat_maps")
    advice = _ADVICE

    source: ModelSource
    screening: Screening
    pictures: bool
    search: EggSearch | None = None

    def models(self) -> dict[str, ModelSource]:
        return {"model": self.source} | ({"detector": self.search.source} if self.search else {})

    def settings(self) -> dict[str, object]:
        settings: dict[str, object] = {"benchmark": self.source.info.benchmark}
        if self.search:
            settings |= {"threshold": self.search.threshold, "all_eggs": self.search.every_egg}
        return settings

    def key(self, sample: Sample) -> str:
        return repr(self.pictures)

    def measure(self, sample: Sample) -> Measured[list[Answer]]:
        model = self.loaded["model"]
        assert sample.path is not None
        assert isinstance(model, Classifier)
        image = read_image(sample.path)
        boxes = self._boxes(image)
        answers, files = [], {}
        for number, box in enumerate(boxes or [None], 1):
            seen = model.inspect(crop(image, box) if box else image)
            predicted, name = model.prediction(seen.outputs), None
            if self.pictures and seen.heat_map:
                suffix = f"/{number}" if self.search and self.search.every_egg else ""
                name, label = f"heat_maps/{sample.id}{suffix}.jpg", predicted.label
                caption = f"{model.classes[label]} {predicted.probabilities[label]:.2f}"
                files[name] = draw_heat_map(seen.heat_map(label), caption)
            egg = seen.egg.round(1).tolist() if boxes is None and seen.egg is not None else box
            answer = Answer(
                label=predicted.label,
                probabilities=predicted.probabilities.tolist(),
                strangeness=predicted.strangeness,
                measurements=predicted.measurements,
                box=egg,
                no_egg=egg is None and (boxes is not None or model.crops_to_egg),
                heat_map=name,
            )
            answers.append(answer)
        return Measured(answers, files)

    def tables(self, run: Run[list[Answer]]) -> Sequence[Table[list[Answer]]]:
        measured = next((answers[0].measurements for _, answers in run), {})
        of_eggs = isinstance(self, Eggs)
        columns = [
            *("image", *["egg"] * of_eggs, "status", "why", "prediction", "confidence"),
            *(f"p_{name}" for name in self.screening.classes),
            *("strangeness", *measured, *_BOX * of_eggs, "heat_map", "flags"),
        ]
        rates = [each._asdict() for each in self.screening.by_rate]
        return [
            Table("predictions", columns, self._rows, _SHOWN, message="why"),
            Table("screening", list(_SCREENING), rates, _SCREENING),
        ]

    def failed_row(self, sample: Sample, table: Table[list[Answer]]) -> Row:
        return {"image": sample.file}

    def finish(self, run: Run[list[Answer]]) -> dict[str, object]:
        screening = self.screening
        return {"held_out_images": screening.held_out, "screening": screening.chosen._asdict()}

    def remarks(self, run: Run[list[Answer]]) -> Iterator[str]:
        screening, rate = self.screening, f"{self.screening.chosen.error_rate * 100:g}%"
        yield (
            f"The error rates come from {counted(screening.held_out, 'labelled image')} that were "
            "held out in training. Each is an upper limit, with 95% confidence."
        )
        if screening.chosen.confidence is None:
            yield (
                f"No prediction is reliable enough for a {rate} error rate, so all need checking. "
                "Label more specimens, or raise --error-rate."
            )
            return
        errors = (f"{x} {wrong} of {left:,}" for x, (left, wrong) in screening.by_class.items())
        yield f"Their errors by true class, at a rate of {rate}: {'; '.join(errors)}."
        trusted = Counter(row["prediction"] for row in run.rows() if row["status"] == "ok")
        counts = (f"{name} {trusted[name]:,}" for name in screening.classes)
        yield f"Your images that need no check: {'; '.join(counts)}."

    def _rows(self, sample: Sample, answers: list[Answer]) -> Iterator[Row]:
        classes = self.screening.classes
        for number, answer in enumerate(answers, 1):
            confidence = answer.probabilities[answer.label]
            raised = {
                "no_egg": answer.no_egg,
                "unfamiliar": not answer.strangeness <= 1,
                "doubtful": not self.screening.trusts(confidence),
            }
            flags = [flag for flag, is_raised in raised.items() if is_raised]
            numbers = {
                "confidence": confidence,
                **{f"p_{x}": p for x, p in zip(classes, answer.probabilities, strict=True)},
                "strangeness": answer.strangeness,
                **answer.measurements,
            }
            box = {"egg": number, **dict(zip(_BOX, answer.box, strict=True))} if answer.box else {}
            yield {
                "image": sample.file,
                **status_cells(flags),
                "why": "; ".join(_WHY[flag] for flag in flags) or None,
                "prediction": classes[answer.label],
                **{name: defined(round(value, 6)) for name, value in numbers.items()},
                "heat_map": answer.heat_map,
                **box,
            }

    def _boxes(self, image: Array) -> list[list[float]] | None:
        """In reading order. None where no egg is looked for."""
        if self.search is None:
            return None
        (found,) = self.loaded["detector"].predict([image])
        if not isinstance(found, Detections) or not np.isfinite(found.xyxy).all():
            raise InputError("the detector's output is not a set of boxes. Check its weights.")
        central = nearest_centre(found, image.shape, self.search.threshold)
        if central is None:
            return []
        kept = found.scores >= self.search.threshold if self.search.every_egg else [central]
        return sorted(found.xyxy[kept].round(1).tolist(), key=lambda box: (box[1], box[0]))


class Eggs(Classes):
    """A class for the central egg of each photograph, or for every egg."""

    name = "eggs"
