"""Dilated convolutions along the circuli. One definition runs on numpy and trains on torch."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from sclerobench.core.arrays import Array, Floats

FIRST_MARINE, ANNULUS, RIVER_ANNULUS = MARKS = range(3)
_INPUTS = 7
_DILATIONS = (1, 2, 4, 8, 16, 1)
_SEES_THE_WHOLE = 3
"""The layer that is given the mean over all circuli."""
_HIDDEN = 48


class Outputs(NamedTuple):
    """Logits, with a row for each series."""

    marks: Any
    """Shape (series, circuli, `MARKS`). Series end together, so padding comes first."""
    winters: Any
    """Shape (series, ages)."""
    river_winters: Any
    unmarked: Any
    """That the last winter is at the very edge, and has no annulus."""
    foreign: Any
    """That the series is not of this kind of fish."""


def initial_weights(
    rng: np.random.Generator, width: int, covariates: int, ages: int
) -> dict[str, Array]:
    answers = 2 * ages + 2
    shapes = {
        "stem": (_INPUTS, width),
        **{f"convolve{layer}": (3 * width, width) for layer in range(len(_DILATIONS))},
        **{f"mix{layer}": (width, width) for layer in range(len(_DILATIONS))},
        "whole": (width, width),
        "marks": (width, len(MARKS)),
        "pooled": (3 * width + covariates, _HIDDEN),
        "head": (_HIDDEN, answers),
        "direct": (covariates, answers),
    }
    weights = {}
    for name, shape in shapes.items():
        # Small additions keep a residual network stable with no normalising layers.
        gain = 0.4 if name.startswith(("mix", "marks", "direct")) else 1
        weights[f"{name}.weight"] = rng.normal(0, gain / shape[0] ** 0.5, shape)
        weights[f"{name}.bias"] = np.full(shape[1], -4.0 if name == "marks" else 0.0)
    return {name: each.astype(np.float32) for name, each in weights.items()}


def encoded(series: Sequence[Floats]) -> Array:
    """Shape (series, circuli, inputs). No input changes with the magnification."""
    batch = np.zeros((len(series), max(*_DILATIONS, *map(len, series)), _INPUTS), np.float32)
    for row, positions in zip(batch, series, strict=True):
        gaps = np.diff(positions)
        # Weighted by width, the level is that of the fast growth, however long the river years.
        level = np.log(gaps) @ gaps / gaps.sum()
        # The gap from the focus is left out, since readers often miss the first circuli.
        logs = (np.log(gaps) - level).clip(-2.5, 1.5)
        padded = np.concatenate([logs[:1], logs[:1], logs, logs[-1:]])
        before, own, after = padded[:-2], padded[1:-1], padded[2:]
        median = np.maximum(np.minimum(before, own), np.minimum(np.maximum(before, own), after))
        to_edge = np.arange(len(positions))[::-1]
        row[-len(positions) :].T[:] = (
            2 * own,
            2 * median,
            2 * positions / positions[-1] - 1,
            np.exp(-to_edge / 4),
            to_edge / 40,
            (positions[-1] - positions) / np.exp(level) / 30,
            np.ones(len(positions)),
        )
    return batch


def forward(weights: Mapping[str, Any], batch: Any, covariates: Any, xp: ModuleType) -> Outputs:
    """`xp` is numpy or torch, to match the arrays."""

    def linear(name: str, values: Any) -> Any:
        return values @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    present, length = batch[..., -1:], batch.shape[1]
    state = linear("stem", batch) * present
    for layer, dilation in enumerate(_DILATIONS):
        margin = xp.zeros_like(state[:, :dilation])
        padded = xp.concatenate([margin, state, margin], 1)
        taps = xp.concatenate([padded[:, :length], state, padded[:, 2 * dilation :]], -1)
        change = linear(f"convolve{layer}", taps)
        if layer == _SEES_THE_WHOLE:
            change = change + linear("whole", state.sum(1) / present.sum(1))[:, None]
        state = state + linear(f"mix{layer}", change.clip(min=0)) * present
    active = state.clip(min=0)
    pooled = xp.concatenate([active.sum(1) / 50, xp.amax(active, 1), state[:, -1], covariates], 1)
    answers = linear("head", linear("pooled", pooled).clip(min=0)) + linear("direct", covariates)
    ages = answers.shape[1] // 2 - 1
    return Outputs(
        linear("marks", state), answers[:, :ages], answers[:, ages:-2], *answers[:, -2:].T
    )
