"""Date SIMULATED coral cores with the defaults, and measure the time and memory of a large one.

python scripts/check_cores.py [--cores N] [--seed N] [--large]

The method was developed on seeds 1 to 3. Memory is read on Linux only.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

from sclerobench import api
from sclerobench.core.opencv import cv2
from sclerobench.datasets.simulators.cores import simulate_core, write_dicom


def measured(core, folder):
    """The years on each axis, with the time at which the middle of each truly grew."""
    size = {"resolution": (1 / core.pixel_mm,) * 2, "imagej": True}
    stated = {"unit": "mm", "spacing": core.slice_mm, "axes": "ZYX"}
    tifffile.imwrite(folder / "core.tif", core.voxels, metadata=stated, **size)
    run = api.measure_coral(
        folder / "core.tif", folder / "out", collected=core.collected, core=True, pictures=False
    )
    plan = next(iter(run.run.kind.plans.values()))
    grown = plan.slice.core.slabs(core.grown, len(core.grown), plan.sides, 1)
    years = run.to_frame("axis_years").query("year_back > 0")
    years["grown"] = grown[years.y.round().astype(int), years.x.round().astype(int)]
    return years


def check_dates(count, seed):
    whole, dated, right, errors, false_starts = 0, 0, 0, [], 0
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        core = simulate_core(rng, int(rng.integers(10, 61)))
        with tempfile.TemporaryDirectory() as folder:
            years = (
                measured(core, Path(folder)).groupby("year")[["grown", "extension_mm_yr"]].mean()
            )
        years = years[years.index >= min(core.extension_mm)]
        is_right = np.floor(years.grown) == years.index
        whole, dated = whole + len(core.extension_mm), dated + len(years)
        right += is_right.sum()
        errors += (years.extension_mm_yr / years.index.map(core.extension_mm) - 1).dropna().tolist()
        print(
            f"{len(core.extension_mm)} years: {len(years)} dated, {is_right.sum()} right",
            flush=True,
        )
    for number in range(count // 2):
        core = simulate_core(
            np.random.default_rng([seed, 1, number]), 10, ("broken", "sawn")[number % 3 == 2]
        )
        with tempfile.TemporaryDirectory() as folder:
            false_starts += len(measured(core, Path(folder))) > 0
    print(f"SIMULATED: {dated / whole:.1%} of {whole} years get a date (target: 80%).")
    print(f"{right / dated:.1%} of those get the right one (target: 95%).")
    print(
        f"{len(errors)} have an extension, with a median error of {np.median(np.abs(errors)):.1%}."
    )
    print(f"{false_starts} of {count // 2} cores with no living surface get dates.")


def check_large():
    core = simulate_core(np.random.default_rng(2), 40)
    count, width = core.voxels.shape[:2]
    chosen = np.linspace(0, count - 1, 2000).round().astype(int)
    slices = (cv2.resize(core.voxels[index], (512, 512)) for index in chosen)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "core", f"{number}.dcm") for number in range(2000)]
        write_dicom(slices, core.pixel_mm * width / 512, core.slice_mm * count / 2000, files)
        line = ["-m", "sclerobench", "measure", "coral", "core", "--out", "out"]
        start = time.perf_counter()
        _, status, used = os.wait4(subprocess.Popen([sys.executable, *line], cwd=folder).pid, 0)
    print(
        f"512x512x2,000 (status {status}): {time.perf_counter() - start:.0f} s, of which "
        f"{used.ru_utime + used.ru_stime:.0f} s on a CPU, and {used.ru_maxrss / 2**20:.2f} GB."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cores", type=int, default=32)
    parser.add_argument("--seed", type=int, default=5)
    parser.add_argument("--large", action="store_true", help="measure the large core instead")
    options = parser.parse_args()
    check_large() if options.large else check_dates(options.cores, options.seed)
