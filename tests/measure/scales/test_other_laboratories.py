"""Scales that are unlike a salmon's on glass: square and grooved, pressed in acetate, or tiny."""

import csv

import numpy as np
import pytest

import sclerobench.api as bench
from sclerobench.core.images import read_image
from sclerobench.core.opencv import cv2
from sclerobench.zoo.rings.scales import CLEAR_FOCUS, find_scales

BASS = "Dicentrarchus labrax_4_2020_271_79437cda-1587-431f-8298-e330f643c097.jpg"
# Model-labelled from enlarged crops: the focus, and how far from it is still right.
FOCI = {
    "Bass33SC.jpg": (1017, 1375, 45),
    BASS: (1352, 1095, 35),
    "Chum_SCL_2001_01.png": (800, 711, 12),
    "Chum_SCL_2001_02.png": (734, 710, 12),
    "Scale_1.jpg": (226, 203, 20),
}
HARD_FOCI = {
    "17762.jpg": (510, 690, 60),
    "S_22430_26.jpg": (1523, 740, 100),
    "salmon_11.jpg": (203, 277, 10),
    "salmon_14.jpg": (210, 261, 10),
    "salmon_23.jpg": (205, 253, 10),
    "salmon_44.jpg": (197, 193, 10),
    "salmon_85.jpg": (229, 237, 10),
}


def noise(shape, sigma_x, sigma_y, seed=0):
    values = np.random.default_rng(seed).normal(size=shape)
    values = cv2.GaussianBlur(values, (0, 0), sigmaX=sigma_x, sigmaY=sigma_y)
    return values / values.std()


def square_scale(focus, degrees):
    """Square rings with grooves in front and rows of teeth behind. Skin hides the middle."""
    rows, columns = np.indices((900, 900)) + 0.5
    offset = ((columns - focus[0]) + 1j * (rows - focus[1])) * np.exp(1j * np.radians(degrees))
    side, front, angle = np.abs(offset.real), -offset.imag, np.angle(offset)
    growth = ((side / 270) ** 12 + (np.maximum(front, 0) / 330) ** 12) ** (1 / 12)
    ink = np.cos(np.pi * growth * 40) ** 4
    ink[(front > 1.6 * side) & (np.cos(angle * 70) > 0.93)] = 1.5
    ink = np.where(front < 0, np.cos(angle * 45) ** 4, ink)
    ink = np.where(np.abs(offset) < 45, 0.4 + 0.15 * noise(ink.shape, 2, 2), ink)
    inside = np.where(front < 0, np.hypot(side / 270, front / 170), growth) < 1
    return np.where(inside, 190 - 100 * ink + 3 * noise(ink.shape, 0.5, 0.5), 240).astype(np.uint8)


def impression():
    """Rings 9 pixels apart that end 270 from the centre, in streaky grain, with a rim at 305."""
    radius = np.hypot(*(np.indices((800, 800)) + 0.5 - 400))
    rings = 150 - 90 * np.cos(np.pi * radius / 9) ** 4 * (radius > 13)
    grain = 180 + 14 * noise(radius.shape, 3, 1.2) - 70 * np.exp(-(((radius - 305) / 1.5) ** 2))
    return np.where(radius < 274, rings + 3 * noise(radius.shape, 1, 1), grain).astype(np.uint8)


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("degrees", [0, 70, 215])
def test_the_focus_of_a_square_scale_is_where_its_grooves_meet(degrees):
    (scale,) = find_scales(square_scale((440, 460), degrees))
    assert np.hypot(*np.subtract(scale.focus.centre, (440, 460))) < 15
    assert scale.focus.clarity >= CLEAR_FOCUS
    assert scale.outline.ringless[(degrees + 270) % 360]


def test_the_grain_and_the_rim_of_an_impression_are_not_circuli(tmp_path):
    bench.measure("scales", {"a": impression()}, tmp_path, angles=range(0, 360, 30), pictures=False)
    radii = [float(row["radius_px"]) for row in table(tmp_path / "transects.csv")]
    assert radii == pytest.approx([274.5] * 12, abs=10)


@pytest.mark.parametrize("side", [30, 120, 900])
def test_a_given_focus_is_used_where_no_rings_show(tmp_path, side):
    image = np.full((side, side), 230, np.uint8)
    cv2.circle(image, (side // 2, side // 2), side // 3, 90, -1)
    (tmp_path / "foci.csv").write_text(f"image,x,y\na,{side / 2},{side * 0.6}\n")
    bench.measure("scales", {"a": image}, tmp_path / "out", foci=tmp_path / "foci.csv")
    (row,) = table(tmp_path / "out/summary.csv")
    assert (row["status"], row["focus_source"]) == ("check", "manual")
    assert (float(row["focus_x"]), float(row["focus_y"])) == pytest.approx((side / 2, side * 0.6))
    assert not any(each["radius_px"] for each in table(tmp_path / "out/transects.csv"))


def test_a_transect_whose_circuli_stop_short_of_the_edge_has_no_radius(tmp_path):
    from sclerobench.zoo.model import Detections

    class InnerHalf:
        def predict(self, strips):
            middles = [np.arange(40, strip.shape[1] / 2, 23)[:, None] for strip in strips]
            return [Detections(x * [1, 0, 1, 0] + [-5, 0, 5, 32], np.ones(len(x))) for x in middles]

    bench.measure("scales", {"a": impression()}, tmp_path, model=InnerHalf(), pictures=False)
    rows = table(tmp_path / "transects.csv")
    assert len(rows) == 5
    assert all(not row["radius_px"] and "doubtful_edge" in row["flags"] for row in rows)


@pytest.mark.parametrize("name", FOCI)
def test_real_foci_are_right_and_clear_in_changed_copies(shared, name):
    grey = read_image(shared / "data/other-scales" / name, grey=True)
    x, y, allowed = FOCI[name]
    smaller = cv2.resize(grey, None, None, 0.8, 0.8, cv2.INTER_AREA)
    for image, focus in ((grey, (x, y)), (255 - grey.T, (y, x)), (smaller, (0.8 * x, 0.8 * y))):
        (scale,) = find_scales(np.ascontiguousarray(image))
        assert np.hypot(*np.subtract(scale.focus.centre, focus)) < allowed
        assert scale.focus.clarity >= CLEAR_FOCUS


@pytest.mark.parametrize("name", HARD_FOCI)
def test_a_real_focus_that_is_wrong_is_doubtful(shared, name):
    x, y, allowed = HARD_FOCI[name]
    scales = find_scales(read_image(shared / "data/other-scales" / name, grey=True))
    clear = [each.focus.centre for each in scales if each.focus.clarity >= CLEAR_FOCUS]
    assert all(np.hypot(*np.subtract(centre, (x, y))) < allowed for centre in clear)


def test_the_edge_of_a_real_impression(shared, tmp_path):
    # Model-labelled from enlarged strips: the last circulus at each angle.
    last = {36: 595, 70: 511, 100: 581, 120: 585, 150: 590, 180: 583}
    image = shared / "data/other-scales/Chum_SCL_2001_01.png"
    bench.measure("scales", image, tmp_path, angles=list(last), pictures=False)
    radii = [float(row["radius_px"]) for row in table(tmp_path / "transects.csv")]
    assert radii == pytest.approx(list(last.values()), abs=20)
