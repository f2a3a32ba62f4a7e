"""From what the user typed to a model that is ready to run. Nothing here trains."""

from pathlib import Path

from sclerobench.catalog.cards import ModelCard
from sclerobench.catalog.lookup import benchmark_card, dataset_card, model_card
from sclerobench.core.errors import InputError
from sclerobench.core.files import existing, hash_bytes
from sclerobench.core.folders import cache_folder
from sclerobench.datasets.simulated import simulation_key
from sclerobench.zoo import sources
from sclerobench.zoo.configs import fingerprint
from sclerobench.zoo.model import ModelSource

_PICKLED = (".pth", ".pt", ".ckpt")


def cached_weights(card: ModelCard, schedule: str = "quick", seed: int = 0) -> Path:
    """Where the cache keeps this model as trained on its benchmark's own training data."""
    data = dataset_card(benchmark_card(card.benchmark).training_data)
    key = hash_bytes(fingerprint(card, schedule), data.name, simulation_key(data))
    name = f"{card.name}-{schedule}-seed{seed}-{key}.safetensors"
    return cache_folder() / "weights" / card.benchmark / name


def file_source(benchmark: str | None, spec: str) -> ModelSource | None:
    """The model in a checkpoint, an ONNX file or `X::FILE`; None if `spec` is none of these."""
    model, separator, weights = spec.partition("::")
    if separator:
        if Path(model).suffix == ".py":
            return sources.external_source(existing(model), existing(weights))
        if benchmark is None:
            raise InputError(f"'{model}' is a model of which benchmark? Name one, or a config.")
        return sources.external_source(model_card(benchmark, model), existing(weights))
    suffix = Path(spec).suffix.lower()
    if suffix in _PICKLED:
        raise InputError(
            f"{existing(spec)}: say which network these weights belong to, as MODEL::{spec} or "
            f"CONFIG.py::{spec}. A config inside a checkpoint is code, and is never run."
        )
    if suffix == ".onnx":
        return sources.onnx_source(existing(spec))
    if suffix != ".safetensors":
        return None
    source = sources.checkpoint_source(existing(spec))
    if benchmark not in (None, source.info.benchmark):
        raise InputError(f"{spec} is a model for {source.info.benchmark}, not for {benchmark}.")
    return source


def trained_source(benchmark: str, spec: str | None) -> ModelSource:
    """A model file, or a zoo model with shipped or cached weights. None: the recommended one."""
    spec = spec or benchmark_card(benchmark).recommended
    if source := file_source(benchmark, spec):
        return source
    card = model_card(benchmark, spec)
    if source := sources.card_source(card):
        return source
    if not (weights := cached_weights(card)).exists():
        raise InputError(
            f"{spec} has no weights yet. Train it first: bench run {benchmark} --model {spec}"
        )
    return sources.checkpoint_source(weights)
