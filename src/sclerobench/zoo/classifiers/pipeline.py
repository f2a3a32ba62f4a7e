"""The training examples of a classifier, and the steps that its configs name."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.registry import FUNCTIONS, TRANSFORMS

from sclerobench.core.arrays import Array
from sclerobench.core.dataset import Dataset
from sclerobench.core.files import file_stamp, hash_bytes
from sclerobench.core.images import read_image
from sclerobench.core.opencv import cv2
from sclerobench.tasks.classification.annotations import Labels
from sclerobench.zoo.classifiers.frames import Framing
from sclerobench.zoo.openmmlab.transforms import Results

_SMALL_FRAME = 256 * 256


@FUNCTIONS.register_module()
def weighted_images(dataset: Dataset, classes: Sequence[str]) -> list[Results]:
    """Each image once, weighted by the reciprocal of its class's count. The rarest weighs 1."""
    assert isinstance(dataset.truth, Labels)
    labels = dataset.truth.on_classes(tuple(classes))
    counts = labels.counts
    return [
        {
            "img_path": str(each.path),
            "label": label,
            "weight": counts[counts > 0].min() / counts[label],
        }
        for each, label in zip(labels.samples, labels.label.tolist(), strict=True)
    ]


@FUNCTIONS.register_module()
def balanced_draws(dataset: Dataset, classes: Sequence[str]) -> list[Results]:
    """An epoch of the rarest class's count from each class, drawn with replacement."""
    images: list[Results] = weighted_images(dataset, classes)
    if all(sample.split == "val" for sample in dataset.samples):
        return images
    pools = [
        _ClassImages([each["img_path"] for each in images if each["label"] == label])
        for label in range(len(classes))
    ]
    one_of_each = [{"pool": pool, "label": n, "weight": 1} for n, pool in enumerate(pools)]
    return one_of_each * min(len(pool.paths) for pool in pools)


class _ClassImages:
    """The images of one class, shared by its examples."""

    def __init__(self, paths: list[str]) -> None:
        self.paths, self.key = paths, hash_bytes(*paths)

    def __repr__(self) -> str:
        """What a run that resumes knows it by."""
        return self.key

    def draw(self) -> str:
        return self.paths[np.random.randint(len(self.paths))]


@TRANSFORMS.register_module()
class LoadFramed:
    """The first step: an image in its frame. It takes the arguments of `Framing`."""

    def __init__(self, **framing: Any) -> None:
        self.framing = Framing(**framing)

    def __call__(self, results: Results) -> Results:
        path = results["pool"].draw() if "pool" in results else results["img_path"]
        return results | {"img": framed(Path(path), self.framing), "framing": self.framing}


def framed(path: Path, framing: Framing) -> Array:
    """Small frames are remembered, since each epoch and fold asks for them again."""
    read = _framed if np.prod(framing.size) <= _SMALL_FRAME else _framed.__wrapped__
    return read(file_stamp(path), framing).astype(np.float32)


@lru_cache(maxsize=2500)
def _framed(stamp: tuple[Path, int, int], framing: Framing) -> Array:
    return framing.frame(read_image(stamp[0])).astype(np.float16)


@TRANSFORMS.register_module()
class FlipAndRotate:
    """Flips both ways, and a rotation by up to `degrees` in either direction."""

    def __init__(self, degrees: float = 180) -> None:
        self.degrees = degrees

    def __call__(self, results: Results) -> Results:
        image = results["img"][:: np.random.choice([-1, 1]), :: np.random.choice([-1, 1])]
        height, width = image.shape[:2]
        angle = np.random.uniform(-self.degrees, self.degrees)
        turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle, 1)
        turned = cv2.warpAffine(image, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)
        return results | {"img": turned}


@TRANSFORMS.register_module()
class GreyAutoAugment:
    """Conversion to grey, then AutoAugment's ImageNet policy (Cubuk et al. 2019)."""

    def __init__(self) -> None:
        from torchvision.transforms import AutoAugment

        self.augment = AutoAugment()

    def __call__(self, results: Results) -> Results:
        grey = cv2.cvtColor(results["img"], cv2.COLOR_RGB2GRAY).round().astype(np.uint8)
        # The policy draws from torch's generator, which must follow this example's seed.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(np.random.randint(2**31))
            changed = self.augment(torch.from_numpy(grey)[None])[0].numpy()
        return results | {"img": cv2.cvtColor(changed, cv2.COLOR_GRAY2RGB).astype(np.float32)}


@TRANSFORMS.register_module()
class PackLabelled:
    """The last step: what the network's `forward` takes."""

    def __call__(self, results: Results) -> Results:
        return {
            "inputs": torch.from_numpy(results["framing"].standardised(results["img"])),
            "label": results["label"],
            "weight": np.float32(results["weight"]),
        }
