"""Calibrations read from TIFFs, and ring widths written in the Tucson format."""

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from sclerobench.core.images import stated_calibration
from sclerobench.measure.scales.exports import tucson_lines


def imagej(unit, resolution):
    return {"imagej": True, "resolution": (resolution,) * 2, "metadata": {"unit": unit}}


def ome(size, unit=None):
    units = {f"PhysicalSize{axis}Unit": unit for axis in "XY" if unit}
    return {"ome": True, "metadata": {"PhysicalSizeX": size, "PhysicalSizeY": size, **units}}


def tags(across, unit, down=None):
    return {"resolution": (across, down or across), "resolutionunit": unit}


@pytest.mark.parametrize(
    ("written", "mm", "source"),
    [
        (imagej("micron", 0.4), 0.0025, "ImageJ TIFF"),
        (imagej("\\u00B5m", 0.4), 0.0025, "ImageJ TIFF"),
        (imagej("mm", 13), 1 / 13, "ImageJ TIFF"),
        (imagej("mm", 10), 0.1, "ImageJ TIFF"),
        (imagej("cm", 100), 0.1, "ImageJ TIFF"),
        (imagej("micron", 1 / 127), 0.127, "ImageJ TIFF"),
        (ome(100), 0.1, "OME-TIFF"),
        (ome(0.127, "mm"), 0.127, "OME-TIFF"),
        (ome(2.5), 0.0025, "OME-TIFF"),
        (ome(2.5, "µm"), 0.0025, "OME-TIFF"),
        (ome(0.08, "mm"), 0.08, "OME-TIFF"),
        (tags(4000, "CENTIMETER"), 0.0025, "TIFF resolution"),
        (tags(4800, "INCH"), 25.4 / 4800, "TIFF resolution"),
    ],
)
def test_real_calibrations_are_read(tmp_path, written, mm, source):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((4, 4), np.uint8), **written)
    assert stated_calibration(tmp_path / "a.tif") == (pytest.approx(mm), source)


@pytest.mark.parametrize(
    "written",
    [
        {},
        *(tags(dpi, "INCH") for dpi in (72, 96, 300, 600)),
        tags(28.3465, "CENTIMETER"),
        tags(4000, "NONE"),
        tags(4000, "CENTIMETER", down=5000),
        imagej("inch", 220),
        imagej("pixel", 3),
        imagej("micron", 1),
        ome(352.7778),
        ome(25_400 / 300),
        imagej("inch", 200),
        tags(254, "INCH"),
    ],
)
def test_defaults_and_oblong_pixels_are_no_calibration(tmp_path, written):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((4, 4), np.uint8), **written)
    assert stated_calibration(tmp_path / "a.tif") is None


@given(st.lists(st.integers(0, 99_999), min_size=1, max_size=40), st.integers(1, 2030))
def test_tucson_columns_give_each_year_its_width(microns, first_year):
    lines = tucson_lines("Esk186", first_year, [each / 1000 for each in microns])
    read = {
        int(line[8:12]) + offset: int(line[start : start + 6])
        for line in lines
        for offset, start in enumerate(range(12, len(line), 6))
    }
    assert read == dict(enumerate([*microns, -9999], first_year))
    assert all(line[:8] == "Esk186  " and len(line) <= 72 for line in lines)
    assert all(line[11] == "0" for line in lines[1:])
