"""Time the way from 500 labelled photographs to a table of predictions. Use an idle machine.

    python scripts/time_classification.py            # the three commands, from an empty cache
    python scripts/time_classification.py --models   # each model's time for one real image

The photographs are of simulated eggs. The table is of 500 further ones, whose known fates also
show whether the answers that were left to the model keep to the chosen error rate.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

from sclerobench import api
from sclerobench.benchmarks.exam import exam_on
from sclerobench.benchmarks.training.cross_validation import folds_of
from sclerobench.catalog.lookup import benchmark_card
from sclerobench.core.images import read_image
from sclerobench.datasets.simulators.egg import photograph, simulate_egg
from sclerobench.datasets.tables import read_table
from sclerobench.zoo.sources import checkpoint_source

EGGS, FIRST_SEED, ERROR_RATE, TIMED_IMAGES = 500, 500_000, 0.1, 40
# The recommended model and the paper's, on each real stand-in.
RIVALS = [
    ("egg-detection", "embryos-coco", ["rtmdet", "faster-rcnn"]),
    ("egg-hatch", "embryos-coco", ["linear", "vgg16"]),
    ("origin", "herring-otolith-cutouts", ["linear", "resnext50"]),
]


def write_eggs(folder, first):
    for egg in map(simulate_egg, range(first, first + EGGS)):
        path = folder / ("hatched" if egg.hatches else "not hatched") / f"egg{egg.seed}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(photograph(egg, "contour").image).save(path, quality=92)


def time_commands(root):
    write_eggs(root / "labelled", FIRST_SEED)
    write_eggs(root / "new", FIRST_SEED + EGGS)
    commands = [
        "run egg-hatch --data labelled --specimen image --cross-validate",
        "train egg-hatch --data labelled --specimen image --out models",
        f"measure eggs new --model models/linear.safetensors --error-rate {ERROR_RATE} --out fates",
    ]
    settings = os.environ | {"SCLEROBENCH_CACHE": str(root / "cache")}
    for command in commands:
        clock, processor = time.perf_counter(), sum(os.times()[2:4])
        bench = [sys.executable, "-m", "sclerobench", *command.split()]
        subprocess.run(bench, cwd=root, env=settings, check=True)
        clock, processor = time.perf_counter() - clock, sum(os.times()[2:4]) - processor
        print(f"bench {command}: {clock:.0f} s ({processor:.0f} s of processor time)", flush=True)
    table = read_table(root / "fates/predictions.csv")
    rows = zip(*map(table.texts, ("image", "status", "prediction")), strict=True)
    wrong = [Path(image).parent.name != fate for image, status, fate in rows if status == "ok"]
    print(f"Left to the model: {len(wrong)} of {EGGS}, of which {sum(wrong)} were wrong.")


def time_models(root):
    """With the weights of one fold, which `bench run` has usually cached."""
    for benchmark, data, models in RIVALS:
        exam = exam_on(data, benchmark_card(benchmark), {})
        samples = exam.dataset.samples
        images = [read_image(each.path) for each in samples[:: len(samples) // TIMED_IMAGES]]
        held_out = sorted(folds_of(exam.benchmark, exam)[0])
        for name in models:
            weights = api.train(
                benchmark, name, data=data, leave_out=held_out, out=root / benchmark
            )
            model = checkpoint_source(weights).load()
            batches = [images[start : start + 8] for start in range(0, len(images), 8)]
            model.predict(batches[0])
            clock, processor = time.perf_counter(), time.process_time()
            for batch in batches:
                model.predict(batch)
            spent = (time.perf_counter() - clock, time.process_time() - processor)
            clock, processor = (1000 * each / len(images) for each in spent)
            print(f"{benchmark} {name}: {clock:.1f} ms ({processor:.1f} ms of processor time)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", action="store_true")
    work = time_models if parser.parse_args().models else time_commands
    with tempfile.TemporaryDirectory() as folder:
        work(Path(folder))
