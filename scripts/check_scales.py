"""Check `measure scales` against what is known: simulated annuli, and the chum scales.

python scripts/check_scales.py simulated FOLDER [--split val]
python scripts/check_scales.py chum FOLDER

FOLDER keeps the images, which are slow to simulate, and the overlays to look at.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.stats import binomtest

from sclerobench.api.measuring import measure_scales
from sclerobench.catalog.lookup import dataset_card
from sclerobench.core.files import write_file
from sclerobench.core.images import png_bytes, read_image
from sclerobench.core.opencv import cv2
from sclerobench.core.progress import track
from sclerobench.core.settings import data_folder
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.datasets.simulators.scales import scale_seeds
from sclerobench.datasets.tables import read_table


def simulated(folder, split):
    """The scales of `simulated-scales`, at their natural size and at that data set's."""
    card = dataset_card("simulated-scales").options
    seeds = scale_seeds(split, card["scales"], card["first_seed"])
    for name, size in (("natural", None), ("small", (card["width"], card["height"]))):
        scales = {str(seed): simulate_scale(seed, size=size) for seed in seeds}
        paths = [folder / name / f"{seed}.jpg" for seed in scales]
        for path, scale in track(list(zip(paths, scales.values(), strict=True)), "Simulating"):
            if not path.exists():
                write_file(path, scale.camera.encode(scale.render()))
        rows = list(measure_scales(paths, folder / f"{name}-out", pictures=False))
        report(f"{name} size", rows, scales)
        resolved = [row for row in rows if "low_resolution" not in row["flags"]]
        if 0 < len(resolved) < len(rows):
            report("  those not flagged low_resolution", resolved, scales)


def report(title, rows, scales):
    exact = sum(row["annuli"] == scales[row["scale_id"]].winters_at_sea for row in rows)
    low, high = binomtest(exact, len(rows)).proportion_ci(method="wilson")
    errors = [
        abs(row["radius_px"] / np.hypot(*(scale.outline - scale.focus).T).max() - 1)
        for row in rows
        if row["radius_px"] and (scale := scales[row["scale_id"]])
    ]
    print(
        f"{title}: annuli exact for {exact} of {len(rows)} ({low:.0%} to {high:.0%}); longest "
        f"radius off by {np.median(errors):.1%} (median), {max(errors):.1%} at worst"
    )


def chum(folder):
    """Each scale as it is, turned and halved. Their ages are the last digit of their names."""
    for path in sorted((data_folder() / "chum-scales").glob("*.jpg")):
        grey = read_image(path, grey=True)
        views = {f"{90 * turns}": np.rot90(grey, turns).copy() for turns in range(3)}
        views["half"] = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        for view, image in views.items():
            write_file(folder / "chum" / f"{path.stem}-{view}.png", png_bytes(image))
    run = measure_scales(folder / "chum", folder / "chum-out")
    marks = read_table(run.out / "circuli_spacings.csv")
    points = np.column_stack([marks.numbers("image_y"), marks.numbers("image_x")]) - 0.5
    owner, gaps = np.array(marks.texts("scale_id")), np.isfinite(marks.numbers("spacing_px"))
    print("image, longest angle and radius, circuli, annuli, marks darker than the gaps each side")
    for row in run:
        image = read_image(Path(row["file"]), grey=True).astype(float)
        inner = np.flatnonzero((owner == row["scale_id"]) & gaps & np.roll(gaps, -1))
        at, before, after = (
            map_coordinates(image, ((points[inner] + points[inner + step]) / 2).T, order=1)
            for step in (0, -1, 1)
        )
        found = (row[name] for name in ("scale_id", "angle", "radius_px", "circuli", "annuli"))
        print(*found, f"{np.mean(at < (before + after) / 2):.0%}", row["flags"], sep="\t")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", choices=["simulated", "chum"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", default="test", choices=["val", "test"])
    given = parser.parse_args()
    chum(given.folder) if given.data == "chum" else simulated(given.folder, given.split)
