"""Devices, batches, half precision, and several processes."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import zoo_toys as toys
from sclerobench.core.errors import InputError
from sclerobench.core.workers import workers
from sclerobench.zoo.checkpoints import read_info, read_tensors
from sclerobench.zoo.devices import device, speed_up
from sclerobench.zoo.sources import checkpoint_source
from sclerobench.zoo.training.dataloader import SeededSampler


@pytest.mark.parametrize(
    ("name", "message"), [("gpu", "Unknown device"), ("cuda:x", "Unknown"), ("cuda:99", "finds no")]
)
def test_a_bad_or_absent_device_is_named(name, message):
    with pytest.raises(InputError, match=message), workers(device=name):
        device()


def test_each_process_takes_its_own_gpu_unless_told_otherwise(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr("sclerobench.zoo.devices._fault_of", lambda gpu: None)
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setenv("SCLEROBENCH_DEVICE", "")
    assert str(device()) == "cuda:1"
    monkeypatch.setenv("SCLEROBENCH_DEVICE", "cpu")
    assert str(device()) == "cpu"


def test_batches_and_half_precision_change_next_to_nothing(detector):
    images = [toys.bars(seed)[0][:, : 96 - 8 * (seed % 2)] for seed in range(5)]
    model = checkpoint_source(detector).load()
    alone = model.predict(images)
    model.batch_size = 2
    for ours, theirs in zip(model.predict(images), alone, strict=True):
        assert ours.xyxy == pytest.approx(theirs.xyxy, abs=1e-3)
    speed_up(model.network, ["backbone"], torch.float16)
    for ours, theirs in zip(model.predict(images), alone, strict=True):
        assert ours.scores[:2] == pytest.approx(theirs.scores[:2], abs=0.005)
        assert not np.array_equal(ours.scores, theirs.scores)


@given(st.integers(1, 20), st.integers(1, 4), st.integers(0, 3))
def test_processes_share_an_epoch_evenly_and_miss_nothing(images, processes, epoch):
    alone, *shares = [SeededSampler(images, 7)] + [
        SeededSampler(images, 7, share=(rank, processes)) for rank in range(processes)
    ]
    for draws in (alone, *shares):
        draws.set_epoch(epoch)
    in_turn = [draw for step in zip(*shares, strict=True) for draw in step]
    assert in_turn[:images] == list(alone)
    assert sorted(index for index, _ in alone) == list(range(images))
    assert len(in_turn) == len(shares[0]) * processes


def test_two_processes_under_torchrun_learn_what_one_does(cards, tmp_path, bench):
    # With batch norm fixed and plain SGD, sharing a batch changes nothing but rounding.
    changes = """
model["backbone"]["norm_eval"] = True
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.01))
train_cfg = dict(by_epoch=False, max_iters=6, val_interval=3)
early_stopping = dict(patience=9)
save_seconds = 0
"""
    toys.add_card(cards, "shared", toys.DETECTOR, changes)
    toys.add_benchmark(cards)
    truth = toys.write_coco(toys.bar_dataset(tmp_path / "bars"))
    command = ["train", "toys", "--model=shared", f"--data={truth}", "--specimen=image"]
    command += ["--keep-failed", "--json", "--out"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--master-addr", "127.0.0.1", "--master-port", str(free.getsockname()[1])]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", *address]
    done = subprocess.run(
        [*torchrun, "-m", "sclerobench", *command, str(tmp_path / "two"), "--device", "cpu"],
        env=os.environ | {"SCLEROBENCH_CACHE": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
        check=False,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    assert len(json.loads(done.stdout)["results"]) == 1
    assert done.stderr.count("Training shared (") == 1

    assert bench(*command, tmp_path / "one").status == 0
    one, two = (tmp_path / name / "shared.safetensors" for name in ("one", "two"))
    assert read_info(one).weights_hash != read_info(two).weights_hash
    for name, tensor in read_tensors(one).items():
        assert read_tensors(two)[name] == pytest.approx(tensor, abs=1e-4), name
