"""From photographs to tables, as a user runs it."""

from pathlib import Path

import numpy as np
import pytest
import skimage.data
import tifffile
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi, roiwrite


def column(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])


def test_the_tables_match_the_simulators_truth(measure, table, scale):
    done = measure("fish.png --um-per-pixel 4 --species atlantic-salmon --json", pictures=True)
    (summary,) = done.json["results"]
    assert (done.status, summary["flags"].replace("doubtful_annuli", "")) == (0, "")
    assert np.hypot(summary["focus_x"] - scale.focus[0], summary["focus_y"] - scale.focus[1]) < 5
    assert (summary["annuli"], summary["annuli_status"]) == (1, "suggested")
    longest = np.hypot(*(scale.outline - scale.focus).T).max()
    assert summary["radius_mm"] == pytest.approx(longest * 0.004, rel=0.04)

    rows = table("circuli_spacings.csv", img_id="fish_longest")
    points = np.column_stack([column(rows, "image_x"), column(rows, "image_y")]) - scale.focus
    nearest = [
        np.abs(scale.circuli(np.degrees(np.arctan2(-y, x))) - np.hypot(x, y)).min()
        for x, y in points
    ]
    assert np.median(nearest) < 1
    assert len(rows) == pytest.approx(len(scale.circuli(summary["angle"])), rel=0.15)
    middles = (column(rows, "xmin") + column(rows, "xmax")) / 2
    assert column(rows, "spacing_px")[1:] == pytest.approx(np.diff(middles))
    assert column(rows, "distance_mm") == pytest.approx(middles * 0.004, abs=1e-5)
    assert rows[0]["spacing_px"] == ""
    (annulus,) = table("annuli.csv", img_id="fish_longest")
    # Readers mark the outer end of a winter, and the simulator its middle.
    assert 1 < float(annulus["distance_px"]) / scale.annuli(summary["angle"])[0] < 1.15
    for picture in ("out/overlays/fish.jpg", "out/figures/fish.png"):
        assert np.asarray(Image.open(picture)).std() > 10


def test_ages_are_given_only_for_a_species(measure, table):
    done = measure("fish.png --export rfishbc")
    assert table("summary.csv", status="ok", annuli="", age="", sea_age="", river_zone_px="")
    assert table("annuli.csv") == table("rfishbc.csv") == []
    assert "--species atlantic-salmon" in done.out
    assert "give --species, or review them" in done.err


def test_the_age_does_not_change_with_the_angles(measure, table):
    Path("fish.csv").write_text("image,Length (mm)\nfish,600\n")
    names, seen = ("sea_age", "age_confidence"), set()
    for angles in ("", "--angles 20", "--angles 90 160"):
        measure(f"fish.png {angles} --species atlantic-salmon --metadata fish.csv")
        (summary,), annulus = table("summary.csv"), table("annuli.csv")[0]
        seen.add(tuple(summary[name] for name in names))
        share = float(annulus["distance_px"]) / float(summary["radius_px"])
        assert float(annulus["back_calculated_length"]) == pytest.approx(600 * share, abs=0.01)
    assert [age for age, _ in seen] == ["1"]


def test_sscds_flags_give_its_tables(measure, table, bench):
    Path("photos").mkdir()
    Path("fish.png").rename("photos/fish.png")
    done = bench(
        *("measure", "scales", "--img_dir", "photos", "--output_dir", "out"),
        *("--transect_angles", 0, 90, 270, "--plot_dets", "False"),
        *("--dets_separate_files", "True", "--transect_max_boxes", 40),
    )
    assert done.status == 0
    header = "img_id,detection_nr,class_name,score,xmin,ymin,xmax,ymax,img_prop"
    assert Path("out/detections.csv").read_text().splitlines()[0] == header
    spacings = Path("out/circuli_spacings.csv").read_text()
    assert spacings.startswith(header + ",circulus_nr,x_center,y_center,spacing_px,")
    assert (
        len(table("detections/fish_90.csv")) == len(table("detections.csv", img_id="fish_90")) == 40
    )
    flags = {row["transect"]: row["flags"] for row in table("transects.csv")}
    assert flags["90"] == "too_many_circuli"
    assert flags["270"] == "ringless_field"
    assert not Path("out/overlays").exists()


def test_marks_stop_at_the_edge_despite_debris(measure, table, scale, grey):
    edge = scale.circuli(0)[-1]
    x, y = round(scale.focus[0] + edge), round(scale.focus[1])
    littered = np.pad(grey, ((0, 0), (0, 200)), mode="edge")
    for offset in (50, 65, 110):
        littered[y - 20 : y + 20, x + offset : x + offset + 4] = 20
    Image.fromarray(littered).save("fish.png")
    measure("fish.png --angles 0")
    assert column(table("circuli_spacings.csv"), "distance_px").max() == pytest.approx(edge, abs=20)


def test_bad_images_are_flagged_and_get_no_rings(measure, table, grey):
    Image.new("L", (900, 700), 200).save("blank.png")
    Image.new("L", (3, 2)).save("tiny.png")
    Image.fromarray(skimage.data.coffee()).save("coffee.jpg")
    Image.fromarray(np.hstack([grey, grey[::-1]])).save("two.jpg", quality=90)
    Image.fromarray(grey).save("whole.jpg")
    Path("truncated.jpg").write_bytes(Path("whole.jpg").read_bytes()[:100_000])
    Path("whole.jpg").unlink()
    Path("empty.tif").touch()
    done = measure(".", pictures=True)
    assert done.status == 4
    assert {row["scale_id"]: (row["status"], row["flags"]) for row in table("summary.csv")} == {
        **dict.fromkeys(["blank", "tiny", "coffee"], ("failed", "no_scale")),
        **dict.fromkeys(["truncated", "empty"], ("failed", "error")),
        "two": ("failed", "several_scales"),
        "fish": ("ok", ""),
    }
    assert {row["scale_id"] for row in table("circuli_spacings.csv")} == {"fish"}


def test_a_manual_focus_picks_one_of_two_scales(measure, table, scale, grey):
    Image.fromarray(np.hstack([grey[::-1], grey])).save("two.png", compress_level=1)
    x, y = round(scale.focus[0] + grey.shape[1], 1), round(scale.focus[1], 1)
    Path("foci.csv").write_text(f"image,x,y\ntwo.png,{x},{y}\n")
    assert measure("two.png --foci foci.csv --angles 180").status == 0
    (row,) = table("summary.csv")
    assert (row["focus_x"], row["focus_y"], row["focus_source"]) == (str(x), str(y), "manual")
    assert float(row["radius_px"]) == pytest.approx(scale.circuli(180)[-1], abs=25)


def test_a_regenerated_centre_and_a_cut_edge_are_flagged(measure, table, scale, grey):
    rows, columns = np.indices(grey.shape)
    centre = np.hypot(columns - scale.focus[0], rows - scale.focus[1]) < 170
    Image.fromarray(np.where(centre, grey.max(), grey)).save("regenerated.png", compress_level=1)
    Image.fromarray(grey[round(scale.focus[1]) - 400 :]).save("cut.png", compress_level=1)
    measure("regenerated.png cut.png --angles longest 50 0")
    assert "doubtful_focus" in table("summary.csv", scale_id="regenerated")[0]["flags"]
    (cut,) = table("summary.csv", scale_id="cut")
    flags = [flag for flag in cut["flags"].split() if flag.startswith("cut")]
    assert flags == ["cut_by_frame", "cut_by_frame:longest", "cut_by_frame:50"]
    assert cut["radius_px"] == ""


def test_depth_layout_and_a_scale_bar_change_nothing(measure, table, grey):
    twelve = grey.astype(np.uint16) * 16 + np.random.default_rng(0).integers(
        0, 16, grey.shape, "u2"
    )
    tifffile.imwrite("twelve.tif", twelve, resolution=(72, 72))
    twelve[-40:-25, -260:-30] = 65_535
    tifffile.imwrite("bar.tif", twelve, compression="lzw")
    tifffile.imwrite("planes.tif", np.array([grey] * 3, "u2") * 257, photometric="rgb")
    tifffile.imwrite("double.tif", grey / 255, bigtiff=True, byteorder=">")
    Image.fromarray(grey).convert("LA").save("alpha.png", compress_level=1)
    measure(". --angles 90")
    rows = table("summary.csv")
    names = ("status", "focus_x", "circuli", "radius_px", "annuli", "calibration", "radius_mm")
    assert len(rows) == 6
    (result,) = {tuple(row[name] for name in names) for row in rows}
    assert result[-2:] == ("none", "")


def test_bright_rings_are_measured_as_dark_ones_are(measure, table, grey):
    Image.fromarray(255 - grey).save("dark.png", compress_level=1)
    measure(". --angles 90")
    assert np.ptp(column(table("summary.csv"), "circuli")) <= 2
    assert np.ptp(column(table("summary.csv"), "radius_px")) < 2


def test_a_calibration_ten_times_off_gives_no_millimetres(measure, table):
    done = measure("fish.png --angles 90 --um-per-pixel 40")
    (row,) = table("summary.csv", status="check", radius_mm="")
    assert "doubtful_calibration" in row["flags"]
    assert "Check the calibration" in done.out


def test_figures_are_in_millimetres_and_in_the_format_asked_for(measure):
    measure("fish.png --angles 90 --um-per-pixel 4 --figure-format svg", pictures=True)
    assert "Distance from the focus, mm" in Path("out/figures/fish.svg").read_text()


def test_a_focus_from_imagej_is_the_centre_of_its_pixel(measure, table, scale):
    x, y = map(int, scale.focus)
    point = ImagejRoi.frompoints([[x, y]], name="focus")
    point.roitype = ROI_TYPE.POINT
    roiwrite("fish.roi", point)
    measure("fish.png --angles 90 --foci fish.roi")
    assert table("summary.csv", focus_x=str(x + 0.5), focus_y=str(y + 0.5))


def test_equal_stems_keep_their_own_columns_and_calibration(measure, table, grey):
    for river in ("esk", "dee", "tay"):
        Path(river).mkdir()
        Image.fromarray(grey).save(f"{river}/1.tif", dpi=(12700, 12700))
    Path("fish.csv").write_text("image,status,note\nesk/1.tif,wild,=1+1\ndee/1.tif,farmed,\n")
    Path("sizes.csv").write_text("image;pixels per mm\nesk/1.tif;250,0\ndee/1;400\n")
    assert (
        measure("esk dee tay --angles 90 --metadata fish.csv --calibration sizes.csv").status == 0
    )
    names = ("scale_id", "um_per_pixel", "calibration", "metadata_status", "note")
    assert [tuple(row[name] for name in names) for row in table("transects.csv")] == [
        ("esk_1", "4.0", "calibration table", "wild", "'=1+1"),
        ("dee_1", "2.5", "calibration table", "farmed", ""),
        ("tay_1", "2.0", "TIFF resolution", "", ""),
    ]


def test_a_rerun_reuses_its_work_and_keeps_an_edited_table(measure):
    measure()
    first = Path("out/circuli_spacings.csv").read_bytes()
    assert "1 from an earlier run" in measure().out
    assert not Path("out/previous").exists()
    Path("out/circuli_spacings.csv").write_text("my edits")
    measure()
    assert Path("out/circuli_spacings.csv").read_bytes() == first
    assert [path.read_text() for path in Path("out/previous").rglob("*.csv")] == ["my edits"]


def test_two_workers_give_the_same_tables(measure, grey):
    Image.fromarray(np.rot90(grey)).save("turned.png", compress_level=1)
    measure("fish.png turned.png --model peaks")
    alone = Path("out").rename("alone")
    assert measure("fish.png turned.png --model peaks --jobs 2").status == 0
    for name in ("circuli_spacings.csv", "smooth.csv"):
        assert Path("out", name).read_bytes() == (alone / name).read_bytes()


@pytest.mark.parametrize(
    ("flags", "content", "message"),
    [
        ("--angles north", "", "'north' is not an angle"),
        ("--angles 22.5", "", "whole degrees"),
        ("--angles 0 --main-transect 90", "", "must be among the --angles"),
        ("--um-per-pixel 0", "", "gives 0 micrometres"),
        ("--um-per-pixel 370", "", "Check the unit"),
        ("--um-per-pixel 0.0027", "", "Check the unit"),
        ("--um-per-pixel nan", "", "Check the unit"),
        ("--calibration t.csv", "image,mm_per_pixel\nfish,2.7\n", "gives 2700 micrometres"),
        ("--export rfish", "", "Did you mean 'rfishbc'"),
        ("--calibration t.csv", "image,size\nfish,2\n", "um_per_pixel"),
        ("--calibration t.csv", "image,um_per_pixel\nfish,-2\n", "line 2"),
        ("--calibration t.csv", "image,um_per_pixel\nfish,2\nfish,3\n", "another value"),
        ("--calibration t.csv", "image,um_per_pixel\ncod,2\n", "names none of the images"),
        ("--foci t.csv", "image,x,y\nfish,5,5\nfish,9,9\n", "2 foci"),
    ],
)
def test_bad_settings_stop_before_anything_is_written(measure, flags, content, message):
    Path("t.csv").write_text(content)
    done = measure(f"fish.png {flags}")
    assert done.status == 2
    assert message in done.err
    assert not Path("out").exists()
