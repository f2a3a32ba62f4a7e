"""Exporting marks, correcting them as LabelImg and ImageJ do, and reading them back."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi, roiread, roiwrite

from sclerobench.datasets.reader import read_dataset
from sclerobench.tasks.series.readers import read_truth

VOC = Path("out/review/voc/fish_90.xml")
ROIS = Path("out/review/imagej/fish_90.zip")
BOTH = "fish.png --species atlantic-salmon --angles 90 45 --export voc,imagej"
EXPORTS = "--species atlantic-salmon --export rfishbc,rwl"


def save_in_labelimg(objects):
    """Write (name, xmin, xmax) objects as LabelImg does, with no scores or comments."""
    width, height = Image.open(VOC.with_suffix(".png")).size
    marks = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{left}</xmin><ymin>1</ymin>"
        f"<xmax>{right}</xmax><ymax>{height}</ymax></bndbox></object>"
        for name, left, right in objects
    )
    size = f"<size><width>{width}</width><height>{height}</height></size>"
    VOC.write_text(f"<annotation><filename>fish_90.png</filename>{size}{marks}</annotation>")


CORRECTED = [("circulus", 90, 100), ("circulus", 20, 30), ("circulus", 44, 50)]
CORRECTED += [("annulus", 180, 220), ("Annulus", 380, 420), ("edge", 497, 503)]


def test_drafts_hold_the_marks_and_count_as_unreviewed(measure, table):
    measure(BOTH)
    rows = table("circuli_spacings.csv", img_id="fish_90")
    names = [each.text for each in ElementTree.parse(VOC).iter("name")]
    assert names == ["circulus"] * len(rows) + ["annulus", "edge"]
    points = [roi.coordinates()[0] + 0.5 for roi in roiread(ROIS)[: len(rows)]]
    expected = [(float(row["image_x"]), float(row["image_y"])) for row in rows]
    assert np.array(points) == pytest.approx(np.array(expected), abs=0.06)
    VOC.write_bytes(VOC.read_bytes().replace(b"\n", b"\r\n"))
    assert "1 from an earlier run" in measure(BOTH).out
    assert not Path("out/training").exists()


def test_a_saved_voc_file_replaces_the_marks_and_is_never_touched(measure, table):
    measure(BOTH)
    others = table("detections.csv", img_id="fish_45")
    save_in_labelimg(CORRECTED)
    saved = VOC.read_bytes()
    measure(f"{BOTH},rfishbc,rwl --um-per-pixel 2")
    rows = table("circuli_spacings.csv", img_id="fish_90", status="reviewed")
    assert [(row["distance_px"], row["spacing_px"]) for row in rows] == [
        *(("25.0", ""), ("47.0", "22.0"), ("95.0", "48.0"))
    ]
    assert table("detections.csv", img_id="fish_45") == others
    assert table("summary.csv", annuli="2", annuli_status="reviewed", radius_mm="1.0")
    assert len(table("annuli.csv", transect="45", status="suggested")) == 2
    assert Path("out/rfishbc.csv").read_text().splitlines() == [
        "id,reading,agecap,ann,rad,radcap,flags",
        "fish,reviewed,2,1,0.4,1.0,",
        "fish,reviewed,2,2,0.8,1.0,",
    ]
    assert Path("out/annuli.rwl").read_text() == "fish       1   400   400 -9999\n"
    assert Path("out/circuli.rwl").read_text() == "fish       1    44    96 -9999\n"

    training = read_dataset("out/training")
    assert [sample.id for sample in training.samples] == ["fish_90"]
    assert training.truth.centres[:, 0].tolist() == [25, 47, 95]
    assert training.samples[0].path.read_bytes() == VOC.with_suffix(".png").read_bytes()

    measure("fish.png --angles 90 45 --um-per-pixel 3")
    assert [row["rad"] for row in table("rfishbc.csv")] == ["0.6", "1.2"]
    assert Path("out/annuli.rwl").read_text() == "fish       1   600   600 -9999\n"

    measure("fish.png --angles 0 --model peaks --export voc")
    assert VOC.read_bytes() == saved
    assert len(table("circuli_spacings.csv", img_id="fish_90", status="reviewed")) == 3


def test_points_saved_in_imagej_come_back_as_distances(measure, table):
    measure(BOTH)
    before = [float(row["distance_px"]) for row in table("circuli_spacings.csv", transect="90")]
    rois = roiread(ROIS)
    x, y = rois[30].coordinates()[0]
    added = ImagejRoi.frompoints([[x + 3, y - 4.0]], name="0410-0622")
    added.roitype = ROI_TYPE.POINT
    rois[20].name = "annulus"
    roiwrite(ROIS, [*rois[1:], added], mode="w")
    measure(BOTH)
    after = [float(row["distance_px"]) for row in table("circuli_spacings.csv", transect="90")]
    assert after == pytest.approx(sorted([*before[1:20], *before[21:], before[30] + 4]), abs=0.11)
    assert len(table("annuli.csv", transect="90", status="reviewed")) == 2


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([("ring", 1, 9)], "'ring' is not one of circulus, annulus, edge"),
        ([("circulus", 50, 60), ("edge", 1, 9)], "beyond the edge"),
        ([("edge", 50, 60), ("edge", 1, 9)], "2 marks are called edge"),
    ],
)
def test_a_faulty_file_fails_its_scale_and_is_kept(measure, objects, message):
    measure(BOTH)
    save_in_labelimg(objects)
    saved = VOC.read_bytes()
    done = measure(BOTH)
    assert (done.status, VOC.read_bytes()) == (4, saved)
    assert message in done.err


def test_corrections_are_never_applied_to_another_image_or_focus(measure, scale, grey):
    measure(BOTH)
    save_in_labelimg(CORRECTED)
    Path("foci.csv").write_text(f"image,x,y\nfish,{scale.focus[0] + 9},{scale.focus[1]}\n")
    assert "corrected about the focus" in measure(f"{BOTH} --foci foci.csv").err
    Image.fromarray(grey[::-1]).save("fish.png", compress_level=1)
    assert "drawn on another image" in measure(BOTH).err
    Path("fish.png").rename("cod.png")
    assert "went unused: fish_90.xml" in measure("cod.png").err
    Path("cod.png").rename("fish.png")
    Path("out/review/origins/fish.json").unlink()
    assert "no entry in review/origins" in measure(BOTH).err


def test_exports_never_mix_or_invent_units(measure, table, grey):
    assert "no calibration" in measure(f"fish.png {EXPORTS}").err
    assert Path("out/circuli.rwl").read_text() == ""
    assert table("rfishbc.csv")[0]["radcap"] == table("summary.csv")[0]["radius_px"]
    Image.fromarray(grey).save("a long name.tif", dpi=(12700, 12700))
    done = measure(f"fish.png 'a long name.tif' {EXPORTS}")
    assert "Left out of rfishbc.csv" in done.err
    assert [(row["id"], row["reading"]) for row in table("rfishbc.csv")] == [
        ("a long name", "suggested")
    ]
    assert table("rwl_series.csv", series="S0000001", scale_id="a long name")


def test_correcting_only_the_circuli_does_not_make_the_fish_age_0(measure, table):
    measure("fish.png --angles 90 --export voc")
    VOC.write_text(VOC.read_text() + " ")
    measure("fish.png --angles 90")
    assert table("transects.csv", status="reviewed", annuli="")
    assert table("summary.csv", annuli="", age="", annuli_status="")
    measure("fish.png --angles 90 --species atlantic-salmon")
    assert table("summary.csv", sea_age="1", annuli_status="suggested")
    assert [row["status"] for row in table("annuli.csv")] == ["suggested"]


def test_deleting_the_suggested_annuli_does(measure, table):
    measure(BOTH)
    save_in_labelimg([mark for mark in CORRECTED if mark[0].lower() != "annulus"])
    measure(BOTH)
    assert table("summary.csv", annuli="0", sea_age="0", annuli_status="reviewed")


def test_reviewed_annuli_give_an_age_and_a_table_to_train_on(measure, table):
    measure("fish.png --angles 90 --export voc")
    circuli = [("circulus", at - 3, at + 3) for at in range(20, 500, 20)]
    save_in_labelimg([*circuli, *CORRECTED[3:]])
    measure("fish.png --angles 90")
    assert table("summary.csv", age="2", sea_age="", plus_growth_px="100.0")
    series = read_truth(Path("out"), None, None)
    assert (series.ageings[0].annuli, len(series.positions[0])) == ((200, 400), 24)
    VOC.unlink()
    measure("fish.png --angles 90")
    assert not Path("out/reviewed_annuli.csv").exists()
