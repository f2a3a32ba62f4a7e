"""Running, scoring, comparing, gating and training."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from sclerobench.benchmarks import comparing, gating, running, sweeping, training
from sclerobench.benchmarks.contenders import Contender
from sclerobench.benchmarks.data import Data
from sclerobench.benchmarks.exam import Options, data_options, on_disk
from sclerobench.reports.leaderboard import write_leaderboard
from sclerobench.reports.views import Comparisons, Decision, Results


def run(
    benchmark: str | None = None,
    *models: Contender,
    model: Contender | None = None,
    data: Data | None = None,
    seeds: Sequence[int] = (),
    per_image: bool = False,
    **options: Unpack[Options],
) -> Results:
    """Run models (by default the recommended one) on `data`, or on each data set present."""
    with on_disk(options) as given:
        jobs = sweeping.grid(sweeping.Job(benchmark, model, data, given), models, seeds)
        return Results(sweeping.sweep(jobs), per_image=per_image)


def run_all(
    benchmark: str | None = None, *, save: str | os.PathLike[str], no_cache: bool = False
) -> Results:
    """Run every row of the leaderboard again, and replace its record in the folder `save`."""
    jobs = sweeping.leaderboard_jobs(benchmark)
    fresh = Options(no_cache=no_cache)
    results = Results(sweeping.sweep([job._replace(options=job.options | fresh) for job in jobs]))
    results.save(save, overwrite=True)
    return results


def leaderboard(
    runs: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] = "LEADERBOARD.md",
    *,
    overwrite: bool = False,
) -> Path:
    """Write the leaderboard of a folder of run records, by default the shipped one."""
    return write_leaderboard(Path(runs) if runs else None, Path(out), overwrite=overwrite)


def score(
    benchmark: str | None = None,
    *,
    data: Data,
    predictions: Contender,
    per_image: bool = False,
    **options: Unpack[Options],
) -> Results:
    """Score predictions that exist already: files, or arrays wrapped by `boxes` or `masks`."""
    with on_disk(options) as given:
        return Results([running.score(benchmark, data, predictions, given)], per_image=per_image)


def compare(
    benchmark: str | None,
    *contenders: Contender,
    data: Data | None = None,
    margins: Mapping[str, float] | None = None,
    **options: Unpack[Options],
) -> Comparisons:
    """Set the first contender beside each of the others. Differences are second minus first."""
    with on_disk(options) as given:
        return Comparisons(comparing.compare(benchmark, contenders, data, margins, given))


def gate(
    benchmark: str | None = None,
    *,
    data: Data,
    baseline: Contender,
    candidate: Contender,
    margins: Mapping[str, float] | None = None,
    fixed_set: bool = False,
    **options: Unpack[Options],
) -> Decision:
    """Decide whether the candidate may replace the baseline. It never trains."""
    with on_disk(options) as given:
        found = gating.gate(
            benchmark, data, baseline, candidate, margins, given, fixed_set=fixed_set
        )
    return Decision([found])


def train(
    benchmark: str,
    model: str | None = None,
    *,
    out: str | os.PathLike[str],
    data: Data | None = None,
    init: str | None = None,
    leave_out: Sequence[str] = (),
    overwrite: bool = False,
    **options: Unpack[Options],
) -> Path:
    """Train a zoo model, write its checkpoint into the folder `out`, and return its path."""
    with on_disk(options) as given:
        return training.train(
            benchmark,
            model,
            Path(out),
            data=data,
            options=data_options(given),
            schedule=given.get("schedule"),
            seed=given.get("seed"),
            init=init,
            leave_out=leave_out,
            overwrite=overwrite,
        )
