"""Finding a track's video or frames, and cutting its boxes out into the cache."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.files import hash_bytes, hash_file, list_files, write_file
from sclerobench.core.images import png_bytes
from sclerobench.core.names import IMAGE_FOLDER, IMAGE_SUFFIXES, fold, name_parts
from sclerobench.core.progress import track
from sclerobench.core.settings import cache_folder
from sclerobench.datasets.image_finder import children
from sclerobench.tasks.classification.crops import crop, derived_images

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


def cut_out(footage: Footage, cuts: Sequence[Cut], size: Size | None) -> list[Path]:
    """A file for each cut. `size` is that of the frames that were labelled."""
    by_frame = defaultdict(list)
    for row, cut in enumerate(cuts):
        by_frame[cut.frame].append(row)
    if footage.path.is_file():
        return _from_video(footage.path, cuts, by_frame, size)
    files = {file.stem: file for file in list_files(footage.path, IMAGE_SUFFIXES)}
    paths: dict[int, Path] = {}
    for frame, rows in track(by_frame.items(), "Cropping"):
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
        for frame in track(wanted, f"Cropping {video.name}"):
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
