"""The eggs of each photograph: how many there are, and how wide each is."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from statistics import median

import msgspec
import numpy as np

from sclerobench.catalog.lookup import benchmark_card
from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Floats
from sclerobench.core.errors import InputError
from sclerobench.core.images import read_image, stated_calibration
from sclerobench.core.opencv import cv2
from sclerobench.measure.overlays import FONT, draw_scale_bar, jpeg_bytes
from sclerobench.measure.runner import Kind, Measured, Row, Run, Table, status_cells
from sclerobench.zoo.model import Detections, Model, ModelSource
from sclerobench.zoo.pixels import as_bytes, with_zoom
from sclerobench.zoo.tiles import is_cut

BOX_COLUMNS = ("box_left", "box_top", "box_right", "box_bottom")
_SHOWN = {"image": "Image", "status": "Status", "count": "Eggs", "cut": "Cut by the edge"}
_SHOWN |= {"median_diameter_px": "Diameter, px", "median_diameter_mm": "Diameter, mm"}
_ADVICE = {
    "untested": "The detector has not been tested on photographs like yours. Check the "
    "overlays, or train it on a few that you have labelled: bench train egg-detection.",
    "no_egg": "No egg was found. If there are some, train the detector on your own labels.",
    "doubtful": "Many boxes score near the threshold, so the count is uncertain.",
    "unclear": "More boxes score near the threshold than were counted, so no count is given. The "
    "photograph may have no eggs. If it has, train the detector on your own labels.",
}
_NEAR_THRESHOLD = 0.1
_MOST_DOUBTFUL = 0.1
_DEEPEST_GAP, _MOST_IN_GAP, _MOST_GAINED = 0.25, 0.01, 1.5
_OVERLAY_EGG, _OVERLAY_SIDES = 48, (800, 6000)
# Blue, green, red.
_WHOLE, _CUT, _OUTLINE = (255, 255, 0), (0, 255, 255), (0, 0, 0)


class Egg(msgspec.Struct, frozen=True):
    box: list[float]
    score: float
    cut: bool

    @property
    def diameter(self) -> float | None:
        """The root mean square of its box's sides, which is the same however an oval lies.

        In pixels. An egg that the frame cuts has none.
        """
        left, top, right, bottom = self.box
        return None if self.cut else hypot(right - left, bottom - top) / sqrt(2)


class Counted(msgspec.Struct, frozen=True):
    eggs: list[Egg]
    doubtful: int
    """The boxes that score near the threshold, on either side of it."""
    mm_per_pixel: float | None
    overlay: str | None

    @property
    def is_unclear(self) -> bool:
        """As a texture is, whose many blobs each look a little like an egg."""
        return 0 < len(self.eggs) < self.doubtful


def threshold_of(detector: ModelSource) -> float:
    return detector.info.threshold or benchmark_card("egg-detection").threshold or 0.0


def lowered_to_gap(threshold: float, scores: Floats) -> float:
    """For a threshold that was chosen on other kinds of egg, and may cut through this clutch.

    Where most of a group of scores pass it, and a wide gap lies below the group, they all count.
    """
    passed = (scores >= threshold).sum()
    for lower in np.linspace(threshold, threshold - _DEEPEST_GAP, 26).tolist():
        if (scores >= lower).sum() > _MOST_GAINED * passed:
            break
        if _count_near(lower, scores) <= _MOST_IN_GAP * passed:
            return float(lower)
    return threshold


def _count_near(threshold: float, scores: Floats) -> int:
    return int((np.abs(scores - threshold) < _NEAR_THRESHOLD).sum())


def detect(detector: Model, image: Array) -> Detections:
    """In reading order."""
    (found,) = detector.predict([image])
    if not isinstance(found, Detections) or not np.isfinite(found.xyxy).all():
        raise InputError("the detector's output is not a set of boxes. Check its weights.")
    xyxy = found.xyxy.round(1)
    order = np.lexsort((xyxy[:, 0], xyxy[:, 1]))
    return Detections(xyxy[order], found.scores[order])


@dataclass(kw_only=True)
class Counts(Kind[Counted]):
    name = "egg counts"
    result_type = Counted
    outputs = ("counts.csv", "eggs.csv", "overlays")
    advice = _ADVICE

    source: ModelSource
    pixel_sizes: Mapping[str, float]
    """In millimetres, by sample id. They outrank what a TIFF states."""
    pictures: bool

    def models(self) -> dict[str, ModelSource]:
        return {"detector": self.source}

    def settings(self) -> dict[str, object]:
        return {"threshold": threshold_of(self.source)}

    def key(self, sample: Sample) -> str:
        return repr((self.pictures, self.pixel_sizes.get(sample.id)))

    def measure(self, sample: Sample) -> Measured[Counted]:
        assert sample.path is not None
        image, threshold = read_image(sample.path), threshold_of(self.source)
        found = detect(self.loaded["detector"], image)
        if not self._is_tested:
            threshold = lowered_to_gap(threshold, found.scores)
        kept, cut = found.scores >= threshold, is_cut(found.xyxy, image.shape[1::-1])
        eggs = list(map(Egg, *(each[kept].tolist() for each in (found.xyxy, found.scores, cut))))
        doubtful = _count_near(threshold, found.scores)
        stated = stated_calibration(sample.path)
        mm = self.pixel_sizes.get(sample.id, stated.mm_per_pixel if stated else None)
        name = f"overlays/{sample.id}.jpg" if self.pictures else None
        files = {name: draw_overlay(image, eggs, mm)} if name else {}
        return Measured(Counted(eggs, doubtful, mm, name), files)

    def tables(self, run: Run[Counted]) -> Sequence[Table[Counted]]:
        counts = [*_SHOWN, "mm_per_pixel", "overlay", "flags", "message"]
        eggs = ["image", "egg", "diameter_px", "diameter_mm", "cut", "score", *BOX_COLUMNS]
        calibrated = any(result.mm_per_pixel for _, result in run)
        shown = {x: title for x, title in _SHOWN.items() if calibrated or not x.endswith("_mm")}
        return [Table("counts", counts, self._count_row, shown), Table("eggs", eggs, _egg_rows)]

    def failed_row(self, sample: Sample, table: Table[Counted]) -> Row:
        return {"image": sample.file}

    def remarks(self, run: Run[Counted]) -> Iterator[str]:
        if self._is_tested and (check := self.source.info.check):
            yield (
                f"On labelled photographs that were held out in training, the detector's "
                f"{check.metric} was {check.value:.3f}. That holds only for photographs like those."
            )

    @property
    def _is_tested(self) -> bool:
        info = self.source.info
        on_real = any(not each.simulated for each in info.trained_on or ())
        return on_real and info.check is not None and info.check.outcome == "passed"

    def _count_row(self, sample: Sample, result: Counted) -> Iterator[Row]:
        raised = {
            "untested": not self._is_tested,
            "no_egg": not result.eggs,
            "doubtful": result.doubtful > _MOST_DOUBTFUL * len(result.eggs),
            "unclear": result.is_unclear,
        }
        whole = [egg.diameter for egg in result.eggs if egg.diameter is not None]
        lengths = _lengths(median(whole) if whole else None, result.mm_per_pixel)
        numbers = {
            "count": len(result.eggs),
            "cut": len(result.eggs) - len(whole),
            **{f"median_{name}": length for name, length in lengths.items()},
        }
        yield {
            "image": sample.file,
            **status_cells(flag for flag, is_raised in raised.items() if is_raised),
            **(dict.fromkeys(numbers) if result.is_unclear else numbers),
            "mm_per_pixel": result.mm_per_pixel,
            "overlay": result.overlay,
        }


def _egg_rows(sample: Sample, result: Counted) -> Iterator[Row]:
    for number, egg in enumerate([] if result.is_unclear else result.eggs, 1):
        yield {
            "image": sample.file,
            "egg": number,
            **_lengths(egg.diameter, result.mm_per_pixel),
            "cut": egg.cut,
            "score": round(egg.score, 3),
            **dict(zip(BOX_COLUMNS, egg.box, strict=True)),
        }


def _lengths(pixels: float | None, mm_per_pixel: float | None) -> dict[str, float | None]:
    mm = float(f"{pixels * mm_per_pixel:.4g}") if pixels and mm_per_pixel else None
    return {"diameter_px": pixels and round(pixels, 1), "diameter_mm": mm}


def draw_overlay(image: Array, eggs: Sequence[Egg], mm_per_pixel: float | None) -> bytes:
    """Each egg with its number, at a zoom that leaves room for it. A cut egg has a yellow box."""
    sizes = [max(egg.box[2] - egg.box[0], egg.box[3] - egg.box[1], 1) for egg in eggs]
    least, most = np.divide(_OVERLAY_SIDES, max(image.shape[:2]))
    zoom = float(np.clip(_OVERLAY_EGG / median(sizes) if sizes else 0, least, most))
    picture = cv2.cvtColor(with_zoom(as_bytes(image), zoom)[0], cv2.COLOR_RGB2BGR)
    for number, egg in enumerate(eggs, 1):
        start, end = zoom * np.reshape(egg.box, (2, 2))
        if egg.cut:
            cv2.rectangle(picture, start.astype(int).tolist(), end.astype(int).tolist(), _CUT, 2)
        else:
            cv2.ellipse(picture, ((start + end) / 2, end - start, 0), _WHOLE, 2, cv2.LINE_AA)
        (width, height), _ = cv2.getTextSize(str(number), FONT, 0.4, 1)
        place = ((start + end + (-width, height)) / 2).astype(int).tolist()
        for colour, weight in ((_OUTLINE, 3), (_CUT if egg.cut else _WHOLE, 1)):
            cv2.putText(picture, str(number), place, FONT, 0.4, colour, weight, cv2.LINE_AA)
    # Under the photograph, where the scale bar hides no egg.
    framed = np.pad(
        picture, ((0, max(48, picture.shape[1] // 22)), (0, 0), (0, 0)), constant_values=255
    )
    draw_scale_bar(framed, zoom, mm_per_pixel)
    return jpeg_bytes(framed)
