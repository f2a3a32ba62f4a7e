"""`bench gate` on real networks' files."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
import torch

import zoo_toys as toys
from sclerobench.zoo.checkpoints import read_info, read_tensors, write_checkpoint

NAME = "bbox_head.conv_cls.weight"


@pytest.fixture(scope="module")
def trained(cards, detector, tmp_path_factory):
    """A checkpoint from `bench train`, with its threshold and its training images on record."""
    from sclerobench import api

    folder = tmp_path_factory.mktemp("trained")
    toys.add_benchmark(cards)
    toys.add_card(cards, "tuned", toys.DETECTOR, "train_cfg['max_iters'] = 30")
    truth = toys.write_coco(toys.bar_dataset(folder / "bars"))
    return api.train("toys", "tuned", data=truth, specimen="image", init=str(detector), out=folder)


@pytest.fixture
def gate(bench, trained, tmp_path):
    unseen = toys.bar_dataset(tmp_path / "unseen", seeds=range(100, 124))

    def run(candidate, dataset=unseen):
        data = ("--data", toys.write_coco(dataset), "--specimen", "image")
        return bench("gate", "toys", *data, "--baseline", trained, "--candidate", candidate)

    return run


def altered(trained, path, factor):
    tensors = read_tensors(trained)
    write_checkpoint(path, tensors | {NAME: tensors[NAME] * factor}, read_info(trained), ["bar"])
    return path


def test_a_checkpoint_passes_against_itself_also_as_a_pth(gate, trained, tmp_path):
    assert gate(trained).status == 0
    tensors = {name: torch.from_numpy(array) for name, array in read_tensors(trained).items()}
    torch.save({"state_dict": tensors}, tmp_path / "same.pth")
    outcome = gate(f"tuned::{tmp_path / 'same.pth'}")
    assert outcome.status == 0, outcome.out


def test_damaged_weights_fail_and_nan_never_passes(gate, trained, tmp_path):
    assert gate(altered(trained, tmp_path / "damaged.safetensors", -1)).status == 1
    outcome = gate(altered(trained, tmp_path / "nan.safetensors", np.nan))
    assert outcome.status == 1
    assert "NaN" in outcome.out + outcome.err


def test_renamed_training_images_are_refused(gate, trained, tmp_path):
    leaky = toys.bar_dataset(tmp_path / "leaky", seeds=[0, *range(100, 124)])
    first, *rest = leaky.samples
    path = first.path.rename(first.path.with_name("new.png"))
    renamed = msgspec.structs.replace(first, id="new", file=path.name, path=path)
    outcome = gate(trained, replace(leaky, truth=replace(leaky.truth, samples=(renamed, *rest))))
    assert outcome.status == 2
    assert "new" in outcome.err
