"""Folders that 0.1.0's `measure scales` wrote keep their reviewed marks on a rerun."""

import csv
import shutil
from pathlib import Path

RELEASED = Path(__file__).parent / "0.1.0" / "scales"
"""A simulated scale. One transect was saved as LabelImg does it, and one as ImageJ does."""


def columns(path, names, **wanted):
    rows = csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())
    return [[row[name] for name in names] for row in rows if wanted.items() <= row.items()]


def test_reviewed_marks_and_their_files_stay(bench, tmp_path):
    before, after = RELEASED / "growth", shutil.copytree(RELEASED / "growth", tmp_path / "growth")
    options = ("--out", after, "--um-per-pixel", 4, "--no-pictures")
    assert bench("measure", "scales", RELEASED / "simulated.jpg", *options).status == 0
    for table, count in (("circuli_spacings.csv", 125), ("annuli.csv", 3)):
        old, new = (
            sorted(
                columns(each / table, ["img_id", "distance_px", "distance_mm"], status="reviewed")
            )
            for each in (before, after)
        )
        assert (new, len(new)) == (old, count)
    for name in ("review/voc/simulated_90.xml", "review/imagej/simulated_45.zip"):
        assert (after / name).read_bytes() == (before / name).read_bytes()


def test_the_outside_folder(bench, shared, tmp_path):
    photograph = shared / "data/chum-scales/uroko20181a4.jpg"
    out = shutil.copytree(shared / "released/0.1.0/growth", tmp_path / "growth")
    assert bench("measure", "scales", photograph, "--out", out, "--no-pictures").status == 0
    wanted = {"transect": "longest", "status": "reviewed"}
    assert columns(out / "transects.csv", ["circuli"], **wanted) == [["62"]]
    assert columns(out / "annuli.csv", ["distance_px"], **wanted) == [["656.0"], ["773.0"]]
