"""`bench data audit` and `bench data split`, on images simulated here."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_files import picture, put, read_dataset, voc, voc_text
from PIL import Image
from scipy.ndimage import gaussian_filter

from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.datasets.splits import with_splits
from sclerobench.tasks.detection.annotations import Boxes


def photograph(seed, shape=(300, 400)):
    noise = np.random.default_rng(seed).normal(size=shape)
    field = gaussian_filter(noise, 2) + 6 * gaussian_filter(noise, 9)
    return (128 + field / field.std() * 35).clip(0, 255).astype(np.uint8)


def transect(seed):
    """Rings at nearly one spacing, under the same lighting: as alike as two scales can be."""
    random = np.random.default_rng(seed)
    phase = np.interp(np.arange(900), np.cumsum(random.normal(14, 1.5, 80)) - 20, np.arange(80))
    profile = 90 + np.linspace(0, 80, 900) + 40 * np.cos(2 * np.pi * phase)
    return (profile + random.normal(0, 4, (28, 900))).astype(np.uint8)


def labelled(folder, name, pixels, marks=(), **options):
    path = picture(folder / name, pixels, **options)
    put(path.with_suffix(".xml"), voc_text(path.name, marks, pixels.shape[::-1]))


def findings(bench, folder, *options):
    outcome = bench("data", "audit", folder, "--json", *options)
    assert outcome.status == (0 if outcome.json["passed"] else 1)
    return {each["check"]: each["items"] for each in outcome.json["findings"]}


def halved(pixels):
    return np.asarray(Image.fromarray(pixels).resize(np.array(pixels.shape[::-1]) * 3 // 5))


EDITS = {
    "copied": np.copy,
    "resized": halved,
    "mirrored": np.fliplr,
    "turned": np.rot90,
    "brightened": lambda pixels: (pixels * 0.7 + 60).astype(np.uint8),
}


@pytest.mark.parametrize("make", [photograph, transect])
def test_every_edited_copy_is_found_and_nothing_else(bench, tmp_path, make):
    for seed in range(40):
        labelled(tmp_path / ("test" if seed % 2 else "train"), f"{seed}.png", make(seed))
    for seed, (name, edit) in enumerate(EDITS.items()):
        labelled(tmp_path / "val", f"{name}.jpg", edit(make(seed)), quality=70)
    found = findings(bench, tmp_path, "--specimen", "image")
    pairs = {
        frozenset(side.split()[0] for side in pair.split(" and "))
        for pair in found.pop("duplicate-images")
    }
    assert pairs == {frozenset({str(seed), name}) for seed, name in enumerate(EDITS)}
    assert not found


def test_specimens_on_one_background_are_not_copies(bench, tmp_path):
    for seed, split in enumerate(("train", "test")):
        pixels = photograph(9)
        pixels[120:180, 170:230] = photograph(seed, (60, 60))
        labelled(tmp_path / split, f"{seed}.png", pixels)
        labelled(tmp_path / split, f"blank{seed}.png", np.zeros((99, 99), np.uint8))
    assert set(findings(bench, tmp_path, "--specimen", "image")) == {"few-specimens"}


def test_empty_tiles_from_a_fixed_camera_are_no_leak(bench, tmp_path):
    egg = [("egg", 10, 10, 40, 40)]
    for seed, split in enumerate(("train", "test")):
        labelled(tmp_path / split, f"dish{seed}_eggs.png", photograph(seed), egg)
        labelled(tmp_path / split, f"dish{seed}_floor.png", photograph(9))
    options = ("--specimen", "(.+)_")
    assert set(findings(bench, tmp_path, *options)) == {"few-specimens"}
    labelled(tmp_path / "test", "dish1_unmarked.png", photograph(0))
    assert findings(bench, tmp_path, *options)["duplicate-images"] == [
        "dish1_unmarked (test) and dish0_eggs (train)"
    ]


def test_overlapping_crops_leak_and_neighbouring_ones_do_not(bench, tmp_path):
    whole = photograph(0, (256, 900))
    for split, left in (("train", 0), ("val", 150), ("test", 406)):
        labelled(tmp_path / split, f"{left}.png", whole[:, left : left + 256])
    assert findings(bench, tmp_path)["overlapping-crops"] == ["0 (train) and 150 (val)"]


def test_faults_in_labels_and_images(bench, tmp_path):
    marks = [("ring", 390, 0, 420, 9), ("Ring ", 5, 5, 5, 20), ("rings", 1, 1, 401, 9)]
    classes = [(name, 1, 1, 9, 9) for name in ("age 1", "age 1+", "age 2", "type A", "type B")]
    labelled(tmp_path, "a.jpg", photograph(0), [*marks, *classes, classes[0]])
    labelled(tmp_path, "cut.jpg", photograph(1))
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:3000])
    voc(tmp_path, {"lost": [], "small": []})
    picture(tmp_path / "small.jpg", photograph(2))
    found = findings(bench, tmp_path, "--specimen", "image")
    assert "cut.jpg" in found.pop("unreadable-image")[0]
    assert found == {
        "missing-image": ["lost.jpg"],
        "image-size": ["small (labelled at 640x200, now 400x300)"],
        "outside-image": ["a [390 0 420 9]"],
        "empty-box": ["a [5 5 5 20]"],
        "class-spelling": ["'ring' / 'Ring'"],
        "class-typo": ["'ring' / 'rings'"],
        "repeated-box": ["a [1 1 9 9]"],
        "few-specimens": ["all (4)"],
    }


@pytest.fixture
def leaking(tmp_path):
    """Ten scales with a transect in each split. Scale 9 is scale 0 under another name."""
    for scale in range(10):
        for split, angle in (("train", 0), ("test", 90)):
            marks = [("circulus", 10 + scale, 0, 30, 28)]
            labelled(
                tmp_path / "in" / split, f"s{scale}_{angle}.png", transect(scale % 9 + angle), marks
            )
    return tmp_path / "in"


def test_training_refuses_a_leak(bench, leaking, tmp_path):
    outcome = bench(
        "train", "circuli", "--model", "yolov3", "--data", leaking, "--out", tmp_path / "o"
    )
    assert outcome.status == 2
    assert "10 specimens in more than one split" in outcome.err


@pytest.mark.parametrize("to", ["coco", "voc", "yolo"])
def test_a_new_split_passes_the_audit_and_scores(bench, leaking, tmp_path, to):
    assert len(findings(bench, leaking, "--benchmark", "circuli")["shared-specimens"]) == 10
    out = tmp_path / "out"
    options = ("--benchmark", "circuli", "--out", out, "--to", to, "--shares", 6, 2, 2)
    counts = bench("data", "split", leaking, "--json", *options).json["splits"]
    assert set(findings(bench, out)) == {"few-specimens"}
    split_of = {sample.specimen: sample.split for sample in read_dataset(out).samples}
    assert (len(split_of), split_of["s0"]) == (10, split_of["s9"])
    (result,) = bench("score", "--data", out, "--predictions", leaking, "--json").json["results"]
    assert {name: result[name] for name in counts["test"]} == counts["test"]
    assert result["metrics"]["f1"]["value"] == 1


def test_a_split_needs_specimens(bench, leaking, tmp_path):
    outcome = bench("data", "split", leaking, "--out", tmp_path / "out")
    assert (outcome.status, "--specimen" in outcome.err) == (2, True)


@given(st.lists(st.integers(1, 6), min_size=3, max_size=60), st.integers(0, 9), st.randoms())
def test_splits_keep_specimens_whole_and_shares_close(sizes, seed, random):
    def dealt():
        truth = Boxes.from_images(samples, [[]] * len(samples), "ring")
        return with_splits(Dataset(name="simulated", truth=truth), seed=seed).samples

    samples = [
        Sample(f"{n}_{i}", specimen=str(n)) for n, size in enumerate(sizes) for i in range(size)
    ]
    first, counts = dealt(), Counter(sample.split for sample in dealt())
    assert len({(sample.specimen, sample.split) for sample in first}) == len(sizes)
    for split, share in (("train", 0.7), ("val", 0.2), ("test", 0.1)):
        assert counts[split] > 0
        assert abs(counts[split] - share * len(samples)) <= 2 * max(sizes)
    random.shuffle(samples)
    assert {s.id: s.split for s in dealt()} == {s.id: s.split for s in first}


def test_class_folders_split_into_a_table_that_reads_back(bench, tmp_path):
    for seed in range(12):
        picture(
            tmp_path / "in" / ("wild", "farmed")[seed % 2] / f"f{seed // 2}-{seed}.png",
            photograph(seed),
        )
    options = ("--format", "class-folders", "--specimen", "(.+)-", "--out", tmp_path / "out")
    assert bench("data", "split", tmp_path / "in", *options).status == 0
    truth = read_dataset(tmp_path / "out").truth
    for sample, name in zip(truth.samples, truth.names, strict=True):
        fish, seed = sample.id.split("-")
        assert (sample.specimen, name) == (fish, ("wild", "farmed")[int(seed) % 2])
        assert sample.path.parent.name == sample.split
    assert len({(sample.specimen, sample.split) for sample in truth.samples}) == 6
