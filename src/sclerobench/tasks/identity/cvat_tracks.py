"""CVAT's video tracks as one crop for each box, cut from the frames or from the video."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self
from xml.etree.ElementTree import Element

import numpy as np

from sclerobench.core import progress
from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import hash_bytes, hash_file, list_files, write_file
from sclerobench.core.images import SLACK_PX, png_bytes
from sclerobench.core.names import IMAGE_FOLDER, IMAGE_SUFFIXES, fold, name_parts, sample_ids
from sclerobench.core.settings import cache_folder
from sclerobench.datasets.adapters.cvat import add_video
from sclerobench.datasets.image_finder import ImageFinder, children, split_among
from sclerobench.datasets.numerals import MISSING
from sclerobench.datasets.parsers import read_xml
from sclerobench.datasets.shapes import Collector
from sclerobench.datasets.source import Source
from sclerobench.datasets.tables import column_key
from sclerobench.tasks.classification.crops import crop, derived_images
from sclerobench.tasks.detection.annotations import Boxes, Shape
from sclerobench.tasks.identity.annotations import INDIVIDUAL, Identities, Sighting, identities

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".mpg", ".mts", ".webm", ".wmv"}
)
Size = tuple[int, int]


class Cut(NamedTuple):
    frame: int
    xyxy: Array
    place: str
    """To begin a message with."""

    def require_inside(self, size: Size) -> None:
        left, top, right, bottom = np.clip(self.xyxy, 0, size * 2)
        if right - left < 1 or bottom - top < 1:
            corners = ", ".join(f"{each:g}" for each in self.xyxy)
            raise InputError(
                f"{self.place}: the box ({corners}) is empty or lies outside the frame of "
                f"{size[0]}x{size[1]}. Move it, or mark it as outside."
            )


class Footage(NamedTuple):
    path: Path
    """A video, or a folder of images called frame_000000 and so on."""

    @classmethod
    def of(cls, labels: Path, source: str | None, images: Path | None, alone: bool) -> Self | None:
        """What is named like the labels or their source. If they are `alone`, whatever is there."""
        if images is not None and images.is_file():
            if not alone:
                raise InputError(f"{images} is one video, for several files of tracks. Name one.")
            return cls(images)
        home = images or labels.parent
        beside = children(home)
        videos = [each for each in beside if each.suffix.lower() in VIDEO_SUFFIXES]
        folders = [each for each in beside if each.is_dir()]
        names = (labels.stem, Path(name_parts(source or "")[-1]).stem)
        found = [x for name in names for x in (*folders, *videos) if fold(x.stem) == fold(name)]
        if alone:
            found += [each for each in folders if IMAGE_FOLDER.fullmatch(each.name)]
            found += [home] * any(each.stem.startswith("frame_") for each in beside)
            found += videos if len(videos) == 1 else []
        usable = (each for each in found if each.is_file() or list_files(each, IMAGE_SUFFIXES))
        return next(map(cls, usable), None)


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
            f"({some_of(sorted(values))}). Split the track, or fix the attribute."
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
    limit = np.array(boxes.samples[0].size or (np.inf, np.inf)) + SLACK_PX
    past = (boxes.xyxy[:, :2] < -SLACK_PX).any(axis=1) | (boxes.xyxy[:, 2:] > limit).any(axis=1)
    if past.any():
        places = (cuts[row].place.removeprefix(f"{file}, ") for row in np.flatnonzero(past))
        yield (
            f"{file.name}: {counted(int(past.sum()), 'box', 'boxes')} partly outside the frame, "
            f"and cut at its edge: {some_of((f'({each})' for each in places), 3)}."
        )


def cut_out(footage: Footage, cuts: Sequence[Cut], size: Size | None) -> list[Path]:
    """A file for each cut. `size` is that of the frames that were labelled."""
    by_frame = defaultdict(list)
    for row, cut in enumerate(cuts):
        by_frame[cut.frame].append(row)
    if footage.path.is_file():
        return _from_video(footage.path, cuts, by_frame, size)
    files = {file.stem: file for file in list_files(footage.path, IMAGE_SUFFIXES)}
    paths: dict[int, Path] = {}
    for frame, rows in progress.track(by_frame.items(), "Cropping"):
        if (file := files.get(name := f"frame_{frame:06d}")) is None:
            raise InputError(f"{cuts[rows[0]].place}: {footage.path} has no image called {name}.")
        wanted = [cuts[row] for row in rows]
        made = derived_images(file, _recipe(wanted, size), len(rows), partial(_crops, wanted, size))
        paths.update(zip(rows, made, strict=True))
    return [paths[row] for row in range(len(cuts))]


def _recipe(cuts: Sequence[Cut], size: Size | None) -> str:
    return hash_bytes(str(size), *(f"{cut.frame} {cut.xyxy.tolist()}" for cut in cuts))


def _crops(cuts: Sequence[Cut], size: Size | None, image: Array) -> Iterator[Array]:
    actual = (image.shape[1], image.shape[0])
    for cut in cuts:
        if size and actual != size:
            raise InputError(
                f"{cut.place}: it was labelled at {size[0]}x{size[1]}, but the frame is "
                f"{actual[0]}x{actual[1]}. Give the footage that was labelled, with --images."
            )
        cut.require_inside(actual)
        yield crop(image, cut.xyxy)


def _from_video(
    video: Path, cuts: Sequence[Cut], by_frame: dict[int, list[int]], size: Size | None
) -> list[Path]:
    folder = cache_folder() / "derived" / hash_bytes(hash_file(video), _recipe(cuts, size))
    paths = [folder / f"{row}.png" for row in range(len(cuts))]
    if not all(path.exists() for path in paths):
        for frame, image in _frames(video, sorted(by_frame)):
            rows = by_frame[frame]
            for row, pixels in zip(rows, _crops([cuts[x] for x in rows], size, image), strict=True):
                write_file(paths[row], png_bytes(pixels), overwrite=True)
    return paths


def _frames(video: Path, wanted: list[int]) -> Iterator[tuple[int, Array]]:
    """Decoded from the start, since seeking can land on a neighbouring frame."""
    from sclerobench.core.opencv import cv2

    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # Our message says it in one line.
    capture, decoded = cv2.VideoCapture(str(video.absolute())), 0
    try:
        for frame in progress.track(wanted, f"Cropping {video.name}"):
            while decoded <= frame and capture.grab():
                decoded += 1
            readable, image = capture.retrieve() if decoded > frame else (False, None)
            if not decoded:
                raise InputError(
                    f"{video}: not a readable video. Copy it again, or export the task from CVAT "
                    "with its images."
                )
            if image is None or not readable:
                raise InputError(
                    f"{video}: only {decoded:,} frames can be read, but the tracks reach frame "
                    f"{wanted[-1]:,}. It is damaged, or not the video that was labelled."
                )
            yield frame, cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
    finally:
        capture.release()
