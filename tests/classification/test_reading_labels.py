"""Class folders, label tables, crops of boxes, and the folds made of them."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_files import read_annotations, read_dataset
from PIL import Image

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError
from sclerobench.core.images import read_image
from sclerobench.datasets.metadata import with_specimens
from sclerobench.tasks.classification.annotations import Labels
from sclerobench.tasks.classification.cutouts import cut_out
from sclerobench.tasks.classification.folds import deal_folds, fold_numbers, with_validation

TRUTH = "image,label\na.jpg,farmed\nb.jpg,wild\nc.jpg,wild\n"


def table(folder, text, name="labels.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def truth_of(path, **options):
    return read_dataset(path, task="classification", **options).truth


def test_case_and_spaces_make_no_class(tmp_path):
    rows = "a;Not hatched\nb; not  HATCHED \nc;nothatched\nd;hatched\n"
    truth = truth_of(table(tmp_path, "file_name;classification\n" + rows))
    assert truth.counts.tolist() == [1, 3]


def test_a_full_stop_or_full_width_letters_make_no_class(tmp_path):
    rows = "a,wild\nb,Wild.\nc,\uff57\uff49\uff4c\uff44\nd,farmed\n"
    assert truth_of(table(tmp_path, "image,label\n" + rows)).counts.tolist() == [1, 3]


def test_a_true_class_that_the_model_cannot_give_is_named(bench, tmp_path):
    truth = table(tmp_path, TRUTH + "d.jpg,widl\n")
    found = table(tmp_path, "image,p_farmed,p_wild\na,1,0\nb,0,1\nc,0,1\nd,0,1\n", "found.csv")
    run = bench("score", "origin", "--data", truth, "--predictions", found)
    assert "no class 'widl', so they are wrong on its 1 image" in run.err


def test_an_empty_column_of_labels_is_named(tmp_path):
    with pytest.raises(InputError, match="column of labels is empty"):
        truth_of(table(tmp_path, "image,label\na.jpg,\nb.jpg,\n"))


def test_numbers_are_one_class_however_they_are_written(tmp_path):
    assert truth_of(table(tmp_path, "image;age\na;2\nb;2,0\nc;3,00\n")).names == ["2", "2", "3"]


def test_other_columns_are_specimens_splits_strata_and_readers(tmp_path):
    text = "image,label,specimen,split,river,reader 2\na,x,f1,Valid,Alta,y\nb,y,f2,train,,\n"
    dataset = read_dataset(table(tmp_path, text), task="classification")
    first = dataset.samples[0]
    assert (first.specimen, first.split, first.strata["river"]) == ("f1", "val", "Alta")
    assert dataset.labellers["reader 2"].names == ["y"]


def test_a_column_can_be_named_where_there_is_doubt(tmp_path):
    path = table(tmp_path, "image,hatched,survival\na,yes,no\nb,yes,yes\n")
    with pytest.raises(InputError, match="--column label=HEADING"):
        truth_of(path)
    assert truth_of(path, format="labels:Survival").names == ["no", "yes"]


def test_blank_and_repeated_rows_are_reported(tmp_path):
    truth = truth_of(table(tmp_path, TRUTH + "a.jpg,Farmed\nd.jpg,NA\n"))
    assert len(truth.samples) == 3
    assert "1 repeated row" in truth.notices[0]
    assert "with no label: d" in truth.notices[1]
    with pytest.raises(InputError, match="line 5: 'a' is also on line 2"):
        truth_of(table(tmp_path, TRUTH + "a.jpg,wild\n"))


@pytest.mark.parametrize(
    "text",
    [
        "image,p_farmed,p_wild\na,.9,.1\nb,.6,.4\nc,.2,.8",
        "image;Prob Wild\na;0,1\nb;0,4\nc;0,8",
        "image,farmed,wild\na,.9,.1\nb,.6,.4\nc,.2,.8",
        "image,prediction,confidence\na,farmed,.9\nb,farmed,.6\nc,wild,.8",
        "image,prediction,score\na,farmed,.1\nb,farmed,.4\nc,wild,.8",
        "image,label,p_farmed\na,farmed,.9\nb,wild,.6\nc,wild,.2",
    ],
)
def test_every_layout_of_probabilities_means_the_same(tmp_path, text):
    truth = truth_of(table(tmp_path, TRUTH))
    read = read_annotations(table(tmp_path, text, "out.csv"), like=truth).on_classes(truth.classes)
    assert read.names == ["farmed", "farmed", "wild"]
    assert read.probability[:, 0] == pytest.approx([0.9, 0.6, 0.2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,score\na,.9\nb,.6\nc,.2", "p_CLASS"),
        ("image,prediction,score\na,farmed,.4\nb,wild,.6\nc,wild,.2", "of which class"),
        ("image,prediction,p_wild\na,wild,.9\nb,widl,.6", "line 3: the prediction 'widl'"),
        ("image,p_farmed,p_wild\na,90,10\nb,60,40", "line 2: the probabilities"),
        ("image,p_farmed,p_wild\na,.9,.1\nb,.6,", "line 3: the probabilities"),
    ],
)
def test_doubtful_probabilities_are_refused(tmp_path, text, cause):
    truth = truth_of(table(tmp_path, TRUTH))
    with pytest.raises(InputError, match=cause):
        read_annotations(table(tmp_path, text, "out.csv"), like=truth)


def test_a_missing_prediction_is_named_and_wrong(bench, tmp_path):
    data, given = (
        table(tmp_path, TRUTH),
        table(tmp_path, "image,prediction\na,farmed\nb,\nc,wild", "p.csv"),
    )
    run = bench("score", "origin", "--data", data, "--predictions", given, "--json")
    assert "scored as wrong: b" in run.err
    assert run.json["results"][0]["metrics"]["accuracy"]["value"] == pytest.approx(2 / 3)


def test_class_folders_may_lie_in_splits(tmp_path, stripes):
    stripes(tmp_path / "train", {"Farmed": 2, "wild": 2})
    stripes(tmp_path / "test", {"farmed ": 1, "wild": 1}, seed=1)
    Image.new("L", (4, 4)).save(tmp_path / "stray.png")
    truth = truth_of(tmp_path)
    assert truth.counts.tolist() == [3, 3]
    assert [each.split for each in truth.samples].count("test") == 2
    assert "stray.png" in truth.notices[0]


def test_coco_boxes_become_crops_enlarged_by_a_tenth(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (80, 100, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "dish.png")
    boxes = [([20, 10, 40, 20], 1, 0), ([80, 60, 20, 20], 2, 0), ([0, 0, 9, 9], 2, 1)]
    coco = {
        "images": [{"id": 0, "file_name": "dish.png", "width": 100, "height": 80}],
        "categories": [{"id": 1, "name": "live"}, {"id": 2, "name": "dead"}],
        "annotations": [
            {"id": n, "image_id": 0, "bbox": box, "category_id": kind, "iscrowd": crowd}
            for n, (box, kind, crowd) in enumerate(boxes)
        ],
    }
    (tmp_path / "boxes.json").write_text(json.dumps(coco))
    truth = truth_of(tmp_path)
    assert truth.names == truth_of(tmp_path, format="coco").names == ["live", "dead"]
    assert np.array_equal(read_image(truth.samples[0].path), pixels[9:31, 18:62])
    assert np.array_equal(read_image(truth.samples[1].path), pixels[59:, 79:])
    assert truth.samples[0].strata == {"photograph": "dish"}


def test_a_cut_out_keeps_nothing_of_its_background():
    def photographed(background, left):
        image = np.full((600, 900, 3), background, np.uint8)
        image[200:400, left : left + 500] = 200
        image[20:26, 20:26] = 255
        return cut_out(image)

    assert np.array_equal(photographed(5, 100), photographed(30, 300))
    assert (photographed(5, 100) == 200).sum() == pytest.approx(250 * 100, rel=0.01)


def labelled(label, specimens):
    samples = [Sample(f"i{row}", specimen=each) for row, each in enumerate(specimens)]
    return Labels.from_names(samples, [str(each) for each in label])


@given(st.integers(0, 10_000), st.integers(2, 10))
def test_folds_keep_specimens_whole_whatever_their_order(seed, folds):
    rng = np.random.default_rng(seed)
    label, specimens = (
        rng.integers(0, 3, 80),
        np.append(range(10), rng.integers(0, 25, 70)).astype(str),
    )
    dealt = deal_folds(labelled(label, specimens.tolist()), folds)
    assert all(dealt)
    assert sorted(each for fold in dealt for each in fold) == sorted(set(specimens))
    order = rng.permutation(80)
    assert deal_folds(labelled(label[order], specimens[order].tolist()), folds) == dealt


@given(st.lists(st.integers(1, 60), min_size=2, max_size=4), st.integers(2, 10))
def test_folds_share_out_each_class_evenly(counts, folds):
    label = np.repeat(range(len(counts)), counts)
    numbers = fold_numbers(label, list(map(str, range(len(label)))), folds)
    for each in range(len(counts)):
        assert np.ptp(np.bincount(numbers[label == each], minlength=folds)) <= 1


def test_ten_folds_and_the_inner_split_give_the_papers_27_9_4():
    truth = labelled([0] * 320 + [1] * 80, list(map(str, range(400))))
    test = deal_folds(truth, 10)[0]
    rest = with_validation(
        Dataset(name="eggs", truth=truth).where(lambda x: x.specimen not in test)
    )
    parts = [
        rest.where(lambda x, split=split: x.split == split).truth for split in ("train", "val")
    ]
    assert [*(each.counts.tolist() for each in parts), len(test)] == [[216, 54], [72, 18], 40]


def boxed_photograph(folder, **saving):
    """White on the left and black on the right, with a box on each."""
    pixels = np.zeros((40, 80), np.uint8)
    pixels[:, :40] = 255
    Image.fromarray(pixels).save(folder / "dish.jpg", **saving)
    boxes = [{"image_id": 1, "category_id": n, "bbox": [5 + 45 * n, 5, 20, 20]} for n in (0, 1)]
    labels = {
        "images": [{"id": 1, "file_name": "dish.jpg", "width": 80, "height": 40}],
        "categories": [{"id": 0, "name": "white"}, {"id": 1, "name": "black"}],
        "annotations": [box | {"id": number} for number, box in enumerate(boxes)],
    }
    return table(folder, json.dumps(labels), "boxes.json")


def test_crops_are_cut_in_the_frame_that_the_labeller_saw(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    white, black = truth_of(boxed_photograph(tmp_path, exif=exif)).samples
    assert (read_image(white.path).min() > 240, read_image(black.path).max() < 15) == (True, True)


def test_a_users_own_column_of_photographs_does_not_group_images(tmp_path):
    truth = truth_of(table(tmp_path, "image,label,photograph\na_1,x,good\nb_1,y,good\n"))
    samples, _ = with_specimens(truth.samples, "image", None)
    assert [each.specimen for each in samples] == ["a_1", "b_1"]


def test_the_crops_of_a_photograph_are_one_specimen(tmp_path):
    samples, _ = with_specimens(truth_of(boxed_photograph(tmp_path)).samples, "image", None)
    assert [each.specimen for each in samples] == ["dish", "dish"]


def scored(bench, folder, benchmark, truth, header, answers):
    files = [
        table(
            folder, f"image,{heading}\n" + "".join(f"{i},{x}\n" for i, x in enumerate(rows)), name
        )
        for name, heading, rows in (("t.csv", "label", truth), ("p.csv", header, answers))
    ]
    return bench("score", benchmark, "--data", files[0], "--predictions", files[1], "--json")


@pytest.mark.parametrize(
    ("benchmark", "truth", "header", "answers", "message"),
    [
        ("origin", [1, 2] * 4, "prediction", [0, 1] * 4, "count from 0"),
        ("origin", "ab" * 2, "prediction,p_a", ["a,0.1", "b,0.8"] * 2, "lowest probability"),
        ("origin", "ab", "p_a,p_b", ["90,10", "20,80"], "percentages"),
        ("origin", "abc", "p_a", [0.9, 0.2, 0.4], "The truth also has b, c"),
        ("age", [2, 3, 99], "prediction", [2, 3, 4], "99 looks like a code"),
        ("age", [2, 3, 4], "prediction", [2, 3, -1], "-1 looks like a code"),
    ],
)
def test_codes_that_would_give_a_wrong_score_are_refused(
    bench, tmp_path, benchmark, truth, header, answers, message
):
    run = scored(bench, tmp_path, benchmark, truth, header, answers)
    assert run.status == 2
    assert message in run.err


def test_the_columns_of_tidymodels_are_read_and_a_question_mark_is_no_class(bench, tmp_path):
    answers = ["a,0.9,0.1", "a,0.6,0.4", "a,0.7,0.3"]
    run = scored(bench, tmp_path, "origin", "ab?", ".pred_class,.pred_a,.pred_b", answers)
    metrics = run.json["results"][0]["metrics"]
    assert (metrics["accuracy"]["value"], metrics["auc"]["value"]) == (0.5, 1)


def test_a_model_gains_nothing_by_giving_no_age_to_the_hard_fish(bench, tmp_path):
    run = scored(bench, tmp_path, "age", [0, 3, 5, 9], "prediction", ["", 3, 6, ""])
    assert run.json["results"][0]["metrics"]["mae"]["value"] == (2 + 0 + 1 + 9) / 4
