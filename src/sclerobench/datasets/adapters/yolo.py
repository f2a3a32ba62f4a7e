"""YOLO's data.yaml, and writing its text files. The `text` adapter reads those."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from sclerobench.core.annotations import Sample
from sclerobench.core.boxes import Boxes, Category
from sclerobench.core.errors import InputError
from sclerobench.core.files import list_files
from sclerobench.core.naming import IMAGE_SUFFIXES, SPLITS, name_parts
from sclerobench.datasets.class_lists import read_data_yaml
from sclerobench.datasets.locating import full_path
from sclerobench.datasets.parsing import read_text
from sclerobench.datasets.rle import require_size


def listed_images(file: Path) -> list[Sample]:
    """The images of each split that a data.yaml names. An image may be in several."""
    settings, home = read_data_yaml(file), full_path(file).parent
    # `path` is often that of another computer, and then the data lies beside the file.
    root = home / str(settings.get("path") or "")
    root = full_path(root) if root.is_dir() else home
    samples = []
    for split in SPLITS:
        entries = settings.get(split) or []
        for entry in map(str, entries if isinstance(entries, list) else [entries]):
            if (place := _found(entry, root)) is None:
                # Roboflow names a test folder even where it exports none.
                if split == "test":
                    continue
                raise InputError(f"{file}: its {split} images, '{entry}', are not in {root}.")
            for image in _images_at(place, root):
                name = (image.relative_to(root) if image.is_relative_to(root) else image).as_posix()
                samples.append(Sample(name, name, path=image, split=split))
    if not samples:
        raise InputError(f"{file} names no images under train, val or test.")
    return samples


def label_file_of(image: Path) -> Path:
    """YOLO's rule: the last folder called 'images' becomes 'labels'."""
    parts = list(image.with_suffix(".txt").parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    return Path(*parts)


def _found(entry: str, *folders: Path) -> Path | None:
    written = "/".join(name_parts(entry))
    # Roboflow writes ../train/images for a folder that lies beside the file.
    places = (x / name for name in (written, written.removeprefix("../")) for x in folders)
    return next((full_path(place) for place in places if place.exists()), None)


def _images_at(place: Path, root: Path) -> list[Path]:
    """The images in a folder, or those that a text file lists."""
    if place.is_dir():
        return list_files(place, IMAGE_SUFFIXES)
    images = []
    for line in filter(None, map(str.strip, read_text(place).splitlines())):
        if (image := _found(line, place.parent, root)) is None:
            raise InputError(f"{place}: the image '{line}' is not there. Fix or remove the line.")
        images.append(image)
    return images


def label_text(boxes: Boxes) -> str:
    """The file for the boxes of one sample, with any score last, as Ultralytics puts it."""
    if not len(boxes):
        return ""
    size = require_size(boxes.samples[0].size, f"YOLO's fractions of '{boxes.samples[0].id}'")
    fractions = np.hstack([boxes.centres, boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]]) / (size * 2)
    rows = fractions if boxes.score is None else np.column_stack([fractions, boxes.score])
    return "".join(
        f"{label} {' '.join(np.format_float_positional(each, trim='0') for each in row)}\n"
        for label, row in zip(boxes.label, rows, strict=True)
    )


def data_yaml(classes: Sequence[Category], image_folders: dict[str, str]) -> str:
    names = {"names": dict(enumerate(map(str, classes)))}
    return yaml.safe_dump(image_folders | names, allow_unicode=True, sort_keys=False)
