"""Whether a contender has seen the images or the specimens that it is scored on."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from sclerobench.catalog.cards import DatasetCard
from sclerobench.catalog.lookup import card_names, dataset_card
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import counted, some_of
from sclerobench.core.provenance import TrainingData
from sclerobench.tasks.task import task_of


class Leakage(msgspec.Struct, frozen=True):
    status: Literal["none", "found", "not checked"]
    detail: str
    images: tuple[str, ...] = ()
    """The ids of the scored images that it has seen, or whose specimen it has."""


def describe_training(dataset: Dataset) -> TrainingData:
    """What a checkpoint keeps of a data set that it learnt from."""
    return TrainingData(
        name=dataset.name,
        simulated=dataset.simulated,
        images=tuple(sorted({each for hashes in _hashes(dataset) for each in hashes})),
        specimens=tuple(sorted({each.specimen for each in dataset.samples if each.specimen})),
    )


def check_recorded(dataset: Dataset, trained_on: Sequence[TrainingData] | None) -> Leakage:
    """Against what a checkpoint recorded. Specimen names count only within one data set."""
    if trained_on is None:
        return Leakage("not checked", "its training data is unknown (give --trained-on)")
    if not trained_on:
        return Leakage("none", "it is not trained")
    images = {each for data in trained_on for each in data.images}
    source = _source(dataset.name)
    specimens = {x for data in trained_on if _source(data.name) == source for x in data.specimens}
    leakage = _check(dataset, images, specimens, set())
    elsewhere = {each for data in trained_on if not data.simulated for each in data.specimens}
    namesakes = sorted(elsewhere.intersection(dataset.specimens or ()))
    if leakage.status == "none" and namesakes:
        # Folders called train/ and test/ are two data sets to us, and may be one to the user.
        detail = (
            f"no image is among its training data, but that has specimens of the same names "
            f"({some_of(namesakes, 3)}). If they are the same ones, give --trained-on"
        )
        return Leakage("not checked", detail)
    return leakage


def check_declared(dataset: Dataset, training: Dataset) -> Leakage:
    """Against data that the user names, and so names in the same way as the scored data."""
    seen = describe_training(training)
    can_hash = all(_hashes(training)) and all(_hashes(dataset))
    names = set() if can_hash else {sample.id for sample in training.samples}
    # Where each image is its own specimen, equal names such as 001 prove nothing.
    specimens = set(seen.specimens) - {each.id for each in training.samples if can_hash}
    return _check(dataset, set(seen.images), specimens, names)


def _source(name: str) -> str:
    """The data set whose specimens these are: a split's whole, or what a derived set is made of."""
    name = name.partition(":")[0]
    return (name in card_names(DatasetCard) and dataset_card(name).files_of) or name


def _check(dataset: Dataset, seen: set[str], specimens: set[str], names: set[str]) -> Leakage:
    samples = dataset.samples
    # Hashing reads every image, which is wasted on a model that has recorded none.
    hashes = _hashes(dataset) if seen else [()] * len(samples)
    same_image = [
        sample.id
        for sample, own in zip(samples, hashes, strict=True)
        if sample.id in names or not seen.isdisjoint(own)
    ]
    same_specimen = [each.id for each in samples if each.specimen in specimens]
    backgrounds = {samples[index].id for index in dataset.truth.backgrounds}
    if same_image and backgrounds.issuperset(same_image) and not (same_specimen or names):
        return Leakage("none", "only images with no marks are among its training data")
    if same_image:
        detail = f"it was trained or tuned on {counted(len(same_image), 'image')} of this set"
    elif same_specimen:
        detail = (
            f"it was trained or tuned on the specimens of {counted(len(same_specimen), 'image')}"
        )
    elif names or specimens or all(own or x.path for x, own in zip(samples, hashes, strict=True)):
        return Leakage("none", "no image or specimen of this set is among its training data")
    else:
        return Leakage("not checked", "the images are not here to compare (give --images)")
    leaked = tuple(dict.fromkeys([*same_image, *same_specimen]))
    return Leakage("found", f"{detail} ({some_of(same_image or same_specimen, 3)})", leaked)


def _hashes(dataset: Dataset) -> list[tuple[str, ...]]:
    return task_of(dataset.truth).input_hashes(dataset.truth)
