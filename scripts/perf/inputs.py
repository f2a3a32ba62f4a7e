"""Simulated inputs of any size."""

import json
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask

from sclerobench import api
from sclerobench.core.settings import cache_folder
from sclerobench.datasets.simulators import trout
from sclerobench.datasets.simulators.cores import simulate_core, write_dicom
from sclerobench.datasets.simulators.egg import photograph, simulate_egg
from sclerobench.datasets.simulators.origins import growth_of
from sclerobench.datasets.simulators.otoliths import otolith
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.datasets.simulators.skeletons import simulate_slice
from sclerobench.datasets.simulators.trays import photograph_tray
from sclerobench.datasets.table_writer import write_table
from sclerobench.measure.identity.features import checksum

DISTINCT = 4
TAUGHT = 40
"""Images for the checkpoint that a command needs."""
_CIRCLE = (1 + np.exp(2j * np.pi * np.arange(24) / 24).view(float).reshape(-1, 2)) / 2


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


def write_dishes(folder: Path, dishes: int, seed: int) -> tuple[Path, ...]:
    """Dishes of 400 eggs that touch each other, so that most detections overlap several."""
    rng = np.random.default_rng(seed)
    grid = 45 * np.indices((20, 20)).reshape(2, -1).T + 20
    corners = np.tile(grid, (dishes, 1)) + rng.uniform(-12, 12, (dishes * len(grid), 2))
    boxes = np.hstack([corners, rng.uniform(45, 60, corners.shape)])
    images = np.repeat(np.arange(dishes), len(grid))
    return _write_objects(folder, rng, (1000, 1000), images, boxes, classes=1)


def write_photographs(
    folder: Path, count: int, seed: int, classes: int = 1, outlines: bool = False
) -> tuple[Path, ...]:
    """Ordinary COCO data: about seven objects of mixed sizes on an image, and a few crowds."""
    rng, objects = np.random.default_rng(seed), 7 * count
    sides = np.exp(rng.uniform(2.3, 5.5, (objects, 1))) * rng.uniform(0.7, 1.3, (objects, 2))
    boxes = np.hstack([rng.random((objects, 2)) * ([640, 480] - sides), sides])
    images = np.sort(rng.choice(count, objects))
    return _write_objects(folder, rng, (640, 480), images, boxes, classes, 0.01, outlines)


def _write_objects(folder, rng, size, images, boxes, classes, crowds=0.0, outlines=False):
    """The truth, and two models' results, with three detections near each object.

    With `outlines`, the truth has polygons and the results have masks, as Mask R-CNN gives them.
    """
    objects, results = [], ([], [])
    for image, box in zip(images.tolist(), boxes.round(2), strict=True):
        place = {"image_id": image + 1, "category_id": int(rng.integers(classes)) + 1}
        facts = {"id": len(objects) + 1, "iscrowd": int(rng.random() < crowds)}
        objects.append(place | facts | {"bbox": box.tolist(), "area": box[2] * box[3]})
        if outlines:
            objects[-1]["segmentation"] = _ellipse(box)
        for found, (noise, highest) in product(results, ((0.04, 1), (0.1, 0.7), (0.35, 0.4))):
            moved = np.abs(box + rng.normal(0, noise, 4) * np.tile(box[2:], 2)).round(2)
            found.append(
                place | {"bbox": moved.tolist(), "score": round(rng.random() * highest, 5)}
            )
            if outlines:
                (mask,) = coco_mask.frPyObjects(_ellipse(moved), *size[::-1])
                found[-1]["segmentation"] = mask | {"counts": mask["counts"].decode()}
    listed = [
        {"id": n, "file_name": f"{n:012d}.jpg", "width": size[0], "height": size[1]}
        for n in range(1, images.max() + 2)
    ]
    return _write_coco(folder, listed, [f"class {n}" for n in range(classes)], objects, *results)


def _ellipse(box: np.ndarray) -> list[list[float]]:
    return [(box[:2] + box[2:] * _CIRCLE).round(2).ravel().tolist()]


def _write_coco(folder: Path, images, classes, objects, *results) -> tuple[Path, ...]:
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    truth = {"info": {}, "images": images, "annotations": objects, "categories": categories}
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{name}.json" for name in ("truth", "first", "second")]
    for path, content in zip(paths, (truth, *results), strict=True):
        path.write_text(json.dumps(content))
    return tuple(paths)


def write_ages(folder: Path, fish: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    ages = rng.integers(2, 9, (fish, 1)) + rng.choice([-1, 0, 0, 0, 1], (fish, 2))
    (folder / "ages.csv").write_text("a,b\n" + "".join(f"{a},{b}\n" for a, b in ages))


def write_circuli(folder: Path, fish: int, seed: int) -> None:
    """A row of distances from the focus for each fish, with a narrow band every 25 circuli."""
    rng = np.random.default_rng(seed)
    gaps = (0.04 + 0.015 * np.cos(np.arange(70) / 4)) * rng.lognormal(0, 0.15, (fish, 70))
    rows = [["id", *(f"c{n}" for n in range(1, 71))]]
    rows += [[f"fish{n}", *each] for n, each in enumerate(gaps.cumsum(axis=1).round(4).tolist())]
    write_table(folder / "circuli.csv", rows[0], rows[1:])


def write_scales(folder: Path, count: int, seed: int, size=(1920, 1374)) -> None:
    _write_copies(folder / "images", _scales(seed, size), count, ".jpg")


@cache
def _scales(seed: int, size) -> list[np.ndarray]:
    return [simulate_scale(seed + each, size=size).render() for each in range(DISTINCT)]


def write_slices(folder: Path, count: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    drawn = [simulate_slice(rng, 768).image for _ in range(DISTINCT)]
    _write_copies(folder / "images", drawn, count, ".png")


def write_core(folder: Path, years: int, seed: int) -> None:
    """A DICOM series."""
    core = simulate_core(np.random.default_rng(seed), years)
    files = [folder / "core" / f"{number}.dcm" for number in range(len(core.voxels))]
    write_dicom(core.voxels, core.pixel_mm, core.slice_mm, files)


def write_strips(folder: Path, count: int, seed: int) -> None:
    """Transect images, with labels that only stand in for theirs."""
    write_transects(folder, count, seed)
    scale = simulate_scale(seed, magnification=1.0)
    drawn = [Image.fromarray(scale.transect(x).image).resize((2400, 28)) for x in (0, 90, 180)]
    for image in range(1, count + 1):
        drawn[image % 3].save(folder / f"scale{image // 3}_{image % 3 * 90}.jpg")


def write_eggs(folder: Path, count: int, seed: int) -> None:
    """A folder for each fate."""
    for egg in map(simulate_egg, range(seed, seed + count)):
        path = folder / "images" / ("hatched" if egg.hatches else "not hatched") / f"{egg.seed}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(photograph(egg, "contour").image).save(path, quality=92)


def write_trays(folder: Path, count: int, seed: int) -> None:
    drawn = [photograph_tray(seed + each)[0] for each in range(3 * DISTINCT)]
    _write_copies(folder / "images", drawn, count, ".jpg")


def write_new_eggs(folder: Path, count: int, seed: int) -> None:
    write_eggs(folder, count, seed)
    (folder / "model.safetensors").hardlink_to(checkpoint("egg-hatch", seed))


def write_origins(folder: Path, count: int, seed: int) -> None:
    write_scales(folder, count, seed)
    (folder / "model.safetensors").hardlink_to(checkpoint("origin", seed))


def write_otoliths(folder: Path, count: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    _write_copies(folder / "images", [otolith(2 + n, rng) for n in range(DISTINCT)], count, ".png")
    (folder / "model.safetensors").hardlink_to(checkpoint("age", seed))


@cache
def checkpoint(benchmark: str, seed: int) -> Path:
    """The recommended model of a benchmark that ships no weights, trained on a few images."""
    folder, rng = cache_folder() / "taught" / benchmark, np.random.default_rng(seed)
    if earlier := next(folder.glob("*.safetensors"), None):
        return earlier
    for number in range(TAUGHT):
        if benchmark == "egg-hatch":
            egg = simulate_egg(seed + 10**6 + number)
            label = "hatched" if egg.hatches else "not hatched"
            image = photograph(egg, "contour").image
        elif benchmark == "origin":
            label = ("wild", "farmed")[number % 2]
            growth = growth_of(label, rng)
            image = simulate_scale(seed + number, size=(1024, 768), growth=growth).render()
        else:
            label, image = str(1 + number % 5), otolith(1 + number % 5, rng)
        (home := folder / "images" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(home / f"{number}.jpg", quality=92)
    # So few images may teach it nothing, which does not change its speed.
    return api.train(
        benchmark, data=folder / "images", specimen="image", out=folder, keep_failed=True
    )


def write_trout(folder: Path, count: int, seed: int) -> None:
    """A gallery of five images a fish, and a further image of each fish to look up."""
    (queries := folder / "images").mkdir()
    made = trout.simulate("test", queries, seed=seed, fish={"test": count // 5}, photographs=6)
    for sample in made.samples:
        if not sample.id.endswith("00"):
            (home := folder / "gallery" / sample.specimen).mkdir(parents=True, exist_ok=True)
            sample.path.rename(home / sample.file)
    known = sorted(folder.glob("gallery/*/*"))
    answers = [(x, checksum(x), f"new:{x.parent.name}", n % 5) for n, x in enumerate(known)]
    write_table(folder / "answers.csv", ["file", "checksum", "answer", "occasion"], answers)


def update_gallery(folder: Path) -> None:
    api.update_catalogue(folder / "out", folder / "answers.csv")


def _write_copies(folder: Path, drawn: list[np.ndarray], count: int, suffix: str) -> None:
    """Simulating takes longer than measuring, and nothing is shared between two names."""
    folder.mkdir(parents=True)
    files = [folder / f"image{index}{suffix}" for index in range(count)]
    for index, file in enumerate(files):
        if index < len(drawn):
            Image.fromarray(drawn[index]).save(file)
        else:
            file.hardlink_to(files[index % len(drawn)])
