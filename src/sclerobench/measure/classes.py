"""A class for each photograph or egg, with the doubtful ones set aside for a person."""

import io
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from PIL import Image, ImageDraw

from sclerobench.catalog.lookup import benchmark_card
from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import existing
from sclerobench.core.images import read_image
from sclerobench.core.opencv import cv2
from sclerobench.measure.counts import BOX_COLUMNS, detect
from sclerobench.measure.runner import Kind, Measured, Row, Run, Table, status_cells
from sclerobench.stats.deferral import USUAL_ERROR_RATES, Deferral, deferral
from sclerobench.stats.estimates import defined
from sclerobench.tasks.classification.crops import crop
from sclerobench.zoo.backends.circles import nearest_centre
from sclerobench.zoo.checkpoints import read_classes, read_tensors
from sclerobench.zoo.classifiers.calibration import PREFIX, Reliability
from sclerobench.zoo.classifiers.classifier import Classifier, HeatMap
from sclerobench.zoo.model import ModelSource
from sclerobench.zoo.pixels import with_channels
from sclerobench.zoo.sources import checkpoint_source

_PANEL_SIDE = 384
_CAPTION_HEIGHT = 24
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


@dataclass(frozen=True)
class Screening:
    """From the errors of a model on specimens that it had not seen."""

    classes: tuple[str, ...]
    chosen: Deferral
    by_rate: list[Deferral]
    """The usual error rates, and the chosen one."""
    held_out: int
    """The number of images that all this rests on."""
    by_class: dict[str, tuple[int, int]]
    """For each true class: its held-out images that are left to the model, and the errors there.

    A low rate over all can hide a high one in a rare class.
    """

    @classmethod
    def of(
        cls, reliability: Reliability, classes: tuple[str, ...], error_rate: float
    ) -> "Screening":
        given, truth = reliability.answers(reliability.held_out), reliability.truth
        confidence, right = reliability.held_out[np.arange(len(given)), given], given == truth
        rates = sorted({*USUAL_ERROR_RATES, error_rate})
        found = [deferral(confidence, right, reliability.specimen, rate) for rate in rates]
        chosen = found[rates.index(error_rate)]
        left = confidence >= (chosen.confidence or float("inf"))
        by_class = {
            name: (int(left[truth == label].sum()), int((left & ~right)[truth == label].sum()))
            for label, name in enumerate(classes)
        }
        return cls(classes, chosen, found, len(truth), by_class)

    def trusts(self, confidence: float) -> bool:
        return self.chosen.confidence is not None and confidence >= self.chosen.confidence


def screened_checkpoint(
    model: str | os.PathLike[str] | None, benchmarks: tuple[str, ...], error_rate: float
) -> tuple[ModelSource, Screening]:
    """What a simulator teaches says nothing of a real egg's fate, or of a real fish's past."""
    if not 0 < error_rate <= 0.5:
        raise InputError(f"--error-rate is a share up to 0.5, such as 0.05, not {error_rate:g}.")
    usual = benchmark_card(benchmarks[0]).recommended
    remedy = (
        f"Make one from a folder for each class: bench train {benchmarks[0]} --data LABELLED "
        f"--specimen image --out models; then give --model models/{usual}.safetensors."
    )
    if model is None or Path(model).suffix.lower() != ".safetensors":
        raise InputError(f"This needs a checkpoint trained on your own labels. {remedy}")
    source = checkpoint_source(weights := existing(model))
    info, tensors = source.info, read_tensors(weights)
    if info.benchmark not in benchmarks:
        raise InputError(
            f"{weights} is a model for {info.benchmark}, not for {some_of(benchmarks)}."
            + " Give a detector with --detector." * (info.benchmark == "egg-detection")
        )
    if all(each.simulated for each in info.trained_on or ()):
        raise InputError(
            f"{weights} has seen only simulated images, so it knows nothing of real ones. {remedy}"
        )
    if not any(name.startswith(PREFIX) for name in tensors):
        raise InputError(f"{info.name} is a baseline that looks at no image. Train another model.")
    return source, Screening.of(
        Reliability.from_tensors(tensors), read_classes(weights), error_rate
    )


class Classified(msgspec.Struct, frozen=True):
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
class Classes(Kind[list[Classified]]):
    """A class for each photograph, such as the origin of a fish."""

    name = "origin"
    result_type = list[Classified]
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

    def measure(self, sample: Sample) -> Measured[list[Classified]]:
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
            answer = Classified(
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

    def tables(self, run: Run[list[Classified]]) -> Sequence[Table[list[Classified]]]:
        measured = next((answers[0].measurements for _, answers in run), {})
        of_eggs = isinstance(self, Eggs)
        columns = [
            *("image", *["egg"] * of_eggs, "status", "why", "prediction", "confidence"),
            *(f"p_{name}" for name in self.screening.classes),
            *("strangeness", *measured, *BOX_COLUMNS * of_eggs, "heat_map", "flags"),
        ]
        rates = [each._asdict() for each in self.screening.by_rate]
        return [
            Table("predictions", columns, self._rows, _SHOWN, message="why"),
            Table("screening", list(_SCREENING), rates, _SCREENING),
        ]

    def failed_row(self, sample: Sample, table: Table[list[Classified]]) -> Row:
        return {"image": sample.file}

    def finish(self, run: Run[list[Classified]]) -> dict[str, object]:
        screening = self.screening
        return {"held_out_images": screening.held_out, "screening": screening.chosen._asdict()}

    def remarks(self, run: Run[list[Classified]]) -> Iterator[str]:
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
        yield f"At {rate}, the errors on them by true class are: {'; '.join(errors)}."
        trusted = Counter(row["prediction"] for row in run.rows() if row["status"] == "ok")
        counts = (f"{name} {trusted[name]:,}" for name in screening.classes)
        yield f"Your images that need no check: {'; '.join(counts)}."

    def _rows(self, sample: Sample, answers: list[Classified]) -> Iterator[Row]:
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
            box = (
                {"egg": number, **dict(zip(BOX_COLUMNS, answer.box, strict=True))}
                if answer.box
                else {}
            )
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
        found = detect(self.loaded["detector"], image)
        central = nearest_centre(found, image.shape, self.search.threshold)
        if central is None:
            return []
        kept = found.scores >= self.search.threshold if self.search.every_egg else [central]
        boxes: list[list[float]] = found.xyxy[kept].tolist()
        return boxes


class Eggs(Classes):
    """A class for the central egg of each photograph, or for every egg."""

    name = "eggs"


def draw_heat_map(heat_map: HeatMap, caption: str) -> bytes:
    """What the model saw, and beside it the places that spoke for its answer."""
    height, width = heat_map.heat.shape
    zoom = max(1, _PANEL_SIDE / max(height, width))
    size = (round(width * zoom), round(height * zoom))
    frame, heat = (cv2.resize(each, size) for each in heat_map)
    colour = cv2.applyColorMap((heat * 255).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    grey, opacity = with_channels(with_channels(frame, 1), 3), 0.25 + 0.5 * heat
    panels = np.hstack([frame, cv2.blendLinear(grey, colour, 1 - opacity, opacity)])
    picture = Image.fromarray(np.pad(panels, ((0, _CAPTION_HEIGHT), (0, 0), (0, 0))))
    ImageDraw.Draw(picture).text((6, size[1] + 3), caption, "white", font_size=15)
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=88)
    return stream.getvalue()
