"""CVAT's video tracks as one crop for each box, cut from the frames or from the video."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.names import sample_ids
from sclerobench.datasets.adapters.cvat import add_video
from sclerobench.datasets.audit import SLACK_PIXELS
from sclerobench.datasets.identities.footage import Cut, Footage, cut_out
from sclerobench.datasets.image_finder import ImageFinder, split_among
from sclerobench.datasets.numerals import MISSING
from sclerobench.datasets.parsers import read_xml
from sclerobench.datasets.shapes import Collector
from sclerobench.datasets.source import Source
from sclerobench.datasets.tables import column_key
from sclerobench.tasks.detection.annotations import Boxes, Shape
from sclerobench.tasks.identity.annotations import Identities, Sighting
from sclerobench.tasks.identity.readers import INDIVIDUAL, identities


def holds_tracks(file: Path) -> bool:
    return read_xml(file).find("track") is not None


def read_tracks(files: Sequence[Path], images: Path | None) -> Identities:
    """A track is an individual, unless an attribute such as `individual` names it."""
    samples, sightings, notices = [], [], []
    # CVAT calls every export annotations.xml, so that one goes by its folder.
    stems = (file.absolute().with_suffix("").as_posix() for file in files)
    names = sample_ids([each.removesuffix("/annotations") for each in stems])
    neighbours = Counter(images or file.parent for file in files)
    for file, name in zip(files, names, strict=True):
        root, clip = read_xml(file), name.replace("/", "_")
        tracks = root.findall("track")
        species = [track.get("label", "") for track in tracks]
        individuals = [_individual(t, file) or f"{clip} track {t.get('id')}" for t in tracks]
        boxes = _boxes_by_track(root, file)
        cuts, numbers = list(_cuts(boxes, tracks, file)), _track_numbers(boxes)
        alone = neighbours[images or file.parent] == 1
        footage = Footage.of(file, root.findtext("meta//source"), images, alone=alone)
        paths = cut_out(footage, cuts, boxes.samples[0].size) if footage else [None] * len(cuts)
        split = split_among([root.findtext("meta/*/subset") or "", *reversed(file.parts[-3:-1])])
        _require_one_place([individuals[number] for number in numbers], cuts, file)
        for cut, number, path in zip(cuts, numbers, paths, strict=True):
            track = f"{clip}_track{tracks[number].get('id')}"
            image, known = (
                f"{track}_frame_{cut.frame:06d}",
                {"video": clip, "label": species[number]},
            )
            samples.append(Sample(image, f"{image}.png", path=path, split=split, strata=known))
            sightings.append(Sighting(individuals[number], track, cut.frame, species[number]))
        notices += [*boxes.notices, *_overhangs(boxes, cuts, file)]
        if footage is None:
            notices.append(f"{file}: neither its video nor its frames were found (see --images).")
    return identities(samples, sightings).with_notices(*notices)


def _boxes_by_track(root: Element, file: Path) -> Boxes:
    """The video's boxes and outlines, each with its track's position as its class."""
    for number, track in enumerate(root.iterfind("track")):
        track.set("label", str(number))
    source = Source(root=file, files=[file], layout="", images=ImageFinder(file, None))
    add_video(source, marks := Collector(), root, file)
    boxes = marks.boxes()
    if boxes.shape is not None:
        has_area = np.isin(boxes.shape, (Shape.BOX, Shape.REGION))
        for frame in boxes.sample[~has_area]:
            source.skip_shape("point or line", boxes.samples[frame].id)
        boxes = boxes.rows(has_area)
    if not len(boxes):
        raise InputError(f"{file}: no tracks of boxes. Export the task as 'CVAT for video 1.1'.")
    return boxes.with_notices(*source.notices())


def _track_numbers(boxes: Boxes) -> list[int]:
    return [int(str(boxes.classes[label])) for label in boxes.label]


def _cuts(boxes: Boxes, tracks: list[Element], file: Path) -> Iterator[Cut]:
    for sample, corners, number in zip(
        boxes.sample, boxes.xyxy, _track_numbers(boxes), strict=True
    ):
        frame = int(boxes.samples[sample].id.removeprefix("frame_"))
        cut = Cut(frame, corners, f"{file}, track {tracks[number].get('id')}, frame {frame}")
        if size := boxes.samples[sample].size:
            cut.require_inside(size)
        yield cut


def _individual(track: Element, file: Path) -> str | None:
    values = {
        text
        for each in track.iterfind(".//attribute")
        if column_key(each.get("name", "")) in INDIVIDUAL
        and (text := (each.text or "").strip()).lower() not in MISSING | {"__undefined__"}
    }
    if len(values) > 1:
        raise InputError(
            f"{file}, track {track.get('id')}: it is given as several individuals "
            f"({some_of(sorted(values))}). Split the track, or mend the attribute."
        )
    return next(iter(values), None)


def _require_one_place(individuals: list[str], cuts: list[Cut], file: Path) -> None:
    """An attribute left at its default would make one fish of all."""
    counts = Counter(zip(individuals, (cut.frame for cut in cuts), strict=True))
    (name, frame), count = counts.most_common(1)[0]
    if count > 1:
        raise InputError(
            f"{file}, frame {frame}: {count} tracks are all '{name}'. Give each fish its own name."
        )


def _overhangs(boxes: Boxes, cuts: list[Cut], file: Path) -> Iterator[str]:
    limit = np.array(boxes.samples[0].size or (np.inf, np.inf)) + SLACK_PIXELS
    past = (boxes.xyxy[:, :2] < -SLACK_PIXELS).any(axis=1) | (boxes.xyxy[:, 2:] > limit).any(axis=1)
    if past.any():
        places = (cuts[row].place.removeprefix(f"{file}, ") for row in np.flatnonzero(past))
        yield (
            f"{file.name}: {counted(int(past.sum()), 'box', 'boxes')} partly outside the frame, "
            f"and cut at its edge: {some_of((f'({each})' for each in places), 3)}."
        )
