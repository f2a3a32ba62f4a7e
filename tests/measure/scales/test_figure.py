"""The figure of a scale, read back from its pixels and its text."""

import io
import re
from itertools import pairwise

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sclerobench import api
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.measure.drawing import round_values
from sclerobench.measure.scales.figure import draw_figure


@pytest.fixture(scope="module")
def reading(tmp_path_factory):
    folder = tmp_path_factory.mktemp("figure")
    Image.fromarray(simulate_scale(3, size=(960, 687)).render()).save(folder / "a.png")
    ((_, whole),) = api.measure_scales(folder / "a.png", folder / "out", pictures=False).run
    return whole


def test_an_annulus_lies_at_its_share_of_the_axis(reading):
    first = next(each for each in reading.transects if each.edge)
    annuli = [0.3 * first.edge, 0.75 * first.edge]
    first = msgspec.structs.replace(first, annuli=annuli, annuli_status="suggested")
    reading = msgspec.structs.replace(reading, transects=[first])
    pixels = np.asarray(Image.open(io.BytesIO(draw_figure("a", reading, "png")))).astype(int)
    ticks = 104 + np.flatnonzero(pixels[659, 104:].sum(axis=1) < 450)
    pink = np.flatnonzero((pixels[400:640, :, 0] - pixels[400:640, :, 1] > 150).sum(axis=0) > 80)
    shares = (pink - ticks[0]) / (ticks[-1] - ticks[0])
    gaps = np.abs(shares[:, np.newaxis] - [0.3, 0.75])
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 0.003


@pytest.mark.parametrize("file_format", ["png", "svg", "pdf"])
def test_a_scale_with_no_circuli_and_an_odd_name_is_drawn(reading, file_format):
    empty = msgspec.structs.replace(reading.transects[0], boxes=[], annuli=[])
    bare = msgspec.structs.replace(reading, smooth=None, transects=[empty])
    drawn = draw_figure("鮭 $1$ <b>", bare, file_format)
    assert file_format.encode() in drawn[:200].lower()
    if file_format == "svg":
        assert "鮭 $1$ &lt;b&gt;" in re.findall(">([^<]+)</text>", drawn.decode())


@given(st.floats(1e-4, 1e6))
def test_ticks_are_few_even_and_labelled_with_their_values(highest):
    ticks = round_values(highest)
    steps = [b - a for a, b in pairwise(ticks)]
    assert 3 <= len(ticks) <= 8
    assert steps == pytest.approx([steps[0]] * len(steps))
    assert highest - steps[0] < max(ticks) <= highest * (1 + 1e-8)
    assert list(map(float, ticks.values())) == pytest.approx(list(ticks))
