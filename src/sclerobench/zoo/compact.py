"""Our compact networks on onnxruntime, which starts in a tenth of torch's time and memory.

Each is defined once, in torch, as `PREDICTOR` in `networks/NAME`. `scripts/export_graphs.py` traces
that into `graphs/NAME.onnx`, which names the weights but holds none. A checkpoint fills them in, so
it is only ever read as numbers.
"""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.arrays import Array
from sclerobench.core.errors import InputError
from sclerobench.core.settings import on_cpu
from sclerobench.core.workers import thread_limit
from sclerobench.zoo.checkpoints import network_tensors, required
from sclerobench.zoo.configs import graph_path

Network = Callable[[Array], Array]
"""From a batch of inputs to a batch of outputs."""

INPUT = "input"
_ONLY_FATAL = 4


def load_network(name: str, card: ModelCard, weights: Path | None) -> Network:
    """On the CPU unless a GPU is asked for, since starting one takes as long as many images."""
    return (_Graph if on_cpu() else _on_torch)(name, card, weights)


class _Graph:
    def __init__(self, name: str, card: ModelCard, weights: Path | None) -> None:
        # Kept, since onnxruntime may use this memory and not a copy. The integers that are left
        # out are batch norms' counts of their training steps.
        self.tensors = {
            key: onnxruntime.OrtValue.ortvalue_from_numpy(tensor.astype(np.float32))
            for key, tensor in network_tensors(required(card, weights)).items()
            if tensor.dtype.kind == "f"
        }
        options = session_options()
        try:
            options.add_external_initializers(list(self.tensors), list(self.tensors.values()))
            self.session = onnxruntime.InferenceSession(
                graph_path(name), options, providers=["CPUExecutionProvider"]
            )
        # onnxruntime's errors have no base class of their own.
        except Exception as error:
            raise InputError(f"{weights}: these are not weights of {card.name}.") from error

    def __call__(self, batch: Array) -> Array:
        output: Array = self.session.run(None, {INPUT: np.ascontiguousarray(batch, np.float32)})[0]
        return output


def session_options() -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ONLY_FATAL
    options.intra_op_num_threads = thread_limit() or 0
    # A thread that spins while it waits takes the core from one that has work.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def _on_torch(name: str, card: ModelCard, weights: Path | None) -> Network:
    import torch

    from sclerobench.zoo.devices import device
    from sclerobench.zoo.weights import load_own

    network = import_module(f"sclerobench.zoo.networks.{name}").PREDICTOR()
    load_own(network, card, weights)
    network.eval().requires_grad_(False).to(where := device())

    def run(batch: Array) -> Array:
        output: Array = network(torch.tensor(batch.astype(np.float32), device=where)).cpu().numpy()
        return output

    return run
