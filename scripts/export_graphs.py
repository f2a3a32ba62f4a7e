"""Trace compact networks into the ONNX graphs that run them without torch.

    python scripts/export_graphs.py ringnet bandnet

Run it when a network's layers change. New weights need no new graph.
"""

import io
import sys
from importlib import import_module

import onnx
import torch

from sclerobench.zoo.compact import INPUT
from sclerobench.zoo.configs import graph_path

OPSET = 17


def graph_without_weights(name):
    module = import_module(f"sclerobench.zoo.networks.{name}")
    network, shapes = module.PREDICTOR().eval(), module.EXAMPLE_SHAPES
    free = [axis for axis, sides in enumerate(zip(*shapes, strict=True)) if len(set(sides)) > 1]
    # The exporter would merge weights that start out equal.
    tensors = {key: torch.rand(x.shape) for key, x in network.state_dict().items()}
    network.load_state_dict(tensors)
    # Without folding or values, each weight comes out as an input that has its own name.
    torch.onnx.export(
        network,
        (torch.zeros(shapes[0]),),
        traced := io.BytesIO(),
        input_names=[INPUT],
        dynamic_axes={INPUT: {axis: f"side_{axis}" for axis in free}},
        export_params=False,
        do_constant_folding=False,
        opset_version=OPSET,
        dynamo=False,
    )
    model = onnx.load_from_string(traced.getvalue())
    for weight in model.graph.input[1:]:
        model.graph.initializer.add(
            name=weight.name,
            dims=tensors[weight.name].shape,
            data_type=onnx.TensorProto.FLOAT,
            data_location=onnx.TensorProto.EXTERNAL,
        ).external_data.add(key="location", value="checkpoint")
    del model.graph.input[1:]
    return model


if __name__ == "__main__":
    for each in sys.argv[1:]:
        graph_path(each).write_bytes(graph_without_weights(each).SerializeToString())
