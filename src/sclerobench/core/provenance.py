"""Where a result came from: the model, its training data, and the version of our code."""

import re
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal

import msgspec

from sclerobench.core.files import hash_bytes

_PACKAGE = Path(__file__).parents[1]
_COMPUTING = ("core", "stats", "datasets", "tasks", "zoo", "measure")
# A docstring or a comment. Other strings are matched too, and kept, since they may hold a '#'.
_PROSE = re.compile(
    rb'''\n *+"""[^"]*+(?:"(?!"")[^"]*+)*+"""|#[^\n]*+'''
    rb"""|"([^"\\\n]*+(?:\\.[^"\\\n]*+)*+")|'([^'\\\n]*+(?:\\.[^'\\\n]*+)*+')"""
)
_LIBRARIES = (
    *("sclerobench", "numpy", "scipy", "onnxruntime"),
    *("torch", "timm", "mmdet", "mmsegmentation", "mmengine"),
)

Outcome = Literal["failed", "unproven", "passed"]


class TrainingData(msgspec.Struct, frozen=True, omit_defaults=True):
    """One data set that a model learnt or was tuned on: enough to detect leakage."""

    name: str
    simulated: bool = False
    images: tuple[str, ...] = ()
    """Content hashes, from `images.image_hashes`."""
    specimens: tuple[str, ...] = ()


class TrainingCheck(msgspec.Struct, frozen=True, omit_defaults=True):
    """A trained model beside the trivial answer."""

    outcome: Outcome
    """'unproven' is a good score on data that cannot confirm it."""
    metric: str
    value: float
    trivial: float
    answer: str
    """What the trivial answer is."""
    held_out: bool = True
    """False where there were no validation data, so that the training data were scored."""
    control: str | None = None
    """All that the model was shown, if it is a control and so ought to fail."""

    @property
    def is_failure(self) -> bool:
        return self.outcome == "failed" and not self.control

    @property
    def is_warning(self) -> bool:
        """Whether anyone who uses or scores the model must be told."""
        return self.outcome != ("failed" if self.control else "passed")

    def sentence(self, model: str) -> str:
        scores = (
            f"On the {'validation' if self.held_out else 'training'} data its {self.metric} is "
            f"{self.value:.2f}, against {self.trivial:.2f} for {self.answer}."
        )
        if self.control and self.is_warning:
            differ = "differ" if self.outcome == "passed" else "may differ"
            return (
                f"The control '{model}' sees only {self.control}, and still beats the commonest "
                f"class. {scores} The classes {differ} in how they were photographed, so any "
                "model may learn that and fail on new images. Photograph all classes alike, or "
                "cut the specimens out."
            )
        if self.control:
            return f"A control that sees only {self.control} found no clear sign of the classes."
        if self.outcome == "failed":
            return (
                f"The training of {model} failed: it is no better than the trivial answer, beyond "
                f"what chance can give. {scores}"
            )
        if self.outcome == "unproven":
            return f"It is not known whether {model} works on new specimens. {scores}"
        return f"{model} passed its check. {scores}"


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
    steps: int | None = None
    """Of its training, which early stopping may have cut short."""
    threshold: float | None = None
    """The score from which a detection counts, chosen on validation data."""
    score_floor: float | None = None
    """The lowest score that the model reports."""
    object_size: float | None = None
    """In pixels, of the smaller objects that it learnt from: how closely it must look."""
    trained_on: tuple[TrainingData, ...] | None = None
    """Empty for a model that needs no training."""
    check: TrainingCheck | None = None

    @property
    def saw_only_simulated(self) -> bool:
        return bool(self.trained_on) and all(each.simulated for each in self.trained_on or ())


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
    code = b"".join(filter(None, _PROSE.split(b"\n" + source)))
    return b"\n".join(filter(None, map(bytes.rstrip, code.splitlines())))
