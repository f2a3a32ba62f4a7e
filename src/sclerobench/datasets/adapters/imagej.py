"""ImageJ and Fiji ROIs: one `.roi` file or one zip of them an image."""

import io
import re
import struct
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from sclerobench.core.arrays import Floats
from sclerobench.core.errors import InputError
from sclerobench.core.files import read_bytes
from sclerobench.datasets.image_finder import full_path
from sclerobench.datasets.numerals import shortest
from sclerobench.datasets.outlines import parse_outline
from sclerobench.datasets.parsers import read_archive
from sclerobench.datasets.shapes import Collector, category, ellipse
from sclerobench.datasets.source import Part, Source
from sclerobench.tasks.detection.annotations import Boxes, Category, Shape

_SET_WORD = re.compile(r"[-_. ]*roi[-_ ]?set$|[-_. ]+rois?$|^roi[-_ ]?set[-_. ]+", re.IGNORECASE)
_AUTOMATIC_NAME = re.compile(r"\d{4,5}(-\d{4,5}){1,2}(-\d+)?")
_LINES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE)
_REGIONS = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
# ImageJ counts points and lines from the middle of a pixel, but areas from its corner, as we do.
_PIXEL_CENTRE = 0.5
_CLOSE_PATH, _CURVE_STEPS = 4, 16


def read_rois(path: Path) -> list[ImagejRoi]:
    """The ROIs in a `.roi` or `.zip` file, as roifile gives them."""
    is_archive = path.suffix.lower() == ".zip"
    members = read_archive(path) if is_archive else {path.name: read_bytes(path)}
    rois = []
    for name, data in members.items():
        if not is_archive or name.lower().endswith(".roi"):
            try:
                rois.append(ImagejRoi.frombytes(data))
            except (ValueError, TypeError, struct.error) as error:
                where = f"{path}, {name}" if is_archive else path
                raise InputError(
                    f"{where}: it is not an ImageJ ROI ({error}). Save it again."
                ) from error
    return rois


def vertices(roi: ImagejRoi) -> Floats:
    """Shape (n, 2): a ROI's x and y, counted from the top left corner of the image."""
    shift = _PIXEL_CENTRE if roi.roitype in (ROI_TYPE.POINT, *_LINES) else 0
    return np.asarray(roi.coordinates(), dtype=np.float64) + shift


def read(source: Source) -> Iterator[Part]:
    by_image: dict[tuple[Path, str], list[tuple[Path, ImagejRoi]]] = defaultdict(list)
    first_file: dict[tuple[Path, str], Path] = {}
    for file in source.files:
        first_file.setdefault(image := (file.parent, _image_name(source, file)), file)
        by_image[image] += [(file, roi) for whole in read_rois(file) for roi in _by_slice(whole)]
    kinds = {kind for rois in by_image.values() for _, roi in rois for kind in _kinds(roi)}
    for image, rois in by_image.items():
        marks, slices = Collector(), sorted({_slice(roi) for _, roi in rois} - {0})
        for number in slices if len(slices) > 1 else [0]:
            marks.image(f"{image[1]}_slice{number}" if number else image[1])
            for index, (file, roi) in enumerate(rois, 1):
                # A ROI with no position shows on every slice.
                if not number or _slice(roi) in (0, number):
                    place = f"{file}, ROI {roi.name or index}"
                    if unread := _add(source, marks, place, roi, several_kinds=len(kinds) > 1):
                        source.skip_shape(unread, file.name)
        yield Part(first_file[image], marks.boxes())


def _image_name(source: Source, file: Path) -> str:
    """The file's name, less 'RoiSet'. Where ImageJ chose the name, the folder says instead."""
    if source.knows(file.stem):
        return file.stem
    name = _SET_WORD.sub("", file.stem)
    if name and not _AUTOMATIC_NAME.fullmatch(name):
        return name
    folder = full_path(file).parent
    beside = [p for paths in source.images.by_stem.values() for p in paths if p.parent == folder]
    return beside[0].name if len(beside) == 1 else _SET_WORD.sub("", folder.name) or file.stem


def _slice(roi: ImagejRoi) -> int:
    return roi.position or roi.z_position or roi.t_position


def _by_slice(roi: ImagejRoi) -> list[ImagejRoi]:
    """The multi-point tool keeps the clicks on every slice of a stack in one ROI."""
    slices = roi.counter_positions
    if roi.roitype != ROI_TYPE.POINT or slices is None or not slices.any():
        return [roi]
    parts = []
    for number in np.unique(slices).tolist():
        arrays = ("integer_coordinates", "subpixel_coordinates", "counters", "counter_positions")
        kept = {x: getattr(roi, x)[slices == number] for x in arrays if getattr(roi, x) is not None}
        parts.append(replace(roi, position=number, **kept))
    return parts


def _properties(roi: ImagejRoi) -> dict[str, str]:
    pairs = (line.partition(":") for line in roi.props.splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def _kinds(roi: ImagejRoi) -> list[str]:
    """The multi-point tool's counter for each point, or else the ROI's group."""
    counters = [0] if roi.counters is None else roi.counters.tolist()
    return [f"group {roi.group}" if roi.group else f"counter {each}" for each in counters]


def _add(
    source: Source, marks: Collector, place: str, roi: ImagejRoi, *, several_kinds: bool
) -> str | None:
    """Add the ROI, or name its kind if that is not scored."""
    properties = _properties(roi)
    stated = properties.pop("class", None)
    traits = source.attributes.traits(properties, place)
    names = [stated or (each if several_kinds else "") for each in _kinds(roi)]
    kind = category(names[0] if names else None)
    corners = (roi.left, roi.top, roi.right, roi.bottom)
    left, top, right, bottom = (
        (roi.xd, roi.yd, roi.xd + roi.widthd, roi.yd + roi.heightd) if roi.subpixelrect else corners
    )
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        return roi.subtype.name.lower()
    if roi.options & ROI_OPTIONS.SPLINE_FIT:
        source.remark("spline", "were read as straight lines between the handles:", roi.name)
    if roi.composite:
        marks.rings(place, kind, _composite_rings(roi, place), **traits)
    elif roi.roitype == ROI_TYPE.RECT:
        marks.box(place, kind, (left, top, right, bottom), **traits)
    elif roi.roitype == ROI_TYPE.OVAL:
        across, down = (right - left) / 2, (bottom - top) / 2
        marks.region(place, kind, ellipse(left + across, top + down, across, down), **traits)
    elif roi.roitype == ROI_TYPE.POINT:
        for index, point in enumerate(vertices(roi)):
            marks.points(place, category(names[index % len(names)]), point, **traits)
    elif roi.roitype in _LINES:
        marks.line(place, kind, vertices(roi), **traits)
    elif roi.roitype in _REGIONS:
        marks.region(place, kind, vertices(roi), **traits)
    else:
        return roi.roitype.name.lower()
    return None


def _composite_rings(roi: ImagejRoi, place: str) -> list[Floats]:
    """A composite is a Java path: each segment's type, then its points."""
    from matplotlib.path import Path as Curve

    segments = {
        0: (Curve.MOVETO, 1),
        1: (Curve.LINETO, 1),
        2: (Curve.CURVE3, 2),
        3: (Curve.CURVE4, 3),
    }
    numbers = iter(np.asarray(roi.multi_coordinates).tolist())
    codes, points = [], []
    try:
        for segment in numbers:
            if segment != _CLOSE_PATH:
                code, count = segments[segment]
                codes += [code] * count
                points += [(next(numbers), next(numbers)) for _ in range(count)]
        # Curves are cut into lines to within a fraction of a unit, so the unit is made small.
        path = Curve(np.array(points) * _CURVE_STEPS, codes)
        path.should_simplify = False
        return [np.asarray(ring) / _CURVE_STEPS for ring in path.to_polygons()]
    except (KeyError, StopIteration, ValueError) as error:
        raise InputError(f"{place}: its outline is damaged. Save it again.") from error


def roi_zip(boxes: Boxes) -> bytes:
    """The archive for the marks of one sample. Each ROI's name starts with its class."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for row, ignored in enumerate(boxes.uncounted):
            roi = _roi(boxes, row, ignored)
            roi.name = f"{_plain(boxes.classes[boxes.label[row]])}-{row + 1:04d}"
            # A bare ZipInfo carries no date, so the same marks give the same bytes.
            archive.writestr(zipfile.ZipInfo(f"{roi.name}.roi"), roi.tobytes())
    return stream.getvalue()


def _plain(kind: Category) -> str:
    return re.sub(r"\W+", "_", str(kind))[:40]


def _roi(boxes: Boxes, row: int, ignored: bool) -> ImagejRoi:
    left, top, right, bottom = boxes.xyxy[row].tolist()
    shape = Shape.BOX if boxes.shape is None else boxes.shape[row]
    path = [left, top] if shape == Shape.POINT else None
    if boxes.outline is not None and boxes.outline[row]:
        outline = parse_outline(boxes.outline[row], boxes.samples[boxes.sample[row]].id)
        path = outline[0] if isinstance(outline, list) and len(outline) == 1 else None
    if path is None:
        roi = ImagejRoi(roitype=ROI_TYPE.RECT, version=228)
        roi.left, roi.top, roi.right, roi.bottom = map(round, (left, top, right, bottom))
        roi.xd, roi.yd, roi.widthd, roi.heightd = left, top, right - left, bottom - top
    else:
        types = {Shape.POINT: ROI_TYPE.POINT, Shape.LINE: ROI_TYPE.POLYLINE}
        shift = _PIXEL_CENTRE if shape in types else 0
        roi = ImagejRoi.frompoints(np.array(path, dtype=np.float64).reshape(-1, 2) - shift)
        roi.roitype, roi.version = types.get(Shape(shape), ROI_TYPE.POLYGON), 228
    roi.options = ROI_OPTIONS.SUB_PIXEL_RESOLUTION
    properties = {
        "class": " ".join((boxes.classes[boxes.label[row]].name or "").split()),
        "score": "" if boxes.score is None else shortest(boxes.score[row]),
        "ignore": "1" if ignored else "",
    }
    roi.props = "".join(f"{key}: {value}\n" for key, value in properties.items() if value)
    return roi
