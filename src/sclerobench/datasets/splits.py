"""Training, validation and test splits that keep each specimen whole."""

import math
from collections import Counter
from collections.abc import Sequence

import msgspec
import numpy as np

from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.names import SPLITS
from sclerobench.core.progress import notify


def with_splits(
    dataset: Dataset,
    fractions: Sequence[float] = (0.7, 0.2, 0.1),
    seed: int = 0,
    *,
    groups: Sequence[str] | None = None,
) -> Dataset:
    """Give whole specimens (or `groups`) to train, val and test, by their shares of the images.

    Every split with a share above zero gets at least one. The order of the samples is immaterial.
    """
    if len(fractions) != len(SPLITS) or min(fractions) < 0 or not 0 < sum(fractions) < math.inf:
        raise InputError("Give three shares, for train, val and test, such as 70 20 10.")
    if (groups := groups or dataset.specimens) is None:
        raise InputError(
            f"{dataset.name}: a split must keep each specimen whole. Pass --specimen with a "
            "--metadata column, a regular expression, or 'image'."
        )
    sizes = Counter(groups)
    shares = {split: f / sum(fractions) for split, f in zip(SPLITS, fractions, strict=True) if f}
    if len(sizes) < len(shares):
        raise InputError(
            f"{dataset.name}: {counted(len(sizes), 'specimen')} cannot fill {len(shares)} splits. "
            "Label more specimens."
        )
    names = sorted(sizes)
    order = [names[index] for index in np.random.default_rng(seed).permutation(len(names))]
    filled, split_of = dict.fromkeys(shares, 0), {}
    for dealt, name in enumerate(order):
        empty = [split for split in shares if not filled[split]]
        choices = empty if len(empty) == len(order) - dealt else list(shares)
        # Sainte-Laguë's quotient, which favours neither the large splits nor the small.
        split_of[name] = min(choices, key=lambda s: (filled[s] + sizes[name] / 2) / shares[s])
        filled[split_of[name]] += sizes[name]
    pairs = zip(dataset.samples, groups, strict=True)
    return dataset.with_samples([msgspec.structs.replace(s, split=split_of[g]) for s, g in pairs])


def inseparable(dataset: Dataset) -> dict[str, str]:
    """The specimens that share a picture or part of one, each with the first of its group."""
    from scipy.cluster.hierarchy import DisjointSet

    from sclerobench.datasets.audit import compare_images, photograph_of

    if (specimens := dataset.specimens) is None:
        return {}
    merged, first_with = DisjointSet(specimens), dict[str, str]()
    compared = compare_images(dataset, specimens)
    for first, second in (*compared.copies, *compared.overlaps):
        merged.merge(specimens[first], specimens[second])
    for sample, specimen in zip(dataset.samples, specimens, strict=True):
        if photograph := photograph_of(sample):
            merged.merge(specimen, first_with.setdefault(photograph, specimen))
    groups = map(sorted, merged.subsets())
    if joined := {each: leader for leader, *others in groups for each in others}:
        pairs = [f"{each} with {leader}" for each, leader in sorted(joined.items())]
        notify(
            f"Kept {counted(len(joined), 'specimen')} with another that shows the same pixels: "
            f"{some_of(pairs, 3)}. If they are one specimen, correct --specimen, or intervals "
            "will be too narrow."
        )
    return joined
