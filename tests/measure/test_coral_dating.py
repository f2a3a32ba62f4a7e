"""Growth axes, bands as a sequence, and calendar years, on drawings with known answers."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from roifile import ROI_TYPE, ImagejRoi
from scipy import ndimage

from sclerobench import api
from sclerobench.core.errors import InputError
from sclerobench.measure.coral.axes import Profile
from sclerobench.measure.coral.sequence import IN_A_MODEL, SURE, find_bands
from sclerobench.measure.coral.skeleton import find_air

YEAR_PX, TOP_PX = 50, 30
STANDARDS = "grey,density\n20000,1\n40000,2\n"


def lobe(*, sawn=False, faint=(), crack=False):
    """Curved bands. The dense ones lie 15 to 40 px deep, 65 to 90, and so on."""
    y, x = np.mgrid[:460, :260]
    depth = 520 - np.hypot(y - 520 - TOP_PX, x - 130)
    year, part = np.divmod(depth - 15, YEAR_PX)
    grey = 28_000 + 4000.0 * np.where(np.isin(year, faint), 0, part < YEAR_PX / 2)
    solid = (y > 70) & (y < 440) if sawn else (depth > 0) & (y < 440)
    if crack:
        grey[np.abs(y - 205 - x / 30) < 1.5] = 9000
    noise = np.random.default_rng(0).normal(0, 900, grey.shape)
    return (ndimage.gaussian_filter(np.where(solid, grey, 5000), 1) + noise).astype(np.uint16)


@pytest.fixture
def measure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("standards.csv").write_text(STANDARDS)

    def run(image, **keywords):
        tifffile.imwrite("lobe.tif", image)
        usual = {"voxel_mm": 0.1, "collected": "2019-04-20", "pictures": False}
        return api.measure_coral("lobe.tif", "out", **usual | keywords)

    return run


@pytest.mark.parametrize("turns", range(4))
def test_years_are_dated_from_the_living_surface_however_it_is_turned(measure, turns):
    run = measure(np.rot90(lobe(), turns), standards="standards.csv", pictures=turns == 0)
    unfinished, *whole = run.to_frame("annual").head(7).itertuples()
    assert [year.year for year in whole] == list(range(2018, 2012, -1))
    assert [year.extension_mm_yr for year in whole] == pytest.approx([5] * 6, abs=0.15)
    assert [year.calcification_g_cm2_yr for year in whole] == pytest.approx([0.75] * 6, abs=0.03)
    assert {year.dating for year in whole} == {"suggested"}
    assert (unfinished.year, unfinished.depth_mm) == (2019, pytest.approx(1.5, abs=0.3))
    assert np.isnan(unfinished.extension_mm_yr)
    assert Path("out/figures/lobe.png").exists() == (turns == 0)


@pytest.mark.parametrize(
    ("collected", "year", "depth_mm"), [("2019-10-20", 2019, 4), ("2020-01-05", 2019, 4)]
)
def test_years_end_at_the_boundary_nearest_to_new_year(measure, collected, year, depth_mm):
    first = measure(lobe(), collected=collected).to_frame("annual").iloc[0]
    assert (first.year, first.depth_mm) == (year, pytest.approx(depth_mm, abs=0.3))


def test_a_faint_band_is_inferred_and_a_crack_is_no_band(measure):
    run = measure(lobe(faint=[4], crack=True))
    years = run.to_frame("annual").set_index("year")
    assert years.depth_mm[2012] == pytest.approx(36.5, abs=0.6)
    bands = run.to_frame("bands")
    assert set(bands[bands.depth_px.between(205, 250)].evidence) == {"inferred"}


@pytest.mark.parametrize(
    ("void", "depth_mm"), [(np.s_[200:210, :], 30.5), (np.s_[190:250, 122:172], 31.5)]
)
def test_an_open_crack_is_no_growth_but_a_boring_is(measure, void, depth_mm):
    image = lobe()
    image[void] = 5000
    Path("axes.csv").write_text("x,y\n130,10\n130,430\n")
    bands = measure(image, axes="axes.csv").to_frame("bands")
    assert bands.depth_mm[(bands.y - TOP_PX - 315).abs().idxmin()] == pytest.approx(
        depth_mm, abs=0.3
    )


def test_a_sawn_face_gives_no_direction_and_no_dates(measure):
    run = measure(lobe(sawn=True))
    assert run.to_frame("annual").empty
    assert set(run.to_frame("bands").direction) == {"unknown"}
    assert set(run.to_frame("regions").younger_end) == {"unknown"}
    assert "no_living_surface" in next(iter(run))["flags"]


def test_dates_are_checked_once_the_lines_are_given_back(measure):
    suggested = measure(lobe()).to_frame("annual").head(6)
    checked = measure(lobe(), boundaries="out/boundaries").to_frame("annual").head(6)
    assert checked.year.tolist() == suggested.year.tolist()
    assert set(checked.dating) == {"checked"}


def test_a_drawn_axis_is_dated_only_from_the_surface(measure):
    Path("axes.csv").write_text(
        "axis,x,y\nright,130,10\nright,130,400\nreversed,130,450\nreversed,130,10\n"
        "inside,130,120\ninside,130,400\n"
    )
    years = measure(lobe(), axes="axes.csv").to_frame("axis_years")
    assert years.groupby("axis").year.max().dropna().to_dict() == {"right": 2019}
    ImagejRoi(roitype=ROI_TYPE.LINE, x1=130, y1=33, x2=130, y2=400).tofile("axis.roi")
    assert measure(lobe(), axes="axis.roi").to_frame("annual").year[1] == 2018


def test_two_axes_with_no_names_are_not_taken_for_one(measure):
    Path("axes.csv").write_text("x,y\n100,10\n100,400\n160,10\n160,400\n")
    with pytest.raises(InputError, match="turns back on itself"):
        measure(lobe(), axes="axes.csv")


@pytest.mark.parametrize("text", ["03/04/2019", "2019", "2999-01-01"])
def test_an_unclear_or_impossible_date_is_refused(measure, text):
    with pytest.raises(InputError, match="date of collection"):
        measure(lobe(), collected=text)


def test_an_offset_changes_neither_air_nor_years(measure):
    image = lobe() // 16
    for other in (image + 32_768, image.astype(np.int16) - 1300):
        assert np.mean(find_air(other) != find_air(image)) < 1e-3
        assert measure(other).to_frame("annual").depth_mm[5] == pytest.approx(26.5, abs=0.3)


def test_oblong_pixels_give_the_same_millimetres(tmp_path):
    size = {"resolution": (10, 5), "metadata": {"unit": "mm"}}
    tifffile.imwrite(tmp_path / "a.tif", lobe()[::2], imagej=True, **size)
    run = api.measure_coral(tmp_path / "a.tif", tmp_path / "out", pictures=False)
    assert run.to_frame("annual").extension_mm_yr[1:6].mean() == pytest.approx(5, abs=0.1)
    assert run.to_frame("bands").y.max() < 230


def profile_of(places, shown, length):
    along = np.arange(length, dtype=float)
    line = 0.8 * np.exp(-((along[:, None] - places[shown]) ** 2) / 12).sum(axis=1)
    steps = np.tanh((along[:, None] - places) / 2) @ (np.resize([1, -1], len(places)) * shown)
    return Profile(along, 100 + steps, line, np.zeros(length, bool))


@settings(max_examples=15)
@given(st.integers(16, 40), st.integers(2, 15), st.integers(0, 99))
def test_one_missing_year_is_always_counted(width, missing, seed):
    places = np.cumsum(width * np.random.default_rng(seed).uniform(0.9, 1.1, 20))
    shown = ~np.isin(np.arange(20), [missing, missing + 1])
    bands = find_bands(profile_of(places, shown, int(places[-1]) + 10), IN_A_MODEL, 2 * width)
    found = bands.places > width / 2
    assert bands.seen[found].tolist() == shown.tolist()
    assert bands.places[found] == pytest.approx(places, abs=0.3 * width)


def test_the_count_is_unsure_beyond_a_long_blank():
    places = 22.0 * np.arange(1, 61)
    bands = find_bands(profile_of(places, (places < 230) | (places > 1100), 1340), IN_A_MODEL, 44)
    assert bands.certainty(None, 8) > SURE > bands.certainty(None, len(bands.places) - 1)
