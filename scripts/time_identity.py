"""Time the scoring of pairs and the search of a large gallery. Run it on an idle machine.

    python scripts/time_identity.py [MODEL]

Both use simulated trout. The first run over the gallery, which encodes it, takes about a minute.
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from sclerobench.benchmarks.predicting import predict
from sclerobench.core.images import read_image
from sclerobench.core.pairs import SEARCH
from sclerobench.datasets.simulators.trout import simulate
from sclerobench.measure.identity.catalogue import Catalogue, encoder_for
from sclerobench.zoo.identity.likeness import likeness

FISH, FRAMES, GALLERY = 50, 30, 10_000
BATCH_PAIRS, TIMED_BATCHES = 16, 20


def timed(work):
    """What it gives, and its seconds by the clock and of the processor."""
    started = time.perf_counter(), time.process_time()
    result = work()
    return result, np.array([time.perf_counter(), time.process_time()]) - started


def show(what, seconds):
    print(f"{what}: {seconds[0]:.2f} s ({seconds[1]:.2f} s of processor time)", flush=True)


def time_pairs(encoder, dataset):
    model = encoder.model
    source = replace(encoder.source, load=lambda: model)
    entry, ours = timed(lambda: predict(source, dataset, use_cache=False))
    pairs = entry.marks.rows(entry.marks.gap != SEARCH)
    searched = len(entry.marks.gap) - len(pairs.gap)
    show(f"{len(pairs.gap):,} pairs and {searched:,} for searches, over 1,500 images", ours)

    def pair_by_pair():
        drawn = np.random.default_rng(0).integers(len(pairs.gap), size=(TIMED_BATCHES, BATCH_PAIRS))
        for rows in drawn:
            ends = np.column_stack([pairs.first[rows], pairs.second[rows]]).ravel()
            features = model.predict([read_image(dataset.samples[end].path) for end in ends])
            for first, second in zip(features[::2], features[1::2], strict=True):
                likeness(model, first, second[None])

    theirs = timed(pair_by_pair)[1] * len(pairs.gap) / (TIMED_BATCHES * BATCH_PAIRS)
    show(f"The pairs alone, each through the encoder (from {TIMED_BATCHES} batches)", theirs)
    print("That is {:.1f} times as long ({:.1f} in processor time).".format(*theirs / ours))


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
    chosen = encoder_for(next(iter(sys.argv[1:]), None))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SCLEROBENCH_CACHE"] = str(Path(scratch, "cache"))
        made = simulate(
            "test", Path(scratch), seed=9, fish={"test": FISH}, passages={"test": [FRAMES]}
        )
        time_pairs(chosen, made)
        time_search(chosen, made, Path(scratch, "gallery"))
