"""Reading weights with torch alone, and without running anything in their files."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.files import existing
from sclerobench.zoo.checkpoints import network_tensors, required

# mmengine saves its training log beside the weights, and the log names these.
_LOG_OBJECTS = (
    "builtins.getattr",
    "mmengine.logging.history_buffer.HistoryBuffer",
    "numpy.dtype",
    "numpy.ndarray",
    "numpy.core.multiarray._reconstruct",
    "numpy.core.multiarray.scalar",
    "numpy._core.multiarray._reconstruct",
    "numpy._core.multiarray.scalar",
)


class Inert:
    """What the log's objects become: it accepts anything, keeps nothing and does nothing."""

    def __init__(self, *_: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...


def read_pickled(path: Path) -> Any:
    """The tensors and plain data in a .pth file, on the CPU."""
    stand_ins = torch.serialization.safe_globals([(Inert, name) for name in _LOG_OBJECTS])
    with existing(path).open("rb") as file, stand_ins, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return torch.load(file, map_location="cpu", weights_only=True)
        # Damage surfaces as almost any exception, depending on the byte that it hits.
        except Exception as error:
            raise InputError(f"{path}: {_why_unreadable(path)}") from error


def _why_unreadable(path: Path) -> str:
    remedy = "Save the weights alone: torch.save(model.state_dict(), FILE)."
    with suppress(Exception):
        if code := torch.serialization.get_unsafe_globals_in_checkpoint(path):
            return (
                f"it holds pickled code ({some_of(sorted(code), 2)}), which is never run. {remedy}"
            )
    return f"it is truncated or damaged, or is not a PyTorch file of weights. {remedy}"


def load_own(network: torch.nn.Module, card: ModelCard, weights: Path | None) -> None:
    tensors = network_tensors(required(card, weights))
    try:
        network.load_state_dict({name: torch.from_numpy(x) for name, x in tensors.items()})
    except RuntimeError as error:
        raise InputError(f"{weights}: these are not weights of {card.name}.") from error
