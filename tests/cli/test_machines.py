"""Workers, a real Dask cluster on loopback, and runs that are cut short."""

import errno
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from distributed import Client
from PIL import Image

from rings import ring_truth, write_coco, write_images
from sclerobench.core.errors import BenchError
from sclerobench.core.settings import current_settings
from sclerobench.core.workers import spread, workers
from sclerobench.datasets.simulators.scale import simulate_scale

COUNT = 24
# The baseline needs no torch, so a worker starts at once.
MEASURE = ("measure", "scales", "--model", "peaks", "--no-pictures", "--angles", "longest")


def started(*arguments, module="sclerobench", **settings):
    line = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **settings)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def finished(out):
    return {path: path.stat().st_mtime_ns for path in out.glob(".sclerobench/*/[!.]*.msgpack")}


def tables(out):
    return {path.name: path.read_bytes() for path in out.glob("*.csv")}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A folder of scales, and the tables of an undisturbed run."""
    folder = tmp_path_factory.mktemp("archive")
    (folder / "images").mkdir()
    image = Image.fromarray(simulate_scale(3, size=(900, 700), winters_at_sea=1).render())
    for index in range(COUNT):
        image.crop((index, 0, 900, 700)).save(folder / f"images/scale{index}.jpg")
    with started(*MEASURE, folder / "images", "--out", folder / "out") as run:
        run.communicate()
    assert tables(folder / "out")["detections.csv"].count(b"\n") > 10 * COUNT
    return folder / "images", tables(folder / "out")


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and its two workers."""
    file = tmp_path / "scheduler.json"
    common = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    common += ("--scheduler-file", file)
    worker = ("worker", "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path)
    lines = (("scheduler", "--port", 0), worker, worker)
    processes = [started(*line, *common, module="dask") for line in lines]
    try:
        with Client(scheduler_file=file, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def test_two_jobs_give_the_same_tables(bench, archive, tmp_path):
    images, expected = archive
    assert bench(*MEASURE, images, "--out", tmp_path, "--jobs", 2).status == 0
    assert tables(tmp_path) == expected


def test_a_cluster_that_loses_a_worker_gives_the_same_tables(archive, cluster, tmp_path):
    (images, expected), (address, members), out = archive, cluster, tmp_path / "out"
    with started(*MEASURE, images, "--out", out, "--cluster", address) as run:
        wait_for(lambda: len(finished(out)) >= 4)
        members[0].kill()
        assert len(finished(out)) < COUNT
        run.communicate()
    assert (run.returncode, tables(out)) == (0, expected)


def test_killing_the_main_process_loses_nothing(bench, archive, tmp_path):
    images, expected = archive
    with started(*MEASURE, images, "--out", tmp_path) as run:
        wait_for(lambda: len(finished(tmp_path)) >= 4)
        run.kill()
    kept = finished(tmp_path)
    assert len(kept) < COUNT
    assert bench(*MEASURE, images, "--out", tmp_path).status == 0
    assert kept.items() <= finished(tmp_path).items()
    assert tables(tmp_path) == expected


def test_a_full_disk_loses_nothing(bench, archive, tmp_path, monkeypatch):
    images, expected = archive
    write = Path.write_bytes

    def until_full(path, content):
        if len(finished(tmp_path)) < 5:
            return write(path, content)
        write(path, content[:10])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", until_full)
        outcome = bench(*MEASURE, images, "--out", tmp_path)
    assert outcome.status == 2
    assert os.strerror(errno.ENOSPC) in outcome.err
    kept = finished(tmp_path)
    assert bench(*MEASURE, images, "--out", tmp_path).status == 0
    assert len(kept.items() & finished(tmp_path).items()) == 5
    assert tables(tmp_path) == expected


def test_each_job_on_a_cluster_has_its_own_device_and_folders(cluster, tmp_path, monkeypatch):
    def seen(_):
        return current_settings(), Path.cwd()

    for device in ("mps", None):
        (folder := tmp_path / str(device)).mkdir()
        monkeypatch.chdir(folder)
        monkeypatch.setenv("SCLEROBENCH_CACHE", str(folder))
        with workers(device=device), workers(cluster=cluster[0]):
            ours = current_settings()
            assert set(spread(seen, range(8))) == {(ours, folder)}
        assert (ours.device, ours.cache) == (device, folder)
    assert current_settings().device is None


def test_a_dead_local_worker_gives_a_clear_error():
    with workers(jobs=2), pytest.raises(BenchError, match="Run the command again"):
        list(spread(os._exit, [1, 1]))


def test_runs_share_a_cache_and_errors_cross_from_workers(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("SCLEROBENCH_CACHE", str(tmp_path / "cache"))
    truth = ring_truth(10)
    labels = write_coco(write_images(tmp_path / "lab", truth) / "labels.json", truth)
    line = ("run", "circuli", "--data", labels, "--json", "--model", "peaks")
    both = bench(*line, "--model", "peaks", "--jobs", 2).json["results"]
    assert (
        both == bench(*line).json["results"] * 2 == bench(*line, "--no-cache").json["results"] * 2
    )
    outcome = bench(*line, "--model", "peeks", "--jobs", 2)
    assert (outcome.status, "Did you mean 'peaks'" in outcome.err) == (2, True)
