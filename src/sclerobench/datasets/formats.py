"""Telling a format from the first lines of a file, and the labels from the rest of a folder."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.names import IMAGE_SUFFIXES
from sclerobench.datasets.adapters.yolo import YAML_SUFFIXES
from sclerobench.datasets.parsers import decode_text, read_json, read_xml
from sclerobench.datasets.table_columns import SCORE, has_marks
from sclerobench.datasets.tables import (
    TABLE_SUFFIXES,
    WORKBOOK_SUFFIXES,
    column_key,
    header_of,
    read_table,
)

_SCORE_AT = ("", "-score-second", "-score-last")
FORMATS: dict[str, tuple[str, str]] = {
    **{name: (name, "") for name in ("coco", "voc", "cvat", "labelme", "label-studio", "via")},
    **{name: (name, "") for name in ("imagej", "masks", "table", "text")},
    **{name: (name, "") for name in ("mmdet", "qupath")},
    **{f"qupath-{kind}": ("qupath", kind) for kind in ("annotations", "detections")},
    "yolo-track": ("text", "yolo-track"),
    "sscd": ("table", ""),
    "mmseg": ("masks", "mmseg"),
    **{f"table-{box}": ("table", box) for box in ("xywh", "cxcywh")},
    **{f"yolo{at}": ("text", f"yolo{at}") for at in _SCORE_AT},
    **{
        f"text-{box}{at}": ("text", box + at)
        for box in ("xywh", "xyxy", "cxcywh")
        for at in _SCORE_AT
    },
}
"""Each value of `--format`: its adapter, and the layout that it tells the adapter."""

MANIFEST = "sclerobench-samples.json"
_SEE = "The manual lists the formats in docs/formats.md."
_OPENING_BYTES = 2**14
_SUFFIXES = TABLE_SUFFIXES | {".json", ".geojson", ".xml", ".roi", ".zip"}
_PICKLE = (
    "a pickle file can run code, so it is never opened. Export JSON from mmdet: run tools/test.py "
    "with --cfg-options test_evaluator.outfile_prefix=results, or DetInferencer with "
    "no_save_pred=False"
)
_NEVER_READ = {
    ".pkl": _PICKLE,
    ".pickle": _PICKLE,
    ".qpdata": "only QuPath reads this file. In QuPath, choose File > Export objects as GeoJSON",
}
_COMPANION = re.compile(
    r"(classes|labels|train|trainval|val|valid|test|readme.*|licen[cs]e.*)\.txt|notes\.json", re.I
)
_SIGNS = [
    (name, re.compile(sign, re.DOTALL))
    for name, sign in (
        ("voc", r"\s*(<[?!][^>]*>\s*)*<annotation[\s>/]"),
        ("cvat", r"\s*(<[?!][^>]*>\s*)*<annotations[\s>/]"),
        ("qupath", r'\s*[\[{].*"type"\s*:\s*"Feature(Collection)?"'),
        ("mmdet", r'\s*\{\s*"(labels|scores|bboxes)"\s*:\s*\[\s*("?[-\d]|[\[\]])'),
        ("via", r'\s*\{.*"(_via_\w+|shape_attributes|base64_img_data)"\s*:'),
        ("labelme", r'\s*\{.*"(shape_type|imagePath|imageData)"\s*:'),
        ("label-studio", r'\s*[\[{].*"(from_name|completed_by|original_width|drafts)"\s*:'),
        ("coco", r'\s*\{.*"(images|annotations)"\s*:\s*\[.*"(file_name|image_id)"\s*:'),
        ("labelme", r'\s*\{.*"shapes"\s*:'),
        ("via", r'\s*\{.*"regions"\s*:'),
        ("coco", r'\s*\[\s*(\]|.*"image_id"\s*:)'),
        ("label-studio", r'\s*\[.*"data"\s*:\s*\{'),
        ("coco", r'\s*\{.*"(images|annotations)"\s*:\s*\['),
        # Its images may lie beyond the opening. A short list of categories alone holds no labels.
        ("coco", r'(?=.{8000})\s*\{.*"(categories|licenses)"\s*:\s*\['),
    )
]
_TEXT_LINE = re.compile(r"^[ \t]*\S.*?([ \t]+[-+]?[\d.][\d.,eE+-]*){4}\s*$", re.MULTILINE)


class _Content(NamedTuple):
    adapter: str
    scored: bool = False


_EMPTY_TEXT = _Content("empty")


class Recognised(NamedTuple):
    adapter: str
    layout: str
    files: list[Path]
    notices: list[str]


def recognise(
    path: Path,
    files: list[Path],
    wanted: str | None,
    *,
    as_truth: bool,
    roles: Collection[str] = (),
) -> Recognised:
    """The adapter and its files. `wanted` settles a doubt, and yields where there is none.

    `roles` are those of the columns that the user named.
    """
    adapter, layout = FORMATS[wanted.lower()] if wanted else (None, "")
    kinds = _kinds(path, files, roles)
    groups: dict[_Content, list[Path]] = defaultdict(list)
    for file, kind in kinds.items():
        if kind is not None:
            groups[kind].append(file)
    images = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
    closed = [file for file in files if file.suffix.lower() in _NEVER_READ]
    if closed and not groups and not images:
        raise InputError(f"{closed[0]}: {_NEVER_READ[closed[0].suffix.lower()]}.")
    if images and (adapter == "masks" or not groups):
        _refuse_malformed([file for file, kind in kinds.items() if kind is None])
        return Recognised("masks", layout * (adapter == "masks"), images, [])
    if not groups:
        if adapter is None or not kinds:
            _refuse_malformed(list(kinds))
            raise _unrecognised(path)
        return Recognised(adapter, layout, list(kinds), [])
    kind = _choose(path, groups, adapter, as_truth)
    suffixes = {file.suffix.lower() for file in groups[kind]}
    strays = [f for f, each in kinds.items() if each is None and f.suffix.lower() in suffixes]
    _refuse_malformed(strays)
    notice = f"{path.name}: found no labels in {counted(len(strays), 'file')}: "
    notices = [notice + some_of(file.name for file in strays) + "."] if strays else []
    return Recognised(kind.adapter, layout * (kind.adapter == adapter), groups[kind], notices)


def _kinds(path: Path, files: list[Path], roles: Collection[str]) -> dict[Path, _Content | None]:
    """What each file that might hold labels does hold."""
    if not path.is_dir():
        if path.suffix.lower() in YAML_SUFFIXES:
            return {path: _Content("text")}
        return {path: _Content("text") if (kind := _kind(path, roles)) == _EMPTY_TEXT else kind}
    kinds = {
        file: _kind(file, roles)
        for file in files
        if file.suffix.lower() in _SUFFIXES and file.name != MANIFEST
    }
    # An empty text file is an image with no objects among its like, and otherwise nothing.
    found = set(kinds.values()) - {None}
    empty = _Content("text") if _Content("text") in found or found == {_EMPTY_TEXT} else None
    return {
        file: empty if kind == _EMPTY_TEXT else kind
        for file, kind in kinds.items()
        if kind not in (None, _EMPTY_TEXT) or not _COMPANION.fullmatch(file.name)
    }


def _choose(
    path: Path, groups: dict[_Content, list[Path]], adapter: str | None, truth: bool
) -> _Content:
    kinds = [kind for kind in groups if kind.adapter == adapter] or list(groups)
    kinds = [kind for kind in kinds if kind.scored != truth] or kinds
    if len(kinds) > 1:
        found = some_of(f"{kind.adapter} ({groups[kind][0].relative_to(path)})" for kind in kinds)
        raise InputError(
            f"{path} holds labels in several formats: {found}. Pass only one of them, or "
            "choose with --format."
        )
    return kinds[0]


def _kind(file: Path, roles: Collection[str]) -> _Content | None:
    suffix = file.suffix.lower()
    if suffix in IMAGE_SUFFIXES or suffix in _NEVER_READ:
        return None
    if suffix == ".geojson":
        return _Content("qupath")
    if suffix in WORKBOOK_SUFFIXES:
        is_lock_file = file.name.startswith("~$")
        return None if is_lock_file else _table_kind(read_table(file).header, roles)
    with file.open("rb") as stream:
        start = stream.read(_OPENING_BYTES)
    if suffix in (".roi", ".zip"):
        # An archive with no members is what we write for an image with no marks.
        is_rois = suffix == ".roi" or b".roi" in start.lower() or start.startswith(b"PK\5\6")
        return _Content("imagej") if is_rois else None
    try:
        opening = decode_text(start)
    except UnicodeError:
        return None
    if adapter := next((name for name, sign in _SIGNS if sign.match(opening)), None):
        results = opening.lstrip().startswith("[") or '"score"' in opening
        return _Content(adapter, adapter == "mmdet" or (adapter == "coco" and results))
    if suffix in (".json", ".xml"):
        return None
    if suffix == ".txt" and not opening.strip():
        return _EMPTY_TEXT
    if suffix == ".txt" and _TEXT_LINE.match(opening.lstrip()[:400].partition("\n")[0]):
        return _Content("text")
    return _table_kind(header_of(opening), roles) or _late_text(file, opening)


def _late_text(file: Path, opening: str) -> _Content | None:
    """A label file whose first line is damaged must reach its adapter, which says so."""
    lines = [line[:400] for line in opening.splitlines()[:20]]
    looks_so = any(_TEXT_LINE.match(line) or re.match(r"\d+( [\d.]+){2}", line) for line in lines)
    return _Content("text") if file.suffix.lower() == ".txt" and looks_so else None


def _table_kind(header: tuple[str, ...], roles: Collection[str]) -> _Content | None:
    keys = set(map(column_key, header))
    if "regionshapeattributes" in keys:
        return _Content("via")
    return (
        _Content("table", not keys.isdisjoint(SCORE))
        if has_marks([*keys, *header, *roles])
        else None
    )


def _refuse_malformed(files: list[Path]) -> None:
    """A damaged label file looks like any other stray file, and must not be skipped."""
    for file in files:
        if file.suffix.lower() == ".xml":
            read_xml(file)
        elif file.suffix.lower() == ".json":
            read_json(file, object, "JSON")


def _unrecognised(path: Path) -> InputError:
    if path.is_dir():
        return InputError(f"{path}: this folder has no labels in a known format. {_SEE}")
    if path.suffix.lower() == ".zip":
        return InputError(f"{path}: it does not hold ImageJ ROIs. Unzip it, and pass the folder.")
    if path.suffix.lower() in TABLE_SUFFIXES:
        return InputError(
            f"{path}: a table of marks needs the columns image, xmin, ymin, xmax and ymax (or x "
            f"and y). Its columns are {some_of(read_table(path).header, 12)}."
        )
    return InputError(f"{path}: its format is not known. {_SEE}")
