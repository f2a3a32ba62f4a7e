"""DICOM series and TIFF stacks of a simulated core."""

import shutil

import numpy as np
import pandas as pd
import pytest
import tifffile

from sclerobench import api
from sclerobench.core.errors import InputError
from sclerobench.datasets.simulators.cores import HU_PER_DENSITY, simulate_core, write_dicom
from sclerobench.measure.coral.cores import find_cores
from sclerobench.measure.coral.dicom import find_series

STANDARDS = pd.DataFrame(
    {"hu": [HU_PER_DENSITY - 1000, 2 * HU_PER_DENSITY - 1000], "density": [1, 2]}
)


@pytest.fixture(scope="module")
def core():
    return simulate_core(np.random.default_rng(1), 10)


@pytest.fixture(scope="module")
def series(core, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans") / "core"
    names = np.random.default_rng(0).permutation(len(core.voxels))
    write_dicom(core.voxels, core.pixel_mm, core.slice_mm, [folder / f"IM{x}" for x in names])
    return folder


def measure(source, out, core, **keywords):
    usual = {"collected": core.collected, "standards": STANDARDS, "pictures": False}
    usual["surface"] = "top" if core.top_is_first else "bottom"
    return api.measure_coral(source, out, **usual | keywords)


def test_a_shuffled_series_gives_what_a_tiff_stack_gives(core, series, tmp_path):
    size = {"resolution": (1 / core.pixel_mm,) * 2, "imagej": True}
    stated = {"unit": "mm", "spacing": core.slice_mm, "axes": "ZYX"}
    tifffile.imwrite(tmp_path / "core.tif", core.voxels, metadata=stated, **size)
    dicom = measure(series, tmp_path / "a", core).to_frame("annual")
    tiff = measure(tmp_path / "core.tif", tmp_path / "b", core).to_frame("annual")
    pd.testing.assert_frame_equal(dicom, tiff, atol=1e-3)
    years = dicom.set_index("year").reindex(list(core.extension_mm)).dropna(subset="depth_mm")
    assert len(years) >= 7
    true_mm, true_density = (
        [each[year] for year in years.index] for each in (core.extension_mm, core.density)
    )
    assert years.extension_mm_yr.mean() == pytest.approx(np.mean(true_mm), rel=0.05)
    assert years.density_g_cm3.mean() == pytest.approx(np.mean(true_density), rel=0.03)
    assert tifffile.imread(tmp_path / "a/slabs/core.tif").min() < -900


def test_a_missing_slice_is_refused_by_name(core, series, tmp_path):
    copy = shutil.copytree(series, tmp_path / "core")
    before, lost, after = find_series(list(copy.iterdir()))[0].frames[40:43]
    lost.path.unlink()
    (row,) = measure(copy, tmp_path / "out", core)
    assert row["status"] == "failed"
    assert f"lacks 1 slice between {before.path.name} and {after.path.name}" in row["error"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: shutil.copy(path, path.with_name("copy")), "are the same slice"),
        (lambda path: path.write_bytes(path.read_bytes()[:200]), "0.dcm is not a readable DICOM"),
    ],
)
def test_a_doubled_or_damaged_file_is_named(tmp_path, damage, message):
    files = [tmp_path / f"{number}.dcm" for number in range(5)]
    write_dicom(np.zeros((5, 8, 8), np.int16), 0.3, 0.5, files)
    damage(files[0])
    (found,) = find_series(list(tmp_path.iterdir()))
    assert message in found.fault


def test_a_stack_that_states_no_slice_distance_is_not_guessed(core, tmp_path):
    size = {"resolution": (1 / 0.3,) * 2, "imagej": True, "metadata": {"unit": "mm", "axes": "ZYX"}}
    tifffile.imwrite(tmp_path / "core.tif", core.voxels, **size)
    with pytest.raises(InputError, match="--slice-mm"):
        api.measure_coral(tmp_path / "core.tif", tmp_path / "out", core=True)


def test_cores_side_by_side_are_found_inside_a_scanners_round_view():
    y, x = np.mgrid[:200, :200]
    places = np.linspace(0, 1, 24)
    sections = np.full((24, 200, 200), -1000.0) + np.random.default_rng(0).normal(0, 20, x.shape)
    for section, place in zip(sections, places, strict=True):
        section[
            (np.hypot(x - 60, y - 90 - 10 * place) < 30) | (np.hypot(x - 135, y - 100) < 30)
        ] += 2500
        section[np.hypot(x - 100, y - 100) > 99] = -3024
    left, right = sorted(find_cores(sections, places), key=lambda core: core.first)
    assert [*left.first, *left.last, *right.first] == pytest.approx(
        [60, 90, 60, 100, 135, 100], abs=1
    )
