"""Where a result came from: the model, its training data, and the version of our code."""

import ast
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec

from sclerobench.core.files import hash_bytes, write_file
from sclerobench.core.settings import cache_folder

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("sclerobench", "mmdet", "mmsegmentation", "numpy", "scipy", "timm", "torch")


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
def code_version(*packages: str) -> str:
    """Changes with these subpackages, our version and the libraries', but not with comments."""
    sources = [
        file.read_bytes() for name in packages for file in sorted((_PACKAGE / name).rglob("*.py"))
    ]
    # Parsing takes a third of a second, so its outcome is kept.
    kept = cache_folder() / "code" / hash_bytes(*sources)
    if not kept.exists():
        write_file(kept, hash_bytes(*map(_without_comments, sources)), overwrite=True)
    return hash_bytes(kept.read_bytes(), *map(version, _LIBRARIES))


def _without_comments(source: bytes) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [each for each in node.body if not _is_docstring(each)]
    return ast.dump(tree)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
