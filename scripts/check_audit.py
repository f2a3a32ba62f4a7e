"""Measures the audit: the edited copies that it finds, and its false alarms.

Run: python scripts/check_audit.py simulated-transects herring-otoliths
Each data set is compared within itself, together with edited JPEG copies of 50 of its images.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from sclerobench.benchmarks.curation import load
from sclerobench.core.annotations import Sample
from sclerobench.datasets.audit import compare_images

COPIES = 50
EDITS = [
    lambda image: image,
    lambda image: image.resize((image.width * 3 // 5, image.height * 3 // 5)),
    ImageOps.mirror,
    lambda image: image.transpose(Image.Transpose.ROTATE_90),
    lambda image: ImageEnhance.Brightness(image).enhance(0.8),
]


def measure(name, folder):
    dataset = load(name)
    samples = list(dataset.samples)
    sides = [each.specimen or each.id.partition(".rf.")[0] for each in samples]
    originals = np.random.default_rng(0).permutation(len(samples))[:COPIES].tolist()
    for number, original in enumerate(originals):
        with Image.open(samples[original].path) as image:
            edited = EDITS[number % len(EDITS)](image.convert("RGB"))
        edited.save(folder / f"{number}.jpg", quality=75)
        samples.append(Sample(f"copy {number}", path=folder / f"{number}.jpg"))
    source = sides + [sides[each] for each in originals]
    compared = compare_images(samples, sides + ["copies"] * len(originals))
    pairs = compared.copies + compared.overlaps
    found = {j for i, j in pairs if source[i] == source[j]}
    false = [(samples[i].id, samples[j].id) for i, j in pairs if source[i] != source[j]]
    print(
        f"{name}: {len(sides):,} images; found {len(found)} of {len(originals)} copies; "
        f"pairs across specimens: {false or 'none'}"
    )


if __name__ == "__main__":
    for each in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            measure(each, Path(scratch))
