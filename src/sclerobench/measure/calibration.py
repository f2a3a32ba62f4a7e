"""The size of a pixel as a TIFF states it, where that is a measurement and not a default."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

from PIL import TiffImagePlugin as Tiff

from sclerobench.core.images import opened
from sclerobench.core.naming import fold

_MM_IN = {
    **dict.fromkeys(["um", "μm", "\\u00b5m", "micron", "microns", "&#181;m"], 1e-3),
    **{"nm": 1e-6, "mm": 1.0, "cm": 10.0, "inch": 25.4},
}
_TAG_UNITS = {2: "inch", 3: "cm"}
_DEFAULT_DPI = (1, 72, 75, 96, 100, 120, 144, 150, 180, 200, 240, 254, 300, 350, 400, 600, 1200)
_FINEST_PRINT_DPI = 1500


class Calibration(NamedTuple):
    mm_per_pixel: float
    source: str


def tiff_calibration(path: Path) -> Calibration | None:
    """From OME-XML, ImageJ's unit, or resolution tags that are too fine to be meant for print.

    None for any other image, and where pixels are not square.
    """
    with opened(path) as image:
        if not isinstance(image, Tiff.TiffImageFile):
            return None
        tags = dict(image.tag_v2)
    text = str(tags.get(Tiff.IMAGEDESCRIPTION, ""))
    # Pillow takes the UTF-8 of a micro sign for two Latin-1 characters.
    text = text.replace("Âµ", "µ")
    if "PhysicalSizeX=" in text:
        source, sizes = "OME-TIFF", [_ome_size(text, axis) for axis in "XY"]
    else:
        named = re.search(r"^unit=(.+)$", text, re.MULTILINE) if text.startswith("ImageJ") else None
        unit = fold(named[1]) if named else _TAG_UNITS.get(tags.get(Tiff.RESOLUTION_UNIT, 2), "")
        source = "ImageJ TIFF" if named and unit not in _TAG_UNITS.values() else "TIFF resolution"
        sizes = [_tag_size(tags.get(tag), unit) for tag in (Tiff.X_RESOLUTION, Tiff.Y_RESOLUTION)]
    if not (0 < sizes[0] < math.inf and math.isclose(*sizes, rel_tol=0.002)):
        return None
    dpi = 25.4 / sizes[0]
    # Converters carry a default over into OME-XML and ImageJ's units.
    is_default = any(math.isclose(dpi, each, rel_tol=1e-4) for each in _DEFAULT_DPI)
    if is_default or (source == "TIFF resolution" and dpi < _FINEST_PRINT_DPI):
        return None
    return Calibration(sizes[0], source)


def _ome_size(text: str, axis: str) -> float:
    size = re.search(rf"PhysicalSize{axis}=[\"'](\d*\.?\d+(?:[eE][-+]?\d+)?)[\"']", text)
    unit = re.search(rf"PhysicalSize{axis}Unit=[\"']([^\"']+)", text)
    return _in_mm(float(size[1]), fold(unit[1]) if unit else "um") if size else math.nan


def _tag_size(pixels_per_unit: Any, unit: str) -> float:
    return _in_mm(1 / float(pixels_per_unit), unit) if pixels_per_unit else math.nan


def _in_mm(size: float, unit: str) -> float:
    """Exactly one unit a pixel is what programs write when they were never told."""
    return math.nan if size == 1 else size * _MM_IN.get(unit, math.nan)
