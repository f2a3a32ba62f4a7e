"""Ages from a frozen vision transformer's features of a photograph and of its growth zones."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.files import file_stamp
from sclerobench.core.images import read_image
from sclerobench.core.progress import track
from sclerobench.tasks.classification.ages import true_ages
from sclerobench.tasks.classification.folds import specimens_of
from sclerobench.zoo import checkpoints
from sclerobench.zoo.ageing.regression import AgeRegression, require_enough
from sclerobench.zoo.ageing.views import SpecimenView, views
from sclerobench.zoo.checks import check_estimated_ages
from sclerobench.zoo.classifiers.backbones import as_batch, timm_network
from sclerobench.zoo.classifiers.classifier import labelled_images, refuse_init
from sclerobench.zoo.classifiers.frames import Framing
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.devices import device
from sclerobench.zoo.model import TrainingJob
from sclerobench.zoo.openmmlab.build import read_config
from sclerobench.zoo.rings.ridges import pooled


class Extractor(NamedTuple):
    """The `model` of a config."""

    backbone: str
    blocks: tuple[int, ...]
    side: int

    def views(self, image: Array) -> tuple[SpecimenView, SpecimenView]:
        return views(image, self.side, _network(self.backbone).patch_embed.patch_size[0])

    def features(self, seen: Sequence[SpecimenView]) -> Array:
        return np.concatenate([self._of_view(view) for view in seen])

    @torch.no_grad()
    def _of_view(self, view: SpecimenView) -> Array:
        """Each block's class token, and the mean of its patches on the specimen.

        They are averaged with those of the mirror image, as a left otolith mirrors a right one.
        """
        pixels = Framing(size=view.mask.shape).standardised(view.pixels)
        blocks = (
            _network(self.backbone)
            .to(device())
            .forward_intermediates(
                as_batch([pixels, pixels[..., ::-1]]),
                indices=list(self.blocks),
                return_prefix_tokens=True,
                norm=True,
                intermediates_only=True,
            )
        )
        mask = pooled(view.mask, len(view.mask) // blocks[0][0].shape[2])
        weights = as_batch([mask[None], mask[None, :, ::-1]]) / float(mask.sum() + 1e-6)
        parts = [x for grid, tokens in blocks for x in (tokens[:, 0], (grid * weights).sum((2, 3)))]
        return np.asarray(torch.cat(parts, dim=1).mean(dim=0).cpu())

    def checksum(self) -> Array:
        """Of the backbone, which is too large to copy into every checkpoint."""
        return np.frombuffer(_weights_hash(self.backbone).encode(), np.uint8)


class Zones:
    def __init__(self, card: ModelCard, weights: Path) -> None:
        tensors = checkpoints.read_tensors(weights) if checkpoints.is_ours(weights) else {}
        if "backbone" not in tensors:
            raise InputError(f"{weights} is not a checkpoint of {card.name} from `bench train`.")
        config = read_config(config_path(card, checkpoints.read_info(weights).schedule))
        self.extractor, self.regression = _extractor(config), AgeRegression.from_tensors(tensors)
        if not np.array_equal(tensors["backbone"], self.extractor.checksum()):
            raise InputError(
                f"{weights} was trained on other weights of {self.extractor.backbone} than those "
                "on this computer. Train it again."
            )

    def predict(self, images: Sequence[Array]) -> list[float]:
        features = [self.extractor.features(self.extractor.views(image)) for image in images]
        return list(self.regression.estimates(np.array(features)).round(2).tolist())


def load(card: ModelCard, weights: Path | None) -> Zones:
    return Zones(card, checkpoints.required(card, weights))


def train(job: TrainingJob) -> None:
    refuse_init(job)
    config, (labels, paths) = read_config(job.config_path), labelled_images(job)
    extractor, ages, specimens = _extractor(config), true_ages(labels), specimens_of(labels)
    require_enough(ages, specimens, job.training.name)
    features = [_of_file(extractor, file_stamp(x)) for x in track(paths, "Computing features")]
    regression = AgeRegression.fit(np.array(features), ages, specimens, config.penalties)
    tensors = regression.tensors() | {"backbone": extractor.checksum()}
    size = sum(each.numel() for each in _network(extractor.backbone).parameters())
    check = check_estimated_ages(regression.held_out, ages, regression.specimen)
    info = job.described(size + regression.weight.size, check)
    checkpoints.write_checkpoint(job.out, tensors, info, job.classes)


def _extractor(config: Any) -> Extractor:
    return Extractor(config.model.backbone, tuple(config.model.blocks), config.model.side)


@lru_cache(maxsize=2**15)
def _of_file(extractor: Extractor, stamp: tuple[Path, int, int]) -> Array:
    """Remembered, since every fold needs them, and no age goes into them."""
    return extractor.features(extractor.views(read_image(stamp[0])))


@lru_cache(maxsize=1)
def _network(name: str) -> Any:
    return timm_network(name, pretrained=True, dynamic_img_size=True).eval()


@lru_cache(maxsize=1)
def _weights_hash(name: str) -> str:
    state = _network(name).state_dict()
    return checkpoints.hash_tensors({key: each.cpu().numpy() for key, each in state.items()})
