"""The graphs of the compact networks, against the torch networks that they are traced from."""

from importlib import import_module

import numpy as np
import pytest
import torch

from sclerobench.catalog.lookup import model_card
from sclerobench.core.errors import InputError
from sclerobench.core.provenance import ModelInfo
from sclerobench.zoo import compact
from sclerobench.zoo.checkpoints import write_checkpoint
from sclerobench.zoo.configs import graph_path

NAMES = sorted(path.stem for path in graph_path("ringnet").parent.glob("*.onnx"))
CARD = model_card("circuli", "ringnet")


def random_tensors(name):
    """Batch norms start as the identity, which would hide a graph that left one out."""
    torch.manual_seed(0)
    tensors = import_module(f"sclerobench.zoo.networks.{name}").PREDICTOR().state_dict()
    return {
        key: (torch.rand_like(x) * 0.6 + 0.2 if x.ndim == 1 else x).numpy()
        for key, x in tensors.items()
    }


def checkpoint(folder, tensors):
    write_checkpoint(path := folder / "weights.safetensors", tensors, ModelInfo("test"), ["a"])
    return path


@pytest.mark.parametrize("name", NAMES)
def test_a_graph_computes_what_its_network_does(name, tmp_path):
    weights = checkpoint(tmp_path, random_tensors(name))
    graph, network = (
        load(name, CARD, weights) for load in (compact.load_network, compact._on_torch)
    )
    for shape in import_module(f"sclerobench.zoo.networks.{name}").EXAMPLE_SHAPES:
        batch = np.random.default_rng(0).normal(size=shape)
        np.testing.assert_allclose(
            graph(batch), network(batch), atol=5e-5, err_msg="Run scripts/export_graphs.py."
        )


@pytest.mark.parametrize(
    "change",
    [
        lambda tensors: {key: x for key, x in tensors.items() if key != "head.bias"},
        lambda tensors: tensors | {"tail.bias": tensors["head.bias"]},
        lambda tensors: tensors | {"head.bias": tensors["head.bias"][:1]},
        lambda tensors: tensors | {"head.weight": tensors["head.weight"].swapaxes(2, 3)},
        lambda tensors: random_tensors("bandnet"),
        lambda tensors: {},
    ],
    ids=["missing", "unexpected", "smaller", "transposed", "another network", "empty"],
)
def test_every_tensor_must_fit(change, tmp_path):
    weights = checkpoint(tmp_path, change(random_tensors("ringnet")))
    with pytest.raises(InputError, match="not weights of ringnet"):
        compact.load_network("ringnet", CARD, weights)
