"""The class list that YOLO's numbers refer to."""

from pathlib import Path

import yaml

from sclerobench.core.errors import InputError
from sclerobench.core.files import read_bytes
from sclerobench.datasets.locating import children, full_path
from sclerobench.datasets.parsing import read_text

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
