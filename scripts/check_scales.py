"""Check the focus and the radius that `measure scales` finds, against what is known.

python scripts/check_scales.py simulated FOLDER [--split val] [--count 10]
python scripts/check_scales.py real FOLDER

FOLDER keeps the images, and the overlays to look at.
"""

import argparse
from pathlib import Path

import numpy as np

from sclerobench.api.measuring import measure_scales
from sclerobench.catalog.lookup import dataset_card
from sclerobench.core.files import write_file
from sclerobench.core.images import png_bytes, read_image
from sclerobench.core.opencv import cv2
from sclerobench.core.progress import track
from sclerobench.core.settings import data_folder
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.datasets.simulators.scales import scale_seeds

# Model-labelled from enlarged crops, by the start of the file's name.
FOCI = {
    "uroko201812c5": (858, 522),
    "uroko20181a4": (982, 627),
    "uroko201822a7": (854, 495),
    "Chum_SCL_2001_01": (800, 711),
    "Chum_SCL_2001_02": (734, 710),
    "Bass33SC": (1017, 1375),
    "Dicentrarchus": (1352, 1095),
    "Scale_1": (226, 203),
    "salmon_11": (203, 277),
    "salmon_14": (210, 261),
    "salmon_23": (205, 253),
    "salmon_44": (197, 193),
    "salmon_85": (229, 237),
    "17762": (510, 690),
    "S_22430": (1523, 740),
}


def simulated(folder, split, count):
    """The scales of `simulated-scales`, at their natural size and at that data set's."""
    card = dataset_card("simulated-scales").options
    seeds = scale_seeds(split, card["scales"], card["first_seed"])[:count]
    for name, size in (("natural", None), ("small", (card["width"], card["height"]))):
        scales = {str(seed): simulate_scale(seed, size=size) for seed in seeds}
        paths = [folder / name / f"{seed}.jpg" for seed in scales]
        for path, scale in track(list(zip(paths, scales.values(), strict=True)), "Simulating"):
            if not path.exists():
                write_file(path, scale.camera.encode(scale.render()))
        errors = [
            abs(row["radius_px"] / np.hypot(*(scale.outline - scale.focus).T).max() - 1)
            for row in measure_scales(paths, folder / f"{name}-out", pictures=False)
            if row["radius_px"] and (scale := scales[row["scale_id"]])
        ]
        print(
            f"{name} size: {len(errors)} of {len(paths)} have a longest radius, which is off by "
            f"{np.median(errors):.1%} (median) and {max(errors):.1%} at worst"
        )


def changes(width, height):
    """By name, the affine map of each copy and its size. The mirrored copy is inverted too."""
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), 33, 1)
    size = np.abs(turn[:, :2]) @ (width, height)
    turn[:, 2] += (size - (width, height)) / 2
    return {
        "same": (np.eye(2, 3), (width, height)),
        "turned": (turn, size),
        "mirrored": (np.eye(2, 3)[::-1], (height, width)),
        "smaller": (0.7 * np.eye(2, 3), (0.7 * width, 0.7 * height)),
        "cropped": (np.c_[np.eye(2), [-width // 20, -height // 40]], (0.9 * width, 0.95 * height)),
    }


def real(folder):
    """Each scale of `chum-scales` and `other-scales`, as it is and in four changed copies."""
    print("scale, copy, error of the focus and longest radius in the original's pixels, flags")
    for name, focus in FOCI.items():
        grey = read_image(next(data_folder().glob(f"*-scales/{name}*")), grey=True)
        copies = changes(*grey.shape[::-1])
        for change, (matrix, size) in copies.items():
            options = {"flags": cv2.INTER_CUBIC, "borderValue": float(np.median(grey))}
            image = cv2.warpAffine(grey, matrix, tuple(map(round, size)), **options)
            image = 255 - image if change == "mirrored" else image
            write_file(folder / name / f"{change}.png", png_bytes(image), overwrite=True)
        for row in measure_scales(folder / name, folder / f"{name}-out"):
            matrix = copies[row["scale_id"]][0]
            zoom, error = np.hypot(*matrix[0, :2]), None
            if row["focus_x"] is not None:
                error = np.hypot(*(matrix @ (*focus, 1) - (row["focus_x"], row["focus_y"])))
            lengths = ("" if x is None else round(x / zoom) for x in (error, row["radius_px"]))
            print(name, row["scale_id"], *lengths, row["flags"], sep="\t")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", choices=["simulated", "real"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", default="test", choices=["val", "test"])
    parser.add_argument("--count", type=int, help="Use only the first so many simulated scales.")
    given = parser.parse_args()
    if given.data == "real":
        real(given.folder)
    else:
        simulated(given.folder, given.split, given.count)
