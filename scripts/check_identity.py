"""Measure a model of identity on real wrasse: turned fish, the errors of its decisions, and speed.

    python scripts/check_identity.py [MODEL] [--split val] [turned] [decisions] [speed]

`turned` looks each recapture up after a random turn, on a grey ground. `decisions` runs
`bench measure identity` with the split's recaptures and as many strangers from the training fish,
so it suits only a model that did not learn from those. `speed` needs an idle machine.
"""

import argparse
import shutil
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from sclerobench import api
from sclerobench.core.images import read_image
from sclerobench.core.settings import data_folder
from sclerobench.datasets.adapters.wrasse import read_dataset
from sclerobench.measure.identity.catalogue import Catalogue, encoder_for
from sclerobench.tasks.identity.similarity import index_of

GALLERY, SAMPLED = 10_000, 20


def captures(split):
    """Each fish's files, first capture first."""
    files = defaultdict(list)
    for sample in read_dataset(data_folder() / "wrasse-heads").samples:
        if sample.split == split:
            files[sample.specimen].append(sample.path)
    return files


def gallery_of(files, table):
    for file in files:
        shutil.copy(file, table.parent)
    rows = (f"{file.name},{file.parent.name},{file.stem.rpartition('_')[2]}" for file in files)
    table.write_text("\n".join(["image,individual,occasion", *rows]))
    return table


def check_turned(model, fish, folder):
    catalogue = Catalogue(gallery_of([x[0] for x in fish.values()], folder / "first.csv"), model)
    random, right = np.random.default_rng(0), []
    for name, (_, *later) in fish.items():
        for file in later:
            with Image.open(file) as image:
                angle = random.uniform(0, 360)
                turned = image.rotate(angle, Image.BILINEAR, expand=True, fillcolor="lightgrey")
            right.append(catalogue.search(np.asarray(turned))[0].individual == name)
    print(f"Top-1 of {len(right)} turned recaptures among {len(fish)} fish: {np.mean(right):.3f}")


def check_decisions(model, fish, folder):
    """Half of the training fish are in the gallery twice, and the other half are strangers."""
    others = list(captures("train").values())
    known = [x[0] for x in fish.values()] + [file for x in others[::2] for file in x[:2]]
    recaptures = [file for x in fish.values() for file in x[1:]]
    (folder / "catch").mkdir()
    for file in recaptures + [file for x in others[1::2] for file in x]:
        shutil.copy(file, folder / "catch")
    gallery = gallery_of(known, folder / "known.csv")
    found = api.measure_identity(
        folder / "catch", folder / "out", gallery=gallery, model=model, pictures=False
    )
    outcomes, groups = Counter(), defaultdict(list)
    for row in found:
        name = row["query"].partition("_")[0]
        wrong = " (wrong fish)" * (name in fish and row["individual"] not in (None, name))
        outcomes["recapture" if name in fish else "stranger", row["decision"] + wrong] += 1
        groups[row["group"]].append(name)
    for (kind, decision), count in sorted(outcomes.items()):
        print(f"{kind}, {decision}: {count}")
    print("Stated:", *found.run.method["cutoffs"], sep="\n")
    seen = Counter(name for names in groups.values() for name in names)
    pure = [len(set(names)) == 1 for group, names in groups.items() if group]
    repeated = sum(count > 1 for count in seen.values())
    print(f"{repeated} fish are repeated. Of {len(pure)} groups, {sum(pure)} are one fish.")


def timed(work):
    """What it gives, and its seconds by the clock and of the processor."""
    started = time.perf_counter(), time.process_time()
    result = work()
    return result, np.array([time.perf_counter(), time.process_time()]) - started


def show(what, seconds):
    print(f"{what}: {seconds[0]:.2f} s ({seconds[1]:.2f} s of processor time)", flush=True)


def all_pairs(name, images):
    """Every photograph is looked up among all the others. A sample of the look-ups is timed."""
    model, number = encoder_for(name).model, np.arange(len(images))
    features, encoding = timed(lambda: np.stack(model.predict(images)))
    index, indexing = timed(lambda: index_of(model, features, number))
    sample = number[:: len(number) // SAMPLED]
    _, searching = timed(lambda: [index.search(features[x], number != x) for x in sample])
    searching = indexing + searching * len(number) / len(sample)
    show(f"{name or 'Ours'}, encoding {len(images)} photographs", encoding)
    show(f"{name or 'Ours'}, scoring all pairs", searching)
    return np.array([searching, encoding + searching])


def check_speed(model, fish, folder):
    images = [read_image(file) for files in fish.values() for file in files]
    ratios = all_pairs("rootsift", images) / all_pairs(model, images)
    for what, (clock, processor) in zip(("Scoring", "With encoding"), ratios, strict=True):
        print(f"{what}: {clock:.1f} times as fast ({processor:.1f} in processor time)")
    # The large gallery repeats these features, which is fair for time but not for accuracy.
    encoder = encoder_for(model)
    queries, known = images[:9], np.stack(encoder.model.predict(images[9:]))
    features = known[np.arange(GALLERY) % len(known)]
    index, seconds = timed(lambda: index_of(encoder.model, features, np.arange(GALLERY)))
    show(f"Indexing {GALLERY:,} cached images, once a run", seconds)
    everyone = np.full(GALLERY, True)
    runs = [timed(lambda x=x: index.search(encoder.features(x), everyone))[1] for x in queries]
    show("One query with its encoding, median of nine", list(map(median, zip(*runs, strict=True))))


if __name__ == "__main__":
    checks = {"turned": check_turned, "decisions": check_decisions, "speed": check_speed}
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="*")
    parser.add_argument("--split", default="test", choices=("val", "test"))
    given = parser.parse_intermixed_args()
    chosen = next((each for each in given.words if each not in checks), None)
    with tempfile.TemporaryDirectory() as scratch:
        for check in [checks[x] for x in given.words if x in checks] or checks.values():
            check(chosen, captures(given.split), Path(scratch))
