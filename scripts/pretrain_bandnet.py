"""Train bandnet's shipped weights, on SIMULATED colonies alone.

python scripts/pretrain_bandnet.py OUT.safetensors --minutes N [--slices N] [--batch N] [--jobs N]

`bench train` reads and prepares a file for each crop. Here every slice is prepared once and kept
on the device, which lets the network see many times as many crops.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from sclerobench.catalog.lookup import dataset_card
from sclerobench.core.names import SPLITS
from sclerobench.core.provenance import ModelInfo, TrainingData
from sclerobench.core.workers import spread, workers
from sclerobench.datasets.simulators.colonies import simulate_slice
from sclerobench.zoo.boundaries import grey_levels, levelled, softened
from sclerobench.zoo.checkpoints import read_info, read_tensors, write_checkpoint
from sclerobench.zoo.devices import device, training_precision
from sclerobench.zoo.networks.bandnet import PREDICTOR

DATA = dataset_card("simulated-colonies")
CROP_PX, ZOOM, STRETCH = 256, 1.25, 1.12
RATE, REPORTS = 2.5e-3, 10


def example(split, number):
    """A slice of the data set, as bytes: bandnet's two channels, and the soft label."""
    rng = np.random.default_rng([DATA.options["seed"], SPLITS.index(split), number])
    made = simulate_slice(rng, DATA.options["size"])
    channels = levelled(made.image, grey_levels(made.image)) / 6 + 0.5
    return (255 * np.dstack([channels, softened(made.boundaries, 2)])).round().astype(np.uint8)


def examples(split, count):
    stack = np.stack(list(spread(partial(example, split), range(count))))
    return torch.from_numpy(stack).to(device()).permute(0, 3, 1, 2)


def crops(slices, count):
    """At any angle, mirrored or not, zoomed, stretched, and with other contrast and noise."""
    zoom, stretch, turn, mirror, x, y = torch.rand(6, count, device=device()) * 2 - 1
    zoom, stretch, turn = ZOOM**zoom * CROP_PX / slices.shape[-1], STRETCH**stretch, turn * np.pi
    wide, tall = zoom * stretch, zoom / stretch * mirror.sign()
    rows = [turn.cos() * wide, -turn.sin() * tall, x / 3, turn.sin() * wide, turn.cos() * tall]
    warps = torch.stack([*rows, y / 3], 1).view(-1, 2, 3)
    grid = functional.affine_grid(warps, [count, 3, CROP_PX, CROP_PX], align_corners=False)
    chosen = slices[torch.randint(len(slices), (count,), device=device())] / 255
    batch = functional.grid_sample(chosen, grid, padding_mode="reflection", align_corners=False)
    gain, noise, level = torch.rand(3, count, 1, 1, device=device())
    grain = 0.12 * noise**2 * torch.randn_like(batch[:, 0])
    batch[:, 0] = 0.5 + (batch[:, 0] - 0.5) * (0.85 + 0.4 * gain) + grain
    batch[:, 1] = 0.5 + (batch[:, 1] - 0.5) * (0.7 + 0.6 * level)
    return batch


def loss_of(network, batch):
    channels = (6 * batch[:, :2] - 3).contiguous(memory_format=torch.channels_last)
    precision = training_precision()
    with torch.autocast(device().type, precision, enabled=precision != torch.float32):
        (features,) = network.backbone(channels)
    logits = network.decode_head["conv_seg"](features.float())
    logits = functional.interpolate(logits, scale_factor=2, mode="bilinear")
    return functional.binary_cross_entropy_with_logits(logits, batch[:, 2:])


def as_matrix(kernel):
    """A view, since the kernels are stored with their channels last."""
    return kernel.detach().permute(0, 2, 3, 1).view(len(kernel), -1)


def train(network, slices, held_out, batch, seconds):
    """Yields at each report. Muon learns faster than Adam, but is for the inner kernels only."""
    inner = [
        x for name, x in network.backbone.named_parameters() if x.ndim == 4 and "out" not in name
    ]
    others = [x for x in network.parameters() if not any(x is kernel for kernel in inner)]
    matrices = list(map(as_matrix, inner))
    optimisers = [
        torch.optim.Muon(matrices, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, weight_decay=0, fused=True),
    ]
    start, step = time.monotonic(), 0
    for report in range(1, REPORTS + 1):
        network.train()
        while (done := (time.monotonic() - start) / seconds) < report / REPORTS:
            step += 1
            network.zero_grad()
            loss_of(network, crops(slices, batch)).backward()
            for matrix, kernel in zip(matrices, inner, strict=True):
                matrix.grad = as_matrix(kernel.grad)
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = RATE * min(step / 100, 1, (1 - done) / 0.8)
                optimiser.step()
        with torch.no_grad():
            loss = np.mean([loss_of(network.eval(), x / 255).item() for x in held_out.split(8)])
        yield f"Step {step}: the validation loss is {loss:.4f}."


def main(options):
    torch.manual_seed(0)
    with workers(options.jobs):
        slices = examples("train", options.slices)
        held_out = examples("val", DATA.options["slices"]["val"])
    network, earlier = PREDICTOR(), ()
    if options.init:
        network.load_state_dict({k: torch.tensor(x) for k, x in read_tensors(options.init).items()})
        earlier = read_info(options.init).trained_on
    network.to(device(), memory_format=torch.channels_last)
    info = ModelInfo(
        name="bandnet",
        benchmark="coral",
        parameters=sum(each.numel() for each in network.parameters()),
        seed=0,
        trained_on=(*earlier, TrainingData(DATA.name, simulated=True)),
    )
    for report in train(network, slices, held_out, options.batch, 60 * options.minutes):
        print(report, flush=True)
        tensors = {name: x.cpu().numpy() for name, x in network.state_dict().items()}
        write_checkpoint(options.out, tensors, info, ["boundary"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, required=True, help="of training")
    parser.add_argument("--slices", type=int, default=DATA.options["slices"]["train"])
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--jobs", type=int, help="processes that simulate the slices")
    parser.add_argument("--init", type=Path, help="weights to start from")
    main(parser.parse_args())
