"""Every adjustment that mmengine, mmcv-lite, mmdet and mmseg need to run on today's torch."""

import io
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import torch
import torchvision

import sclerobench.core.opencv  # noqa: F401  (mmengine imports OpenCV, whose failure we explain)
from sclerobench.core.errors import SetupError
from sclerobench.zoo.weights import read_pickled


def install() -> None:
    """Apply the adjustments to this process."""
    _stand_in_for_compiled_operators()
    _find_packaged_configs()
    _never_unpickle_code()
    _index_on_any_device()


@contextmanager
def in_scope(scope: str) -> Iterator[None]:
    """Resolve type names in 'mmdet' or 'mmseg', and keep their chatter off standard output."""
    from mmengine.registry import DefaultScope

    with (
        DefaultScope.overwrite_default_scope(scope),
        redirect_stdout(_Discard()),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        yield


class _Discard(io.TextIOBase):
    """Never closed, since mmengine's loggers keep whichever stream they first saw."""

    def write(self, text: str) -> int:
        return len(text)


class _Operators(ModuleType):
    """Takes the place of `mmcv._ext`, which only a compiled mmcv has."""

    @staticmethod
    def nms(boxes: torch.Tensor, scores: torch.Tensor, iou_threshold: float, offset: int) -> Any:
        grown = boxes + boxes.new_tensor([0, 0, offset, offset])
        return torchvision.ops.nms(grown, scores, iou_threshold)

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)

        def missing(*_: object, **__: object) -> NoReturn:
            raise SetupError(
                f"This model needs mmcv's compiled operator '{name}'. Build the full mmcv in "
                "place of mmcv-lite, or score the model's saved predictions."
            )

        return missing


def _stand_in_for_compiled_operators() -> None:
    if find_spec("mmcv._ext"):
        return
    operators = sys.modules["mmcv._ext"] = _Operators("mmcv._ext")
    operators.__spec__ = ModuleSpec("mmcv._ext", None)
    from mmcv.ops import RoIAlign

    # On the class, so that stock configs work unedited. Instances set the name in __init__.
    RoIAlign.use_torchvision = property(lambda self: self.pool_mode == "avg", lambda *_: None)


def _find_packaged_configs() -> None:
    """mmengine resolves `_base_ = "mmdet::..."` through pkg_resources, which no longer exists."""
    from mmengine.config import config

    def folder(package: str) -> str | None:
        spec = find_spec({"mmsegmentation": "mmseg"}.get(package, package))
        return str(Path(spec.origin).parent) if spec and spec.origin else None

    config.is_installed = lambda package: folder(package) is not None
    config.get_installed_path = folder


def _index_on_any_device() -> None:
    """mmengine selects instances only by a tensor on the CPU or on CUDA, and asserts on Apple's."""
    from mmengine.structures import InstanceData

    stock = InstanceData.__getitem__

    def select(self: object, index: Any) -> Any:
        return stock(self, index.cpu() if getattr(index, "is_mps", False) else index)

    InstanceData.__getitem__ = select


def _never_unpickle_code() -> None:
    """Make `load_from` and `init_cfg` read files and downloads as data only."""
    from mmengine.runner import checkpoint

    def load_local(filename: str, map_location: object = None) -> Any:
        return read_pickled(Path(filename).expanduser())

    checkpoint.CheckpointLoader.register_scheme("", load_local, force=True)
    checkpoint.load_url = partial(torch.hub.load_state_dict_from_url, weights_only=True)
