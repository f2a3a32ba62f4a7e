"""Extension, density and years, on drawings with known answers and on the paper's own results."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import draw

from sclerobench.measure.coral.axes import Colony
from sclerobench.measure.coral.chronology import read_axes
from sclerobench.measure.coral.growth import Bands, propose_regions
from sclerobench.measure.coral.regions import Region
from sclerobench.measure.coral.sequence import IN_A_PERSON
from sclerobench.measure.coral.skeleton import band_lines, find_air
from sclerobench.measure.coral.standards import DensityCurve
from sclerobench.tasks.segmentation.annotations import thinned

DOWN = Region("down", (100, 10), (100, 190))


def rows(*which):
    lines = np.zeros((200, 200), dtype=bool)
    lines[list(which)] = True
    return lines


def slanting(first, last):
    lines = rows()
    lines[draw.line(first, 82, last, 118)] = True
    return lines


def colony(lines, image=None):
    air = np.zeros_like(lines) if image is None else find_air(image)
    lines = band_lines(lines, air)
    return Colony(lines, lines * np.uint8(255), air, image)


def growth(lines, region=DOWN):
    return Bands(colony(lines)).growth(region)


def test_the_authors_skeletons_give_their_published_values(shared, bench, tmp_path):
    folder, tables = shared / "data" / "coral-porites", Path(__file__).parents[2] / "docs" / "coral"
    with (folder / "tables" / "stats.csv").open(encoding="utf-8") as file:
        published = [[float(cell.split()[0]) for cell in row] for row in [*csv.reader(file)][1:]]
    density, extension, calcification = zip(*published, strict=True)
    skeletons = sorted((folder / "slices").glob("*_skel.tif"))
    (tmp_path / "lines").mkdir()
    for skeleton in skeletons:
        shutil.copyfile(skeleton, tmp_path / "lines" / skeleton.name)
    found = bench(
        *("measure", "coral", folder / "slices" / "RS0030_1_yz.tif", *skeletons[1:]),
        *("--boundaries", tmp_path / "lines", "--regions", tables / "regions.csv"),
        *("--metadata", tables / "voxels.csv", "--standards", tables / "standards.csv"),
        *("--out", tmp_path / "out", "--json"),
    ).json["regions"]
    assert [row["extension_mm_yr"] for row in found] == pytest.approx(extension, rel=0.02)
    for column, values in (("density_g_cm3", density), ("calcification_g_cm2_yr", calcification)):
        assert [row[column] for row in found[:3]] == pytest.approx(values[:3], abs=0.01)


@given(st.floats(0, 360), st.floats(-25, 25), st.integers(12, 30))
def test_parallel_bands_give_their_spacing_at_any_angle(heading, tilt, spacing):
    y, x = np.mgrid[-150:150, -150:150]
    normal, along = np.radians([heading + tilt, heading])
    depth = x * np.cos(normal) + y * np.sin(normal)
    lines = thinned(
        (np.abs((depth + spacing / 2) % spacing - spacing / 2) < 1) & (abs(depth) < 2.5 * spacing)
    )
    reach = 100 * np.array([np.cos(along), np.sin(along)])
    found = growth(lines, Region("", tuple(150 - reach), tuple(150 + reach)))
    assert found.boundaries == 5
    assert found.extension_px == pytest.approx(2 * spacing, abs=1.1)


def test_years_are_counted_back_from_the_second_point():
    found = growth(rows(20, 30, 50, 70, 90, 120))
    assert [year.extension_px for year in found.years] == [50, 40]
    assert (found.extension_px, found.se_between_years_px) == pytest.approx((45, 5))


def test_one_year_has_no_error_between_years():
    assert growth(rows(40, 60, 80)).se_between_years_px is None


def test_a_broken_line_is_one_boundary():
    lines = rows(40, 60, 80, 100, 120)
    lines[100, 95:105] = False
    found = growth(lines)
    assert (found.boundaries, found.extension_px) == (5, 40)


def test_a_line_along_the_region_neither_counts_nor_joins():
    found = growth(rows(40, 60, 80, 100, 120) | (rows(100).T & rows(*range(60, 100))))
    assert (found.boundaries, found.extension_px) == (5, pytest.approx(40, abs=0.2))


def test_a_narrow_band_keeps_both_its_boundaries():
    assert growth(rows(40, 45, 80, 85, 120)).boundaries == 5


def test_a_missed_boundary_is_pointed_out():
    assert "uneven_years" in growth(rows(20, 40, 60, 100, 120, 140)).flags


@pytest.mark.parametrize(
    ("lines", "region", "flag"),
    [
        (rows(40, 60), DOWN, "few_boundaries"),
        (rows(), DOWN, "few_boundaries"),
        (rows(85, 100, 115).T, DOWN, "few_boundaries"),
        (rows(40, 60, 80), Region("", (500, 0), (500, 90)), "outside_image"),
        (rows(40, 60, 80, 100) | slanting(60, 80), DOWN, "tangled_boundaries"),
    ],
)
def test_no_rate_is_made_up(lines, region, flag):
    found = growth(lines, region)
    assert found.extension_px is None
    assert flag in found.flags


def test_the_surface_is_no_boundary_and_air_has_no_density(tmp_path):
    image = np.where(rows(*range(150)), 30_000, 1000).astype(np.uint16)
    curve = DensityCurve.fit([20_000, 40_000], [1, 2], tmp_path)
    found = Bands(colony(rows(60, 90, 120, 149), image), curve).growth(DOWN)
    assert (found.boundaries, found.extension_px) == (3, 60)
    assert found.density == pytest.approx(1.5, abs=0.01)


def test_an_image_saved_at_another_depth_than_its_standards_has_no_density(tmp_path):
    curve = DensityCurve.fit([20_000, 30_000, 50_000], [1.1, 1.4, 1.9], tmp_path)
    found = Bands(colony(rows(40, 60, 80), np.full((200, 200), 150)), curve).growth(DOWN)
    assert found.density is None
    assert "beyond_standards" in found.flags


def test_rings_are_counted_once_and_regions_are_proposed_across_them():
    lines = np.zeros((500, 500), dtype=bool)
    for radius in range(25, 225, 20):
        lines[draw.circle_perimeter(250, 250, radius)] = True
    rings = colony(lines)
    axes, _ = read_axes(rings, rings.find_axes(), IN_A_PERSON)
    assert max(each.bands.seen.sum() for each in axes) == 10
    proposed = propose_regions(axes, lines)
    assert len(proposed) >= 4
    for region in proposed:
        assert growth(lines, region).extension_px == pytest.approx(40, abs=1)
        assert not region.directed  # Lines alone show no living surface.
