"""The `measure` functions, with arrays and data frames."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from sclerobench import api

LINES = np.zeros((256, 192), np.uint8)
LINES[24::24] = 255


def test_arrays_and_frames_go_in_and_frames_come_out(tmp_path):
    (tmp_path / "masks").mkdir()
    Image.fromarray(LINES).save(tmp_path / "masks/007.png")
    done = api.measure(
        "coral",
        {"007": np.full(LINES.shape, 0.5)},
        tmp_path / "out",
        boundaries=tmp_path / "masks",
        regions=pd.DataFrame({"x1": [90], "y1": [60], "x2": [90], "y2": [180]}),
        standards=pd.DataFrame({"grey": [0.2, 0.8], "density": [1, 2]}),
        metadata=pd.DataFrame({"image": ["007"], "voxel_mm": [0.1], "reef": ["Lodestone"]}),
    )
    names = ["image", "extension_mm_yr", "density_g_cm3", "reef"]
    assert done.to_frame()[names].to_numpy().tolist() == [["007", 4.8, 1.5, "Lodestone"]]
    assert [row["file"] for row in done] == ["007"]
    assert {"annual", "regions", "slices", "years"} <= set(done.tables)


@pytest.mark.parametrize("kind", ["scales", "coral", "eggs", "origin"])
def test_an_unknown_keyword_is_refused(tmp_path, kind):
    with pytest.raises(TypeError, match="um_per_pixle"):
        api.measure(kind, tmp_path, tmp_path / "out", um_per_pixle=2.7)
