"""Check coral rates, directions and boundaries on the real colonies of Rutterford et al.

python scripts/check_coral.py OUT

It needs coral-porites in SCLEROBENCH_DATA, and leaves its tables, overlays and plot in OUT.
"""

import math
import subprocess
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np
import tifffile

from sclerobench import api
from sclerobench.core.images import read_image
from sclerobench.core.opencv import cv2
from sclerobench.core.settings import data_folder
from sclerobench.datasets.adapters import porites
from sclerobench.datasets.table_writer import write_table
from sclerobench.datasets.tables import read_table
from sclerobench.measure.coral.skeleton import band_lines, find_air
from sclerobench.tasks.segmentation.annotations import above_otsu, thinned
from sclerobench.tasks.segmentation.boundary import NEAR_PX, matched_pixels
from sclerobench.zoo.sources import trained_source

DATA = data_folder() / "coral-porites"
SLICE = DATA / "slices" / "RS0030_1_yz.tif"
BASE = (650, -100)
SETTINGS = Path(__file__).resolve().parents[1] / "docs" / "coral"
# The authors' rectangles 4 and 5 are the second and first regions of RS0116.
RECTANGLES = ["1", "2", "3", "5", "4", "6", "7", "8", "9"]


def bench(*arguments):
    subprocess.run([sys.executable, "-m", "sclerobench", *map(str, arguments)], check=True)


def means(keys, values):
    grouped = defaultdict(list)
    for key, value in zip(keys, values, strict=True):
        grouped[key].append(value)
    return {key: fmean(each) for key, each in grouped.items()}


def published_rates():
    """Each region's mean extension in mm a year: by hand, and by the authors' network."""
    human = read_table(DATA / "tables" / "results_human.csv")
    regions = map("-".join, zip(human.texts("Slice"), human.texts("ROI"), strict=True))
    manual = means(regions, human.numbers("Linear_ext"))
    raw = read_table(DATA / "tables" / "raw_data.csv")
    lengths = raw.numbers("Voxel_size") * raw.numbers("Length_in_pixels")
    network = means(raw.texts("Rectangle"), lengths)
    pairs = zip(manual.items(), RECTANGLES, strict=True)
    return [(region, rate, network[rectangle]) for (region, rate), rectangle in pairs]


def our_rates(model, out):
    bench(
        *("measure", "coral", SLICE, "--model", model, "--out", out),
        *("--regions", SETTINGS / "regions.csv", "--metadata", SETTINGS / "voxels.csv"),
        *("--standards", SETTINGS / "standards.csv"),
    )
    return read_table(out / "regions.csv").numbers("extension_mm_yr")


def check_directions(out):
    """RS0030 grew from its base, at the top of the picture, towards the lobes below and beside."""
    image = tifffile.imread(SLICE)
    height, width = image.shape
    turned = cv2.getRotationMatrix2D((width / 2, height / 2), 35, 1)
    turned[1, 2] += 300
    views = {
        "as it is": ([[1, 0, 0], [0, 1, 0]], (width, height)),
        "mirrored": ([[-1, 0, width - 1], [0, 1, 0]], (width, height)),
        "a quarter turn": ([[0, 1, 0], [-1, 0, width - 1]], (height, width)),
        "a half turn": ([[-1, 0, width - 1], [0, -1, height - 1]], (width, height)),
        "turned 35 degrees": (turned, (width, height + 600)),
    }
    for name, (matrix, size) in views.items():
        matrix = np.array(matrix, float)
        view = {"view": cv2.warpAffine(image, matrix, size)}
        run = api.measure_coral(view, out / name.replace(" ", "-"), voxel_mm=0.0762383789)
        profile, regions = run.to_frame("profile"), run.to_frame("regions")
        axes = profile[profile.direction == "found"].groupby("axis")[["x", "y"]]
        ends = [axis.to_numpy()[[min(40, len(axis) - 1), 0]] for _, axis in axes]
        directed = regions[regions.younger_end == "second"][["x1", "y1", "x2", "y2"]]
        ends += list(directed.to_numpy().reshape(-1, 2, 2))
        right = 0
        for pair in ends:
            older, younger = cv2.transform(pair[None], cv2.invertAffineTransform(matrix))[0]
            right += math.dist(younger, BASE) > math.dist(older, BASE) and younger[1] > 90
        print(f"RS0030 {name}: {right} of {len(ends)} axes and regions point away from the base.")


def check_benchmark(out):
    """Boundary F of each colony, with the colony's surface and without it."""
    dataset = porites.read_dataset(DATA / "patches")
    for tuned in (False, True):
        sums = defaultdict(lambda: np.zeros((2, 2)))
        for sample, mask in zip(dataset.samples, dataset.truth.arrays, strict=True):
            colony, image = sample.specimen, read_image(sample.path)
            weights = str(tuned_without(colony, out)) if tuned else None
            (strength,) = trained_source("coral", weights).load().predict([image])
            both, air = (thinned(mask > 0), thinned(above_otsu(strength))), find_air(image)
            for row, lines in enumerate([both, [band_lines(each, air) for each in both]]):
                pairs = matched_pixels(*map(np.argwhere, lines), NEAR_PX)
                sums[colony][row] += 2 * pairs, np.sum(lines)
        whole, inner = np.mean([each[:, 0] / each[:, 1] for each in sums.values()], axis=0)
        name = "tuned on the other colonies" if tuned else "as shipped"
        print(f"bandnet {name}: mean F {whole:.3f}, and {inner:.3f} without the surface.")


@cache
def tuned_without(colony, out):
    return api.train(
        "coral", out=out / colony, data="coral-porites", leave_out=[colony], overwrite=True
    )


def main(out):
    published = published_rates()
    write_table(out / "rates.csv", ["region", "manual", "network"], published, overwrite=True)
    bench(
        *("agree", out / "rates.csv", "--columns", "manual,network"),
        *("--plot", out / "agreement.png", "--overwrite"),
    )
    rates = {
        "the authors' network": [network for _, _, network in published[:3]],
        "bandnet as shipped": our_rates("bandnet", out / "shipped"),
        "bandnet tuned on the other colonies": our_rates(
            tuned_without("RS0030", out), out / "tuned"
        ),
    }
    manual = [rate for _, rate, _ in published[:3]]
    print("\nRS0030 by hand:", ", ".join(f"{rate:.2f}" for rate in manual), "mm a year")
    for name, found in rates.items():
        cells = (
            "no rate" if math.isnan(rate) else f"{rate:.2f} ({rate / by_hand - 1:+.0%})"
            for rate, by_hand in zip(found, manual, strict=True)
        )
        print(f"{name}: {', '.join(cells)}")
    check_directions(out)
    check_benchmark(out)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
