"""The same marks give the same numbers, whichever tool saved them and however."""

import json

import openpyxl
import pytest
from label_files import (
    WRITERS,
    coco,
    coco_document,
    objects_of,
    picture,
    put,
    read_annotations,
    read_dataset,
    refusal,
    score,
    voc,
    voc_text,
    workbook,
)

TRUTH = {
    "007": [("ring", 7, 3, 16, 32), ("ring", 101, 3, 112, 33), ("ærr check", 301, 50, 333, 91)],
    "Tana älv 1.5": [("ring", 41, 11, 53, 39)],
    "7": [],
}
# The first overlaps its truth by exactly one half, so any rounding would lose it.
PREDICTED = {
    "007": [("ring", 7, 3, 26, 32, 0.97), ("ærr check", 302, 51, 333, 91, 0.99)],
    "Tana älv 1.5": [("ring", 200, 11, 212, 39, 0.96), ("ring", 41, 11, 53, 39, 0.95)],
    "7": [("ring", 5, 5, 15, 35, 0.94)],
}
# Rings rank hit, false, hit, false among three: AP (1 + 2/3) / 3. The other class has AP 1.
EXPECTED = {"tp": 3, "fp": 2, "fn": 1, "ap50": pytest.approx((5 / 9 + 1) / 2)}


def main_figures(metrics):
    return {name: metrics[name] for name in EXPECTED}


@pytest.mark.parametrize("name", WRITERS)
def test_as_truth(bench, tmp_path, name):
    truth = WRITERS[name](tmp_path / "truth", TRUTH)
    assert objects_of(read_dataset(truth).truth) == TRUTH
    assert main_figures(score(bench, truth, coco(tmp_path / "other", PREDICTED))) == EXPECTED


@pytest.mark.parametrize("name", WRITERS)
def test_as_predictions(bench, tmp_path, name):
    predictions = WRITERS[name](tmp_path / "model", PREDICTED)
    assert main_figures(score(bench, voc(tmp_path / "truth", TRUTH), predictions)) == EXPECTED


@pytest.mark.parametrize("name", WRITERS)
def test_as_a_second_labeller(bench, tmp_path, name):
    unscored = {image: [mark[:5] for mark in marks] for image, marks in PREDICTED.items()}
    second = WRITERS[name](tmp_path / "second", unscored)
    metrics = score(bench, voc(tmp_path / "truth", TRUTH), second)
    assert main_figures(metrics) == EXPECTED | {"ap50": None}


def resave(root, change):
    for file in [root] if root.is_file() else list(root.rglob("*")):
        if file.suffix in (".xml", ".json", ".txt", ".csv", ".tsv"):
            file.write_bytes(change(file.read_text("utf-8")))


@pytest.mark.parametrize("name", WRITERS)
def test_saved_on_windows_and_copied_through_a_mac(tmp_path, name):
    root = WRITERS[name](tmp_path / "my labels", TRUTH)
    resave(root, lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() + b"\r\n\r\n")
    folder = tmp_path / "my labels"
    for file in [each for each in folder.rglob("*") if each.is_file()]:
        put(file.with_name(f"._{file.name}"), b"\0\5\26\7")
        file.rename(file.with_suffix(file.suffix.upper()))
    put(folder / ".DS_Store", b"\0\0\0\1Bud1")
    put(folder / "__MACOSX" / "007.xml", b"\0")
    truth = read_dataset(folder).truth
    assert (objects_of(truth), truth.notices) == (TRUTH, ())


@pytest.mark.parametrize("name", ["voc", "coco", "yolo", "labelme", "via", "csv", "tsv"])
def test_utf16_from_powershell_or_excel(tmp_path, name):
    root = WRITERS[name](tmp_path, TRUTH)
    resave(root, lambda text: text.encode("utf-16"))
    assert objects_of(read_dataset(root).truth) == TRUTH


def test_a_table_from_a_norwegian_spreadsheet(bench, tmp_path):
    rows = [
        "sep=;",
        "Skjell fra Tana, 2024;;;;;;",
        ";;;;;;",
        "Image Name;LABEL;X min;Y min;X max;Y max;Confidence;",
        *(
            f"D:\\Skjell\\{image}.JPG;{mark[0].upper()};"
            + ";".join(f"{value:.2f}".replace(".", ",") for value in mark[1:])
            for image, marks in PREDICTED.items()
            for mark in marks
        ),
        ";;;;;;",
    ]
    table = put(tmp_path / "treff.csv", "\r\n".join(rows).encode("cp1252"))
    assert main_figures(score(bench, voc(tmp_path / "truth", TRUTH), table)) == EXPECTED


def test_accents_split_by_a_mac_still_match(bench, tmp_path):
    split = {image.replace("ä", "a\u0308"): marks for image, marks in PREDICTED.items()}
    metrics = score(bench, coco(tmp_path / "truth", TRUTH), voc(tmp_path / "model", split))
    assert main_figures(metrics) == EXPECTED


def test_a_workbook_with_a_title_and_ids_shown_as_007(tmp_path):
    header = ["image", "xmin", "ymin", "xmax", "ymax"]
    path = workbook(tmp_path / "marks.xlsx", [["Scales"], [], header, [7, 1.234, 2, 30, 40.5]])
    book = openpyxl.load_workbook(path)
    book.active["A4"].number_format = "000"
    book.save(path)
    assert objects_of(read_annotations(path)) == {"007": [("object", 1.234, 2, 30, 40.5)]}


@pytest.mark.parametrize("name", ["voc", "labelme", "coco", "cvat"])
def test_a_truncated_file_is_never_passed_over(bench, tmp_path, name):
    WRITERS[name](tmp_path / "truth", TRUTH)
    victim = sorted((tmp_path / "truth").iterdir())[-1]
    victim.write_bytes(victim.read_bytes()[:8])
    line = refusal(bench, tmp_path / "truth", coco(tmp_path, PREDICTED))
    assert victim.name in line
    assert "is not valid" in line


def test_files_with_no_labels_are_named(tmp_path):
    put(voc(tmp_path, TRUTH) / "microscope.xml", "<ImageMetadata/>")
    put(tmp_path / "fish.csv", "image,length\n007,54\n")
    put(tmp_path / "notes.txt", "")
    picture(tmp_path / "007.jpg")
    picture(tmp_path / "later.jpg")
    truth = read_dataset(tmp_path).truth
    assert objects_of(truth) == TRUTH
    assert [("microscope.xml" in each, "later.jpg" in each) for each in truth.notices] == [
        (True, False),
        (False, True),
    ]


def test_two_formats_in_a_folder_need_a_choice(bench, tmp_path):
    folder = voc(tmp_path / "truth", TRUTH)
    coco(folder, {"007": TRUTH["007"]})
    predictions = coco(tmp_path, PREDICTED)
    assert "several formats" in refusal(bench, folder, predictions)
    assert main_figures(score(bench, folder, predictions, "--format", "voc")) == EXPECTED
    assert "Did you mean 'voc'" in refusal(bench, folder, predictions, "--format", "vocc")


def test_renamed_files_follow_their_images(tmp_path):
    put(tmp_path / "new.xml", voc_text("IMG_1.jpg", TRUTH["007"]))
    put(tmp_path / "labels_2.xml", voc_text("IMG_2.jpg", []))
    images = [picture(tmp_path / name) for name in ("IMG_2.jpg", "new.JPG")]
    assert [sample.path for sample in read_dataset(tmp_path).samples] == images


def test_namesakes_in_two_splits_stay_apart(tmp_path):
    for split in ("train", "valid"):
        put(tmp_path / "labels" / split / "a.txt", "0 .5 .5 .1 .1")
        picture(tmp_path / "images" / split / "a.jpg")
    found = [(s.id, s.split, s.path.parent.name) for s in read_dataset(tmp_path).samples]
    assert found == [("train/a", "train", "train"), ("valid/a", "val", "valid")]


def test_splits_named_by_coco_files_and_voc_image_sets(tmp_path):
    for split, image in (("train", "007"), ("val", "7")):
        document = coco_document({image: TRUTH[image]})
        put(tmp_path / "coco" / "annotations" / f"instances_{split}2017.json", json.dumps(document))
        voc(tmp_path / "voc" / "Annotations", {image: TRUTH[image]})
        put(tmp_path / "voc" / "ImageSets" / "Main" / f"{split}.txt", image)
    for folder in ("coco", "voc"):
        samples = read_dataset(tmp_path / folder).samples
        assert {sample.id: sample.split for sample in samples} == {"007": "train", "7": "val"}


def test_an_image_called_test_is_not_a_split(tmp_path):
    scene = {"test": TRUTH["007"], "train_1": []}
    for name in ("voc", "yolo"):
        dataset = read_dataset(WRITERS[name](tmp_path / name, scene))
        assert objects_of(dataset.truth) == scene
        assert {sample.split for sample in dataset.samples} == {None}


def test_a_class_typed_in_two_cases_is_one_class(bench, tmp_path):
    typed = TRUTH | {"Tana älv 1.5": [("Ring", 41, 11, 53, 39)]}
    metrics = score(bench, voc(tmp_path / "truth", typed), coco(tmp_path, PREDICTED))
    assert main_figures(metrics) == EXPECTED


@pytest.mark.parametrize("awkward", ["plain", "}, {", [{"a": 1}, {"b": 2}], float("nan")])
def test_a_long_coco_file_reads_whatever_its_objects_hold(tmp_path, awkward):
    scene = {str(n): [("ring", x, 0, x + 9, 30) for x in range(n, n + 80)] for n in range(60)}
    document = coco_document(scene)
    for mark in document["annotations"][3000:]:
        mark["note"] = [awkward] * 9
    document["annotations"][-1] |= {"iscrowd": 1, "area": 5}
    truth = read_dataset(put(tmp_path / "long.json", document)).truth
    assert objects_of(truth) == scene
    assert (truth.crowd.nonzero()[0].tolist(), truth.area[-1]) == ([4799], 5)
