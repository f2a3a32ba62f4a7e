"""Where a result came from: the model, its training data, and the version of our code."""

import re
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import msgspec

from sclerobench.core.files import hash_bytes

_PACKAGE = Path(__file__).parents[1]
_COMPUTING = ("core", "stats", "datasets", "tasks", "zoo", "measure")
# A docstring or a comment. Other strings are matched too, and kept, since they may hold a '#'.
_PROSE = re.compile(
    rb'''\n *""".*?"""|#[^\n]*|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')''', re.DOTALL
)
_LIBRARIES = (
    *("sclerobench", "numpy", "scipy", "onnxruntime"),
    *("torch", "timm", "mmdet", "mmsegmentation", "mmengine"),
)


class TrainingData(msgspec.Struct, frozen=True, omit_defaults=True):
    """One data set that a model learnt or was tuned on: enough to detect leakage."""

    name: str
    simulated: bool = False
    images: tuple[str, ...] = ()
    """Content hashes, from `images.image_hashes`."""
    specimens: tuple[str, ...] = ()


class ModelInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is known about a contender without running it. None means not known."""

    name: str
    benchmark: str | None = None
    weights_hash: str | None = None
    config_hash: str | None = None
    parameters: int | None = None
    schedule: str | None = None
    seed: int | None = None
    pretraining: str | None = None
    threshold: float | None = None
    """The score from which a detection counts, chosen on validation data."""
    score_floor: float | None = None
    """The lowest score that the model reports."""
    trained_on: tuple[TrainingData, ...] | None = None
    """Empty for a model that needs no training."""


@cache
def code_version() -> str:
    """Changes with our code, our version and the libraries', but not with comments."""
    files = (file for name in _COMPUTING for file in sorted((_PACKAGE / name).rglob("*.py")))
    code = (_without_comments(file.read_bytes()) for file in files)
    return hash_bytes(*code, repr(library_versions()))


@cache
def library_versions() -> dict[str, str]:
    """Ours, and those of the libraries that a result depends on. A light install has fewer."""
    found = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def _without_comments(source: bytes) -> bytes:
    """By a pattern, since parsing all the code would add a second to a cold start."""
    return b"\n".join(
        filter(None, map(bytes.rstrip, _PROSE.sub(rb"\1", b"\n" + source).splitlines()))
    )
