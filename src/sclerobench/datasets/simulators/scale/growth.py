"""A fish's life, as the spacings of its circuli along the scale's longest radius.

Lengths are in scale units: one is a pixel at the magnification of Hanson et al. 2024.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sclerobench.core.arrays import Floats

_CIRCULI_A_SEA_YEAR = (31, 25, 21, 17, 14, 12)
_UNITS_A_MM = 370
BEYOND_THE_NARROWEST = 4
"""Readers mark the outer end of a winter band, this many circuli beyond its middle."""


class Stage(NamedTuple):
    """One part of a salmon's life, averaged over real fish."""

    circuli: float
    circuli_sd: float
    profile: tuple[float, ...]
    """The log of the spacing over the fish's mean at sea, at even steps through the stage."""
    level_sd: float
    """Between fish, of the stage's mean log spacing."""
    noise_sd: float
    """Between circuli."""


# From the training years of salmon-carlin-circuli: python scripts/check_annuli.py growth
TAGGED_STAGES = {
    "river": Stage(
        45.1,
        10.5,
        (-0.87, -0.94, -0.91, -0.83, -0.75, -0.73, -0.73, -0.69, -0.62, -0.45),
        0.13,
        0.27,
    ),
    "first year": Stage(
        28.2, 4.5, (-0.28, -0.02, 0.05, 0.09, 0.13, 0.07, -0.06, -0.2, -0.23, -0.23), 0.04, 0.2
    ),
    "second year": Stage(
        24.0, 3.4, (-0.18, 0.06, 0.14, 0.13, 0.11, 0.09, 0.02, -0.12, -0.24, -0.28), 0.05, 0.17
    ),
    "last spring": Stage(
        5.0, 2.7, (-0.26, -0.16, -0.1, -0.08, -0.07, -0.08, -0.08, -0.11, -0.14, -0.17), 0.12, 0.15
    ),
    "last summer": Stage(
        14.0, 3.2, (-0.17, -0.07, 0.01, 0.06, 0.1, 0.1, 0.09, 0.06, 0.04, -0.01), 0.08, 0.19
    ),
}
TAGGED_SEA_SPACING_MM = (0.054, 0.1)
"""The mean between fish, and the standard deviation of its logarithm."""


@dataclass(frozen=True, eq=False)
class LifeHistory:
    """Any life history is one of these: the rest of the simulator reads nothing else."""

    focus_radius: float
    spacings: Floats
    """One a circulus: its distance from the one before. The first rings the focus."""
    river_circuli: int
    river_winters: tuple[int, ...]
    """The circulus at the middle of each winter band in fresh water."""
    sea_winters: tuple[int, ...]


def wild_growth(rng: np.random.Generator, winters_at_sea: int | None = None) -> LifeHistory:
    """A salmon that smolts after years in a river or, one time in five, leaves as a fry."""
    leaves_as_fry = rng.random() < 0.2
    usual = rng.integers(2, 6) if leaves_as_fry else rng.choice([1, 2, 3], p=[0.5, 0.4, 0.1])
    sea_years = int(usual) if winters_at_sea is None else winters_at_sea
    river_years = 0 if leaves_as_fry else int(rng.choice([1, 2, 3], p=[0.15, 0.55, 0.3]))

    river_summer = rng.uniform(6.5, 11)
    river_lengths = np.round(rng.uniform(15, 28) * rng.dirichlet(np.full(river_years or 1, 20)))
    river, river_winters = _seasons(
        rng, river_lengths[:river_years], river_summer, rng.uniform(0.55, 0.75), extra=2
    )

    sea_summer = rng.uniform(12, 19) if leaves_as_fry else rng.uniform(19, 30)
    usual_lengths = np.take(_CIRCULI_A_SEA_YEAR, np.arange(sea_years), mode="clip")
    sea_lengths = np.round(usual_lengths * rng.uniform(0.8, 1.2, sea_years))
    sea, sea_winters = _seasons(
        rng, sea_lengths, sea_summer, rng.uniform(0.42, 0.66), extra=int(rng.integers(6, 20))
    )
    # Growth takes a few circuli to pick up after the fish reaches the sea.
    start = 0.75 * sea_summer if leaves_as_fry else 1.3 * river_summer
    sea += (start - sea[0]) * np.exp(-np.arange(len(sea)) / rng.uniform(1.5, 6))
    if rng.random() < 0.25:
        # A summer check: a slowing that is briefer and shallower than a winter.
        check = rng.uniform(0.35, 0.6) * sea_winters[0] if sea_winters else 5
        sea *= 1 - rng.uniform(0.15, 0.3) * np.exp(-(((np.arange(len(sea)) - check) / 1.5) ** 2))

    spacings = np.concatenate([river, sea])
    spacings[:3] *= rng.uniform(1, 1.4)
    return LifeHistory(
        focus_radius=rng.uniform(24, 38) if leaves_as_fry else rng.uniform(17, 28),
        spacings=spacings * rng.lognormal(0, 0.07, len(spacings)),
        river_circuli=len(river),
        river_winters=river_winters,
        sea_winters=tuple(len(river) + winter for winter in sea_winters),
    )


def tagged_growth(rng: np.random.Generator, winters_at_sea: int | None = None) -> LifeHistory:
    """A hatchery salmon that grows as the tagged ones did. Later years repeat their second."""
    winters = int(rng.choice([1, 2])) if winters_at_sea is None else winters_at_sea
    years = ["first year", *["second year"] * (winters - 1)][:winters]
    parts = []
    for name in ("river", *years, "last spring" if winters > 1 else "last summer"):
        stage = TAGGED_STAGES[name]
        count = max(round(stage.circuli / 3), round(rng.normal(stage.circuli, stage.circuli_sd)))
        logs = np.interp(
            np.linspace(0, 1, count), np.linspace(0, 1, len(stage.profile)), stage.profile
        )
        parts.append(logs + rng.normal(0, stage.level_sd) + rng.normal(0, stage.noise_sd, count))
    sea_spacing = TAGGED_SEA_SPACING_MM[0] * rng.lognormal(0, TAGGED_SEA_SPACING_MM[1])
    gaps = sea_spacing * np.exp(np.concatenate(parts))
    ends = np.cumsum([len(each) for each in parts]) - 1
    return measured_growth(np.cumsum(gaps) + rng.uniform(0.03, 0.06), ends[0], ends[1:-1].tolist())


def measured_growth(positions_mm: Floats, first_marine: int, annuli: Sequence[int]) -> LifeHistory:
    """A real fish's circuli, with the indices of those that its reader marked."""
    gaps = np.diff(positions_mm) * _UNITS_A_MM
    return LifeHistory(
        focus_radius=float(positions_mm[0]) * _UNITS_A_MM,
        spacings=np.concatenate([gaps[:1], gaps]),
        river_circuli=int(first_marine) + 1,
        river_winters=(),
        sea_winters=tuple(each - BEYOND_THE_NARROWEST for each in annuli),
    )


def _seasons(
    rng: np.random.Generator, year_lengths: Floats, summer: float, winter_share: float, extra: int
) -> tuple[Floats, tuple[int, ...]]:
    """Spacings that narrow at the end of each year, then `extra` circuli of new growth."""
    winters = np.cumsum(year_lengths).astype(int)
    circuli = np.arange(int(year_lengths.sum()) + extra)
    year_starts = np.concatenate([[0], winters + 1])
    spacings = summer * np.interp(circuli, year_starts, rng.uniform(0.88, 1.12, len(year_starts)))
    for winter, length in zip(winters, year_lengths, strict=True):
        # Autumn slows growth more gradually than spring restores it.
        width = length * np.where(
            circuli < winter, rng.uniform(0.14, 0.26), rng.uniform(0.08, 0.14)
        )
        depth = (1 - winter_share) * rng.uniform(0.85, 1.1)
        spacings *= 1 - depth * np.exp(-(((circuli - winter) / width) ** 2))
    return spacings, tuple(winters.tolist())
