"""`bench agree` on tables with a row a reading, and on the tables of `bench measure`."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sclerobench.api import BenchError, agree


def saved(frame, path):
    path.parent.mkdir(exist_ok=True)
    frame.to_csv(path, index=False)
    return path


def readings(seed=0):
    """Four readers each read most of 30 fish, in any order."""
    random = np.random.default_rng(seed)
    frame = pd.merge(pd.Series(range(30), name="tag"), pd.Series(list("abcd"), name="who"), "cross")
    frame["years"] = frame.tag % 5 + random.choice([0, 0, 1, 2], len(frame))
    return frame.sample(frac=0.9, random_state=seed)


@pytest.mark.parametrize("seed", range(3))
def test_a_row_a_reading_gives_the_modal_agreement_and_each_readers_bias(tmp_path, seed):
    frame = readings(seed)
    found = agree(saved(frame, tmp_path / "a.csv"), key="tag", reader="who", columns="years")

    frame = frame[frame.groupby("tag").who.transform("size") > 1]
    gap = frame.years - frame.groupby("tag").years.transform(lambda x: x.mode().min())
    assert found.metrics["modal_agreement"].value == pytest.approx((gap == 0).mean())
    for reader, (name, own) in zip(found.by_reader, gap.groupby(frame.who), strict=True):
        bias = reader.metrics["mean_difference"]
        assert (reader.readers, bias.value) == ((name,), pytest.approx(own.mean()))
        assert (bias.low, bias.high) == pytest.approx(
            stats.ttest_1samp(own, 0).confidence_interval()
        )


def test_both_layouts_give_one_result(tmp_path):
    frame = readings().set_axis(["Fish ID", "Reader", "Age"], axis=1)
    wide = frame.pivot_table("Age", "Fish ID", "Reader")

    long = agree(saved(frame, tmp_path / "long.csv")).metrics
    other = agree(saved(wide, tmp_path / "wide.csv"), columns=list("abcd")).metrics

    assert {k: v.value for k, v in long.items()} == pytest.approx(
        {k: v.value for k, v in other.items()}
    )


def test_a_second_reading_by_one_reader_is_refused(tmp_path):
    frame = readings()
    path = saved(pd.concat([frame, frame[:1]]), tmp_path / "a.csv")
    with pytest.raises(BenchError, match="the same tag as on line 2"):
        agree(path, key="tag", reader="who", columns="years")


def test_a_smartdots_exchange_counts_approved_readings_and_measures_their_marks(tmp_path):
    ages = readings().set_axis(["sampleID", "reader", "age"], axis=1)
    ages = ages.assign(AnnotationID=range(len(ages)), FishID=ages.sampleID // 2, IsApproved=1)
    marks = ages.loc[ages.index.repeat(ages.age)].rename(columns={"sampleID": "sample"})
    marks["mark"] = marks.groupby("AnnotationID").cumcount() + 1
    marks["distance"] = marks["mark"] + np.random.default_rng(0).normal(0, 0.1, len(marks))
    drafts = ages[:9].assign(age=9, IsApproved=0)
    saved(pd.concat([drafts, ages]), tmp_path / "data.csv")
    saved(marks.drop(columns="age"), tmp_path / "dist.csv")

    found = agree(tmp_path)

    (of_marks,) = found.parts.values()
    pairs = marks.merge(marks, on=["sample", "mark"]).query("reader_x < reader_y")
    gaps = (pairs.distance_x - pairs.distance_y).abs().groupby([pairs["sample"], pairs["mark"]])
    by_fish = ages.groupby("sampleID").age.agg(["std", "mean"]).dropna()
    assert of_marks.metrics["mean_gap"].value == pytest.approx(gaps.mean().mean())
    assert found.metrics["acv"].value == pytest.approx(
        100 * (by_fish["std"] / by_fish["mean"]).fillna(0).mean()
    )
    assert found.study.overall.specimens == 15


def test_the_anchovy_exchange_gives_the_reference_values(shared):
    found = agree(shared / "data/smartdots-anchovy/data.csv")

    assert sum(each.samples for each in found.by_reader) == 3984
    assert found.metrics["modal_agreement"].value == pytest.approx(0.6182, abs=5e-5)
    assert found.metrics["acv"].value == pytest.approx(100.94, abs=5e-3)
    assert found.metrics["ape"].value == pytest.approx(67.296, abs=5e-4)


@pytest.fixture
def folders(tmp_path):
    """Both reviewed scales 0 to 3, and Anna scale 4. The rest are the model's suggestions."""
    for name, counts, reviewed, shift in (("anna", [2] * 5, 5, 0), ("ben", [2, 2, 1, 3], 4, 6)):
        summary = pd.DataFrame({"scale_id": range(10), "file": f"{name}/x.jpg", "status": "ok"})
        summary["circuli"], summary["annuli"] = 60, counts + [2] * (10 - reviewed)
        summary["annuli_status"] = np.where(summary.scale_id < reviewed, "reviewed", "suggested")
        rows = summary.loc[summary.index.repeat(summary.annuli)]
        annuli = pd.DataFrame({"scale_id": rows.scale_id, "transect": "longest"})
        annuli["annulus_nr"], annuli["status"] = (
            rows.groupby("scale_id").cumcount() + 1,
            rows.annuli_status,
        )
        annuli["distance_px"] = 300 * annuli.annulus_nr + shift * (annuli.status == "reviewed")
        saved(summary, tmp_path / name / "summary.csv")
        saved(annuli.assign(distance_mm=None), tmp_path / name / "annuli.csv")
        (tmp_path / name / "method.json").write_text("{}")
    return tmp_path / "anna", tmp_path / "ben"


@pytest.mark.parametrize("table", ["", "summary.csv"])
@pytest.mark.parametrize("columns", [(), "annuli"])
def test_only_reviewed_ages_count(folders, table, columns):
    paths = [each / table for each in folders]

    found, everything = agree(*paths, columns=columns), agree(*paths, suggestions=True)

    assert (found.study.overall.samples, found.metrics["agreement"].value) == (4, 0.5)
    assert everything.metrics["agreement"].value == 0.8


def test_only_reviewed_annuli_count(folders):
    found = agree(*(each / "annuli.csv" for each in folders))

    assert (found.study.overall.samples, found.study.overall.specimens) == (7, 4)
    assert found.metrics["mean_difference"].value == 6


def test_a_value_that_the_summary_does_not_mark_as_reviewed_is_refused(folders):
    with pytest.raises(BenchError, match="whether a person checked 'circuli'"):
        agree(*folders, columns="circuli")


@pytest.mark.parametrize(
    ("table", "count"),
    [("", 1), ("annuli.csv", 2), ("transects.csv", 1), ("circuli_spacings.csv", 62)],
)
def test_a_folder_of_the_first_release_is_read(shared, tmp_path, table, count):
    copies = [shutil.copytree(shared / "released/0.1.0/growth", tmp_path / x) / table for x in "ab"]
    assert agree(*copies).study.overall.samples == count


def test_a_stray_cell_is_named_by_its_own_line(tmp_path):
    frame = readings().astype(str)
    frame.iloc[40, 2] = "about 2"
    with pytest.raises(BenchError, match=r"a\.csv, line 42, 'years'"):
        agree(saved(frame, tmp_path / "a.csv"), key="tag", reader="who", columns="years")
