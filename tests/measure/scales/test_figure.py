"""The axes of the figure are reused, so nothing of one scale may stay for the next."""

import msgspec
import pytest
from PIL import Image

from sclerobench import api
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.measure.scales import figure


@pytest.mark.parametrize("file_format", ["png", "svg"])
def test_a_figure_is_the_same_whatever_was_drawn_before(tmp_path, file_format):
    Image.fromarray(simulate_scale(3, size=(960, 687)).render()).save(tmp_path / "a.png")
    given = {"pictures": False, "species": "atlantic-salmon"}
    ((_, whole),) = api.measure_scales(tmp_path / "a.png", tmp_path / "out", **given).run
    bare = msgspec.structs.replace(whole, smooth=None, transects=whole.transects[1:3])
    drawn = [figure.draw_figure("a", each, file_format) for each in (whole, bare, whole)]
    figure._sheet.cache_clear()
    assert drawn[1] == figure.draw_figure("a", bare, file_format)
    assert drawn[0] == drawn[2] != drawn[1]
