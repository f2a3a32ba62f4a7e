"""Time `bench measure coral`, and measure its memory. Run it on an idle machine.

python scripts/time_coral.py [--paper-tiles N] [--large]

It needs coral-porites in SCLEROBENCH_DATA. Memory is read on Linux and macOS only.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
import torch

from sclerobench.core.images import read_image
from sclerobench.core.settings import data_folder
from sclerobench.zoo.networks.paper_unet import PaperUNet
from sclerobench.zoo.sources import trained_source

SLICE = data_folder() / "coral-porites" / "slices" / "RS0030_1_yz.tif"
TILE, STRIDE, LARGE = 256, 56, 8000
# A parent's own peak would count towards its child's, so the child reports for itself.
REPORTING = """
import pathlib, re, resource, sys
from sclerobench.cli.main import program
def peak():
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    status = pathlib.Path("/proc/self/status").read_text()
    return 1024 * int(re.search(r"VmHWM: *(.+) kB", status)[1])
try:
    program()
finally:
    print(peak())
"""


def run_command(image, *, program=("-m", "sclerobench")):
    """Seconds from starting Python to its exit, and what it printed."""
    with tempfile.TemporaryDirectory() as out:
        line = [sys.executable, *program, "measure", "coral", image, "--voxel-mm", "0.0762"]
        start = time.perf_counter()
        done = subprocess.run([*line, "--out", out], check=True, capture_output=True, text=True)
        return time.perf_counter() - start, done.stdout


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def paper_seconds(image, most_tiles):
    """The network's forward passes alone. Its speed does not depend on its weights."""
    network = PaperUNet(skips=False).eval().to(memory_format=torch.channels_last)
    pixels = torch.from_numpy(image / np.float32(65_535))
    # Only tiles that lie wholly inside the slice, which is the fewest that the method can need.
    tiles = pixels.unfold(0, TILE, STRIDE).unfold(1, TILE, STRIDE).reshape(-1, 1, 1, TILE, TILE)

    def run(some):
        with torch.inference_mode():
            for tile in some:
                network(torch.cat([tile, tile.rot90(1, (2, 3))]))

    run(tiles[:1])
    timed = tiles[:most_tiles]
    return seconds(lambda: run(timed)) * len(tiles) / len(timed), len(timed), len(tiles)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--paper-tiles", type=int, help="time only this many, and scale up")
    parser.add_argument("--large", action="store_true", help="also measure an 8000x8000 slice")
    options = parser.parse_args()
    image = read_image(SLICE)

    command = statistics.median(run_command(SLICE)[0] for _ in range(3))
    model = trained_source("coral", None).load()
    network = statistics.median(seconds(lambda: model.predict([image])) for _ in range(3))
    paper, timed, tiles = paper_seconds(image, options.paper_tiles)
    print(f"Threads: {torch.get_num_threads()}")
    print(f"The whole command: {command:.2f} s (target: under 3). bandnet alone: {network:.2f} s.")
    print(f"The paper's network: {paper:.0f} s, from {timed} of its {tiles} tiles.")
    print(f"That is {paper / command:.0f} times the whole command (target: 20 or more).")
    met = command < 3 and paper >= 20 * command

    if options.large:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "large.tif")
            padding = [(0, LARGE - side) for side in image.shape]
            tifffile.imwrite(path, np.pad(image, padding, mode="symmetric"))
            took, printed = run_command(path, program=("-c", REPORTING))
        peak = int(printed.split()[-1]) / 1e9
        print(f"{LARGE}x{LARGE}: {took:.0f} s, and {peak:.2f} GB at most (target: under 2).")
        met = met and peak < 2
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
