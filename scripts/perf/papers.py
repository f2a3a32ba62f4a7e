"""Our recommended models beside the networks of the papers, at the papers' input sizes.

The papers' networks have random weights, which do not change their speed. Only their forward
passes are timed, which favours them, and they run fused and channels-last, as ours do.
"""

import tempfile

import inputs
import numpy as np
import torch
from timing import beside

from sclerobench import api
from sclerobench.catalog.lookup import model_card
from sclerobench.core.images import read_image
from sclerobench.reports.document import Heading, Table
from sclerobench.zoo.classifiers.frames import Framing
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.devices import fuse_batch_norms
from sclerobench.zoo.networks.paper_unet import PaperUNet
from sclerobench.zoo.openmmlab import build
from sclerobench.zoo.sources import checkpoint_source, trained_source

SCALES, TRANSECTS = 8, 5
TILE, STRIDE = 256, 56


def full_network(benchmark, name, classes):
    config = build.read_config(config_path(model_card(benchmark, name), "full"))
    build.drop_pretraining(config)
    build.set_class_count(config, classes)
    return quickened(build.build_network(config)), config


def quickened(network):
    fuse_batch_norms(network)
    return network.to(memory_format=torch.channels_last)


def forward_seconds(harness, forward, *shape):
    batch = torch.rand(shape).contiguous(memory_format=torch.channels_last)
    with torch.inference_mode():
        forward(batch)
        return harness.seconds(lambda: forward(batch))[0]


def predicting_seconds(harness, source, home):
    images = [read_image(path) for path in sorted((home / "images").rglob("*.*"))[:8]]
    model = source.load()
    return harness.seconds(lambda: model.predict(images))[0] / len(images), images[0]


def scale(harness):
    images = harness.inputs(inputs.write_scales, SCALES) / "images"

    def measure():
        out = tempfile.mkdtemp(dir=harness.folder)
        assert not api.measure_scales(images, out, pictures=False, jobs=1).failed

    focus, circuli = (full_network(name, "yolov3", 1)[0] for name in ("focus", "circuli"))
    theirs = forward_seconds(harness, focus, 1, 3, 1376, 1376)
    theirs += TRANSECTS * forward_seconds(harness, circuli, 1, 3, 64, 3904)
    return harness.seconds(measure)[0] / SCALES, theirs


def coral(harness):
    home = harness.inputs(inputs.write_slices, inputs.DISTINCT)
    ours, image = predicting_seconds(harness, trained_source("coral", None), home)
    # Only the tiles that lie wholly inside the slice, each of which the paper runs in two turns.
    tiles = np.prod((np.array(image.shape) - TILE) // STRIDE + 1)
    network = quickened(PaperUNet(skips=False))
    return ours, tiles * forward_seconds(harness, network, 2, 1, TILE, TILE)


def classifier(harness, benchmark, name, home):
    source = checkpoint_source(inputs.checkpoint(benchmark, harness.seed))
    ours, image = predicting_seconds(harness, source, home)
    network, config = full_network(benchmark, name, 2)
    framing = Framing(**config.framing)
    shape = framing.standardised(framing.frame(image)).shape
    return ours, forward_seconds(harness, lambda x: network.head(network.maps(x)), 1, *shape)


def beside_papers(harness):
    eggs, scales = harness.inputs(inputs.write_eggs, 8), harness.inputs(inputs.write_scales, SCALES)
    found = {
        ("A scale, from its file to tables", "two YOLOv3s"): scale(harness),
        ("A coral slice's boundaries", "U-Net, in tiles"): coral(harness),
        ("An egg's fate", "VGG16"): classifier(harness, "egg-hatch", "vgg16", eggs),
        ("A scale's origin", "ResNeXt-50"): classifier(harness, "origin", "resnext50", scales),
    }
    rows = [
        [job, f"{ours:.3f} s", network, beside(ours, theirs)]
        for (job, network), (ours, theirs) in found.items()
    ]
    header = ["Job", "Ours", "The paper's network", "Its time"]
    return [Heading("Beside the papers' recipes"), Table(header, rows)]
