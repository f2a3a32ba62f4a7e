"""From a config and a file of weights to a network that holds exactly those weights."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from mmengine.config import Config
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import MODELS

from sclerobench.core.errors import BenchError, InputError, some_of
from sclerobench.core.files import existing
from sclerobench.zoo import checkpoints
from sclerobench.zoo.openmmlab import strips, transforms  # noqa: F401  (registers them)
from sclerobench.zoo.openmmlab.compatibility import in_scope
from sclerobench.zoo.weights import read_pickled


class Weights(NamedTuple):
    tensors: dict[str, torch.Tensor]
    classes: tuple[str, ...]
    """Empty where the file does not name them."""


@contextmanager
def running(scope: str, failure: str) -> Iterator[None]:
    """Run what a config asks for. It is a program that can raise anything, told in one line."""
    try:
        with in_scope(scope):
            yield
    except BenchError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{failure}: {type(error).__name__}: {cause}") from error


def read_config(path: Path) -> Config:
    """Run a config. Only ever one that ships with us or that the user has named."""
    with running("mmengine", f"{path}: the config does not load"):
        config = Config.fromfile(existing(path))
    if "model" not in config:
        raise InputError(f"{path}: the config defines no `model`.")
    return config


def scope_of(config: Config) -> str:
    """'mmdet', 'mmseg', or 'mmengine' for a network that needs neither."""
    scope = config.get("default_scope") or ("mmseg" if "decode_head" in config.model else "mmdet")
    if scope not in ("mmdet", "mmseg", "mmengine"):
        raise InputError(f"{config.filename}: its scope is {scope}, not mmdet or mmseg.")
    return str(scope)


def sections_with(key: str, section: Any) -> Iterator[Any]:
    """Every dictionary, at any depth of a config, that has this key."""
    if isinstance(section, dict):
        if key in section:
            yield section
        section = list(section.values())
    if isinstance(section, list | tuple):
        for child in section:
            yield from sections_with(key, child)


def reporting_settings(config: Config) -> dict[str, Any]:
    """A detector's test settings for the boxes that it reports, and not for its proposals."""
    settings = config.model.get("test_cfg") or {}
    return dict(settings.get("rcnn", settings) if isinstance(settings, dict) else {})


def set_class_count(config: Config, count: int) -> None:
    """Size the heads. A segmenter's config is left alone: masks have one class."""
    if scope_of(config) != "mmseg":
        for section in sections_with("num_classes", config.model):
            section["num_classes"] = count


def drop_pretraining(config: Config) -> None:
    """For when all the weights come from a file, so that nothing is downloaded."""
    for section in sections_with("init_cfg", config.model):
        section["init_cfg"] = None
    for section in sections_with("pretrained", config.model):
        section["pretrained"] = False if section["pretrained"] is True else None


def build_network(config: Config) -> Any:
    """The config's model, with its weights not yet initialised."""
    if "data_preprocessor" in config:
        config.model.setdefault("data_preprocessor", config.data_preprocessor)
    with running(scope_of(config), f"{config.filename}: the model cannot be built"):
        return revert_sync_batchnorm(MODELS.build(config.model))


def read_weights(path: Path) -> Weights:
    """From our checkpoints, mmengine's, or a bare state dictionary. Any config inside is unread."""
    if path.suffix.lower() == ".safetensors":
        arrays = checkpoints.read_tensors(path)
        classes = checkpoints.read_classes(path) if checkpoints.is_ours(path) else ()
        return Weights({name: torch.from_numpy(array) for name, array in arrays.items()}, classes)
    saved = read_pickled(path)
    tensors = _inside(saved, "state_dict") or saved
    if not isinstance(tensors, Mapping) or not all(map(torch.is_tensor, tensors.values())):
        raise InputError(f"{path}: it holds no weights of a network (no state dictionary).")
    names = _inside(saved, "meta", "dataset_meta", "classes") or _inside(saved, "meta", "CLASSES")
    return Weights(
        {str(name).removeprefix("module."): tensor for name, tensor in tensors.items()},
        as_names(names),
    )


def load_exactly(network: Any, tensors: Mapping[str, torch.Tensor], path: Path) -> None:
    """mmengine only warns of a misfit, and would leave random weights to be scored."""
    shapes = {name: tensor.shape for name, tensor in network.state_dict().items()}
    faults = {
        # That counter only matters to training, and older checkpoints lack it.
        "missing": [n for n in shapes if n not in tensors and "num_batches_tracked" not in n],
        "unexpected": [n for n in tensors if n not in shapes],
        "of another shape": [n for n in tensors if n in shapes and tensors[n].shape != shapes[n]],
    }
    found = [
        f"{len(names)} {what} ({some_of(names, 2)})" for what, names in faults.items() if names
    ]
    if found:
        raise InputError(
            f"{path}: its tensors do not fit the model: {'; '.join(found)}. "
            "Name the config that it was trained with, as CONFIG.py::FILE."
        )
    # Some layers rename the keys of a dictionary that lacks their version, as if it were old.
    state = network.state_dict()
    state.update(tensors)
    network.load_state_dict(state)


def as_names(classes: object) -> tuple[str, ...]:
    """Class names as configs give them. `("ring")` is a common slip for `("ring",)`."""
    if isinstance(classes, str):
        return (classes,)
    return tuple(map(str, classes)) if isinstance(classes, list | tuple) else ()


def name_outputs(classes: tuple[str, ...], count: int) -> tuple[str, ...]:
    """Heads are often left at COCO's 80 outputs for a data set of fewer classes."""
    return (*classes, *(f"unnamed class {index}" for index in range(len(classes), count)))


def _inside(saved: Any, *keys: str) -> Any:
    for key in keys:
        saved = saved.get(key) if isinstance(saved, Mapping) else None
    return saved
