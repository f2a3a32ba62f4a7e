"""Our data sets as the Runner's data loaders."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from multiprocessing import parent_process
from typing import Any

import numpy as np
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.registry import FUNCTIONS
from torch.utils import data

from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.images import image_size
from sclerobench.core.names import fold
from sclerobench.tasks.detection.annotations import Boxes
from sclerobench.tasks.segmentation.annotations import Masks
from sclerobench.zoo.openmmlab.build import scope_of
from sclerobench.zoo.openmmlab.transforms import Results

_ATTEMPTS = 100
_MARKED_FOR_EACH_EMPTY = 2


def records(config: Config, dataset: Dataset, classes: Sequence[str]) -> list[Results]:
    """One dictionary an example, for the pipeline. A config may name its own maker as `records`."""
    if not dataset.samples:
        raise InputError(f"{dataset.name} has no images to train on.")
    if lost := [sample.id for sample in dataset.samples if sample.path is None]:
        raise InputError(f"{dataset.name}: no image for {some_of(lost)}. Pass --images.")
    if "records" in config:
        return list(FUNCTIONS.get(config.records)(dataset, classes))
    return labelled_records(dataset, classes, scope_of(config))


def with_few_empty(images: list[Results]) -> list[Results]:
    """With the images that have boxes repeated, until they are most of what is drawn.

    Where most images are empty, a short training would learn only that there is nothing to find.
    """
    marked = [each for each in images if each.get("instances")]
    empty = sum(each.get("instances") == [] for each in images)
    repeats = math.ceil(_MARKED_FOR_EACH_EMPTY * empty / max(len(marked), 1))
    return images + marked * (repeats - 1)


def labelled_records(dataset: Dataset, classes: Sequence[str], scope: str) -> list[Results]:
    """Boxes for the scope 'mmdet', or masks for 'mmseg'."""
    if scope == "mmdet" and isinstance(dataset.truth, Boxes):
        marks = _box_records(dataset.truth, classes)
    elif scope == "mmseg" and isinstance(dataset.truth, Masks):
        marks = _mask_records(dataset.truth)
    else:
        wanted = "boxes" if scope == "mmdet" else "masks"
        raise InputError(f"This model learns from {wanted}, which {dataset.name} does not hold.")
    return [
        {
            "img_path": str(sample.path),
            "img_id": index,
            "labelled_as": sample.size,
            "specimen": sample.specimen,
            **marks[index],
        }
        for index, sample in enumerate(dataset.samples)
    ]


def _box_records(boxes: Boxes, classes: Sequence[str]) -> list[Results]:
    wanted = [fold(name) for name in classes]
    used = {int(label): fold(str(boxes.classes[label])) for label in np.unique(boxes.label)}
    if len(used) == len(wanted) == 1:
        used = dict.fromkeys(used, wanted[0])
    if unknown := [name for name in used.values() if name not in wanted]:
        raise InputError(f"The model's classes are {some_of(classes)}, not {some_of(unknown)}.")
    if not (boxes.xyxy[:, 2:] > boxes.xyxy[:, :2]).all():
        raise InputError("Training needs boxes with a width and a height. Run `bench data audit`.")
    if len(boxes) == 0:
        raise InputError("The training or validation images have no boxes.")
    found: list[Results] = [{"instances": []} for _ in boxes.samples]
    for sample, box, label, skip in zip(
        boxes.sample, boxes.xyxy, boxes.label, boxes.uncounted, strict=True
    ):
        found[sample]["instances"].append(
            {"bbox": box.tolist(), "bbox_label": wanted.index(used[label]), "ignore_flag": skip}
        )
    return found


def _mask_records(masks: Masks) -> list[Results]:
    found = []
    for index, (sample, array) in enumerate(zip(masks.samples, masks.arrays, strict=True)):
        if array is None or sample.path is None or array.shape[::-1] != image_size(sample.path):
            raise InputError(f"{sample.id}: its mask is missing, or is not the size of its image.")
        drawn, counted = masks.boundaries(index)
        record: Results = {"gt_seg_map": drawn.astype(np.uint8), "seg_fields": ["gt_seg_map"]}
        found.append(record if counted.all() else record | {"labelled": counted})
    return found


class SeededDataset(data.Dataset[Any]):
    """Indexed by an image and a seed, so an example is the same in any process or order."""

    def __init__(self, images: list[Results], steps: Sequence[Any], classes: Sequence[str]) -> None:
        self.images = images
        self.pipeline = Compose(steps)
        self.metainfo = {"classes": tuple(classes)}

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, draw: tuple[int, int]) -> Any:
        index, seed = draw
        random.seed(seed)
        np.random.seed(seed)
        for _ in range(_ATTEMPTS):
            fresh = {
                key: value.copy() if isinstance(value, list | np.ndarray) else value
                for key, value in self.images[index].items()
            }
            # A step rejects an example, such as an empty crop, by returning None.
            if (example := self.pipeline(fresh)) is not None:
                return example
            index = np.random.randint(len(self))
        raise InputError(f"The training pipeline rejected {_ATTEMPTS} images in a row.")


class SeededSampler(data.Sampler[tuple[int, int]]):
    """Each image once an epoch, in an order and with seeds that depend on the epoch alone.

    `share` is this process's rank and the number of processes, which take the draws in turn.
    """

    def __init__(
        self, images: int, seed: int, *, endless: bool = False, share: tuple[int, int] = (0, 1)
    ) -> None:
        self.images, self.seed, self.endless = images, seed, endless
        self.rank, self.processes = share
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return -(-self.images // self.processes)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        # Every process must take as many steps, so an epoch may borrow from the next.
        stop = None if self.endless else len(self) * self.processes
        return itertools.islice(self._all(), self.rank, stop, self.processes)

    def _all(self) -> Iterator[tuple[int, int]]:
        for epoch in itertools.count(self.epoch):
            generator = np.random.default_rng([self.seed, epoch])
            order = generator.permutation(self.images).tolist()
            seeds = generator.integers(2**32, size=self.images).tolist()
            yield from zip(order, seeds, strict=True)


def loader(examples: SeededDataset, draws: SeededSampler, settings: Any) -> data.DataLoader[Any]:
    # A worker of --jobs or --cluster cannot start processes, and has only its share of the cores.
    workers = 0 if parent_process() else settings.get("num_workers", 0)
    batch = settings["batch_size"]
    if batch % draws.processes:
        raise InputError(
            f"A batch of {batch} images cannot be shared equally among {draws.processes} "
            f"processes. Start a number of processes that divides {batch}."
        )
    return data.DataLoader(
        examples,
        batch_size=batch // draws.processes,
        sampler=draws,
        collate_fn=FUNCTIONS.get(settings.get("collate_fn", {}).get("type", "pseudo_collate")),
        num_workers=workers,
        persistent_workers=workers > 0,
        multiprocessing_context="spawn" if workers else None,
    )
