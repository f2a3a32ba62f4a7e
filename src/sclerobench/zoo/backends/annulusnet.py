"""Annulusnet runs on numpy alone. Only its training imports torch."""

import runpy
from pathlib import Path

import msgspec

from sclerobench.catalog.cards import ModelCard
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.progress import notify
from sclerobench.tasks.series.annotations import Series
from sclerobench.zoo.annuli.examples import Example
from sclerobench.zoo.annuli.model import Annulusnet
from sclerobench.zoo.checkpoints import required
from sclerobench.zoo.checks import check_counted_ages
from sclerobench.zoo.model import TrainingJob

_FEWEST_FISH = 10


def load(card: ModelCard, weights: Path | None) -> Annulusnet:
    return Annulusnet.read(required(card, weights))


def train(job: TrainingJob) -> None:
    from sclerobench.zoo.annuli.training import AnnulusnetConfig, fit

    # Its own folds do the work of a validation split, so that split is learnt from too.
    parts = [part.truth_as(Series) for part in (job.training, job.validation) if part]
    series = Series.concatenate(parts)
    at_sea = [x.first_marine is not None or x.sea_age is not None for x in series.ageings]
    if any(at_sea) and not all(at_sea):
        # Their annuli may be of the river or of the sea.
        names = [x.id for x, known in zip(series.samples, at_sea, strict=True) if not known]
        notify(
            f"The model will learn sea ages, so it leaves out {counted(len(names), 'scale')} with "
            f"no sea age and no first marine circulus: {some_of(names, 3)}."
        )
        series = series.select([row for row, known in enumerate(at_sea) if known])
    specimens = [each.specimen or each.id for each in series.samples]
    if (count := len(set(specimens))) < _FEWEST_FISH:
        raise InputError(
            f"{job.training.name} has {counted(count, 'fish')} with an age. Training needs "
            f"{_FEWEST_FISH} or more, and a model that needs little checking needs some hundreds."
        )
    model = fit(
        [Example.of(series.circuli(row), each) for row, each in enumerate(series.ageings)],
        specimens,
        msgspec.convert(runpy.run_path(str(job.config_path)), AnnulusnetConfig),
        at_sea=any(at_sea),
        seed=job.seed,
        start=Annulusnet.read(job.init) if job.init else None,
    )
    for sentence in model.facts.described():
        notify(sentence)
    parameters = sum(each.size for member in model.members for each in member.values())
    record = model.facts.record_with_length or model.facts.record
    winters = [each.winters for each in series.ageings if each.winters is not None]
    check = check_counted_ages(record.right / record.fish, winters) if record else None
    model.write(job.out, job.described(parameters, check))
