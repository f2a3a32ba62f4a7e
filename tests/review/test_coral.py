"""A coral slice on the reading page: the model's marks go there, and the tables follow."""

import io
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from sclerobench import api
from sclerobench.datasets.readings import Marking
from sclerobench.measure.coral.by_person import with_reading
from sclerobench.measure.coral.chronology import Chronology
from sclerobench.measure.coral.growth import SliceGrowth

BOUNDARIES = np.arange(30, 290, 25)


def test_year_marks_on_a_page_of_a_stack_become_a_region(reader, rows):
    bands = 30000 + 3000 * np.sin((np.arange(300) - 30) * np.pi / 25)
    stack = np.stack([np.tile(bands[::step, None], 200) for step in (-1, 1)]).astype(np.uint16)
    tifffile.imwrite("scan.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    Path("masks").mkdir()
    mask = np.zeros((300, 200), np.uint8)
    mask[BOUNDARIES] = 255
    for page in (1, 2):
        Image.fromarray(mask).save(f"masks/scan_000{page}.png")
    api.measure_coral("scan.tif", "coral", boundaries="masks", voxel_mm=0.1, pictures=False)

    first, name = reader("reader1", "coral"), "scan_0002"
    sent = np.asarray(Image.open(io.BytesIO(first.send(f"{first.path(name)}/photograph")[1])))
    assert np.corrcoef(sent[:, 0], bands)[0, 1] > 0.99
    suggested = first.open(name)["marking"]
    assert np.diff(suggested["circuli"]) == pytest.approx([25] * 10, abs=1.5)
    assert np.median(np.diff(suggested["annuli"])) == pytest.approx(50, abs=1.5)
    line = {"line": [[100, 300], [100, 0]]}
    marked = first.ask(f"{first.path(name)}/marks", "POST", line)
    assert marked["circuli"] == (299.5 - BOUNDARIES[::-1]).tolist()

    first.accept(name, **line, circuli=[], annuli=[20, 80, 120], edge=290)
    first.close()
    years = rows("coral/years.csv", region="read")
    assert [(x["year_back"], x["extension_mm_yr"]) for x in years] == [("1", "4.0"), ("2", "6.0")]
    assert rows("coral/regions.csv", image=name, region="read", extension_mm_yr="5.0", status="ok")
    assert rows("coral/slices.csv", image=name, years_counted="3")


def test_pixels_that_are_not_square_are_allowed_for():
    result = SliceGrowth(0.1, "drawn", Chronology(), (), stretch=(1.0, 3.0))
    marking = Marking(
        line=((0, 0), (40, 0), (40, 40)), annuli=(10, 30, 50), age=3, checked=frozenset(["annuli"])
    )
    (region,) = with_reading(result, marking).regions
    assert [year.extension_px for year in region.years] == [10 + 3 * 10, 20]
