"""Many runs at once: several models and seeds, or every row of the leaderboard."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from sclerobench.benchmarks.contenders import Contender
from sclerobench.benchmarks.data import Data, how_to_get, is_present
from sclerobench.benchmarks.exam import Options
from sclerobench.benchmarks.result import Scored
from sclerobench.benchmarks.running import run
from sclerobench.benchmarks.standings import contender_of, options_of, read_folder
from sclerobench.catalog.cards import BenchmarkCard, ModelCard
from sclerobench.catalog.lookup import benchmark_card, card_names, dataset_card
from sclerobench.core.errors import NotOnThisDataError
from sclerobench.core.folders import shipped_folder
from sclerobench.core.progress import notify
from sclerobench.core.workers import spread


class Job(NamedTuple):
    benchmark: str | None
    model: Contender | None
    data: Data | None
    options: Options
    optional: bool = False
    """Pass over it if the model does not apply to the data."""


def sweep(jobs: Sequence[Job]) -> list[Scored]:
    """A lone job keeps the workers for its own folds."""
    done = map(_run, jobs) if len(jobs) == 1 else spread(_run, jobs)
    return [scored for each in done for scored in each]


def grid(job: Job, models: Sequence[Contender | None], seeds: Sequence[int | None]) -> list[Job]:
    """The job with each of these models and seeds, where any are given."""
    return [
        job._replace(model=model, options=job.options | Options(seed=seed))
        for model, seed in product(models or [job.model], seeds or [job.options.get("seed")])
    ]


def leaderboard_jobs(benchmark: str | None) -> list[Job]:
    """Every shipped row, and every zoo model that lacks one, on the data sets that are present."""
    names = [benchmark_card(benchmark).name] if benchmark else card_names(BenchmarkCard)
    jobs = [
        Job(each.result.benchmark, contender, each.result.dataset, options_of(each))
        for each in read_folder(shipped_folder("results"))
        if each.result.benchmark in names and (contender := contender_of(each))
    ]
    recorded = {job[:3] for job in jobs}
    for name in names:
        wanted = product([name], card_names(ModelCard, name), benchmark_card(name).datasets)
        jobs += [Job(*each, Options(), optional=True) for each in wanted if each not in recorded]
    cards = [dataset_card(name) for name in sorted({str(job.data) for job in jobs})]
    absent = {card.name: card for card in cards if not is_present(card)}
    for card in absent.values():
        notify(how_to_get(card))
    return [job for job in jobs if job.data not in absent]


def _run(job: Job) -> list[Scored]:
    try:
        return run(job.benchmark, job.model, job.data, job.options)
    except NotOnThisDataError as error:
        if not job.optional:
            raise
        notify(f"Skipped {job.data}. {error}")
        return []
