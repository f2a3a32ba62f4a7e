"""YOLO's data.yaml and class lists, and writing its text files. The `text` adapter reads those."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError
from sclerobench.core.files import list_files, read_bytes
from sclerobench.core.names import IMAGE_SUFFIXES, SPLITS, name_parts
from sclerobench.datasets.image_finder import children, full_path
from sclerobench.datasets.parsers import read_text
from sclerobench.datasets.rle import require_size
from sclerobench.tasks.detection.annotations import Boxes, Category

YAML_SUFFIXES = (".yaml", ".yml")
_MAX_YAML_BYTES = 2**17
_FOLDERS_ABOVE = 2


def find_class_list(root: Path, label_file: Path) -> tuple[Path, dict[int, str]] | None:
    """The nearest list, from a label file's folder up to two folders above what was named."""
    depth = len(label_file.relative_to(root).parts)
    for folder in full_path(label_file).parents[: max(depth, 1) + _FOLDERS_ABOVE]:
        lists = [(file, names) for file in children(folder) if (names := names_in(file))]
        if any(names != lists[0][1] for _, names in lists):
            files = " and ".join(file.name for file, _ in lists)
            raise InputError(
                f"{folder}: {files} list different classes. Put the right one with the labels."
            )
        if lists:
            return lists[0]
    return None


def names_in(file: Path) -> dict[int, str] | None:
    """The classes that a file lists, or None if it is no class list."""
    suffix = file.suffix.lower()
    is_list = suffix in (".names", ".labels") or file.name.lower() in ("classes.txt", "labels.txt")
    if not (is_list or suffix in YAML_SUFFIXES) or not file.is_file():
        return None
    if is_list:
        return dict(enumerate(filter(None, map(str.strip, read_text(file).splitlines()))))
    if file.stat().st_size > _MAX_YAML_BYTES or b"names" not in read_bytes(file):
        return None
    settings = read_data_yaml(file)
    if "kpt_shape" in settings:
        raise InputError(f"{file}: YOLO pose labels are not read. Export boxes or COCO instead.")
    names = settings.get("names")
    numbered = enumerate(names) if isinstance(names, list) else ()
    pairs = names.items() if isinstance(names, dict) else numbered
    return {int(k): name for k, name in pairs if str(k).isdecimal() and isinstance(name, str)}


def read_data_yaml(file: Path) -> dict[str, object]:
    """Every value stays text, so a class called 007 or no keeps its name."""
    try:
        settings = yaml.load(read_bytes(file, _MAX_YAML_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{file}: not valid YAML: {' '.join(str(error).split())}") from error
    return settings if isinstance(settings, dict) else {}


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
