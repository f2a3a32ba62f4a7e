"""Runs a network of identity: see `zoo.networks.identity`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.zoo.checkpoints import is_ours, read_info, required
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.devices import device
from sclerobench.zoo.identity.descriptors import resized
from sclerobench.zoo.identity.fitting import at_even_odds
from sclerobench.zoo.model import TrainingJob
from sclerobench.zoo.networks.identity import IdentityNetwork
from sclerobench.zoo.openmmlab import build as building

_ROWS_AT_ONCE = 512


class NetworkModel:
    def __init__(self, card: ModelCard, weights: Path, tensors: Mapping[str, torch.Tensor]) -> None:
        schedule = read_info(weights).schedule if is_ours(weights) else None
        config = building.read_config(config_path(card, schedule))
        building.drop_pretraining(config)
        self.network: IdentityNetwork = building.build_network(config)
        building.load_exactly(self.network, tensors, weights)
        self.network.eval().to(device(), memory_format=torch.channels_last)

    @torch.inference_mode()
    def predict(self, images: Sequence[Array]) -> list[Array]:
        pixels = torch.from_numpy(np.stack([resized(each, self.network.size) for each in images]))
        return list(self.network.features(pixels.to(device())).cpu().numpy())

    @torch.inference_mode()
    def compare(self, one: Array, many: Array) -> Array:
        first, rest = (torch.from_numpy(each).to(device()) for each in (one[None], many))
        scores = [self.network.compare(first, rows)[0] for rows in torch.split(rest, _ROWS_AT_ONCE)]
        return torch.cat(scores).cpu().numpy()


def load(card: ModelCard, weights: Path | None) -> NetworkModel:
    weights = required(card, weights)
    return NetworkModel(card, weights, building.read_weights(weights).tensors)


def train(job: TrainingJob) -> None:
    """The one training loop, with a threshold for when there is no validation data."""
    from sclerobench.zoo import training

    training.train(replace(job, info=at_even_odds(job.info)))
