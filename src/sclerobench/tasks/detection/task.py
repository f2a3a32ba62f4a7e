"""The detection task."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, get_args

import msgspec
import numpy as np

from sclerobench.catalog.cards import BenchmarkCard, Difficult
from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Bools
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, UnknownNameError, counted, some_of
from sclerobench.core.evidence import Evidence, Threshold
from sclerobench.core.images import Size
from sclerobench.core.names import fold
from sclerobench.datasets.adapters.coco import results_json
from sclerobench.datasets.audit import Finding
from sclerobench.datasets.readings import ReadingStore, SavedReading
from sclerobench.datasets.splits import with_splits
from sclerobench.tasks.detection import fit
from sclerobench.tasks.detection.annotations import Boxes, Category, Shape
from sclerobench.tasks.detection.audit import check_boxes
from sclerobench.tasks.detection.centres import boxes_around, sized_like
from sclerobench.tasks.detection.evidence import FALSE, HIT, IGNORED, DetectionEvidence
from sclerobench.tasks.task import Rules, Task


class Detection(Task[Boxes, Boxes]):
    name = "detection"
    evaluator = "voc50"
    convert_to = split_to = "coco"
    tunes_threshold = True
    trivial_answer = "the same boxes in the wrong places"
    unlisted_counts_as = "finding nothing there"

    def from_reading(self, store: ReadingStore, reading: SavedReading) -> Boxes | None:
        """The circuli, on the straightened strip."""
        if (circuli := reading.checked_circuli) is None:
            return None
        strip, name = store.strip_path(reading), f"{reading.image.id}_read"
        sample = msgspec.structs.replace(
            store.sample_of(reading),
            id=name,
            file=f"{name}.png",
            size=(round(reading.length), reading.width),
            path=strip if strip.exists() else None,
        )
        boxes = Boxes.from_images([sample], [boxes_around(circuli, reading.width)], "circulus")
        return replace(boxes, shape=np.full(len(boxes), Shape.CENTRE))

    def prepare_truth(self, truth: Boxes, rules: Rules) -> Boxes:
        truth = _of_classes(super().prepare_truth(truth, rules), rules.benchmark)
        usual = (each.difficult for each in (rules.card, rules.benchmark) if each)
        rule = rules.difficult or next(filter(None, usual), "ignore")
        if rule not in get_args(Difficult):
            raise UnknownNameError("choice for --difficult", rule, get_args(Difficult))
        if truth.ignore is None or not truth.ignore.any():
            return truth
        flagged = f"{counted(int(truth.ignore.sum()), 'mark')} flagged as difficult"
        notice = f"Ignoring {flagged}: neither hit nor miss (see --difficult)."
        if rule == "count":
            truth, notice = replace(truth, ignore=None), f"Counting {flagged} (see --difficult)."
        return truth if rules.difficult else truth.with_notices(notice)

    def check_labels(self, truth: Boxes, sizes: Sequence[Size | None]) -> Iterable[Finding]:
        return check_boxes(truth, sizes)

    def results_list(self, marks: Boxes) -> bytes:
        return results_json(marks)

    def from_memory(self, sample: Sample, given: Any) -> Boxes:
        corners, scores, names = (
            (*given, None)[:3] if isinstance(given, tuple) else (given, None, None)
        )
        xyxy = np.asarray(corners, dtype=np.float64)
        count = len(xyxy) if xyxy.ndim else -1
        if (count and xyxy.shape != (count, 4)) or any(
            each is not None and np.shape(each) != (count,) for each in (scores, names)
        ):
            raise InputError("boxes must have shape (n, 4), with n scores and n names.")
        made = Boxes.from_images(
            [sample], [xyxy], "", None if scores is None else [np.asarray(scores, float)]
        )
        if not all(np.isfinite(each).all() for each in made.columns().values()):
            raise InputError("a coordinate or a score is NaN or infinite.")
        if (made.xyxy[:, 2:] < made.xyxy[:, :2]).any():
            raise InputError("a box has a negative size. Give left, top, right and bottom.")
        if names is None:
            return replace(made, classes=(Category(),))
        classes, label = np.unique(np.asarray(names, dtype=str), return_inverse=True)
        return replace(made, classes=tuple(Category(str(name)) for name in classes), label=label)

    def from_output(self, sample: Sample, output: object) -> Boxes:
        if not isinstance(output, tuple) or len(output) < 2 or output[1] is None:
            raise InputError("a detector must give (boxes, scores) for each image.")
        return self.from_memory(sample, output)

    def nothing(self, sample: Sample) -> Boxes:
        return self.from_memory(sample, ([], []))

    def may_be_a_persons(self, marks: Boxes) -> bool:
        return len(marks) > 0 and not marks.has_scores

    def prepare_marks(
        self, marks: Boxes, truth: Boxes, benchmark: BenchmarkCard, *, from_model: bool
    ) -> Boxes:
        marks = _of_classes(marks, benchmark)
        if not from_model or len(benchmark.classes) != 1:
            return marks
        # A laboratory may call our 'circulus' a 'ring'. Where that is its only class, they are one.
        (ours,) = benchmark.classes
        theirs = [truth.classes[label] for label in np.unique(truth.label)]
        named = {fold(each.name or ours) for each in marks.classes}
        if len(theirs) != 1 or named != {fold(ours)} or fold(theirs[0].name or ours) == fold(ours):
            return marks
        return replace(marks, classes=(Category(),) * len(marks.classes)).with_notices(
            f"The truth's only class, '{theirs[0]}', is taken to be '{ours}'."
        )

    def fit(
        self,
        truth: Boxes,
        marks: Boxes,
        benchmark: BenchmarkCard | None,
        name: str,
        *,
        from_model: bool,
    ) -> tuple[Boxes, Boxes]:
        truth = fit.without_repeats(truth, "the truth")
        if from_model:
            return truth, sized_like(truth, marks)
        # Again, since classes that a file only numbers get their names in the join.
        marks = fit.without_repeats(_without_other_classes(marks, truth, benchmark), name)
        fit.check_one_run(marks, name)
        notices = fit.check_coordinates(truth, marks, name)
        return truth, sized_like(truth, marks).with_notices(*notices)

    def check_result(
        self, truth: Boxes, marks: Boxes, evidence: Evidence, name: str, threshold: Threshold
    ) -> list[str]:
        fit.check_scores(marks, name, threshold)
        fit.check_truth_scores(truth, threshold)
        if not isinstance(evidence, DetectionEvidence):
            return []
        return fit.check_misses(truth, marks, evidence, name)

    def score_floor(self, marks: Boxes) -> float | None:
        if marks.score is None or not len(marks):
            return None
        return math.floor(round(float(marks.score.min()) * 100, 6)) / 100

    def as_a_readers(self, marks: Boxes, name: str, threshold: float | None) -> Boxes:
        if marks.score is not None and threshold is not None:
            marks = marks.rows(marks.score >= threshold)
        elif marks.has_varied_scores:
            raise InputError(f"The marks of {name} have scores. Say which count, with --threshold.")
        return replace(marks, ignore=None)

    def image_row(self, row: dict[str, Any], benchmark: BenchmarkCard | None) -> dict[str, Any]:
        """SSCD's columns."""
        return (
            {"imageName": row["id"], "GT": row["tp"] + row["fn"]}
            | {name.upper(): row[name] for name in ("tp", "fp", "fn", "mce")}
            | {"class": some_of(benchmark.classes) if benchmark else "all"}
        )

    def mark_rows(self, truth: Boxes, marks: Boxes, evidence: Evidence) -> Iterator[dict[str, Any]]:
        """The true marks, then the detections. A hit names the number of its true mark."""
        if not isinstance(evidence, DetectionEvidence):
            raise InputError("--get_details needs an evaluator that matches marks, such as voc50.")
        hit = evidence.accepted & (evidence.outcome == HIT)
        found = set(evidence.match[hit].tolist())
        for row, counts in enumerate(evidence.truth_counted.tolist()):
            outcome = "found" if row in found else "FN" if counts else "ignored"
            yield _mark_row(truth, row, "truth", outcome) | {"truth_nr": row + 1}
        outcomes = {HIT: "TP", FALSE: "FP", IGNORED: "ignored"}
        for place, accepted in enumerate(evidence.accepted.tolist()):
            outcome = outcomes[evidence.outcome[place]] if accepted else "below threshold"
            yield _mark_row(marks, evidence.row[place], "detection", outcome) | {
                "score": None if evidence.score is None else evidence.score[place],
                "truth_nr": evidence.match[place] + 1 if hit[place] else None,
                "centre_error": evidence.error[place] if hit[place] else None,
            }

    def moved_threshold(self, marks: Boxes, own: float, common: float) -> Boxes:
        if marks.score is None or not len(marks):
            return marks
        low, high = min(marks.score.min(), own / 2, common / 2), max(marks.score.max(), 1)
        return replace(marks, score=np.interp(marks.score, (low, own, high), (low, common, high)))

    def trivial_marks(self, truth: Boxes, marks: Boxes) -> list[Boxes]:
        """Each image's boxes turned upside down, and each image's boxes on another image."""
        frames = np.array([each.size or (0, 0) for each in marks.samples])[marks.sample]
        turned = replace(marks, xyxy=np.tile(frames, 2) - marks.xyxy[:, [2, 3, 0, 1]])
        # Half of the set away, since neighbours are often views of one specimen.
        count = len(marks.samples)
        moved = replace(marks, sample=(marks.sample + count // 2) % count)
        return [turned, moved] if count > 1 else [turned]

    def for_training(self, dataset: Dataset, *, in_fold: bool) -> Dataset:
        """A threshold needs validation boxes, so both sides get specimens that have some."""
        samples, usable = dataset.samples, dataset.where(lambda each: each.split != "test")
        if any(each.split == "val" for each in samples) or usable.specimens is None:
            return super().for_training(dataset, in_fold=in_fold)
        boxes = usable.truth_as(Boxes)
        marked = {usable.specimens[row] for row in np.unique(boxes.sample[~boxes.uncounted])}
        if len(marked) < 2:
            return dataset
        splits: dict[str, str | None] = {}
        for group in (marked, set(usable.specimens) - marked):
            if len(group) > 1:
                part = with_splits(usable.of_specimens(group), fractions=(0.8, 0.2, 0.0))
                splits |= {each.id: each.split for each in part.samples}
        return dataset.with_samples(
            [
                msgspec.structs.replace(each, split=splits.get(each.id, each.split))
                for each in samples
            ]
        )


TASK = Detection()


def _mark_row(boxes: Boxes, row: int, side: str, outcome: str) -> dict[str, Any]:
    image, name = boxes.samples[boxes.sample[row]].id, str(boxes.classes[boxes.label[row]])
    corners = zip(("xmin", "ymin", "xmax", "ymax"), boxes.xyxy[row].tolist(), strict=True)
    return {"image": image, "side": side, "outcome": outcome, "class": name} | dict(corners)


def _of_classes(marks: Boxes, benchmark: BenchmarkCard | None) -> Boxes:
    """Drop the marks of classes that the benchmark does not score, unless none would be left."""
    if benchmark is None:
        return marks
    kept = _is_scored(marks, benchmark)
    if benchmark.any_class and len(kept) and not kept.any():
        names, only = (
            some_of(marks.classes[x] for x in np.unique(marks.label)),
            benchmark.classes[0],
        )
        merged = replace(marks, classes=(Category(only),), label=np.zeros_like(marks.label))
        return merged.with_notices(f"Every box counts as '{only}', whatever its class ({names}).")
    return _keeping(marks, kept) if kept.any() else marks


def _without_other_classes(marks: Boxes, truth: Boxes, benchmark: BenchmarkCard | None) -> Boxes:
    if benchmark is None or not _is_scored(truth, benchmark).any():
        return marks
    return _keeping(marks, _is_scored(marks, benchmark))


def _is_scored(marks: Boxes, benchmark: BenchmarkCard) -> Bools:
    wanted = set(map(fold, benchmark.classes))
    scored = [not each.name or fold(each.name) in wanted for each in marks.classes]
    return np.array(scored, dtype=bool)[marks.label]


def _keeping(marks: Boxes, kept: Bools) -> Boxes:
    if kept.all():
        return marks
    others = some_of(marks.classes[label] for label in np.unique(marks.label[~kept]))
    return marks.rows(kept).with_notices(
        f"Left out {counted(int((~kept).sum()), 'mark')} of other classes: {others}."
    )
