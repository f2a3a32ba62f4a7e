"""The focus from the direction of the rings."""

from functools import cache

import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from sclerobench.core.images import read_image
from sclerobench.core.opencv import cv2
from sclerobench.zoo.rings.first_ring import VIEW, view_of
from sclerobench.zoo.sources import trained_source

# Model-labelled from enlarged crops: the centre and the shorter radius of the innermost ring.
CHUM = {
    "uroko201812c5": (858, 522, 24),
    "uroko20181a4": (982, 627, 34),
    "uroko201822a7": (854, 495, 19),
}


@cache
def orientation():
    return trained_source("focus", None).load()


def find_scales(image, focus=None):
    return orientation().scales(image, focus)


def oval_rings(centre, spacing, heading, flatness):
    """Twenty dark rings on 600 by 500 pixels, and the outermost one's radius at each degree."""
    rows, columns = np.indices((500, 600)) + 0.5
    offset = (columns - centre[0]) - 1j * (rows - centre[1])

    def shape(angle):
        return 1 + 0.15 * np.cos(angle - heading) + flatness * np.cos(2 * (angle - heading))

    ring = np.abs(offset) / shape(np.angle(offset)) / spacing
    ink = np.cos(np.pi * ring) ** 4 * ((ring > 1.5) & (ring < 21.5))
    noise = np.random.default_rng(0).normal(0, 3, ring.shape)
    return (200 - 120 * ink + noise).astype(np.uint8), 21 * spacing * shape(np.radians(range(360)))


@settings(max_examples=12)
@given(
    centre=st.tuples(st.floats(270, 330), st.floats(240, 260)),
    spacing=st.floats(5, 8),
    heading=st.floats(0, 6.3),
    flatness=st.floats(-0.12, 0.12),
    dark_field=st.booleans(),
)
def test_ovals_give_their_centre_spacing_and_outline(
    centre, spacing, heading, flatness, dark_field
):
    image, radii = oval_rings(centre, spacing, heading, flatness)
    (scale,) = find_scales(255 - image if dark_field else image)
    assert np.hypot(*np.subtract(scale.focus.centre, centre)) < 0.5 * spacing
    assert scale.ridges.spacing == pytest.approx(spacing, rel=0.12)
    assert scale.ridges.bright == dark_field
    assert np.abs(scale.outline.reach - radii).max() < 2 * spacing
    assert not scale.outline.ringless.any()


def test_the_ringless_field_is_where_the_rings_stop():
    image, _ = oval_rings((300, 250), 8, np.pi / 2, 0.05)
    image[290:] = 200
    (scale,) = find_scales(image)
    assert scale.outline.ringless[215:325].all()
    assert not scale.outline.ringless[:180].any()


@pytest.mark.parametrize("name", ["astronaut", "brick", "chelsea", "coins", "grass", "page"])
def test_other_subjects_have_no_focus(name):
    (found,) = orientation().predict([getattr(skimage.data, name)()])
    assert found.xyxy.shape == (0, 4)


@pytest.mark.parametrize("name", CHUM)
def test_the_chum_foci_lie_within_the_innermost_ring_however_turned(shared, name):
    grey = read_image(shared / "data/chum-scales" / f"{name}.jpg", grey=True)
    x, y, radius = CHUM[name]
    for _ in range(3):
        for zoom in (1, 0.5):
            (scale,) = find_scales(cv2.resize(grey, None, None, zoom, zoom, cv2.INTER_AREA))
            assert np.hypot(*(np.divide(scale.focus.centre, zoom) - (x, y))) < 0.6 * radius
        grey, x, y = np.rot90(grey).copy(), y, grey.shape[1] - x


@pytest.mark.parametrize("first", [1.5, 2, 2.5, 3])
@pytest.mark.parametrize("dark_field", [False, True])
def test_the_box_holds_the_first_ring_with_a_margin(first, dark_field):
    ring = np.hypot(*(np.indices((500, 500)) - 249.5)) / 8 - first
    image = (200 - 120 * np.cos(np.pi * ring) ** 4 * (np.abs(ring - 10) < 10.5)).astype(np.uint8)
    (scale,) = find_scales(255 - image if dark_field else image)
    assert 1.1 < scale.focus.radius / (8 * first) < 1.6


@pytest.mark.parametrize("turns", [0, 1])
def test_the_box_of_an_oval_ring_is_as_oblong(turns):
    y, x = np.indices((500, 500)) - 249.5
    ring = np.hypot(x / 1.2, y * 1.2) / 8 - 2
    image = (200 - 120 * np.cos(np.pi * ring) ** 4 * (np.abs(ring - 10) < 10.5)).astype(np.uint8)
    (scale,) = find_scales(np.rot90(image, turns).copy())
    long, short = np.roll(scale.focus.half_size, turns)
    assert long / short == pytest.approx(1.44, rel=0.15)


def test_a_known_focus_stays_where_it_was_given():
    image, _ = oval_rings((300, 250), 8, np.pi / 2, 0.05)
    (scale,) = find_scales(image, (303.0, 248.0))
    assert scale.focus.centre == (303, 248)


def test_depth_and_exposure_do_not_move_the_box():
    image, _ = oval_rings((300, 250), 8, np.pi / 2, 0.05)
    (plain,), (dim,) = find_scales(image), find_scales(image.astype(np.uint16) * 12 + 500)
    np.testing.assert_allclose(dim.focus_box, plain.focus_box, atol=0.05)


@settings(max_examples=25)
@given(
    centre=st.tuples(st.floats(180, 220), st.floats(180, 220)),
    offset=st.tuples(st.floats(-30, 30), st.floats(-30, 30)),
    zoom=st.floats(0.6, 3),
    degrees=st.floats(0, 360),
)
def test_a_spot_appears_in_the_view_where_its_axes_say(centre, offset, zoom, degrees):
    axes = cv2.getRotationMatrix2D((0, 0), degrees, zoom)[:, :2]
    x, y = centre + axes @ offset
    rows, columns = np.indices((400, 400)) + 0.5
    spot = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * (2 * zoom) ** 2))
    view = view_of(spot, centre, axes).clip(0)
    seen = np.add(ndimage.center_of_mass(view)[::-1], 0.5 - VIEW / 2)
    np.testing.assert_allclose(seen, offset, atol=0.1)


@pytest.mark.parametrize("fill", [0, 255])
@pytest.mark.parametrize("frame", ["eyepiece", "padding", "turned"])
def test_rings_that_end_at_a_frame_inside_the_image_are_cut(frame, fill):
    image, _ = oval_rings((300, 250), 8, np.pi / 2, 0.05)
    y, x = np.indices(image.shape) - np.array([250, 300])[:, None, None]
    beyond = {
        "eyepiece": np.hypot(x, y - 40) > 200,
        "padding": (y < -160) | (x < -280),
        "turned": abs(x) + abs(y - 70) > 230,
    }[frame]
    (scale,) = find_scales(np.where(beyond, fill, image).astype(np.uint8))
    assert scale.outline.cut[80:100].all()
    assert not scale.outline.cut[260:280].any()
