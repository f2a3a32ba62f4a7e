"""Time the egg and origin models. Use an idle machine.

    python scripts/time_classification.py [commands] [models]

`commands` goes from 500 labelled photographs of simulated eggs to a table for 500 further ones,
from an empty cache. Their known fates also show whether the answers that were left to the model
keep to the chosen error rate.

`models` times the recommended model beside the paper's, on each real stand-in that is present.
Weights do not change a network's speed, so the paper's full recipe runs with random ones.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import torch
from mmengine.dataset import Compose, pseudo_collate
from perf.inputs import write_eggs

from sclerobench import api
from sclerobench.benchmarks.data import how_to_get, is_present
from sclerobench.benchmarks.evaluation import evaluation_on
from sclerobench.benchmarks.options import Options
from sclerobench.benchmarks.train import folds_of
from sclerobench.catalog.lookup import benchmark_card, dataset_card, model_card
from sclerobench.core.images import read_image
from sclerobench.datasets.tables import read_table
from sclerobench.zoo.classifiers.backbones import as_batch
from sclerobench.zoo.classifiers.frames import Framing
from sclerobench.zoo.configs import config_path
from sclerobench.zoo.openmmlab import build
from sclerobench.zoo.sources import checkpoint_source

EGGS, FIRST_SEED, ERROR_RATE, TIMED_IMAGES = 500, 500_000, 0.1, 80
# The paper's model for each real stand-in.
RIVALS = [
    ("egg-detection", "embryos-coco", "faster-rcnn"),
    ("egg-hatch", "embryos-coco", "vgg16"),
    ("origin", "herring-otolith-cutouts", "resnext50"),
]


def time_commands(root):
    write_eggs(root / "labelled", EGGS, FIRST_SEED)
    write_eggs(root / "new", EGGS, FIRST_SEED + EGGS)
    commands = [
        "run egg-hatch --data labelled/images --specimen image --cross-validate",
        "train egg-hatch --data labelled/images --specimen image --out models",
        f"measure eggs new/images --model models/linear.safetensors --out fates "
        f"--error-rate {ERROR_RATE}",
    ]
    settings = os.environ | {"SCLEROBENCH_CACHE": str(root / "cache")}
    for command in commands:
        clock, processor = time.perf_counter(), sum(os.times()[2:4])
        bench = [sys.executable, "-m", "sclerobench", *command.split()]
        subprocess.run(bench, cwd=root, env=settings, check=True, stdout=sys.stderr)
        clock, processor = time.perf_counter() - clock, sum(os.times()[2:4]) - processor
        print(f"bench {command}: {clock:.0f} s ({processor:.0f} s of processor time)", flush=True)
    table = read_table(root / "fates/predictions.csv")
    rows = zip(*map(table.texts, ("image", "status", "prediction")), strict=True)
    wrong = [Path(image).parent.name != fate for image, status, fate in rows if status == "ok"]
    print(f"Left to the model: {len(wrong)} of {EGGS}, of which {sum(wrong)} were wrong.")


def full_recipe(benchmark, name):
    """From an image to the network's output, as the paper's full config has it."""
    config = build.read_config(config_path(model_card(benchmark, name), "full"))
    build.drop_pretraining(config)
    build.set_class_count(config, 1 if benchmark == "egg-detection" else 2)
    network = build.build_network(config).eval().to(memory_format=torch.channels_last)
    if "framing" not in config:
        with build.running("mmdet", name):
            pipeline = Compose(config.test_pipeline)
        return lambda image: network.test_step(pseudo_collate([pipeline({"img": image})]))
    # The stand-in's images are crops already.
    framing = Framing(**config.framing | {"subject": "whole"})
    return lambda image: network.head(
        network.maps(as_batch([framing.standardised(framing.frame(image))]))
    )


def milliseconds(predict, batches):
    """The median for an image, which passes over the first, cold call."""
    times = []
    for batch in batches:
        start = time.perf_counter()
        predict(batch)
        times.append((time.perf_counter() - start) / len(batch))
    return 1000 * median(times)


def time_models(root):
    for benchmark, data, theirs in RIVALS:
        if not is_present(dataset_card(data)):
            print(how_to_get(dataset_card(data)))
            continue
        evaluation = evaluation_on(data, card := benchmark_card(benchmark), Options())
        samples, held_out = evaluation.dataset.samples, sorted(folds_of(card, evaluation)[0])
        images = [read_image(each.path) for each in samples[:: len(samples) // TIMED_IMAGES]]
        batches = [images[start : start + 8] for start in range(0, len(images), 8)]
        times = {}
        for name in (card.recommended, theirs):
            options = {"data": data, "leave_out": held_out, "out": root / benchmark}
            model = checkpoint_source(api.train(benchmark, name, **options)).load()
            times[f"{name} (quick)"] = milliseconds(model.predict, batches)
        with torch.inference_mode():
            recipe, few = full_recipe(benchmark, theirs), [[each] for each in images[:5]]
            times[f"{theirs} (full)"] = milliseconds(lambda one, run=recipe: run(*one), few)
        ours = next(iter(times.values()))
        listed = (f"{name} {each:.1f} ms ({each / ours:.1f}x)" for name, each in times.items())
        print(f"{benchmark} on {data}: {', '.join(listed)}", flush=True)


if __name__ == "__main__":
    parts = {"commands": time_commands, "models": time_models}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](Path(folder))
