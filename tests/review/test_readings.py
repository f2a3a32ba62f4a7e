"""What follows from readings: the tables, the data sets and the agreement."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sclerobench import api
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.datasets.transects import along_line, cut_along, cut_transect, strip_to_image
from sclerobench.measure.scales.kind import Scales
from sclerobench.tasks.task import Reading, load_dataset

BY_HAND = {"line": [[300, 400], [300, 100], [400, 100]], "circuli": [], "first_marine": None}
ALL = ("annuli", "edge", "circuli")


@given(st.floats(0, 360), st.floats(20, 40), st.integers(1, 12), st.integers(2, 15))
def test_a_straight_line_gives_the_strip_of_its_angle(angle, x, width, length):
    image = np.add.outer(np.arange(64), 2 * np.arange(64)).astype(np.uint8)
    line = strip_to_image((x, 30), angle, [0, length / 3, length])
    strip = cut_transect(image, (x, 30), angle, width, length)
    assert np.abs(cut_along(image, line, width).astype(int) - strip).max() <= 1


def test_distances_follow_the_bends():
    places = along_line([(0, 0), (3, 4), (3, 14)], [0, 2.5, 5, 15])
    assert places.tolist() == [[0, 0], [1.5, 2], [3, 4], [3, 14]]


@pytest.mark.parametrize("share", [0.7, 1.2], ids=["inside the scale", "past its edge"])
def test_the_model_marks_the_circuli_on_a_readers_line(reader, share):
    scale = simulate_scale(2288, magnification=0.6, heading=90, look="impression", winters_at_sea=1)
    true = scale.circuli(120)
    line = strip_to_image(scale.focus, 120, [0, share * true[-1]]).tolist()
    first = reader("reader1")
    marked = first.ask(f"{first.path('a')}/marks", "POST", {"line": line})
    near = np.abs(np.subtract.outer(marked["circuli"], true[true < share * true[-1]])) < 2
    assert min(near.any(axis=0).mean(), near.any(axis=1).mean()) > 0.9
    assert marked["edge"] == (pytest.approx(true[-1], rel=0.03) if share > 1 else None)


def test_only_checked_marks_are_a_persons(reader, rows):
    first, before = reader("reader1"), rows("growth/circuli_spacings.csv", scale_id="a")
    first.accept("a", annuli=[200, 400], first_marine=None, circuli=[10, 20], note="worn")
    first.accept("b", checked=["circuli"], annuli=[5, 6, 7], circuli=[10, 20, 35])
    first.accept("c", finished=False, annuli=[1, 2, 3, 4])
    assert "1 reading that nobody has accepted" in first.close()
    a, b, c = rows("growth/summary.csv")
    assert (a["age"], a["annuli_status"], a["reader_note"]) == ("2", "reviewed", "worn")
    assert (b["annuli"], b["annuli_status"], b["circuli"]) == ("1", "suggested", "3")
    assert (c["annuli"], c["annuli_status"], c["read_by"]) == ("1", "suggested", "")
    after = rows("growth/circuli_spacings.csv", scale_id="a", status="suggested")
    assert [x["distance_px"] for x in after] == [x["distance_px"] for x in before]
    _, second = rows("growth/annuli.csv", scale_id="a", status="reviewed")
    expected = round(611 * 400 / float(a["radius_px"]), 2)
    assert (second["distance_mm"], second["back_calculated_length"]) == ("1.2", str(expected))

    circuli = load_dataset(Path("growth"), Reading(), "detection")
    assert [each.specimen for each in circuli.samples] == ["b"]
    assert circuli.truth.centres[:, 0] == pytest.approx([10, 20, 35])
    assert Image.open(circuli.samples[0].path).size == circuli.samples[0].size
    assert load_dataset(Path("growth"), Reading(), "series").truth.ageings[0].annuli == (200, 400)
    ages = load_dataset(Path("growth"), Reading(), "classification")
    assert (ages.truth.names, ages.samples[0].path.name) == (["2"], "a.jpg")


def test_a_rerun_keeps_the_readings_and_drops_a_deleted_one(reader, measure, rows):
    model = rows("growth/summary.csv", scale_id="a")[0]
    first = reader("reader1")
    first.accept("a", **BY_HAND, annuli=[100, 350], edge=380, mm_per_pixel=0.002)
    first.close()
    read = rows("growth/summary.csv", scale_id="a")[0]
    names = ("main_transect", "focus_x", "circuli", "radius_mm", "calibration", "age", "status")
    assert [read[name] for name in names] == ["read", "300.0", "", "0.76", "scale bar", "2", "ok"]
    assert len(rows("growth/transects.csv", scale_id="a")) == 1
    measure(metadata="fish.csv", pictures=True)
    assert rows("growth/summary.csv", scale_id="a") == [read]
    drawn = Path("growth/overlays/a.jpg").read_bytes()
    Path("growth/readings/readers/reader1/a.json").unlink()
    reader("reader1").close()
    assert rows("growth/summary.csv", scale_id="a") == [model]
    assert Path("growth/overlays/a.jpg").read_bytes() != drawn


def test_ages_that_are_typed_unreadable_or_at_the_edge(reader, measure, rows):
    Image.new("L", (300, 200), 128).save("photos/z.png")
    measure()
    first = reader("reader1")
    first.accept("a", readability="AQ3")
    first.accept("b", annuli=[50, 300], first_marine=100, age=3)
    first.accept("z", age=6)
    first.close()
    a, b, _, z = rows("growth/summary.csv")
    assert (a["annuli"], a["sea_age"], a["status"]) == ("", "", "check")
    assert "unreadable" in a["flags"]
    assert not rows("growth/annuli.csv", scale_id="a")
    assert (b["age"], b["river_age"], b["sea_age"], b["annuli"]) == ("3", "1", "2", "2")
    assert (z["age"], z["annuli"], z["annuli_status"], z["message"]) == ("6", "", "reviewed", "")


def test_the_consensus_counts_and_is_no_reader(reader, rows, bench):
    first, second = reader("reader1"), reader("reader2", blind=True)
    for name, theirs in (("a", [210, 430]), ("b", [200]), ("c", [201, 400])):
        first.accept(name, annuli=[200, 400], first_marine=None)
        second.accept(name, annuli=theirs)
    second.close()
    assert "readers_differ" in rows("growth/summary.csv", scale_id="b", age="2")[0]["flags"]
    third = reader("reader3", consensus=True)
    assert [(x["name"], x["remark"]) for x in third.queue["images"]] == [
        *(("b", "2 / 1"), ("a", "marks"))
    ]
    third.accept("b", annuli=[150, 300, 450])
    third.close()
    assert "differ" not in rows("growth/summary.csv", scale_id="b", age="3")[0]["flags"]
    statuses = [x["status"] for x in rows("growth/readings/ages.csv")]
    assert statuses == ["agreed", "consensus", "agreed"]

    for source in ("growth", "growth/readings/readings.csv"):
        (ages,) = bench("agree", source, "--json").json["results"]
        assert ages["readers"] == ["reader1", "reader2"]
        assert ages["metrics"]["agreement"]["value"] == pytest.approx(2 / 3)
    marks = api.agree("growth").parts["distances of annuli along the line, px"]
    assert marks.metrics["mean_gap"].value == pytest.approx((10 + 30 + 1 + 0) / 4)

    dataset = load_dataset(Path("growth"), Reading(), "series")
    assert [each.age for each in dataset.truth.ageings] == [2, 3, 2]
    assert {k: len(x.samples) for k, x in dataset.labellers.items()} == {"reader2": 3, "reader1": 1}
    compared = api.compare("annuli", "annulusnet", "labeller:reader2", data="growth")
    assert "not independent" in " ".join(compared.notices)


def test_marks_on_another_line_are_not_compared(reader, bench):
    reader("reader1").accept("a", checked=ALL)
    reader("reader2").accept("a", ALL, **BY_HAND | {"circuli": [5, 9]}, annuli=[100], edge=300)
    found = bench("agree", "growth", "--json").json
    assert found["parts"] == {}
    assert "another line" in " ".join(found["notices"])
    assert "was not blind in 1 reading" in " ".join(found["notices"])
    assert not load_dataset(Path("growth"), Reading()).labellers


def test_a_model_is_scored_by_where_its_boxes_are_and_not_by_their_size(reader):
    reader("reader1").accept("a", ALL, circuli=[20, 40, 60, 80])
    wide = [[at - 15, 0, at + 15, 3] for at in (20, 41, 70)]
    marks = api.boxes({"a_read": (wide, [0.9, 0.8, 0.7])})
    metrics = api.score("circuli", data="growth", predictions=marks).to_dict()["results"][0]
    assert [metrics["metrics"][name]["value"] for name in ("tp", "fp", "fn")] == [2, 1, 2]


def test_bright_rings_are_stored_dark_and_are_not_taken_for_photographs(reader):
    Path("plain").mkdir()
    Image.fromarray(np.tile(np.uint8([200, 0, 0, 0, 0]), (40, 20))).save("plain/one.png")
    reader("reader1", "plain").accept("one", ALL, line=[[0, 20], [100, 20]], circuli=[5.5, 10.5])
    (sample,) = load_dataset(Path("plain"), Reading()).samples
    assert np.asarray(Image.open(sample.path))[0, :6].tolist() == [55, 255, 255, 255, 255, 55]
    assert len(reader("reader2", "plain").queue["images"]) == 1


def test_one_reader_or_nothing_checked_says_what_to_do(reader, bench):
    reader("reader1").accept("a")
    assert "--blind" in bench("agree", "growth").err
    assert "I have checked" in bench("train", "circuli", "--data", "growth", "--out", "x").err


def test_a_corrected_calibration_reaches_the_tables_of_readings(reader, measure, rows):
    first = reader("reader1")
    first.accept("a", annuli=[200])
    first.close()
    assert rows("growth/readings/marks.csv", mark="annulus", distance_mm="0.6")
    measure(um_per_pixel=4)
    assert rows("growth/readings/marks.csv", mark="annulus", distance_mm="0.8")


def test_the_records_of_an_interrupted_run_do_not_become_tables(reader, measure, monkeypatch):
    first, before = reader("reader1"), Path("growth/summary.csv").read_bytes()
    first.accept("a", annuli=[200])
    monkeypatch.setattr(Scales, "prepare", Mock(side_effect=[None, KeyboardInterrupt]))
    with pytest.raises(KeyboardInterrupt):
        measure(threshold=0.9)
    assert "run `bench measure` again" in first.close()
    assert Path("growth/summary.csv").read_bytes() == before


@pytest.mark.parametrize(("suggested", "outcome"), [([], "PASS"), (["circuli"], "INCONCLUSIVE")])
def test_a_model_never_passes_against_a_person_on_its_own_marks(reader, suggested, outcome):
    Path("plain").mkdir()
    names = [f"scale{number}" for number in range(24)]
    for name in names:
        Image.new("L", (220, 40)).save(f"plain/{name}.png")
    first, second = reader("reader1", "plain"), reader("reader2", "plain", blind=True)
    circuli = list(range(10, 200, 10))
    for number, name in enumerate(names):
        first.accept(name, ALL, line=[[0, 20], [200, 20]], circuli=circuli, suggested=suggested)
        second.accept(name, ALL, circuli=circuli[4 + number % 3 :])
    found = ([[at - 3, 0, at + 3, 8] for at in circuli], np.linspace(0.5, 0.9, len(circuli)))
    model = api.boxes({f"{name}_read": found for name in names})
    compared = api.compare("circuli", model, "labeller:reader2", data="plain")
    assert compared.to_dict()["results"][0]["verdict"] == outcome
    assert ("--blind" in repr(compared)) == bool(suggested)


def test_ages_that_were_read_are_not_taken_for_origins(bench, reader):
    first = reader("reader1")
    first.accept("a", annuli=[100, 200])
    first.close()
    outcome = bench("train", "origin", "--model", "majority", "--data", "growth", "--out", "model")
    assert (outcome.status, "give ages" in outcome.err) == (2, True)
