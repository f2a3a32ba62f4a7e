"""Simulated inputs of any size."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from sclerobench import api
from sclerobench.datasets.simulators import trout
from sclerobench.datasets.simulators.egg import photograph, simulate_egg
from sclerobench.datasets.simulators.origins import growth_of
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.datasets.simulators.skeletons import simulate_slice

DISTINCT = 4
TAUGHT = 40
"""Images for the checkpoint that a command needs."""


def write_transects(folder: Path, transects: int, seed: int) -> tuple[Path, ...]:
    """The truth, of about 80 rings a transect, and two models' results lists."""
    rng = np.random.default_rng(seed)
    images, rings, results = [], [], ([], [])
    for image in range(1, transects + 1):
        name = f"scale{image // 3}_{image % 3 * 90}.jpg"
        images.append({"id": image, "file_name": name, "width": 2400, "height": 28})
        widths = rng.integers(7, 20, rng.integers(60, 100))
        lefts = np.cumsum(widths + rng.integers(0, 8, len(widths))) - widths
        boxes = np.column_stack([lefts, 0 * lefts + 1, widths, 0 * lefts + 26])
        place = {"image_id": image, "category_id": 1}
        for box in boxes.tolist():
            rings.append(
                place | {"id": len(rings) + 1, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
            )
        for found, noise in zip(results, (1.0, 1.3), strict=True):
            kept = boxes[rng.random(len(boxes)) > 0.04]
            false = boxes[rng.random(len(boxes)) < 0.1] + [7, 0, 0, 0]
            moved = np.abs(
                np.vstack([kept, false]) + rng.normal(0, noise, (len(kept) + len(false), 4))
            )
            scores = np.append(rng.beta(6, 2, len(kept)), rng.beta(2, 3, len(false)))
            for box, score in zip(moved.round(2).tolist(), scores.round(5).tolist(), strict=True):
                found.append(place | {"bbox": box, "score": score})
    return _write_coco(folder, images, ["circulus"], rings, *results)


def write_photographs(folder: Path, classes: int, seed: int) -> tuple[Path, ...]:
    """3,000 images with 21,000 objects of mixed sizes, and three detections near each object."""
    rng, count = np.random.default_rng(seed), 21_000
    images = [
        {"id": n, "file_name": f"{n:012d}.jpg", "width": 640, "height": 480} for n in range(3000)
    ]
    sides = np.exp(rng.uniform(2.3, 5.5, (count, 1))) * rng.uniform(0.7, 1.3, (count, 2))
    boxes = np.hstack([rng.random((count, 2)) * ([640, 480] - sides), sides]).round(2)
    objects, found = [], []
    for number, (image, box) in enumerate(
        zip(np.sort(rng.choice(3000, count)), boxes, strict=True)
    ):
        place = {"image_id": int(image), "category_id": int(rng.integers(classes)) + 1}
        facts = {"id": number + 1, "area": box[2] * box[3], "iscrowd": int(rng.random() < 0.01)}
        objects.append(place | facts | {"bbox": box.tolist()})
        for noise, highest in ((0.04, 1), (0.1, 0.7), (0.35, 0.4)):
            moved = np.abs(box + rng.normal(0, noise, 4) * np.tile(box[2:], 2)).round(2)
            found.append(
                place | {"bbox": moved.tolist(), "score": round(rng.random() * highest, 5)}
            )
    return _write_coco(folder, images, [f"class {n}" for n in range(classes)], objects, found)


def _write_coco(folder: Path, images, classes, objects, *results) -> tuple[Path, ...]:
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    truth = {"info": {}, "images": images, "annotations": objects, "categories": categories}
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{name}.json" for name in ("truth", "first", "second")[: 1 + len(results)]]
    for path, content in zip(paths, (truth, *results), strict=True):
        path.write_text(json.dumps(content))
    return tuple(paths)


def write_ages(folder: Path, fish: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    ages = rng.integers(2, 9, (fish, 1)) + rng.choice([-1, 0, 0, 0, 1], (fish, 2))
    (folder / "ages.csv").write_text("a,b\n" + "".join(f"{a},{b}\n" for a, b in ages))


def write_scales(folder: Path, count: int, seed: int, size: tuple[int, int] = (1920, 1374)) -> None:
    drawn = [simulate_scale(seed + each, size=size).render() for each in range(DISTINCT)]
    _write_copies(folder / "images", drawn, count, ".jpg")


def write_slices(folder: Path, count: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    drawn = [simulate_slice(rng, 768).image for _ in range(DISTINCT)]
    _write_copies(folder / "images", drawn, count, ".png")


def write_strips(folder: Path, count: int, seed: int) -> None:
    """Transect images, with labels that only stand in for theirs."""
    write_transects(folder, count, seed)
    scale = simulate_scale(seed, magnification=1.0)
    drawn = [scale.transect(angle).image for angle in (0, 90, 180)]
    for image in range(1, count + 1):
        Image.fromarray(drawn[image % 3]).save(folder / f"scale{image // 3}_{image % 3 * 90}.jpg")


def write_eggs(folder: Path, count: int, seed: int) -> None:
    """A folder for each fate."""
    for egg in map(simulate_egg, range(seed, seed + count)):
        path = folder / "images" / ("hatched" if egg.hatches else "not hatched") / f"{egg.seed}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(photograph(egg, "contour").image).save(path, quality=92)


def write_new_eggs(folder: Path, count: int, seed: int) -> None:
    write_eggs(folder, count, seed)
    write_eggs(folder / "labelled", TAUGHT, seed + count)
    api.train("egg-hatch", data=folder / "labelled/images", specimen="image", out=folder)


def write_origins(folder: Path, count: int, seed: int) -> None:
    write_scales(folder, count, seed)
    for fish, life in enumerate(["wild", "farmed"] * (TAUGHT // 2), seed):
        (home := folder / "labelled" / life).mkdir(parents=True, exist_ok=True)
        growth = growth_of(life, np.random.default_rng(fish))
        scale = simulate_scale(fish, size=(1024, 768), growth=growth)
        Image.fromarray(scale.render()).save(home / f"{fish}.jpg", quality=92)
    api.train("origin", data=folder / "labelled", specimen="image", out=folder)


def write_trout(folder: Path, count: int, seed: int) -> None:
    """A gallery of five images a fish, and a further image of each fish to look up."""
    (queries := folder / "images").mkdir()
    made = trout.simulate("test", queries, seed=seed, fish={"test": count // 5}, photographs=6)
    for sample in made.samples:
        if not sample.id.endswith("00"):
            (home := folder / "gallery" / sample.specimen).mkdir(parents=True, exist_ok=True)
            sample.path.rename(home / sample.file)


def _write_copies(folder: Path, drawn: list[np.ndarray], count: int, suffix: str) -> None:
    """Simulating takes longer than measuring, and nothing is shared between two names."""
    folder.mkdir(parents=True)
    files = [folder / f"image{index}{suffix}" for index in range(count)]
    for index, file in enumerate(files):
        if index < len(drawn):
            Image.fromarray(drawn[index]).save(file)
        else:
            file.hardlink_to(files[index % len(drawn)])
