"""The weights of our own networks, loaded without mmengine."""

from pathlib import Path

import torch

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.errors import InputError
from sclerobench.zoo.checkpoints import read_tensors, required


def load_own(network: torch.nn.Module, card: ModelCard, weights: Path | None) -> None:
    """A detector's checkpoint has them under the prefix `network.`."""
    tensors = read_tensors(required(card, weights))
    try:
        network.load_state_dict(
            {name.removeprefix("network."): torch.from_numpy(x) for name, x in tensors.items()}
        )
    except RuntimeError as error:
        raise InputError(f"{weights}: these are not weights of {card.name}.") from error
