"""What a checkpoint's record of its training data can and cannot show."""

from dataclasses import replace

import pytest
from PIL import Image

from rings import ring_truth, write_coco, write_images
from sclerobench.benchmarks.evaluation import evaluations
from sclerobench.benchmarks.leakage import check_declared, check_recorded, describe_training
from sclerobench.benchmarks.options import Options


@pytest.fixture
def labelled(tmp_path):
    def write(name, truth):
        write_coco(write_images(tmp_path / name, truth) / "labels.json", truth)
        return evaluations("circuli", tmp_path / name, Options())[0].dataset

    return write


def test_an_image_is_found_under_another_name_and_format(labelled, tmp_path):
    truth = ring_truth(2)
    seen = describe_training(labelled("old", truth))
    labelled("new", {"other_0": truth["fish1_90"]})
    Image.open(tmp_path / "new/other_0.png").save(tmp_path / "new/other_0.tif")
    (tmp_path / "new/other_0.png").unlink()
    leakage = check_recorded(evaluations("circuli", tmp_path / "new", Options())[0].dataset, [seen])
    assert (leakage.status, leakage.images) == ("found", ("other_0",))


def test_a_blank_image_in_both_sets_is_no_leak(labelled):
    def with_blank(name, seed):
        rings = ring_truth(1, seed=seed)["fish0_0"]
        return labelled(name, {f"{name}_0": rings, f"{name}_90": rings[:0]})

    leakage = check_recorded(with_blank("new", 1), [describe_training(with_blank("old", 2))])
    assert (leakage.status, "no marks" in leakage.detail) == ("none", True)


def test_specimens_are_scoped_by_data_set(labelled):
    training = labelled("esk", ring_truth(2, angles=[0]))
    test = labelled("dee", ring_truth(2, angles=[90], seed=1))
    seen = [describe_training(training)]
    assert check_recorded(replace(test, name="esk"), seen).status == "found"
    assert check_recorded(test, seen).status == "not checked", "the names may be a coincidence"
    assert check_declared(test, training).status == "found"
    assert (
        check_recorded(labelled("tay", {"new_0": ring_truth(1, seed=2)["fish0_0"]}), seen).status
        == "none"
    )
