"""Whether boxes can be scored against their truth: same units, same layout, same classes.

Nothing here changes a coordinate. Where another reading of the numbers would fit the truth and
the stated one does not, the file is refused, since only its maker knows which is right.
"""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Array, Bools, Floats, Ints, ratio
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.evidence import Threshold
from sclerobench.core.images import SLACK_PX, image_size
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.tasks.detection.evidence import HIT, DetectionEvidence

_MOST_OUTSIDE = 0.25
"""A detector that pads its input may put a few boxes in the padding."""
_IMAGES_TRIED, _BOXES_TRIED = 24, 200
_FEWEST_TO_SHOW = 3
"""Fewer boxes than this can fit another reading by chance."""
_POINT_RADIUS = 5.0
_NETWORK_SIDES = (224, 320, 416, 512, 640, 800, 1024, 1280)


def without_repeats(boxes: Boxes, whose: str) -> Boxes:
    """A row that equals an earlier one in every field is the same mark, written again."""
    first = _distinct_rows(boxes, boxes.score, boxes.crowd, boxes.ignore)
    if len(first) == len(boxes):
        return boxes
    repeats = counted(len(boxes) - len(first), "row")
    return boxes.rows(first).with_notices(
        f"Skipped {repeats} of {whose} that only repeated an earlier row."
    )


def check_one_run(marks: Boxes, name: str) -> None:
    """Some tools add to an existing file, which then has each box twice with other scores."""
    if len(marks) < 2 * _FEWEST_TO_SHOW or len(first := _distinct_rows(marks)) > 0.6 * len(marks):
        return
    raise InputError(
        f"{name} has {len(marks):,} rows for {len(first):,} different boxes, so it seems to hold "
        "more than one run. Keep the rows of one run."
    )


def check_truth_scores(truth: Boxes, cut: Threshold) -> None:
    """A model's doubtful marks must not count as truth."""
    if truth.score is None or cut.value is None or not truth.has_varied_scores:
        return
    if doubtful := int((truth.score < cut.value).sum()):
        raise InputError(
            f"The truth has scores, and {doubtful:,} of them are below the threshold, so it seems "
            "to be a model's output. If a person checked every mark, pass --column score=none."
        )


def check_coordinates(truth: Boxes, marks: Boxes, name: str) -> list[str]:
    """Refuse fractions beside pixels, and boxes that are not on their image. Returns notices."""
    ours, theirs = _extent(truth), _extent(marks)
    for small, large, whose in ((theirs, ours, name), (ours, theirs, "the truth")):
        in_fractions = (small.max(axis=1) <= 1.05) & (small.max(axis=1) > 0)
        if (odd := in_fractions & ~(large.max(axis=1) <= 3)).any() and (large > 3).any():
            raise InputError(
                f"In {whose}, the coordinates of {_images(truth, odd)} are all from 0 to 1, so "
                "they seem to be fractions of the image. Give them in pixels."
            )
    sizes = np.array([each.size or (np.nan, np.nan) for each in truth.samples], float)
    # Where the truth itself passes the stated edge, it is the size that is wrong.
    width, height = (np.maximum(sizes, np.nan_to_num(ours)) + SLACK_PX).T
    left, top, right, bottom = marks.xyxy.T
    outside = (left > width.take(marks.sample)) | (top > height.take(marks.sample))
    outside |= np.minimum(right, bottom) < -SLACK_PX
    if not outside.any():
        return []
    counts = [np.bincount(x, minlength=len(sizes)) for x in (marks.sample[outside], marks.sample)]
    if (odd := counts[0] > _MOST_OUTSIDE * counts[1]).any():
        raise InputError(
            f"{name} has boxes that lie outside the image, on {_images(truth, odd)}. Give "
            "coordinates in pixels of the same images that the truth was drawn on."
        )
    boxes = counted(int(outside.sum()), "box", "boxes")
    return [f"{name} has {boxes} outside the image, which count as false marks."]


def check_scores(marks: Boxes, name: str, cut: Threshold) -> None:
    """Refuse scores on another scale than the threshold's, unless the model chose that itself."""
    threshold, stated = cut.value, cut.source != "benchmark"
    if marks.score is None or not len(marks) or cut.source == "model":
        return
    low, high = float(marks.score.min()), float(marks.score.max())
    scale = f"The scores of {name} run from {low:g} to {high:g}"
    if 1 < high <= 100 and low >= 0 and _has_two_scales(marks.sample, marks.score):
        raise InputError(
            f"{scale}, and some seem to be percentages while others are fractions. "
            "Put all the scores on one scale."
        )
    if threshold is None:
        return
    is_fraction = low >= 0 and high <= 1 + 1e-6
    in_percent = low >= 0 and np.median(marks.score) > 1 and 0 < threshold < 1
    if in_percent or not (is_fraction or stated):
        raise InputError(
            f"{scale}, but the threshold {threshold:g} is for scores from 0 to 1. Divide "
            "percentages by 100, or give --threshold on the scale of these scores."
        )
    if is_fraction and threshold > 1:
        raise InputError(f"{scale}, so none can reach {threshold:g}. Give a lower --threshold.")


def check_misses(truth: Boxes, marks: Boxes, evidence: DetectionEvidence, name: str) -> list[str]:
    """Look for one cause behind images with almost no hits. Returns notices."""
    hit = evidence.outcome == HIT
    hits, truths, found = (
        np.bincount(each, minlength=len(truth.samples))
        for each in (evidence.sample[hit], truth.sample, marks.sample)
    )
    possible = np.minimum(truths, found)
    suspects = np.flatnonzero((possible > 0) & (hits <= possible / 4))
    suspects = suspects[np.argsort(-possible[suspects], kind="stable")[:_IMAGES_TRIED]]
    images = [_Image.of(truth, marks, evidence, index) for index in suspects.tolist()]
    if images:
        _refuse_other_classes(images, truth, name)
        _refuse_other_reading(images, name)
    if not (len(truth) and len(marks)) or (hit & evidence.accepted).any():
        return []
    return [f"No mark of {name} is a hit. {_likely_cause(images, evidence)}"]


class _Image(NamedTuple):
    """One image's truth, and its best-scored boxes."""

    id: str
    size: tuple[int, int] | None
    truth: Floats
    truth_label: Ints
    boxes: Floats
    label: Ints

    @classmethod
    def of(cls, truth: Boxes, marks: Boxes, evidence: DetectionEvidence, index: int) -> "_Image":
        ours = np.flatnonzero(truth.sample == index)[:_BOXES_TRIED]
        theirs = evidence.row[evidence.sample == index][: len(ours)]
        sample = truth.samples[index]
        try:
            size = sample.size or (image_size(sample.path) if sample.path else None)
        except InputError:
            size = None
        return cls(
            sample.id,
            size,
            truth.xyxy[ours],
            truth.label[ours],
            marks.xyxy[theirs],
            marks.label[theirs],
        )

    def overlap(self, boxes: Floats) -> Floats:
        """IoU of shape (..., boxes, truths). A point stands for a small square."""
        ours, theirs = _with_area(self.truth), _with_area(boxes)[..., None, :]
        sides = np.minimum(ours[:, 2:], theirs[..., 2:]) - np.maximum(ours[:, :2], theirs[..., :2])
        shared = sides.clip(0).prod(axis=-1)
        return np.nan_to_num(ratio(shared, _area(ours) + _area(theirs) - shared))

    def fitting(self, boxes: Floats) -> Ints:
        """How many truths these boxes would hit, whatever their class."""
        count: Ints = (self.overlap(boxes) >= 0.5).any(axis=-2).sum(axis=-1)
        return count


def _other_readings(image: _Image, usual_factor: Floats) -> Iterator[tuple[str, Floats]]:
    """What else the four numbers may mean, each with the corners that would follow."""
    first, second = image.boxes[:, :2], image.boxes[:, 2:]
    yield "are left, top, width and height", np.hstack([first, first + second])
    yield "are corners, where a width and height belong", np.hstack([first, second - first])
    size = second - first
    for extent in (second, size):
        yield "give each box's centre", np.hstack([first - extent / 2, first + extent / 2])
    yield "have x and y exchanged", image.boxes[:, [1, 0, 3, 2]]
    yield "are in the order left, right, top, bottom", image.boxes[:, [0, 2, 1, 3]]
    factors = [usual_factor, *(np.full(2, each) for each in (1 / 4, 1 / 3, 1 / 2, 2, 3, 4))]
    if image.size:
        whole = np.array(image.size, float)
        flipped = image.boxes[:, [0, 3, 2, 1]] * (1, -1, 1, -1) + (0, whole[1]) * 2
        yield "count y from the bottom of the image", flipped
        yield "are percentages of the image", image.boxes * np.tile(whole, 2) / 100
        factors += [x / side for side in _NETWORK_SIDES for x in (whole, np.full(2, whole.max()))]
    if len(image.boxes) > _FEWEST_TO_SHOW:
        factors += [
            ratio(summary(image.truth[:, 2:], axis=0), summary(second, axis=0))
            for summary in (np.mean, np.max)
        ]
        factors.append(ratio(*(np.median(_sides(x), axis=0) for x in (image.truth, image.boxes))))
    for factor in factors:
        # Near 1, a stretch can bring evenly spaced rings into line by chance.
        if (np.abs(np.log(factor.clip(1e-9))) > 0.2).any():
            yield "are for an image of another size", image.boxes * np.tile(factor, 2)


def _refuse_other_reading(images: list[_Image], name: str) -> None:
    explained: dict[str, dict[str, int]] = {}
    # With one object an image, as for a scale's focus, a stretch shows only over several images.
    reaches = [
        ratio(each.truth[:, 2:].max(axis=0), each.boxes[:, 2:].max(axis=0)) for each in images
    ]
    usual_factor = np.median(reaches, axis=0)
    for image in images:
        meanings, readings = zip(*_other_readings(image, usual_factor), strict=True)
        as_given = image.fitting(image.boxes)
        for meaning, count in zip(meanings, image.fitting(np.stack(readings)), strict=True):
            if count >= 0.6 * len(image.boxes) and count > 3 * as_given:
                counts = explained.setdefault(meaning, {})
                counts[image.id] = max(counts.get(image.id, 0), int(count))
    for meaning, counts in sorted(explained.items(), key=lambda each: -sum(each[1].values())):
        on_most = len(counts) > len(images) / 2 and sum(counts.values()) >= _FEWEST_TO_SHOW
        if on_most or max(counts.values()) >= _FEWEST_TO_SHOW:
            raise InputError(
                f"The boxes of {name} miss the truth on {some_of(counts, 3)}, but would hit it "
                f"if the coordinates {meaning}. Give left, top, right and bottom (in COCO: left, "
                "top, width and height), in pixels of the images that the truth was drawn on."
            )


def _refuse_other_classes(images: list[_Image], truth: Boxes, name: str) -> None:
    """Boxes in the right places, of which each class is always one other class."""
    pairs: Counter[tuple[int, int]] = Counter()
    for image in images:
        overlap = image.overlap(image.boxes)
        placed = overlap.max(axis=1) >= 0.5
        actual = image.truth_label[overlap.argmax(axis=1)]
        pairs.update(zip(image.label[placed].tolist(), actual[placed].tolist(), strict=True))
    usual = {given: actual for (given, actual), _ in reversed(pairs.most_common())}
    wrong = sum(pairs[pair] for pair in usual.items() if pair[0] != pair[1])
    one_to_one = len(set(usual.values())) == len(usual) > 1
    if one_to_one and wrong >= max(0.9 * pairs.total(), 2 * _FEWEST_TO_SHOW):
        swaps = (f"'{truth.classes[a]}' on '{truth.classes[b]}'" for a, b in usual.items())
        raise InputError(
            f"The boxes of {name} are in the right places, but have other classes "
            f"({some_of(swaps, 3)}). Number the classes in the same way on both sides."
        )


def _likely_cause(images: list[_Image], evidence: DetectionEvidence) -> str:
    if (evidence.outcome == HIT).any():
        return f"The scores of the right ones are below the threshold, {evidence.threshold:g}."
    if not images:
        return "Its marks are all on other images than the truth's. Check the images' names."
    best = np.median(np.concatenate([each.overlap(each.boxes).max(axis=1) for each in images]))
    ours, theirs = (
        np.median(np.concatenate([_sides(x) for x in side]), axis=0)
        for side in ([each.truth for each in images], [each.boxes for each in images])
    )
    if best >= 0.5:
        return "They are in the right places, so check their classes, and --iou or --tolerance."
    if (np.abs(np.log((theirs + 1) / (ours + 1))) > 0.35).any():
        return (
            f"Its boxes are about {theirs[0]:.3g}x{theirs[1]:.3g} px, and the truth's are "
            f"{ours[0]:.3g}x{ours[1]:.3g}. Check the units, the image size and the column order."
        )
    return "They are in other places. Check that both sides used the same images and crops."


def _distinct_rows(boxes: Boxes, *more: Array | None) -> Ints:
    """The first row of each box, where boxes that differ in any of `more` are different."""
    columns = [boxes.sample, boxes.label, *boxes.xyxy.T, *(x for x in more if x is not None)]
    # Sorting one number for each row is ten times as fast as sorting the rows.
    mixed = boxes.xyxy[:, 0] + math.sqrt(2) * boxes.xyxy[:, 3] + math.pi * boxes.sample
    in_order = np.sort(mixed)
    if not len(tied := in_order[1:][np.diff(in_order) == 0]):
        return np.arange(len(boxes))
    is_first = ~np.isin(mixed, tied)
    doubtful = np.flatnonzero(~is_first)
    columns = [each[doubtful] for each in columns]
    if boxes.outline is not None:
        columns.append(np.unique(boxes.outline[doubtful].astype(str), return_inverse=True)[1])
    order = np.lexsort(table := np.nan_to_num(np.array(columns, dtype=np.float64)))
    is_first[doubtful[order]] = np.diff(table[:, order], prepend=np.nan).any(axis=0)
    return np.flatnonzero(is_first)


def _has_two_scales(sample: Ints, score: Floats) -> bool:
    """Scores that are all on one scale leave no wide gap just above 1."""
    best = np.zeros(sample.max() + 1)
    np.maximum.at(best, sample, score)
    by_image = ((best > 0.3) & (best <= 1)).any() and best[best > 1].min() > 20
    return bool(by_image or ((score <= 1).mean() > 0.02 and score[score > 1].min() > 5))


def _extent(boxes: Boxes) -> Floats:
    """Shape (samples, 2): the furthest right and down that each image's boxes reach, or NaN."""
    extent = np.full((2, len(boxes.samples)), -np.inf)
    for axis in (0, 1):
        np.maximum.at(extent[axis], boxes.sample, boxes.xyxy[:, 2 + axis])
    return np.where(np.isinf(extent), np.nan, extent).T


def _images(boxes: Boxes, which: Bools) -> str:
    ids = [boxes.samples[index].id for index in np.flatnonzero(which)]
    return f"{counted(len(ids), 'image')} ({some_of(ids, 3)})"


def _sides(xyxy: Floats) -> Floats:
    return xyxy[..., 2:] - xyxy[..., :2]


def _area(xyxy: Floats) -> Floats:
    area: Floats = _sides(xyxy).clip(0).prod(axis=-1)
    return area


def _with_area(xyxy: Floats) -> Floats:
    pad = np.where(_sides(xyxy) == 0, _POINT_RADIUS, 0)
    padded: Floats = xyxy + np.concatenate([-pad, pad], axis=-1)
    return padded
