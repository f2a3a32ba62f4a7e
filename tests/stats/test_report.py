import base64
import csv
import html
import io
import json
import os
import re
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import precision_recall_curve

from sclerobench import api
from sclerobench.benchmarks.options import Options
from sclerobench.benchmarks.rescore import rescore
from sclerobench.reports.charts import shown
from sclerobench.tasks.detection.figures import FIGURES, distances_from_focus

NAMES = ["<script>alert(1)<", "a|b", r"$x^$", "=1+1", '"><img src=x>', "plain"]
RINGS = range(20, 1000, 40)


def write_labels(path, rings=RINGS):
    boxes = [(image, x) for image in range(len(NAMES)) for x in rings]
    document = {
        "images": [
            {"id": index, "file_name": f"t{index}.png", "width": 1200, "height": 30}
            for index in range(len(NAMES))
        ],
        "categories": [{"id": 1, "name": "circulus"}],
        "annotations": [
            {"id": index + 1, "image_id": image, "category_id": 1, "bbox": [x, 0, 12, 30]}
            for index, (image, x) in enumerate(boxes)
        ],
    }
    path.write_text(json.dumps(document))


@pytest.fixture
def study(tmp_path):
    """Six transects. On the nth, a model misses n rings and adds a false mark at x = 1100."""
    folder = tmp_path / "data"
    folder.mkdir()
    write_labels(folder / "labels.json")
    random, found = np.random.default_rng(0), []
    for index in range(len(NAMES)):
        Image.new("L", (1200, 30), 128).save(folder / f"t{index}.png")
        found += [
            {"image_id": index, "category_id": 1, "bbox": [x, 0, 12, 30], "score": score}
            for x in [*RINGS[index:], 1100]
            for score in [round(random.uniform(0.4, 1), 2)]
        ]
    (tmp_path / "found.json").write_text(json.dumps(found))
    with (tmp_path / "fish.csv").open("w", newline="") as file:
        rows = [(f"t{index}.png", name, name) for index, name in enumerate(NAMES)]
        csv.writer(file).writerows([("image", "fish", "river"), *rows])
    options = {"metadata": tmp_path / "fish.csv", "specimen": "fish", "by": ["river"]}
    results = api.score("circuli", data=folder, predictions=tmp_path / "found.json", **options)
    results.save(tmp_path / "run.json")
    # No file system takes every name, so the model gets its own in the record.
    record = (tmp_path / "run.json").read_text()
    (tmp_path / "run.json").write_text(record.replace('"found.json"', '"</title><script>$x^$"'))
    return tmp_path


def page(bench, folder, *arguments):
    outcome = bench("report", *arguments, "--out", folder / "report.html", "--overwrite")
    assert outcome.status == 0, outcome.err
    return (folder / "report.html").read_text(encoding="utf-8")


def full_page(bench, study):
    options = ("--data", study / "data", "--metadata", study / "fish.csv")
    return page(bench, study, study / "run.json", *options)


def charts(text):
    found = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)" alt="Chart: ([^"]+)"', text)
    roots = {title: ElementTree.fromstring(base64.b64decode(svg)) for svg, title in found}
    return {title: "".join(root.itertext()) for title, root in roots.items()}


def pictured(text):
    return re.findall(r"<figcaption><strong>(.*?)</strong>", text)


def test_a_report_has_the_scores_charts_and_worst_images(bench, study):
    text = full_page(bench, study)

    assert f"<td>{2 * 135 / (2 * 135 + 6 + 15):.3f} <small>" in text
    assert pictured(text) == ["t5", "t4", "t3", "t2", "t1", "t0"]
    assert text.count("Truth, missed") == 15
    assert list(charts(text)) == [
        "Precision and recall",
        "By river",
        "Confidence against distance from the focus",
    ]
    assert not re.search(r'(src|href)="(?!data:|#)', text)
    assert str(study) not in text


def test_names_stay_text_in_the_page_and_its_charts(bench, study):
    text = full_page(bench, study)

    assert "<script" not in text
    assert all(name in html.unescape(text) for name in NAMES)
    assert all(name in charts(text)["By river"] for name in [*NAMES, "</title><script>$x^$"])


def test_a_record_alone_gives_its_scores_and_says_how_to_get_pictures(bench, study):
    text = page(bench, study, study / "run.json")

    assert "<td>0.928 <small>" in text
    assert len(charts(text)) == 3
    assert not pictured(text)
    assert "Give its labels with --data" in text
    assert ">Transects<" not in text


def test_corrected_labels_are_scored_afresh_on_the_runs_specimens(bench, study):
    write_labels(study / "data/labels.json", RINGS[5:])

    text = page(bench, study, study / "run.json", "--data", study / "data")

    assert f"<td>{240 / (240 + 21):.3f} <small>" in text
    assert "differ from the recorded ones" in text
    assert "broken down by river: give its --metadata" in text


def test_a_damaged_image_still_gets_its_marks(bench, study):
    (study / "data/t5.png").write_bytes(b"not an image")
    results = api.score("circuli", data=study / "data", predictions=study / "found.json")
    results.save(study / "run.json", overwrite=True)

    text = full_page(bench, study)

    assert "the image could not be read" in text
    assert text.count("Truth, missed") == 15


def test_runs_on_the_same_images_get_paired_differences(bench, study):
    (study / "none.json").write_text(
        json.dumps([{"image_id": 0, "category_id": 1, "bbox": [0, 0, 2, 2], "score": 0.9}])
    )
    runs = (study / "found.json", study / "none.json")

    text = page(bench, study, *runs, "--data", study / "data", "--specimen", "image", "--worst", 0)

    assert "Minus found.json" in text
    assert "<td>-0.928 <small>" in text


def test_the_curves_are_those_of_scikit_learn_and_of_the_geometry(study):
    (run,) = rescore([str(study / "run.json")], None, study / "data", Options())
    found = json.loads((study / "found.json").read_text())
    hit, score = np.array([(each["bbox"][0] < 1100, each["score"]) for each in found]).T
    precision, recall, _ = precision_recall_curve(hit, score)

    curve, evidence = FIGURES.precision_recall(shown(run.scored)), run.scored.evidence
    distance = distances_from_focus(run.scored.marks, evidence)

    assert curve[1] == pytest.approx(precision[-2::-1])
    assert curve[0] == pytest.approx(recall[-2::-1] * 135 / 150)
    assert distance[evidence.outcome == 0] == pytest.approx([1106 / 986] * 6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.json"], "no such file"),
        (["found.json"], "not a run record"),
        (["run.json", "--by", "river"], "give --data"),
        (["run.json", "--out", "run.json"], "must end in .html"),
        (["run.json", "--out", "mine.html"], "already exists"),
        (["run.json", "--data", "other.json"], "none of the images"),
    ],
)
def test_bad_input_gets_its_cause(bench, study, monkeypatch, arguments, cause):
    monkeypatch.chdir(study)
    (study / "mine.html").write_text("mine")
    labels = (study / "data/labels.json").read_text()
    (study / "other.json").write_text(labels.replace('"t', '"u'))

    outcome = bench("report", *arguments)

    assert outcome.status == 2
    assert cause in outcome.err
    assert (study / "mine.html").read_text() == "mine"


def test_masks_are_drawn_as_layers_and_get_a_curve(bench, tmp_path):
    truth, output = np.zeros((2, 40, 60), dtype=np.uint8)
    truth[10], output[11, :30], output[30] = 255, 250, 60
    for folder, pixels in (("truth", truth), ("output", output)):
        (tmp_path / folder).mkdir()
        Image.fromarray(pixels).save(tmp_path / folder / "slice.png")
    options = ("--data", tmp_path / "truth", "--evaluator", "boundary")

    text = page(bench, tmp_path, tmp_path / "output", *options)
    layers = dict(re.findall(r'class="layer (\w+)" href="data:image/png;base64,([^"]+)"', text))

    for name, drawn in (("truth", truth > 0), ("prediction", output > 100)):
        layer = Image.open(io.BytesIO(base64.b64decode(layers[name]))).convert("RGBA")
        assert np.array_equal(np.array(layer)[..., 3] > 0, drawn)
    assert "Precision and recall" in charts(text)


def test_wrongly_classed_images_are_shown_with_the_surest_error_first(bench, tmp_path):
    farmed = {"farmed": [0.9, 0.8, 0.4], "wild": [0.1, 0.2, 0.3, 0.95]}
    rows = [("image", "farmed", "wild")]
    for name, chances in farmed.items():
        (tmp_path / "data" / name).mkdir(parents=True)
        for index, chance in enumerate(chances):
            Image.new("L", (8, 8)).save(tmp_path / "data" / name / f"{name}{index}.png")
            rows.append((f"{name}{index}.png", chance, round(1 - chance, 2)))
    with (tmp_path / "called.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    options = {"data": tmp_path / "data", "evaluator": "classification", "positive": "wild"}
    api.score(predictions=tmp_path / "called.csv", **options).save(tmp_path / "run.json")

    text = page(bench, tmp_path, tmp_path / "run.json", "--data", tmp_path / "data")

    assert pictured(text) == ["wild3", "farmed2"]
    assert "called farmed (0.95)" in text
    assert "differ from the recorded" not in text
    assert "Precision and recall" in charts(text)


def test_published_predictions_are_found_again_beside_their_data(bench, shared, tmp_path):
    folder = shared / "data/sscd-example"
    api.run("circuli", "sscd", data=folder).save(tmp_path / "sscd.json")

    text = page(bench, tmp_path, tmp_path / "sscd.json", "--data", folder)

    assert "<td>0.956 <small>(0.899 to 1.000)</small>" in text
    assert len(pictured(text)) == 6


# The report forbids scripts, so they run in a page that frames it.
PROBE = """<!doctype html><body style="margin:0">
<iframe style="width:WIDTHpx;height:900px" src="report.html" onload="
  const page = this.contentDocument, all = (s) => [...page.querySelectorAll(s)];
  const seen = (s) => all(s).filter((each) => each.getBoundingClientRect().width > 0).length;
  const found = {
    scripts: page.scripts.length,
    fetched: this.contentWindow.performance.getEntriesByType('resource').length,
    charts: all('img').map((each) => each.naturalWidth > 0 && each.alt !== ''),
    overflow: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    ringWidth: page.querySelector('.picture .found path').getBoundingClientRect().width,
    model: page.querySelector('.model').textContent,
    before: [seen('.picture .missed'), seen('.picture .false')],
  };
  page.querySelector('.show-truth').click();
  found.after = [seen('.picture .missed'), seen('.picture .false')];
  document.body.textContent = JSON.stringify(found);
"></iframe>"""


@pytest.mark.parametrize(("width", "least_ring_width"), [(1280, 20), (400, 6)])
def test_a_browser_shows_the_page(bench, study, width, least_ring_width):
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    if not (browser := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("no Chromium or Chrome on PATH")
    full_page(bench, study)
    (study / "probe.html").write_text(PROBE.replace("WIDTH", str(width)))
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    off = ("gpu", "quic", "background-networking", "component-update", "sync")
    command = [
        *(browser, "--headless", "--no-first-run", "--allow-file-access-from-files"),
        *(f"--disable-{each}" for each in off),
        *(["--no-sandbox"] if as_root else []),
        *(f"--user-data-dir={study / 'profile'}", "--dump-dom", (study / "probe.html").as_uri()),
    ]

    dom = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout
    found = json.loads(html.unescape(re.search(r">(\{.*\})<", dom)[1]))

    assert found.pop("ringWidth") >= least_ring_width
    assert found == {
        "scripts": 0,
        "fetched": 0,
        "charts": [True] * 3,
        "overflow": False,
        "model": "</title><script>$x^$",
        "before": [15, 6],
        "after": [0, 6],
    }
