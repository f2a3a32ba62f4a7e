"""Tables and figures for a paper, and text that fits a terminal."""

import re
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from sklearn.metrics import roc_auc_score

from rings import found, ring_truth, write_coco
from sclerobench import api
from sclerobench.core.evidence import Estimate, Metric
from sclerobench.reports.document import Table, formatted, interval, to_text, wrapped
from sclerobench.reports.pictures import pictures

NAMES = ["=1+1", r"\input{x} 50% & $a_b^c$ #1 ~", "[2cm] a--b", "*<b>|"]


@pytest.fixture
def study(tmp_path):
    truth = ring_truth(12)
    misses = {"good": 0.05, "fair": 0.2, "poor": 0.5}
    models = [
        write_coco(tmp_path / f"{x}.json", found(truth, miss, 1)) for x, miss in misses.items()
    ]
    return models, ("--data", write_coco(tmp_path / "esk.json", truth), "--specimen", "image")


def test_several_models_share_one_table_with_plain_numbers(bench, study, tmp_path):
    (models, data), path = study, tmp_path / "t.csv"

    outcome = bench("compare", "circuli", *models, *data, "--table", path)

    table = pd.read_csv(path, index_col="Model")
    assert list(table.index) == [each.name for each in models]
    for model in models:
        (alone,) = bench("score", "circuli", "--predictions", model, *data, "--json").json[
            "results"
        ]
        assert list(table.loc[model.name, ["F1", "F1 low", "F1 high"]]) == pytest.approx(
            list(alone["metrics"]["f1"].values())
        )
    assert max(map(len, outcome.out.splitlines())) <= 100


def test_every_table_and_figure_saves_in_every_format(bench, study, tmp_path):
    models, data = study
    files = [("--table", x) for x in ("csv", "md", "tex")] + [
        ("--figure", x) for x in ("svg", "pdf", "png")
    ]
    flags = [f"{flag}=all={tmp_path}/out/x.{ending}" for flag, ending in files]

    outcome = bench(
        "report",
        models[2],
        "--benchmark",
        "circuli",
        *data,
        "--worst",
        1,
        "--out",
        tmp_path / "r.html",
        *flags,
    )

    assert outcome.status == 0, outcome.err
    named = re.findall(
        r"(--table|--figure) ([\w-]+)=FILE", (tmp_path / "r.html").read_text("utf-8")
    )
    expected = {
        f"x-{name}.{ending}" for flag, name in named for own, ending in files if own == flag
    }
    assert {each.name for each in (tmp_path / "out").iterdir()} == expected
    assert {"x-models.tex", "x-worst.pdf", "x-precision-recall.svg"} <= expected
    assert (tmp_path / "out/x-confidence.pdf").read_bytes().startswith(b"%PDF")
    assert "Truth, missed" in "".join(
        ElementTree.parse(tmp_path / "out/x-worst.svg").getroot().itertext()
    )


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--table=nothing=t.csv", "Known: all, "),
        ("--table=t.docx", ".csv, .md or .tex"),
        ("--figure=f.jpg", ".png, .svg or .pdf"),
        ("--table=fish.csv", "would replace the input"),
    ],
)
def test_a_wrong_file_is_named_after_the_result(bench, study, tmp_path, monkeypatch, flag, cause):
    models, data = study
    monkeypatch.chdir(tmp_path)
    metadata = pd.DataFrame({"image": list(ring_truth(12)), "river": "Esk"})
    metadata.to_csv("fish.csv", index=False)

    outcome = bench(
        "score",
        "circuli",
        "--predictions",
        models[0],
        *data,
        "--metadata",
        "fish.csv",
        flag,
        "--overwrite",
    )

    assert (outcome.status, cause in outcome.err, "F1" in outcome.out) == (2, True, True)
    assert pd.read_csv("fish.csv").equals(metadata)


def test_names_stay_text_in_a_spreadsheet_and_in_latex(tmp_path):
    table = Table(["Name", "Change"], [[name, formatted(-1.5, "+.1f")] for name in NAMES])

    saved = pd.read_csv(table.save(tmp_path / "t.csv"))

    assert (saved.Name[0], list(saved.Change)) == ("'=1+1", [-1.5] * 4)
    assert table.to_latex().splitlines()[6:8] == [
        r"\textbackslash{}input\{x\} 50\% \& \$a\_b\textasciicircum{}c\$ "
        r"\#1 \textasciitilde{} & $-$1.5 \\",
        r"{[}2cm{]} a-{}-b & $-$1.5 \\",
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_a_latex_table_compiles(tmp_path):
    Table(["\u00b5m", "b"], [[name, name] for name in NAMES]).save(tmp_path / "t.tex")
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{t}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)

    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, check=False
    )

    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("seed", range(20))
def test_any_table_fits_the_terminal_and_loses_nothing(seed):
    random = np.random.default_rng(seed)

    def words(most):
        return " ".join(
            f"w{each}" for each in random.integers(10**8, size=random.integers(1, most))
        )

    header = [words(6) for _ in range(random.integers(1, 30))]
    rows = [[words(1 + 2**seed % 13 + 1) for _ in header] for _ in range(seed % 4)]

    text = to_text([Table(header, rows), words(60)])

    assert max(map(len, text.splitlines())) <= 100
    assert set(" ".join(cell for row in (header, *rows) for cell in row).split()) <= set(
        text.split()
    )


def test_lines_break_between_sentences():
    sentence = "This sentence is long enough that two of them do not fit on one line."
    assert wrapped(f"{sentence} {sentence} End.").splitlines() == [sentence, f"{sentence} End."]


def test_the_area_under_the_roc_figure_is_the_auc_of_three_classes():
    random = np.random.default_rng(0)
    truth = np.arange(60) % 3
    table = random.dirichlet([1, 1, 1], 60) * 0.8 + np.eye(3)[truth] * 0.2
    guesses = {f"{i}": dict(zip("abc", row, strict=True)) for i, row in enumerate(table)}
    labels = api.labels({f"{i}": "abc"[each] for i, each in enumerate(truth)})

    results = api.score("origin", data=labels, predictions=api.labels(guesses), specimen="image")

    false, true = results.figures["roc"].draw().axes[0].lines[1].get_data()
    assert np.trapezoid(true, false) == pytest.approx(
        roc_auc_score(truth, table, multi_class="ovr")
    )


@pytest.fixture
def strip(tmp_path):
    """Three true marks. A model hits one, misses two, and makes a false and a faint mark."""
    (tmp_path / "images").mkdir()
    pixels = np.full((30, 400), 128, np.uint8)
    tifffile.imwrite(
        tmp_path / "images/a.tif",
        pixels,
        imagej=True,
        resolution=(200, 200),
        metadata={"unit": "mm"},
    )
    rows = [
        {"image": "a.tif", "xmin": x, "ymin": 0, "xmax": x + 10, "ymax": 30}
        for x in (0, 50, 100, 51, 200, 100)
    ]
    pd.DataFrame(rows[:3]).to_csv(tmp_path / "truth.csv", index=False)
    pd.DataFrame(rows[3:]).assign(score=[0.9, 0.8, 0.1]).to_csv(tmp_path / "found.csv", index=False)
    return {
        "data": tmp_path / "truth.csv",
        "predictions": tmp_path / "found.csv",
        "images": tmp_path / "images",
    }


def test_sscds_flags_write_a_picture_of_each_image_and_a_row_for_each_mark(bench, strip, tmp_path):
    flags = [f"--{name}={path}" for name, path in strip.items()]
    heights = []
    for apart in ("False", "TRUE"):
        out = tmp_path / apart
        outcome = bench(
            "score",
            "circuli",
            *flags,
            "--output_dir",
            out,
            "--get_details",
            "True",
            "--plot_dets_vs_anns",
            "True",
            "--sep_plots",
            apart,
        )
        assert outcome.status == 0, outcome.err
        with Image.open(out / "plots/1_a.png") as picture:
            heights.append(picture.height)

    marks = pd.read_csv(out / "results_by_mark.csv")
    assert list(marks.outcome) == ["FN", "found", "FN", "TP", "FP", "below threshold"]
    assert (marks.truth_nr[3], marks.centre_error[3]) == (2, 1)
    assert heights[1] > heights[0]
    assert "--out" in bench("score", "circuli", *flags, "--get_details", "True").err


def test_a_calibrated_image_gets_a_bar_in_millimetres(strip):
    (picture,) = pictures(api.score("circuli", **strip).scored[0], [0])
    assert picture.scale_bar == (pytest.approx(100), "0.5 mm")


def test_the_leaderboard_opens_with_the_best_model(bench, study, tmp_path):
    models, data = study
    for model in models:
        bench("score", "circuli", "--predictions", model, *data, "--save", tmp_path / "runs")

    api.leaderboard(tmp_path / "runs", tmp_path / "L.md", tables={"": tmp_path / "best.csv"})

    best = pd.read_csv(tmp_path / "best.csv").iloc[0]
    assert (best["Model"], best["Models that may be as good"]) == ("good.json", "0 of 2")
    assert "good.json" in (tmp_path / "L.md").read_text("utf-8").split("##")[0]


def test_a_floor_above_a_models_own_threshold_is_not_applied(shared, monkeypatch):
    monkeypatch.setenv("SCLEROBENCH_DATA", str(shared / "data"))

    compared = api.compare("circuli", "sscd", "peaks", data="sscd-example")

    assert compared[0].common_floor is None
    assert "different scales" in str(compared)


def test_agreement_takes_a_data_frame_and_saves_its_tables(tmp_path):
    frame = pd.DataFrame({"anna": [1, 2, 3, 4, 5], "ben": [1, 2, 3, 4, 6]})

    (path,) = api.agree(frame, columns=["anna", "ben"]).save_table(tmp_path / "t.csv")

    assert pd.read_csv(path, index_col="Metric").Value["Agreement"] == 0.8


@pytest.mark.parametrize(
    ("low", "high", "shown"),
    [
        (-0.109, -0.0003, "-0.1090 to -0.0003"),
        (0.00002, 0.1, "+0.00002 to +0.10000"),
        (-0.109, 0.0003, "-0.109 to +0.000"),
        (0.0, 0.1, "+0.000 to +0.100"),
    ],
)
def test_an_interval_that_excludes_zero_is_not_rounded_to_it(low, high, shown):
    estimate = Estimate((low + high) / 2, low, high)
    assert interval(estimate, Metric("AUC", "higher"), signed=True) == shown
