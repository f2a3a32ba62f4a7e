import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclerobench.core.errors import InputError
from sclerobench.datasets.transects import (
    cut_transect,
    length_to_border,
    strip_to_image,
    transect_width,
)

IMAGE = np.random.default_rng(0).integers(0, 2**16, (60, 80, 3), dtype=np.uint16)


@pytest.mark.parametrize(
    ("angle", "expected"),
    [
        (0, IMAGE[17:23, 30:]),
        (90, np.rot90(IMAGE[:20, 27:33], -1)),
        (180, np.rot90(IMAGE[17:23, :30], 2)),
        (270, np.rot90(IMAGE[20:, 27:33])),
    ],
)
def test_right_angles_are_plain_slices_to_the_border(angle, expected):
    np.testing.assert_array_equal(cut_transect(IMAGE, (30, 20), angle, 6), expected)


@given(st.floats(-360, 720), st.floats(25, 55), st.floats(25, 35), st.integers(1, 9))
def test_each_strip_pixel_comes_from_the_point_that_it_maps_back_to(angle, x, y, width):
    positions = np.dstack(np.meshgrid(np.arange(80), np.arange(60))).astype(np.float32) + 0.5
    along, across = np.meshgrid(np.arange(18) + 0.5, np.arange(width) + 0.5 - width / 2)
    strip = cut_transect(positions, (x, y), angle, width, 18)
    np.testing.assert_allclose(strip, strip_to_image((x, y), angle, along, across), atol=0.04)


def test_a_diagonal_stops_at_the_nearer_border():
    assert length_to_border((80, 60), (30, 20), 45) == int(20 * 2**0.5)
    assert length_to_border((80, 60), (30, 20), 225) == int(30 * 2**0.5)


def test_width_is_half_the_shorter_side_of_the_focus_box():
    assert transect_width([100, 200, 170, 252]) == 26


def test_a_focus_outside_the_image_or_an_empty_strip_is_refused():
    with pytest.raises(InputError, match="outside the image"):
        cut_transect(IMAGE, (90, 20), 0, 6)
    with pytest.raises(InputError, match="empty"):
        cut_transect(IMAGE, (30, 20), 0, 0)
