"""Running models through the Python API: failures, arrays in memory, and views."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import binomtest

from rings import BarFinder, found, ring_truth, write_coco, write_images
from sclerobench import api
from sclerobench.core.dataset import Dataset


@pytest.fixture
def labelled(tmp_path):
    truth = ring_truth(21)
    return write_coco(write_images(tmp_path / "lab", truth) / "labels.json", truth)


class Faulty(BarFinder):
    calls = 0

    def find(self, image):
        self.calls += 1
        boxes, scores, _ = super().find(image)
        return api.Detections(boxes, scores * (np.nan if self.calls == 3 else 1))


def test_a_python_object_is_a_model(labelled):
    results = api.run("circuli", BarFinder(), data=labelled)
    assert (results.metrics["tp"].value, results.metrics["f1"].value) == (840, 1)
    frame = results.to_frame().set_index("metric")
    assert frame.loc["recall", "value"] == 1
    assert list(results.by_image()["tp"]) == [20] * 42


def test_nan_output_is_a_failure_and_never_passes(labelled):
    results = api.run("circuli", Faulty(), data=labelled)
    assert (len(results[0].failures), results.metrics["fn"].value) == (1, 20)
    wide = {"margins": {"f1": 0.5, "ap50": 0.5}, "specimen": "(.+)_", "data": labelled}
    assert api.gate("circuli", baseline=BarFinder(), candidate=BarFinder(), **wide)
    assert api.gate("circuli", baseline=BarFinder(), candidate=Faulty(), **wide).verdict == "FAIL"


def test_one_bad_image_does_not_stop_a_run(bench, labelled):
    (labelled.parent / "fish2_0.png").write_bytes(b"not an image")
    outcome = bench("run", "circuli", "--model", "peaks", "--data", labelled, "--json")
    (result,) = outcome.json["results"]
    assert (outcome.status, result["samples"], list(result["failures"])) == (4, 41, ["fish2_0"])


def test_arrays_score_as_files_do(labelled, tmp_path):
    truth = ring_truth(21)
    marks = found(truth, 0.2)
    from_files = api.score(
        "circuli", data=labelled, predictions=write_coco(tmp_path / "p.json", marks)
    )
    in_memory = api.score("circuli", data=api.boxes(truth), predictions=api.boxes(marks))
    assert in_memory.metrics == from_files.metrics


@pytest.mark.parametrize(
    "given", [[[0, 0, np.nan, 5]], [[9, 0, 1, 5]], [[0, 0, 5]], ([[0, 0, 5, 5]], [1, 1])]
)
def test_bad_arrays_are_refused(given):
    with pytest.raises(api.BenchError, match="strip 7"):
        api.boxes({"strip 7": given})


def test_a_simulated_labeller_is_never_called_a_person():
    truth = ring_truth(25)
    second = api.boxes({name: boxes[3:] for name, boxes in truth.items()})
    data = Dataset(name="toy", truth=api.boxes(truth), labellers={"second": second}, simulated=True)
    arguments = ("circuli", api.boxes(found(truth)), "labeller:second")
    simulated = api.compare(*arguments, data=data, specimen="(.+)_")
    assert simulated[0].verdict.outcome == "PASS"
    assert "as good as a person" not in str(simulated)
    assert "SIMULATED" in str(simulated)
    real = api.compare(*arguments, data=replace(data, simulated=False), specimen="(.+)_")
    assert "as good as a person" in real.conclusion


def test_names_stay_text(tmp_path):
    names = ["<script>", "a|b", "=1+1", "[x](y)", "\x1b[2J"]
    truth = dict(zip(names, ring_truth(5, angles=[0]).values(), strict=True))
    contenders = {"baseline": api.boxes(found(truth)), "candidate": api.boxes(found(truth, 0.5))}
    decision = api.gate("circuli", data=api.boxes(truth), specimen="image", **contenders)
    assert "<script>" not in decision._repr_html_()
    markdown = decision.to_markdown()
    for escaped in ("&lt;script&gt;", r"a\|b", r"\[x\](y)"):
        assert escaped in markdown
    assert "\x1b" not in markdown + str(decision)
    assert "<script>" in ElementTree.fromstring(decision.to_junit()).findtext(".//system-out")
    assert json.loads(json.dumps(decision.to_dict(), allow_nan=False))["results"][0]["samples"] == 5


def test_a_perfect_score_rests_only_on_the_specimens_that_bear_on_it():
    expected = binomtest(6, 6).proportion_ci(method="wilson").low
    names = [f"fish{number}" for number in range(60)]
    origin = api.labels({x: "farmed" if x in names[:6] else "wild" for x in names})
    classes = api.score("origin", data=origin, predictions=origin, specimen="image")
    rings = {x: [[0, 0, 9, 9]] * (x in names[:6]) for x in names}
    boxes = api.score(data=api.boxes(rings), predictions=api.boxes(rings), specimen="image")
    for results in (classes, boxes):
        assert results.metrics["recall"].low == pytest.approx(expected)
