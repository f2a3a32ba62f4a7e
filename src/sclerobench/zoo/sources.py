"""From what the user typed to a model to load. Nothing here trains or imports torch."""

from pathlib import Path

import msgspec

from sclerobench.catalog.cards import ModelCard
from sclerobench.catalog.lookup import (
    benchmark_card,
    card_folder,
    dataset_card,
    model_card,
    named_module,
)
from sclerobench.core.errors import InputError, NoWeightsError
from sclerobench.core.files import existing, hash_bytes, hash_file
from sclerobench.core.progress import notify
from sclerobench.core.provenance import ModelInfo, code_version
from sclerobench.core.settings import cache_folder, current_settings, on_cpu
from sclerobench.datasets.card_data import simulation_key
from sclerobench.zoo.checkpoints import is_ours, read_info
from sclerobench.zoo.configs import (
    config_path,
    custom_imports,
    fingerprint,
    graph_path,
    hash_config,
)
from sclerobench.zoo.model import Model, ModelSource

_OUR_BACKENDS = Path(__file__).with_name("backends")

_PICKLED = (".pth", ".pt", ".ckpt")


def trained_source(benchmark: str, spec: str | None) -> ModelSource:
    """A model file, or a zoo model with shipped or cached weights. None: the recommended one."""
    spec = spec or benchmark_card(benchmark).recommended
    if source := file_source(benchmark, spec):
        return source
    card = model_card(benchmark, spec)
    if source := card_source(card):
        return source
    if not (weights := cached_weights(card)).exists():
        raise NoWeightsError(
            f"{spec} has no weights yet. Train it first: bench run {benchmark} --model {spec}"
        )
    return checkpoint_source(weights)


def file_source(benchmark: str | None, spec: str) -> ModelSource | None:
    """The model in a checkpoint, an ONNX file or `X::FILE`; None if `spec` is none of these."""
    model, separator, weights = spec.partition("::")
    if separator:
        if Path(model).suffix == ".py":
            return external_source(existing(model), existing(weights))
        if benchmark is None:
            raise InputError(f"Name the benchmark that the model '{model}' belongs to.")
        return external_source(model_card(benchmark, model), existing(weights))
    suffix = Path(spec).suffix.lower()
    if suffix in _PICKLED:
        raise InputError(
            f"{existing(spec)}: say which network these weights belong to, as MODEL::{spec} or "
            f"CONFIG.py::{spec}. A config inside a checkpoint is code, and is never run."
        )
    if suffix == ".onnx":
        return onnx_source(existing(spec))
    if suffix != ".safetensors":
        return None
    source = checkpoint_source(existing(spec))
    if benchmark not in (None, source.info.benchmark):
        raise InputError(f"{spec} is a model for {source.info.benchmark}, not for {benchmark}.")
    return source


def card_source(card: ModelCard) -> ModelSource | None:
    """A model that ships its weights or never trains; None if it has to be trained first."""
    if card.weights:
        weights = existing(card_folder(card) / card.weights)
        if is_ours(weights):
            return _from_card(card, weights, read_info(weights))
        return _from_card(card, weights, _described(card, weights_hash=hash_file(weights)))
    if card.schedules:
        return None
    return _from_card(card, None, _described(card, weights_hash=None))


def checkpoint_source(path: Path) -> ModelSource:
    """One of our checkpoints, which names its model."""
    info = read_info(path)
    if info.benchmark is None:
        raise InputError(f"{path} does not name its benchmark. Give it as CONFIG.py::{path.name}.")
    card = model_card(info.benchmark, info.name)
    if info.config_hash not in (None, fingerprint(card, info.schedule)):
        notify(f"{path.name}: the config of {card.name} has changed since this was trained.")
    return _from_card(card, path, info)


def external_source(model: ModelCard | Path, weights: Path) -> ModelSource:
    """Someone else's weights, in a zoo model or in the config that the user names."""
    weights_hash = hash_file(existing(weights))
    # Our own checkpoints keep their history under any name, so that leakage is still seen.
    known = (
        read_info(weights) if is_ours(weights) else ModelInfo(name="", weights_hash=weights_hash)
    )
    if isinstance(model, ModelCard):
        if len(model.schedules) > 1 and known.schedule is None:
            # Anchors and input sizes are not among the tensors, so a misfit would go unseen.
            notify(
                f"{weights.name} is run with the config {config_path(model).name}. If it was "
                "trained with another, name that one as CONFIG.py::FILE."
            )
        info = msgspec.structs.replace(
            known,
            name=f"{model.name}::{weights.name}",
            benchmark=model.benchmark,
            config_hash=fingerprint(model, known.schedule),
        )
        return _from_card(model, weights, info)

    def load() -> Model:
        from sclerobench.zoo.backends import mmdet, mmseg
        from sclerobench.zoo.openmmlab.build import read_config, scope_of

        config = read_config(model)
        runs = mmseg.Segmenter if scope_of(config) == "mmseg" else mmdet.Detector
        return runs(config, weights)

    info = msgspec.structs.replace(
        known, name=f"{model.name}::{weights.name}", config_hash=hash_config(existing(model))
    )
    # A user's config is a program that may read anything, so its output is never cached.
    return ModelSource(info, load, cache_key=None)


def onnx_source(path: Path) -> ModelSource:
    def load() -> Model:
        from sclerobench.zoo.backends.onnx import OnnxModel

        return OnnxModel(path)

    info = ModelInfo(name=path.name, weights_hash=hash_file(existing(path)))
    # Large ONNX models keep their weights in further files, which that hash does not cover.
    return ModelSource(info, load, cache_key=None)


def object_source(model: Model) -> ModelSource:
    """A Python object with a `predict` method. Its `name`, if it has one, labels the results."""
    if isinstance(model, type) or not isinstance(model, Model):
        raise InputError(f"{model!r} is not a model: give an object with a predict(images) method.")
    info = ModelInfo(name=str(getattr(model, "name", type(model).__name__)))
    return ModelSource(info, lambda: model, cache_key=None)


def _described(card: ModelCard, weights_hash: str | None) -> ModelInfo:
    return ModelInfo(
        name=card.name,
        benchmark=card.benchmark,
        weights_hash=weights_hash,
        config_hash=hash_bytes(str(card.version), msgspec.json.encode(card.options)),
        threshold=card.threshold,
        trained_on=None if weights_hash else (),
    )


def _from_card(card: ModelCard, weights: Path | None, info: ModelInfo) -> ModelSource:
    def load() -> Model:
        model: Model = named_module("zoo.backends", card.backend).load(card, weights)
        return model

    modules = custom_imports(config_path(card, info.schedule)) if card.schedules else []
    only_our_code = (_OUR_BACKENDS / f"{card.backend.replace('-', '_')}.py").is_file() and all(
        module.startswith("sclerobench.") for module in modules
    )
    if not only_our_code or card.backend == "onnx":
        return ModelSource(info, load, cache_key=None)
    # The file's own bytes, and not the hash written in it, which damage would leave as it was.
    key = hash_bytes(
        hash_file(weights) if weights else "",
        msgspec.json.encode(card),
        fingerprint(card, info.schedule) if card.schedules else "",
        code_version(),
        current_settings().device or "",
    )
    return ModelSource(info, load, key, compact=on_cpu() and graph_path(card.backend).is_file())


def cached_weights(card: ModelCard, schedule: str = "quick", seed: int = 0) -> Path:
    """Where the cache keeps this model as trained on its benchmark's own training data."""
    data = dataset_card(benchmark_card(card.benchmark).training_data)
    key = hash_bytes(fingerprint(card, schedule), data.name, simulation_key(data))
    name = f"{card.name}-{schedule}-seed{seed}-{key}.safetensors"
    return cache_folder() / "weights" / card.benchmark / name
