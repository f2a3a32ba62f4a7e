"""`bench measure coral`, as a user runs it."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi, roiwrite

YEAR_PX = 48


def banded(seed=0, zoom=1):
    """Level bands under upright streaks and noise."""
    rng = np.random.default_rng(seed)
    bands = np.arange(256)[:, None] // (YEAR_PX // 2) % 2
    image = 30_000 + 3000 * bands + rng.normal(0, 900, (1, 192)) + rng.normal(0, 1200, (256, 192))
    return np.kron(image, np.ones((zoom, zoom))).astype(np.uint16)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("slice.tif", banded())
    mask = np.zeros((256, 192), np.uint8)
    mask[24::24] = 255
    Image.fromarray(mask).save("mask.png")
    (tmp_path / "regions.csv").write_text("region,x1,y1,x2,y2,width\naxis,90,60,90,180,40\n")
    (tmp_path / "standards.csv").write_text("grey,density\n20000,1\n30000,1.5\n40000,2\n")


@pytest.fixture
def measure(bench):
    return lambda line: bench("measure", "coral", "--out", "out", *line.split())


def table(tmp_path, name):
    return list(csv.DictReader((tmp_path / "out" / name).read_text().splitlines()))


def test_the_shipped_model_measures_known_bands(measure, tmp_path):
    done = measure("slice.tif --voxel-mm 0.1 --standards standards.csv --regions regions.csv")
    assert done.status == 0
    (row,) = table(tmp_path, "regions.csv")
    assert float(row["extension_mm_yr"]) == pytest.approx(4.8, abs=0.1)
    assert float(row["density_g_cm3"]) == pytest.approx(1.575, abs=0.03)
    assert float(row["calcification_g_cm2_yr"]) == pytest.approx(0.756, abs=0.03)
    assert float(table(tmp_path, "slices.csv")[0]["years_counted"]) == 5
    assert len(table(tmp_path, "years.csv")) == 2
    assert Image.open("out/overlays/slice.jpg").size == (192, 256)


def test_its_own_output_can_be_corrected_and_given_back(measure):
    first = measure("slice.tif --json").json["regions"]
    with Image.open("out/boundaries/slice.png") as mask:
        mask.convert("RGB").save("out/boundaries/slice.png")
    saved = Path("out/boundaries/slice.png").read_bytes()
    again = measure("slice.tif --boundaries out/boundaries --regions out/regions.csv --json")
    assert first[0]["region"] == "proposed-1"
    assert {(row["status"], row["flags"]) for row in first} == {("check", "unreviewed_lines")}
    reviewed = {"status": "ok", "flags": "", "notes": None}
    assert again.json["regions"] == [row | reviewed for row in first]
    assert Path("out/boundaries/slice.png").read_bytes() == saved


def test_a_users_own_table_is_never_replaced(bench):
    before = Path("regions.csv").read_bytes()
    done = bench("measure", "coral", "slice.tif", "--regions", "regions.csv", "--out", ".")
    assert (done.status, Path("regions.csv").read_bytes()) == (2, before)
    assert "is an input" in done.err


def test_a_mistyped_standard_is_named_and_gives_no_density(measure):
    Path("t.csv").write_text("grey,density\n20000,1\n25000,1.25\n30000,1.7\n35000,1.75\n40000,2\n")
    done = measure("slice.tif --boundaries mask.png --regions regions.csv --standards t.csv --json")
    (row,) = done.json["regions"]
    assert (row["density_g_cm3"], row["extension_px_yr"]) == (None, YEAR_PX)
    assert (row["status"], row["flags"]) == ("check", "doubtful_standard")
    assert "grey 30000 and density 1.7" in done.err
    assert "1.500" in row["notes"]


def test_a_voxel_that_no_coral_fits_gives_no_millimetres(measure):
    done = measure("slice.tif --boundaries mask.png --regions regions.csv --voxel-mm 0.97 --json")
    (row,) = done.json["regions"]
    assert (row["extension_mm_yr"], row["flags"]) == (None, "doubtful_voxel")


def test_depth_and_layout_change_no_rate(measure):
    eight = (banded() >> 8).astype(np.uint8)
    Path("set").mkdir()
    tifffile.imwrite("set/eight.tif", eight)
    tifffile.imwrite("set/sixteen.tif", eight.astype("u2") * 257, byteorder=">")
    tifffile.imwrite("set/double.tif", eight / 255)
    tifffile.imwrite("set/inverted.tif", np.array([255 - eight] * 2), photometric="miniswhite")
    assert measure("set").status == 0
    masks = [path.read_bytes() for path in Path("out/boundaries").glob("*.png")]
    assert (len(masks), len(set(masks))) == (5, 1)


def test_rows_of_another_folder_do_not_apply(measure):
    for folder in ("2018", "2019"):
        Path(folder).mkdir()
        tifffile.imwrite(f"{folder}/1.tif", banded())
    Path("t.csv").write_text("image,voxel_mm,reef\n2018/1.tif,0.05,a\n2019/1.tif,0.1,b\n")
    done = measure("2019 --boundaries mask.png --metadata t.csv --json")
    assert [(row["voxel_mm"], row["reef"]) for row in done.json["results"]] == [(0.1, "b")]
    first = measure("2018 2019 --metadata t.csv --json").json["regions"]
    again = measure("2018 2019 --metadata t.csv --regions out/regions.csv --json").json["regions"]
    assert again == first


def test_a_finer_scan_gives_the_same_millimetres(measure):
    tifffile.imwrite(
        "fine.tif", banded(zoom=4), imagej=True, resolution=(40, 40), metadata={"unit": "mm"}
    )
    rates = [row["extension_mm_yr"] for row in measure("fine.tif --json").json["regions"]]
    assert rates
    assert rates == pytest.approx([4.8] * len(rates), abs=0.15)
    assert Image.open("out/boundaries/fine.png").size == (768, 1024)


def test_unknown_units_stay_unknown(measure, tmp_path):
    done = measure("slice.tif --boundaries mask.png --regions regions.csv")
    assert "px/yr" in done.out
    assert "Density" not in done.out
    (row,) = table(tmp_path, "regions.csv")
    assert float(row["extension_px_yr"]) == YEAR_PX
    assert row["extension_mm_yr"] == row["density_g_cm3"] == row["calcification_g_cm2_yr"] == ""


def test_each_scan_has_its_own_voxel_size_and_columns(measure, tmp_path):
    (tmp_path / "scans.csv").write_text("image;reef;Voxel (mm)\nslice.tif;Lodestone;0,05\n")
    measure("slice.tif --boundaries mask.png --regions regions.csv --metadata scans.csv")
    (row,) = table(tmp_path, "regions.csv")
    assert (row["reef"], row["extension_mm_yr"]) == ("Lodestone", "2.4")


def test_masks_alone_give_extension(measure):
    (row,) = measure("--boundaries mask.png --regions regions.csv --json").json["regions"]
    assert row["extension_px_yr"] == YEAR_PX


@pytest.mark.parametrize(
    "layout", [{"imagej": True}, {"compression": "zlib"}, {"byteorder": ">"}, "lzw"]
)
def test_a_slab_is_the_mean_of_its_slices(measure, tmp_path, layout):
    pages = np.stack([np.full((256, 192), 20_000 + 1000 * n, np.uint16) for n in range(12)])
    if layout == "lzw":
        first, *others = map(Image.fromarray, pages)
        first.save("stack.tif", save_all=True, append_images=others, compression="tiff_lzw")
    else:
        tifffile.imwrite("stack.tif", pages, metadata={"axes": "ZYX"}, **layout)
    (tmp_path / "scan").mkdir()
    for number, page in enumerate(pages, start=1):
        tifffile.imwrite(f"scan/{number}.tif", page)
    roiwrite("lines.zip", [line(0, y, 191, y) for y in (72, 96, 120)])
    for source in ("stack.tif", "scan --stack"):
        done = measure(
            f"{source} --slab 5 --boundaries lines.zip --regions regions.csv "
            "--standards standards.csv --json"
        )
        assert [row["image"][-10:] for row in done.json["regions"]] == ["_0001-0005", "_0006-0010"]
        assert [row["density_g_cm3"] for row in done.json["regions"]] == [1.1, 1.35]
        assert "skipped the last 2 slices" in done.err


def line(x1, y1, x2, y2, **more):
    return ImagejRoi(roitype=ROI_TYPE.LINE, x1=x1, y1=y1, x2=x2, y2=y2, name=f"{x1}-{y1}", **more)


def test_regions_come_from_imagej(measure):
    rectangle = ImagejRoi(roitype=ROI_TYPE.RECT, left=70, right=100, top=60, bottom=180, name="r")
    turned = ImagejRoi.frompoints([[80.5, 60], [105.5, 60], [105.5, 180], [80.5, 180]], name="t")
    turned.subtype = ROI_SUBTYPE.ROTATED_RECT
    turned.x1, turned.y1, turned.x2, turned.y2 = 93, 60, 93, 180
    roiwrite("RoiSet.zip", [line(90, 60, 90, 180, stroke_width=20), rectangle, turned])
    found = measure("slice.tif --boundaries mask.png --regions RoiSet.zip --json").json["regions"]
    assert [(row["width"], row["extension_px_yr"]) for row in found] == [
        (20, 48),
        (30, 48),
        (25, 48),
    ]


def test_bad_slices_fail_alone_and_get_no_rate(measure, tmp_path):
    tifffile.imwrite("blank.tif", np.zeros((200, 200), np.uint16))
    noise = np.random.default_rng(0).normal(3000, 300, (300, 300))
    tifffile.imwrite("noise.tif", noise.astype(np.uint16))
    (tmp_path / "broken.tif").write_bytes(b"II*\0")
    done = measure("blank.tif noise.tif broken.tif slice.tif --json")
    assert done.status == 4
    errors = [row["error"] for row in done.json["results"]]
    assert ["empty" in errors[0], "empty" in errors[1], "damaged" in errors[2]] == [True] * 3
    assert {row["image"] for row in done.json["regions"]} == {"slice"}


def test_a_mask_of_another_size_is_named(measure):
    Image.open("mask.png").crop((0, 0, 100, 256)).save("small.png")
    done = measure("slice.tif --boundaries small.png --json")
    assert "192x256 px, but its mask small.png is 100x256" in done.err
    assert done.status != 0
    assert not done.json["regions"]


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("--voxel-mm 76", "", "76 micrometres is 0.076"),
        ("--slab 3", "", "too few for a slab"),
        ("--standards t.csv", "grey,density\n1,1200\n2,1500", "must be in g/cm3"),
        ("--standards t.csv", "grey,density\n1,1.2", "two standards or more"),
        ("--standards t.csv", "grey,density\n1,1\n2,2\n3,1.1", "mistyped"),
        ("--regions t.csv", "x1,y1,x2,y2\n1,1,,5", "line 2: 'x2' has no value"),
        ("--regions t.csv", "x1,y1,x2,y2\nmm,mm,mm,mm\n1,1,9,9", "is in mm. Give it in px"),
        ("--regions t.csv", "x1,y1,x2,y2\n1,1,1,1", "no length"),
        ("--regions t.csv", "image,x1,y1,x2,y2\nother,1,1,9,9", "the images are slice"),
        ("--metadata t.csv", "image,voxel_mm\nslice,0.1\nslice.tif,0.2", "second voxel size"),
    ],
)
def test_bad_settings_stop_before_anything_is_written(measure, tmp_path, option, content, message):
    (tmp_path / "t.csv").write_text(content)
    done = measure(f"slice.tif {option}")
    assert done.status == 2
    assert message in done.err
    assert not (tmp_path / "out").exists()
