"""What the models that are fitted to labelled pairs have in common."""

from collections.abc import Callable

import numpy as np
from msgspec import structs

from sclerobench.core.arrays import Array, Bools
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.images import read_image
from sclerobench.core.progress import track
from sclerobench.core.provenance import ModelInfo
from sclerobench.tasks.identity.annotations import SEARCH, Identities, Pairs
from sclerobench.tasks.identity.pairing import copy_for, draw_pairs

Describe = Callable[[Array], Array]


def at_even_odds(info: ModelInfo) -> ModelInfo:
    """These models score 0 where they are undecided. Validation data, if any, moves it later."""
    return structs.replace(info, threshold=0.0)


def identities_of(dataset: Dataset) -> Identities:
    if not isinstance(dataset.truth, Identities):
        raise InputError(f"This model learns from identities, which {dataset.name} does not hold.")
    if lost := [sample.id for sample in dataset.samples if sample.path is None]:
        raise InputError(f"{dataset.name}: no image for {some_of(lost)}. Pass --images.")
    return dataset.truth


def labelled_pairs(truth: Identities) -> tuple[Pairs, Bools]:
    """The balanced pairs, and whether each shows one individual."""
    pairs = draw_pairs(truth)
    pairs, names = pairs.rows(pairs.gap != SEARCH), np.array(truth.individuals())
    return pairs, names[pairs.first] == names[pairs.second]


def described(truth: Identities, describe: Describe, *, copies: bool = False) -> Array:
    """A row for each image, or for its turned copy."""
    rows = []
    for sample in track(truth.samples, "Describing images"):
        assert sample.path is not None
        image = read_image(sample.path)
        rows.append(describe(copy_for(sample.id, image) if copies else image))
    return np.stack(rows)
