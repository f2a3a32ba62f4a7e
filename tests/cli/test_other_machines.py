"""What differs on other machines, as far as it can be imitated on this one."""

import pytest
import torch

from sclerobench.cli.main import _with_wildcards
from sclerobench.core.errors import InputError
from sclerobench.core.workers import default_jobs, spread, workers
from sclerobench.zoo import devices


def test_wildcards_are_expanded_for_a_shell_that_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("b.jpg", "a.jpg", "a[1].png", "a1.png"):
        (tmp_path / name).touch()
    given = ["*.jpg", "a[1].pn?", "*.tif", "--specimen", "a*"]
    expected = ["a.jpg", "b.jpg", "a[1].png", "*.tif", "--specimen", "a*"]
    assert list(_with_wildcards(given)) == expected


def test_a_gpu_that_torch_cannot_compute_on_is_not_chosen(monkeypatch, caplog):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nMore advice")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernel)
    monkeypatch.setattr(devices, "_fault_of", devices._fault_of.__wrapped__)
    monkeypatch.delenv("SCLEROBENCH_DEVICE", raising=False)
    assert devices.device().type == "cpu"
    assert "no kernel image is available). The CPU is used" in caplog.text
    with pytest.raises(InputError, match="cannot compute on the GPU"), workers(device="cuda"):
        devices.device()


def test_instances_are_selected_by_a_tensor_on_apples_gpu():
    import sclerobench.zoo.openmmlab  # noqa: F401

    from mmengine.structures import InstanceData  # isort: skip

    class OnApple:
        is_mps = True

        def cpu(self):
            return torch.tensor([True, False, True])

    assert InstanceData(scores=torch.arange(3))[OnApple()].scores.tolist() == [0, 2]


def test_a_worker_loads_its_training_images_itself():
    def loading_processes(asked):
        from sclerobench.zoo.training.dataloader import SeededSampler, loader

        return loader([], SeededSampler(1, 0), {"batch_size": 1, "num_workers": asked}).num_workers

    assert loading_processes(1) == 1
    with workers(jobs=2):
        assert list(spread(loading_processes, [1])) == [0]


def test_every_core_is_used_only_for_a_large_batch_where_nobody_chose(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda **_: 4)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [default_jobs(images) for images in (1, 15, 16, 1000)] == [None, None, 2, 4]
    with workers(jobs=1):
        assert default_jobs(1000) is None
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert default_jobs(1000) is None
