"""Train the network that ships with `orientation`, on the centres of SIMULATED scales alone.

python scripts/pretrain_orientation.py OUT.safetensors [--scales N] [--steps N] [--jobs N]

`bench train` needs whole photographs, and each takes twenty times as long to draw as its centre.
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from sclerobench.catalog.lookup import dataset_card
from sclerobench.core.opencv import cv2
from sclerobench.core.provenance import ModelInfo, TrainingData
from sclerobench.core.workers import spread, workers
from sclerobench.datasets.simulators.scale import simulate_scale
from sclerobench.datasets.simulators.scale.photograph import FOCUS_MARGIN
from sclerobench.zoo.checkpoints import write_checkpoint
from sclerobench.zoo.devices import device, in_precision, training_precision
from sclerobench.zoo.networks.orientation import PREDICTOR
from sclerobench.zoo.rings.first_ring import SPACING, view_of
from sclerobench.zoo.rings.scales import CLEAR_FOCUS

DATA = dataset_card("simulated-scales")
# Far beyond the seeds of every split of the simulated data sets.
FIRST_SEED = 100_000
BATCH, RATE, REPORTS, HELD_OUT = 32, 4e-3, 10, 1000


def example(seed):
    """The centre of a scale as a JPEG, its ring spacing, its first ring, and the box's margin."""
    rng = np.random.default_rng([seed, 9])
    # About the spacing that `measure_ridges` finds. Where the finest rings merge, it runs high.
    if rng.random() < 0.85:
        scale = simulate_scale(seed, size=(DATA.options["width"], DATA.options["height"]))
        spacing = np.clip(10 * scale.magnification**0.45 * rng.lognormal(0, 0.14), 3.8, 10)
    else:
        scale = simulate_scale(seed, magnification=rng.uniform(0.4, 0.9))
        spacing = 16 * scale.magnification * rng.lognormal(0, 0.2)
    jpeg = np.frombuffer(scale.camera.encode(scale.close_up(round(24 * spacing))), np.uint8)
    ring = scale.first_circulus[::16] - scale.focus
    return jpeg, spacing, ring, FOCUS_MARGIN * scale.magnification


def view_and_box(rng, jpeg, spacing, ring, margin):
    """At any angle, mirrored or not, with the errors of a rough focus and a rough spacing."""
    grey = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)
    zoom = spacing / SPACING * rng.lognormal(0, 0.12)
    axes = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), zoom)[:, :2]
    axes *= (1, rng.choice([1, -1]))
    offset = np.clip(3 * rng.standard_t(3, 2), -24, 24)
    half = np.ptp(ring @ axes, axis=0) / zoom**2 / 2 + margin / zoom
    return view_of(grey, len(grey) / 2 - axes @ offset, axes)[None], np.r_[offset, np.log(half)]


def loss_of(network, rng, examples):
    """The errors of the centre and of the sides, both as shares of the box's size."""
    pairs = zip(*(view_and_box(rng, *each) for each in examples), strict=True)
    views, boxes = (torch.tensor(np.float32(each), device=device()) for each in pairs)
    errors = in_precision(network, training_precision())(views) - boxes
    centre = errors[:, :2].norm(dim=1) / boxes[:, 2:].mean(dim=1).exp()
    return (centre + 1.5 * errors[:, 2:].abs().mean(dim=1)).mean()


def train(network, examples, held_out, steps):
    rng = np.random.default_rng(0)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, steps, pct_start=0.08)
    for step in range(1, steps + 1):
        batch = [examples[index] for index in rng.integers(len(examples), size=BATCH)]
        optimiser.zero_grad()
        loss_of(network.train(), rng, batch).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        rates.step()
        if step % (steps // REPORTS) == 0:
            with torch.no_grad():
                loss = loss_of(network.eval(), np.random.default_rng(1), held_out)
            print(f"Step {step}: the validation loss is {loss:.4f}.", flush=True)


def main(options):
    torch.manual_seed(0)
    with workers(options.jobs):
        examples = list(spread(example, range(FIRST_SEED, FIRST_SEED + HELD_OUT + options.scales)))
    network = PREDICTOR().to(device(), memory_format=torch.channels_last)
    train(network, examples[HELD_OUT:], examples[:HELD_OUT], options.steps)
    info = ModelInfo(
        name="orientation",
        benchmark="focus",
        parameters=sum(each.numel() for each in network.parameters()),
        seed=0,
        steps=options.steps,
        threshold=CLEAR_FOCUS,
        trained_on=(TrainingData(f"{options.scales:,} simulated scale centres", simulated=True),),
    )
    tensors = {name: x.cpu().numpy() for name, x in network.half().state_dict().items()}
    write_checkpoint(options.out, tensors, info, ["focus"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--scales", type=int, default=40_000)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--jobs", type=int, help="processes that simulate the scales")
    main(parser.parse_args())
