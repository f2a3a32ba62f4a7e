"""A hierarchical GAM: one curve that several groups share, and each group's departure from it.

It is model GS of Pedersen et al. 2019 (doi:10.7717/peerj.6876) on P-splines, with the smoothing
chosen by REML through Fellner-Schall steps (Wood and Fasiolo 2017, doi:10.1111/biom.12666).
"""

from dataclasses import dataclass

import numpy as np

from sclerobench.core.arrays import Floats, Ints

SHARED_SPLINES = 44
GROUP_SPLINES = 5
FEWEST_POINTS = 10
_TAIL_DEGREES = 4
_REWEIGHTINGS = 3
_MOST_STEPS = 200
_PENALTY_RANGE = (1e-4, 1e7)


@dataclass(frozen=True)
class Curve:
    """The mean of the groups' curves on a grid, with its Bayesian standard error."""

    fit: Floats
    error: Floats


def hierarchical_smooth(
    x: Floats, y: Floats, group: Ints, grid: Floats, *, robust: bool = True
) -> Curve:
    """Smooth y on x, both x and `grid` from 0 to 1. Groups are numbered from 0.

    With `robust`, points are reweighted as if their errors had Student's long tails.
    """
    groups = int(group.max()) + 1
    members = np.eye(groups)[group]
    design = _design(x, members)
    penalties = _penalties(groups)
    coefficients, covariance, strengths = _reml(
        design, y, np.ones(len(y)), penalties, np.ones(len(penalties))
    )
    for _ in range(_REWEIGHTINGS if robust else 0):
        residuals = y - design @ coefficients
        squared = (residuals / max(1.4826 * float(np.median(np.abs(residuals))), 1e-6)) ** 2
        weights = (_TAIL_DEGREES + 1) / (_TAIL_DEGREES + squared)
        coefficients, covariance, strengths = _reml(design, y, weights, penalties, strengths)
        # The weights come from the data, so the plain errors are too small: Huber's correction.
        slope = np.mean(weights * (_TAIL_DEGREES - squared) / (_TAIL_DEGREES + squared))
        inflation = np.average(weights, weights=weights * squared + 1e-12) * weights.mean()
        covariance = covariance * inflation / slope**2
    on_grid = _design(grid, np.full((len(grid), groups), 1 / groups))
    return Curve(on_grid @ coefficients, np.sqrt(np.sum(on_grid @ covariance * on_grid, axis=1)))


def _splines(x: Floats, count: int) -> Floats:
    """Cubic B-splines on even knots over 0 to 1."""
    distance = np.abs(x[:, None] * (count - 3) - np.arange(-1, count - 1))
    values: Floats = (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
    return values


def _design(x: Floats, members: Floats) -> Floats:
    shared = _splines(x, SHARED_SPLINES)
    if members.shape[1] == 1:
        return shared
    own = members[:, :, None] * _splines(x, GROUP_SPLINES)[:, None]
    return np.hstack([shared, own.reshape(len(x), -1)])


def _penalties(groups: int) -> list[tuple[Floats, int]]:
    """With their ranks: the shared curve's bends, the groups' slopes, and the groups' levels."""
    bends = np.diff(np.eye(SHARED_SPLINES), 2, axis=0)
    if groups == 1:
        return [(bends.T @ bends, len(bends))]
    slopes = np.kron(np.eye(groups), np.diff(np.eye(GROUP_SPLINES), axis=0))
    levels = np.kron(np.eye(groups), np.ones(GROUP_SPLINES) / GROUP_SPLINES)
    roots = [
        np.pad(bends, ((0, 0), (0, groups * GROUP_SPLINES))),
        *(np.pad(each, ((0, 0), (SHARED_SPLINES, 0))) for each in (slopes, levels)),
    ]
    return [(root.T @ root, len(root)) for root in roots]


def _reml(
    design: Floats, y: Floats, weights: Floats, penalties: list[tuple[Floats, int]], start: Floats
) -> tuple[Floats, Floats, Floats]:
    """The coefficients, their covariance, and each penalty's strength."""
    matrices, ranks = np.array([each for each, _ in penalties]), [rank for _, rank in penalties]
    weighted = design.T * weights
    gram, projection = weighted @ design, weighted @ y
    strengths = start
    for _ in range(_MOST_STEPS):
        inverse = np.linalg.inv(gram + np.tensordot(strengths, matrices, 1))
        coefficients = inverse @ projection
        freedom = len(y) - np.sum(inverse * gram)
        variance = max(weights @ (y - design @ coefficients) ** 2 / max(freedom, 1), 1e-12)
        # The penalties act on separate directions, so each one's share of the rank is its own.
        used = ranks - strengths * np.sum(inverse * matrices, axis=(1, 2))
        roughness = np.maximum(matrices @ coefficients @ coefficients, 1e-300)
        updated = np.clip(variance * np.maximum(used, 1e-9) / roughness, *_PENALTY_RANGE)
        # A penalty that has all but removed its term may grow for ever, to no effect.
        settled = np.all(np.abs(np.log(updated / strengths)) * np.minimum(used, 1) < 1e-3)
        strengths = updated
        if settled:
            break
    return coefficients, inverse * variance, strengths
