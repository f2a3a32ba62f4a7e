"""Time `measure scales` against the paper's two YOLOv3 networks, and watch its memory.

python scripts/time_scales.py                # the speed ratio, on simulated 3840x2748 scales
python scripts/time_scales.py --memory 500   # peak memory over that many images (not on Windows)

Both sides have their models loaded. The networks are timed on their forward passes alone, with
no files read and no boxes decoded, which favours them. Weights do not change their speed.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from sclerobench import api
from sclerobench.catalog.lookup import model_card
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.openmmlab import build

SCALES = 3
REPEATS = 3
PEAK_MEMORY = """
import resource, sys
from sclerobench import api
assert not api.measure("scales", sys.argv[1], sys.argv[2]).failed
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


def photographs(folder, count, size):
    """`count` files, which repeat a few scales because simulating is slow."""
    folder.mkdir()
    for index in range(count):
        path = folder / f"{index}.jpg"
        if index < SCALES:
            scale = simulate_scale(9000 + index, size=size, look="impression")
            path.write_bytes(scale.camera.encode(scale.render()))
        else:
            shutil.copy(folder / f"{index % SCALES}.jpg", path)
    return folder


def timed(job, repeats):
    """The least wall and CPU seconds."""
    times = []
    for _ in range(repeats):
        start = np.array([time.perf_counter(), time.process_time()])
        job()
        times.append([time.perf_counter(), time.process_time()] - start)
    return np.min(times, axis=0)


def yolo_seconds(benchmark, height, width):
    config = build.read_config(config_path(model_card(benchmark, "yolov3"), "full"))
    build.drop_pretraining(config)
    build.set_class_count(config, 1)
    network = build.build_network(config).eval()
    image = torch.rand(1, 3, height, width)
    with torch.inference_mode():
        return timed(lambda: network(image, mode="tensor"), 2)


def speed(scratch):
    images = photographs(scratch / "images", 2 * SCALES, (3840, 2748))

    def ours(pictures):
        out = tempfile.mkdtemp(dir=scratch)
        run = api.measure("scales", images, out, angles=[0, 45, 90, 135, 180], pictures=pictures)
        assert not run.failed

    rows = {
        "tables": timed(lambda: ours(False), REPEATS) / (2 * SCALES),
        "tables and pictures": timed(lambda: ours(True), REPEATS) / (2 * SCALES),
    }
    yolo = yolo_seconds("focus", 1376, 1376) + 5 * yolo_seconds("circuli", 64, 3904)
    print(f"Seconds a scale with five transects, on {torch.get_num_threads()} torch threads")
    print(f"{'':22}{'wall':>8}{'CPU':>8}{'times as fast (wall, CPU)':>28}")
    for name, seconds in {"two YOLOv3 networks": yolo, **rows}.items():
        wall, cpu = yolo / seconds
        print(f"{name:22}{seconds[0]:8.3f}{seconds[1]:8.3f}{wall:20.1f}{cpu:8.1f}")


def memory(scratch, count):
    for images in (count // 10, count):
        folder = photographs(scratch / f"images{images}", images, (1280, 916))
        # Linux hands a process's peak on to its children, so a small one stands in between.
        relay = [
            sys.executable,
            "-c",
            "import subprocess, sys; subprocess.check_call(sys.argv[1:])",
        ]
        command = [*relay, sys.executable, "-c", PEAK_MEMORY, folder, scratch / f"out{images}"]
        peak = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        print(f"{images} images with pictures: peak {float(peak):.0f} MiB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--memory", type=int, metavar="IMAGES")
    count = parser.parse_args().memory
    with tempfile.TemporaryDirectory() as folder:
        memory(Path(folder), count) if count else speed(Path(folder))
