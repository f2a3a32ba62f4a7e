"""A fish's life, as the spacings of its circuli along the scale's longest radius.

Lengths are in scale units: one is a pixel at the magnification of Hanson et al. 2024.
"""

from dataclasses import dataclass

import numpy as np

from sclerobench.core.arrays import Floats

_CIRCULI_A_SEA_YEAR = (31, 25, 21, 17, 14, 12)


@dataclass(frozen=True, eq=False)
class Growth:
    """Any life history is one of these: the rest of the simulator reads nothing else."""

    focus_radius: float
    spacings: Floats
    """One a circulus: its distance from the one before. The first rings the focus."""
    river_circuli: int
    river_winters: tuple[int, ...]
    """The circulus at the middle of each winter band in fresh water."""
    sea_winters: tuple[int, ...]


def wild_growth(rng: np.random.Generator, winters_at_sea: int | None = None) -> Growth:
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
    return Growth(
        focus_radius=rng.uniform(24, 38) if leaves_as_fry else rng.uniform(17, 28),
        spacings=spacings * rng.lognormal(0, 0.07, len(spacings)),
        river_circuli=len(river),
        river_winters=river_winters,
        sea_winters=tuple(len(river) + winter for winter in sea_winters),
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
