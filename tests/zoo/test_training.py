"""The training loop, on toy networks."""

import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import zoo_toys as toys
from sclerobench.core.errors import InputError
from sclerobench.tasks.detection.annotations import Category
from sclerobench.zoo.checkpoints import read_classes, read_info, read_tensors
from sclerobench.zoo.sources import checkpoint_source

FEW_STEPS = "train_cfg['max_iters'] = 4\n"
BY_EPOCH = """
train_cfg = dict(by_epoch=True, max_epochs=40)
param_scheduler = [dict(type="ReduceOnPlateauLR", factor=0.5, patience=0)]
early_stopping = dict(patience=2)
optim_wrapper["optimizer"]["lr"] = 0.2
save_seconds = 0
"""


@pytest.fixture
def masks(tmp_path):
    return toys.bar_dataset(tmp_path / "masks", masks=True)


@pytest.fixture
def boxes(tmp_path):
    return toys.bar_dataset(tmp_path / "boxes")


def test_a_detector_learns_and_finds_the_same_in_grey_colour_and_16_bits(detector):
    image, truth, _ = toys.bars(99)
    kinds = [image, np.dstack([image] * 3), image.astype(np.uint16) * 257]
    grey, *others = checkpoint_source(detector).load().predict(kinds)
    best = grey.xyxy[np.argsort(-grey.scores)[:3]]
    assert np.sort(best[:, [0, 2]].mean(axis=1)) == pytest.approx(truth[:, 0] + 4, abs=2.5)
    for other in others:
        assert other.xyxy == pytest.approx(grey.xyxy, abs=1e-3)


def test_the_checkpoint_describes_its_training(detector):
    info = read_info(detector)
    assert (info.name, info.benchmark, info.schedule, info.seed) == ("detector", "toys", "quick", 0)
    assert info.score_floor == 0.05
    learnt = [
        a for n, a in read_tensors(detector).items() if n.endswith(("weight", "bias", "scale"))
    ]
    assert info.parameters == sum(array.size for array in learnt)


def test_a_segmenter_learns_in_silence(cards, masks, tmp_path, capfd):
    card = toys.add_card(cards, "segmenter", toys.SEGMENTER, "bfloat16 = ['backbone']")
    image, _, mask = toys.bars(99)
    [found] = checkpoint_source(toys.train_toy(card, masks, tmp_path)).load().predict([image])
    assert ((found > 0.5) == (mask > 0)).mean() > 0.97
    assert 0 <= found.min() < found.max() <= 1
    assert capfd.readouterr().out == ""


def test_the_seed_alone_settles_the_weights(cards, masks, tmp_path):
    card = toys.add_card(cards, "short", toys.SEGMENTER, FEW_STEPS)
    first, again, other = (
        toys.train_toy(card, masks, tmp_path, seed=seed).read_bytes() for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_killed_run_with_spawned_workers_resumes_to_the_same_weights(
    cards, masks, tmp_path, caplog
):
    # The settings differ between processes, but the config's text and so its fingerprint do not.
    slowed = (
        "save_seconds = 0\n"
        "train_dataloader['num_workers'] = int('{{$TOY_WORKERS:0}}')\n"
        "custom_hooks += [dict(type='Stall')] * int('{{$TOY_WORKERS:0}}')\n"
    )
    card = toys.add_card(cards, "killed", toys.SEGMENTER, slowed)
    script = f"""
import os, pathlib, sys, time
os.environ["TOY_WORKERS"] = "1"
sys.path.insert(0, {str(Path(toys.__file__).parent)!r})
import zoo_toys as toys
from mmengine import HOOKS, hooks
folder = pathlib.Path({str(tmp_path)!r})

@HOOKS.register_module()
class Stall(hooks.Hook):
    def after_train_iter(self, runner, **_):
        if runner.iter == 10:
            (folder / "stalled").touch()
            time.sleep(600)

masks = toys.bar_dataset(folder / "masks", masks=True)
toys.train_toy(toys.model_card("toys", "killed"), masks, folder / "killed")
"""
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        while process.poll() is None and not (tmp_path / "stalled").exists():
            time.sleep(0.05)
        process.kill()
    assert (tmp_path / "stalled").exists()
    assert not list(tmp_path.rglob("*.safetensors"))

    resumed = toys.train_toy(card, masks, tmp_path / "killed")
    assert "Resuming" in caplog.text
    assert resumed.read_bytes() == toys.train_toy(card, masks, tmp_path / "whole").read_bytes()
    assert not list(tmp_path.rglob("*.pth"))


def interrupt_at(monkeypatch, step):
    from sclerobench.zoo.training.hooks import StepHook

    def stop(self, runner, **_):
        if runner.iter == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(StepHook, "after_train_iter", stop)


def validation_losses(folder):
    [log] = folder.rglob("*.log")
    lines = log.read_text().splitlines()
    return [float(line.split()[-1]) for line in lines if "validation loss" in line]


def test_early_stopping_waits_for_its_patience_and_survives_an_interruption(
    cards, masks, tmp_path, monkeypatch
):
    card = toys.add_card(cards, "patient", toys.SEGMENTER, BY_EPOCH)
    # Labels that contradict the training set's, so that learning makes the validation loss rise.
    held_out = replace(
        masks, truth=replace(masks.truth, arrays=tuple(np.roll(a, 9) for a in masks.truth.arrays))
    )
    whole = toys.train_toy(card, masks, tmp_path / "whole", held_out)
    losses = validation_losses(tmp_path / "whole")
    best = int(np.argmin(losses)) + 1
    assert len(losses) == best + 2 < 40

    cut = toys.add_card(cards, "cut", toys.SEGMENTER, f"{BY_EPOCH}train_cfg['max_epochs'] = {best}")
    at_best = toys.train_toy(cut, masks, tmp_path / "cut", held_out)
    assert read_info(at_best).weights_hash == read_info(whole).weights_hash

    with monkeypatch.context() as patch:
        interrupt_at(patch, step=3 * (best + 1) + 1)
        with pytest.raises(KeyboardInterrupt):
            toys.train_toy(card, masks, tmp_path / "parts", held_out)
    assert (
        toys.train_toy(card, masks, tmp_path / "parts", held_out).read_bytes() == whole.read_bytes()
    )
    assert validation_losses(tmp_path / "parts") == losses


def test_another_run_never_resumes_from_this_ones_state(
    cards, masks, tmp_path, monkeypatch, caplog
):
    card = toys.add_card(cards, "saving", toys.SEGMENTER, FEW_STEPS + "save_seconds = 0")
    with monkeypatch.context() as patch:
        interrupt_at(patch, step=2)
        with pytest.raises(KeyboardInterrupt):
            toys.train_toy(card, masks, tmp_path)
    toys.train_toy(card, masks, tmp_path, seed=5)
    toys.train_toy(card, masks.where(lambda sample: sample.id != "bars0"), tmp_path)
    assert "Resuming" not in caplog.text
    toys.train_toy(card, masks, tmp_path)
    assert "Resuming" in caplog.text


def test_init_is_where_training_starts(cards, detector, boxes, tmp_path):
    still = FEW_STEPS + "optim_wrapper['optimizer']['lr'] = 0.0"
    card = toys.add_card(cards, "still", toys.DETECTOR, still)
    tuned = read_tensors(toys.train_toy(card, boxes, tmp_path, init=detector))
    start = read_tensors(detector)
    assert all(np.array_equal(tuned[name], start[name]) for name in start if "weight" in name)


def test_several_classes_size_the_head_and_name_the_boxes(cards, boxes, tmp_path):
    card = toys.add_card(
        cards, "classes", toys.DETECTOR, FEW_STEPS + "model['test_cfg']['score_thr'] = 0"
    )
    classes = (Category("Thin"), Category("wide"))
    truth = replace(boxes.truth, classes=classes, label=np.arange(len(boxes.truth)) % 2)
    out = toys.train_toy(card, replace(boxes, truth=truth), tmp_path, classes=["wide", "thin"])
    assert read_classes(out) == ("wide", "thin")
    [found] = checkpoint_source(out).load().predict([toys.bars(0)[0]])
    assert found.labels
    assert set(found.labels) <= {"wide", "thin"}
    with pytest.raises(InputError, match="classes are bar, not thin, wide"):
        toys.train_toy(card, replace(boxes, truth=truth), tmp_path)


def test_unusable_data_and_divergence_are_errors_that_leave_no_weights(
    cards, boxes, masks, tmp_path
):
    card = toys.add_card(cards, "wild", toys.SEGMENTER, "optim_wrapper['optimizer']['lr'] = 1e30")
    small = replace(masks.truth, arrays=tuple(array[:5] for array in masks.truth.arrays))
    faults = {
        "learns from masks": boxes,
        "not the size of its image": replace(masks, truth=small),
        "no images": masks.where(lambda sample: False),
        "diverged": masks,
    }
    for message, dataset in faults.items():
        with pytest.raises(InputError, match=message):
            toys.train_toy(card, dataset, tmp_path)
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_plain_network_trains_on_examples_that_its_config_makes(cards, boxes, tmp_path):
    import torch
    from mmengine.model import BaseModel
    from mmengine.registry import FUNCTIONS, MODELS

    @FUNCTIONS.register_module()
    def doubling(dataset, classes):
        return [{"inputs": np.float32([x]), "targets": np.float32([2 * x])} for x in (1, 2, 3)]

    @MODELS.register_module()
    class Line(BaseModel):
        def __init__(self, num_classes):
            super().__init__()
            self.slope = torch.nn.Parameter(torch.zeros(num_classes))

        def forward(self, inputs, targets, mode):
            return {"loss": (inputs * self.slope - targets).square().mean()}

    config = """
default_scope, records, train_pipeline = "mmengine", "doubling", []
model = dict(type="Line", num_classes=1)
train_dataloader = dict(batch_size=2, collate_fn=dict(type="default_collate"))
train_cfg = dict(by_epoch=False, max_iters=30)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.05))
"""
    out = toys.train_toy(toys.add_card(cards, "line", config), boxes, tmp_path, classes="ab")
    assert read_tensors(out)["slope"] == pytest.approx([2, 2], abs=0.01)
