"""What an audit finds in boxes and in the names of their classes."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

import numpy as np

from sclerobench.core.arrays import Bools
from sclerobench.core.images import SLACK_PX
from sclerobench.datasets.audit import Finding, finding
from sclerobench.datasets.tables import column_key
from sclerobench.tasks.detection.annotations import Boxes, Shape


def check_boxes(boxes: Boxes, sizes: Sequence[tuple[int, int] | None]) -> Iterator[Finding]:
    def named(rows: Bools | np.bool_) -> list[str]:
        return [
            f"{boxes.samples[sample].id} [{' '.join(f'{each:g}' for each in corners)}]"
            for sample, corners in zip(boxes.sample[rows], boxes.xyxy[rows], strict=True)
        ]

    limits = np.array([size or (np.inf, np.inf) for size in sizes]).reshape(-1, 2)[boxes.sample]
    near, far = boxes.xyxy[:, :2], boxes.xyxy[:, 2:]
    outside = ((near < -SLACK_PX) | (far > limits + SLACK_PX)).any(axis=1)
    remedy = "Check that the labels were drawn on these images, at this size."
    yield from finding(
        "outside-image", "fault", "box", "past the image's edge", named(outside), remedy
    )
    flat = (far <= near).any(axis=1)
    if boxes.shape is not None:
        flat &= np.isin(boxes.shape, (Shape.BOX, Shape.REGION, Shape.CENTRE))
    remedy = "No detection can match such a box. Remove them."
    yield from finding(
        "empty-box", "fault", "box", "with no width or no height", named(flat), remedy
    )
    repeated = np.ones(len(boxes), dtype=bool)
    rows = np.column_stack([boxes.sample, boxes.label, boxes.xyxy])
    repeated[np.unique(rows, axis=0, return_index=True)[1]] = False
    remedy = "Each copy counts as an object to find. Keep one."
    yield from finding("repeated-box", "warning", "box", "drawn twice", named(repeated), remedy)
    used = (boxes.classes[label].name for label in np.unique(boxes.label))
    yield from _check_class_names(filter(None, used))


def _check_class_names(names: Iterable[str]) -> Iterator[Finding]:
    spellings = defaultdict(list)
    for name in dict.fromkeys(names):
        plain = "".join(
            c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)
        )
        # A sign can be the whole point, as in the age classes 1 and 1+.
        spellings[column_key(plain) + re.sub(r"[^+<>?]", "", name)].append(name)
    variants = (" / ".join(map(repr, each)) for each in spellings.values() if len(each) > 1)
    what, remedy = "spelt in several ways", "Keep one spelling."
    yield from finding("class-spelling", "fault", "name", what, variants, remedy)
    slips = (
        f"{spellings[first][0]!r} / {spellings[second][0]!r}"
        for first in spellings
        for second in get_close_matches(first, list(spellings), cutoff=0.8)
        if first < second and _is_slip(first, second)
    )
    what, remedy = "of class names that differ by one letter", "If they are one class, keep one."
    yield from finding("class-typo", "warning", "pair", what, slips, remedy)


def _is_slip(first: str, second: str) -> bool:
    """A letter added, lost, changed or moved. Numbered and lettered classes differ on purpose."""
    surplus = (Counter(first) - Counter(second), Counter(second) - Counter(first))
    letters_only = all(letter.isalpha() for each in surplus for letter in each)
    return max(each.total() for each in surplus) <= 1 and letters_only and first[:-1] != second[:-1]
