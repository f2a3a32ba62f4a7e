"""Repeat the coral paper's check of extension rates against manual readings, and add ours.

python scripts/check_coral.py OUT

It needs coral-porites in SCLEROBENCH_DATA, and leaves its tables, overlays and plot in OUT.
"""

import math
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

from sclerobench.catalog.lookup import dataset_card
from sclerobench.core.images import read_image
from sclerobench.core.settings import data_folder
from sclerobench.datasets.card_data import simulated_dataset
from sclerobench.datasets.table_writer import write_table
from sclerobench.datasets.tables import read_table
from sclerobench.measure.coral.growth import Bands
from sclerobench.measure.coral.slices import band_lines, find_air
from sclerobench.measure.coral.transects import find_transects, longest_run, propose_regions
from sclerobench.tasks.segmentation.annotations import above_otsu, thinned
from sclerobench.zoo.sources import trained_source

DATA = data_folder() / "coral-porites"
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
        *("measure", "coral", DATA / "slices" / "RS0030_1_yz.tif", "--model", model, "--out", out),
        *("--regions", SETTINGS / "regions.csv", "--metadata", SETTINGS / "voxels.csv"),
        *("--standards", SETTINGS / "standards.csv"),
    )
    return read_table(out / "regions.csv").numbers("extension_mm_yr")


def check_on_simulation():
    """Rates and counts from the shipped model's lines, against those from the true lines."""
    dataset = simulated_dataset(dataset_card("simulated-skeletons"), "test")
    model = trained_source("coral", "bandnet").load()
    errors, count_errors = defaultdict(list), []
    for sample, mask in zip(dataset.samples, dataset.truth.arrays, strict=True):
        image = read_image(sample.path)
        air, (strength,) = find_air(image), model.predict([image])
        truth = Bands(band_lines(mask > 0, air), air)
        found = Bands(band_lines(thinned(above_otsu(strength)), air), air)
        counts = []
        for name, bands in (("placed without it", truth), ("that it proposes", found)):
            transects = find_transects(bands.lines)
            counts.append(len(longest_run(transects)) / 2)
            for region in propose_regions(transects, bands.lines, strength * (bands is found)):
                right, ours = truth.growth(region).extension_px, found.growth(region).extension_px
                # A rate where the truth has none is as wrong as can be.
                if ours:
                    errors[name].append(abs(ours / right - 1) if right else math.inf)
        count_errors.append(abs(counts[1] - counts[0]))
    print("\nSIMULATED slices, bandnet as shipped:")
    for name, each in errors.items():
        print(
            f"{len(each)} rates in regions {name}: median error {median(each):.1%}, and "
            f"{fmean(error > 0.1 for error in each):.0%} off by more than a tenth."
        )
    print(f"Years counted: within one on {fmean(e <= 1 for e in count_errors):.0%} of slices.")


def main(out):
    published = published_rates()
    write_table(out / "rates.csv", ["region", "manual", "network"], published, overwrite=True)
    bench(
        *("agree", out / "rates.csv", "--columns", "manual,network"),
        *("--plot", out / "agreement.png", "--overwrite"),
    )
    bench(
        *("train", "coral", "--data", "coral-porites", "--leave-out", "RS0030"),
        *("--out", out, "--overwrite"),
    )
    rates = {
        "the authors' network": [network for _, _, network in published[:3]],
        "bandnet as shipped": our_rates("bandnet", out / "shipped"),
        "bandnet tuned on the other colonies": our_rates(
            out / "bandnet.safetensors", out / "tuned"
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
    check_on_simulation()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
