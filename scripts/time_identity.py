"""Time the scoring of pairs and the search of a large gallery. Run it on an idle machine.

    python scripts/time_identity.py [pairs] [search]

Both run the recommended model on simulated trout. They take about 30 and 90 seconds on one core.
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from sclerobench.benchmarks.predict import predict
from sclerobench.core.images import read_image
from sclerobench.datasets.simulators.trout import simulate
from sclerobench.measure.identity.catalogue import Catalogue, encoder_for
from sclerobench.tasks.identity.annotations import COPY
from sclerobench.tasks.identity.pairing import draw_pairs
from sclerobench.tasks.identity.similarity import likeness
from sclerobench.tasks.identity.task import scored

FISH, FRAMES, PAIRS, GALLERY = 60, 25, 16_000, 10_000
BATCH_PAIRS, TIMED_BATCHES = 16, 20


def timed(work):
    """What it gives, and its seconds by the clock and of the processor."""
    started = time.perf_counter(), time.process_time()
    result = work()
    return result, np.array([time.perf_counter(), time.process_time()]) - started


def show(what, seconds):
    print(f"{what}: {seconds[0]:.2f} s ({seconds[1]:.2f} s of processor time)", flush=True)


def time_pairs(encoder, dataset):
    model, files = encoder.model, [sample.path for sample in dataset.samples]
    asked = draw_pairs(dataset.truth)
    random = np.random.default_rng(0)
    pairs = asked.rows(random.choice(np.flatnonzero(asked.gap != COPY), PAIRS, replace=False))

    def encoded(images):
        return model.predict([read_image(files[each]) for each in images])

    def once_each():
        batches = np.array_split(range(len(files)), len(files) // (2 * BATCH_PAIRS))
        return scored(model, pairs, [row for batch in batches for row in encoded(batch)], [])

    def pair_by_pair():
        for rows in random.integers(PAIRS, size=(TIMED_BATCHES, BATCH_PAIRS)):
            features = encoded([*pairs.first[rows], *pairs.second[rows]])
            for first, second in zip(features, features[BATCH_PAIRS:], strict=False):
                likeness(model, first, second[None])

    encoded(range(2 * BATCH_PAIRS))  # Warms the model up.
    each_pair = timed(pair_by_pair)[1] / (TIMED_BATCHES * BATCH_PAIRS)
    show(f"{PAIRS:,} pairs through the encoder, from {TIMED_BATCHES} batches", each_pair * PAIRS)
    source = replace(encoder.source, load=lambda: model)
    for count, images, work in (
        (PAIRS, f"{len(files):,} images", once_each),
        (
            len(asked.gap),
            "those and their copies",
            lambda: predict(source, dataset, use_cache=False),
        ),
    ):
        show(f"{count:,} pairs over {images}", seconds := timed(work)[1])
        print(
            "  {:.1f} times as fast ({:.1f} in processor time)".format(*each_pair * count / seconds)
        )


def time_search(encoder, dataset, folder):
    files = [sample.path for sample in dataset.samples]
    for number in range(GALLERY):
        (home := folder / f"fish{number // 5}").mkdir(parents=True, exist_ok=True)
        (home / f"{number}.jpg").write_bytes(files[number % len(files)].read_bytes())
    show(
        f"Encoding a gallery of {GALLERY:,}", timed(lambda: Catalogue(folder, encoder).threshold)[1]
    )
    openings, searches = [], []
    for file in files[:5]:
        catalogue, seconds = timed(lambda: Catalogue(folder, encoder))
        openings.append(seconds + timed(lambda c=catalogue: c.threshold)[1])
        searches.append(timed(lambda c=catalogue, f=file: c.search(read_image(f)))[1])
    for what, runs in (("Opening it from the cache", openings), ("One query", searches)):
        show(f"{what}, median of five", [median(each) for each in zip(*runs, strict=True)])


if __name__ == "__main__":
    chosen = encoder_for(None)
    parts = sys.argv[1:] or ["pairs", "search"]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SCLEROBENCH_CACHE"] = str(Path(scratch, "cache"))
        made = simulate(
            "test", Path(scratch), seed=9, fish={"test": FISH}, passages={"test": [FRAMES]}
        )
        if "pairs" in parts:
            time_pairs(chosen, made)
        if "search" in parts:
            time_search(chosen, made, Path(scratch, "gallery"))
