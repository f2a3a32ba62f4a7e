"""Simulated data sets, made once and kept in the cache."""

import shutil
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import structs

from sclerobench.catalog.cards import DatasetCard
from sclerobench.catalog.lookup import named_module
from sclerobench.core.codec import decode_annotations, encode
from sclerobench.core.dataset import Dataset
from sclerobench.core.files import hash_bytes, write_file
from sclerobench.core.progress import notify
from sclerobench.core.settings import cache_folder, locked


def simulation_key(card: DatasetCard) -> str:
    """Stands for the data without making it: a card's version fixes what it simulates."""
    recipe = msgspec.json.encode([card.simulator, card.version, card.options], order="sorted")
    return hash_bytes(recipe)


def simulated_dataset(card: DatasetCard, split: str) -> Dataset:
    """One split ('train', 'val' or 'test') of a simulator's card."""
    folder = cache_folder() / "simulated" / f"{card.name}-{simulation_key(card)}" / split
    index = folder.with_suffix(".json")
    with locked(folder):
        if not (index.exists() and folder.is_dir()):
            notify(f"Simulating the {split} split of {card.name}. It is kept for later runs.")
            _simulate(card, split, folder, index)
    stored = msgspec.json.decode(index.read_bytes())
    dataset = Dataset(
        name=card.name,
        simulated=True,
        truth=decode_annotations(stored["truth"]),
        labellers={name: decode_annotations(each) for name, each in stored["labellers"].items()},
    )
    return dataset.with_samples(
        [structs.replace(each, path=folder / (each.path or "")) for each in dataset.samples]
    )


def _simulate(card: DatasetCard, split: str, folder: Path, index: Path) -> None:
    index.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    simulator = named_module("datasets.simulators", card.simulator or "")
    made: Dataset = simulator.simulate(split, folder, **card.options)
    # Relative paths let a cache be moved, or restored by a CI job.
    samples = tuple(
        structs.replace(each, path=each.path and each.path.relative_to(folder))
        for each in made.samples
    )
    stored = {
        "truth": encode(replace(made.truth, samples=samples)),
        "labellers": {name: encode(marks) for name, marks in made.labellers.items()},
    }
    write_file(index, msgspec.json.encode(stored))
