"""CVAT's XML 1.1, for images and for video."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from sclerobench.core.errors import InputError
from sclerobench.core.names import split_named
from sclerobench.datasets.numerals import machine_number
from sclerobench.datasets.parsers import read_xml
from sclerobench.datasets.rle import require_size
from sclerobench.datasets.shapes import Collector, category, ellipse, known_size
from sclerobench.datasets.source import Part, Source
from sclerobench.tasks.detection.annotations import Category

MAX_FRAMES = 1_000_000
_SHAPES = ("box", "polygon", "polyline", "points", "ellipse", "mask")
_GEOMETRY = frozenset({
    *("label", "frame", "outside", "rotation", "points", "xtl", "ytl", "xbr", "ybr"),
    *("cx", "cy", "rx", "ry", "rle", "left", "top", "width", "height"),
})  # fmt: skip


def read(source: Source) -> Iterator[Part]:
    for file in source.files:
        root = read_xml(file)
        labels = [
            each for each in root.iterfind("meta/*/labels/label") if not each.findtext("parent")
        ]
        marks = Collector(category(label.findtext("name")) for label in labels)
        for image in root.iterfind("image"):
            name = image.get("name") or f"frame_{image.get('id', ''):0>6}"
            place = f"{file}, image '{name}'"
            size = _size(image.get("width"), image.get("height"), place)
            marks.image(name, size, split=split_named(image.get("subset", "")))
            for number, shape in enumerate(image, 1):
                kind = category(shape.get("label"))
                _add(source, marks, f"{place}, shape {number}", name, kind, shape)
        if root.find("image") is None:
            add_video(source, marks, root, file)
        else:
            for _ in root.iterfind("track"):
                source.skip_shape("track among images", file.name)
        yield Part(file, marks.boxes())


def _size(width: str | None, height: str | None, place: str) -> tuple[int, int] | None:
    return known_size(machine_number(width or "0", place), machine_number(height or "0", place))


def add_video(source: Source, marks: Collector, root: Element, file: Path) -> None:
    """Every frame of the task is a sample, under its number in the source video."""
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise InputError(
            f"{file}: it is a project with several videos. Export each task by itself."
        )
    width, height = (root.findtext(f"meta//original_size/{side}") for side in ("width", "height"))
    size, frames = _size(width, height, str(file)), _frames(root, file)
    shapes = defaultdict(list)
    for track in root.iterfind("track"):
        place = f"{file}, track {track.get('id')}"
        drawn = {int(machine_number(s.get("frame"), place)): s for s in track if s.tag != "track"}
        last = max(drawn, default=0)
        for frame, shape in drawn.items():
            shapes[frame].append((f"{place}, frame {frame}", category(track.get("label")), shape))
            following = frame + frames.step
            if shape.get("outside") != "1" and following not in drawn and following < last:
                raise InputError(
                    f"{place}: frame {following} is missing between key frames. "
                    "Export it from CVAT again, which fills them in."
                )
    for frame in sorted({*frames, *shapes}):
        marks.image(name := f"frame_{frame:06d}", size)
        for place, kind, shape in shapes.get(frame, ()):
            _add(source, marks, place, name, kind, shape)


def _frames(root: Element, file: Path) -> range:
    start, stop = (
        int(machine_number(root.findtext(f"meta//{tag}") or default, f"{file}, <{tag}>"))
        for tag, default in (("start_frame", "0"), ("stop_frame", "-1"))
    )
    stated = re.search(r"step\s*=\s*([1-9]\d*)", root.findtext("meta//frame_filter") or "")
    step = int(stated[1]) if stated else 1
    if (stop - start) // step >= MAX_FRAMES:
        raise InputError(f"{file}: it has more than {MAX_FRAMES:,} frames. Export it in parts.")
    return range(start, stop + 1, step)


def _add(
    source: Source, marks: Collector, place: str, image: str, kind: Category, shape: Element
) -> None:
    def numbers(*names: str) -> list[float]:
        return [machine_number(shape.get(name), place) for name in names]

    def listed(name: str) -> list[float]:
        return [machine_number(each, place) for each in re.split("[,;]", shape.get(name, ""))]

    if shape.get("outside") == "1":
        return
    if shape.tag not in _SHAPES:
        source.skip_shape(shape.tag, image)
        return
    attributes = {name: text for name, text in shape.items() if name not in _GEOMETRY}
    attributes |= {each.get("name", ""): each.text or "" for each in shape.iterfind("attribute")}
    traits = source.attributes.traits(attributes, place)
    degrees = machine_number(shape.get("rotation", "0"), place)
    match shape.tag:
        case "box":
            marks.box(place, kind, numbers("xtl", "ytl", "xbr", "ybr"), degrees, **traits)
        case "polygon":
            marks.region(place, kind, listed("points"), **traits)
        case "polyline":
            marks.line(place, kind, listed("points"), **traits)
        case "points":
            marks.points(place, kind, listed("points"), **traits)
        case "ellipse":
            x, y, radius_x, radius_y = numbers("cx", "cy", "rx", "ry")
            marks.region(place, kind, ellipse(x, y, radius_x, radius_y, degrees), **traits)
        case "mask":
            left, top, width, height = map(int, numbers("left", "top", "width", "height"))
            runs = np.array(listed("rle"), dtype=np.int64)
            require_size((width, height), place)
            if runs.min() < 0 or runs.sum() != width * height:
                raise InputError(f"{place}: the mask is damaged. Export it again.")
            patch = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
            marks.patch(place, kind, patch, (left, top), **traits)
