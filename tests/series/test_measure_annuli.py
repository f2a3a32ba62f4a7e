"""`bench measure annuli`, as a user runs it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas
import pytest

import sclerobench.api as api
from sclerobench.tasks.series.annotations import Ageing

SALMON = ("--species", "atlantic-salmon", "--out", "out")


class Fixed:
    def __init__(self, **fields):
        self.ageing = Ageing(confidence=1, **fields)

    def predict(self, fish):
        return [self.ageing] * len(fish)


def one_fish(**more):
    return pandas.DataFrame([{"id": "007", **more} | {f"c{n}": n / 2 for n in range(1, 9)}])


def test_growth_and_lengths_worked_by_hand(table):
    model = Fixed(annuli=(0.5, 2.5, 3.5), first_marine=1.0, age=3, river_age=1, sea_age=2)
    flags = {"annuli_model": model, "length_intercept": 40, "unit": "cm", "export": "rfishbc"}
    (summary,) = api.measure_annuli(one_fish(length=440, river="Esk"), "out", **flags)
    names = ("scale_id", "age", "river_age", "sea_age", "plus_growth_mm", "smolt_length", "river")
    assert [summary[name] for name in names] == ["007", 3, 1, 2, 5, 140, "Esk"]
    names = ("circuli_within", "habitat", "increment", "back_calculated_length")
    assert [[row[name] for name in names] for row in table("out/annuli.csv")] == [
        ["1", "river", "0.5", "90.0"],
        ["5", "sea", "1.5", "290.0"],
        ["7", "sea", "1.0", "390.0"],
    ]
    assert Path("out/rfishbc.csv").read_text().splitlines()[::3] == [
        "id,reading,agecap,ann,rad,radcap,flags,length,river",
        "007,suggested,3,3,3.5,4.0,,440,Esk",
    ]


def test_a_winter_at_the_edge_counts_in_the_age_and_leaves_no_plus_growth(table):
    model = Fixed(annuli=(2.5,), first_marine=1.0, sea_age=2)
    (row,) = api.measure_annuli(one_fish(), "out", annuli_model=model, export="rfishbc")
    assert (row["annuli"], row["sea_age"], row["age"], row["plus_growth"]) == (1, 2, None, 0)
    assert [each["rad"] for each in table("out/rfishbc.csv")] == ["2.5", "4.0"]


@pytest.mark.parametrize(("radius", "plus_growth"), [(4.25, 1.75), (4250, None)])
def test_a_radius_is_used_only_if_it_fits_the_circuli(radius, plus_growth):
    (row,) = api.measure_annuli(one_fish(radius=radius), "out", annuli_model=Fixed(annuli=(2.5,)))
    assert (row["plus_growth"], row["status"]) == (plus_growth, "ok" if plus_growth else "check")


def test_salmon_are_aged_and_other_rows_get_no_age(bench, write, aged, table):
    herring = {"id": "herring"} | {f"c{n}": n for n in range(1, 80)}
    write("fish.csv", [*aged, herring, aged[0] | {"id": "typo", "c5": 0.001}])
    done = bench("measure", "annuli", "fish.csv", *SALMON)
    *salmon, herring, typo = table("out/summary.csv")
    assert np.mean([int(row["sea_age"]) == 1 + n % 2 for n, row in enumerate(salmon)]) >= 0.9
    assert (herring["flags"], herring["sea_age"], herring["annuli"]) == ("unfamiliar_fish", "", "")
    assert (typo["status"], done.status) == ("failed", 4)
    assert "line 43: circulus 5" in typo["message"]
    assert "cross-validation" in done.out


def test_without_a_model_the_ages_are_empty(bench, write, aged, table):
    done = bench(
        "measure", "annuli", write("fish.csv", aged), "--out", "out", "--export", "rfishbc"
    )
    assert {(row["status"], row["sea_age"]) for row in table("out/summary.csv")} == {("check", "")}
    assert table("out/annuli.csv") == table("out/rfishbc.csv") == []
    assert "--species atlantic-salmon" in done.out


def test_a_scale_is_read_on_its_fullest_unflagged_transect(bench, write, salmon, table):
    positions = salmon[0][0] * 370
    lines = {"0": positions[:40], "45": positions * 0.9, "90": positions, "135": positions * 1.1}
    rows = [
        {"img_id": f"Esk_1_{angle}", "x_center": at, "flags": "cut_by_frame" * (angle == "135")}
        for angle, line in lines.items()
        for at in line
    ]
    Path("fish.csv").write_text("scale,FL\nEsk_1,600\n")
    extra = ("--metadata", "fish.csv", "--column", "length=FL")
    assert (
        bench("measure", "annuli", write("circuli_spacings.csv", rows), *SALMON, *extra).status == 0
    )
    (row,) = table("out/summary.csv")
    assert (row["scale_id"], row["main_transect"], row["sea_age"]) == ("Esk_1", "90", "1")
    assert 100 < float(row["smolt_length"]) < 300


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--species coho", "bench train annuli"),
        ("--species atlantic-salmon --annuli-model dips", "not both"),
        ("--unit furlong", "Unknown unit"),
        ("--annuli-model ringnet", "Unknown"),
        ("--length-intercept nan", "must be a number"),
    ],
)
def test_bad_settings_write_nothing(bench, write, aged, flags, message):
    done = bench("measure", "annuli", write("fish.csv", aged[:2]), "--out", "out", *flags.split())
    assert (done.status, message in done.err, Path("out").exists()) == (2, True, False)


def test_ageing_imports_no_torch(write, aged):
    code = (
        "import sys, sclerobench.api as bench;"
        "bench.measure_annuli('fish.csv', 'out', species='atlantic-salmon');"
        "sys.exit('torch' in sys.modules)"
    )
    write("fish.csv", aged[:2])
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_code_for_no_width_is_not_added_to_the_radius():
    fish = pandas.DataFrame([{"id": "a"} | {f"w{n}": 0.03 if n < 9 else 999 for n in range(1, 12)}])
    (row,) = api.measure_annuli(fish, "out")
    assert (row["radius"], row["circuli"]) == (0.24, 8)
