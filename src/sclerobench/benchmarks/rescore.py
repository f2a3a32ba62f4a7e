"""Saved runs brought back for a report: scored again where their data is at hand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from sclerobench.benchmarks.contenders import submit
from sclerobench.benchmarks.data import card_of, how_to_get, id_pattern, is_present
from sclerobench.benchmarks.evaluation import Evaluation, evaluation_on
from sclerobench.benchmarks.options import Data, Options
from sclerobench.benchmarks.records import Run, is_record, read_folder, read_runs
from sclerobench.benchmarks.results import Scored, Submission
from sclerobench.benchmarks.run import score, score_all
from sclerobench.catalog.cards import BenchmarkCard, DatasetCard
from sclerobench.catalog.lookup import benchmark_card, card_names, dataset_card, evaluator_card
from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.files import existing, list_files
from sclerobench.core.join import find_samples
from sclerobench.datasets.metadata import with_specimens
from sclerobench.tasks.task import task_named

_CHANGE_SCORES = ("specimen", "metadata", "by", "threshold", "evaluator", "iou", "tolerance")


@dataclass(frozen=True, eq=False)
class Rescored:
    scored: Scored
    run: Run | None = None
    """None for a contender that was given in place of a record."""
    has_truth: bool = True
    """If not, `scored` holds the recorded result, and its truth is only a list of samples."""
    remarks: tuple[str, ...] = ()


def rescore(
    sources: Sequence[str], benchmark: str | None, data: Data | None, options: Options
) -> list[Rescored]:
    """Each source is a run record, a folder of them, or any contender to score on `data`."""
    found, used_data = [], False
    for source in sources:
        runs = _runs_in(source, must_exist=data is None)
        if runs is None:
            if data is None:
                raise InputError(
                    f"{source} is not a run record. Make one with `bench run --save`, or give "
                    "the truth with --data."
                )
            found.append(Rescored(score(benchmark, data, source, options)))
            used_data = True
        for run in runs or ():
            on_data = data is not None and _on_data(run, data, options)
            found.append(on_data or _on_its_own_data(run, options))
            used_data |= bool(on_data)
    if not found:
        raise InputError("Give at least one run record.")
    if data is not None and not used_data:
        ids = some_of((sample.id for sample in found[0].scored.truth.samples), 3)
        raise InputError(f"--data has none of the images of these runs, such as {ids}.")
    return found


def cards_of(run: Run) -> tuple[BenchmarkCard | None, DatasetCard | None]:
    """The run's cards, where they are installed."""
    benchmark, data = run.result.benchmark, run.settings.data
    return (
        benchmark_card(benchmark) if benchmark and benchmark in card_names(BenchmarkCard) else None,
        dataset_card(data) if data and data in card_names(DatasetCard) else None,
    )


def _runs_in(source: str, must_exist: bool) -> list[Run] | None:
    path = existing(source) if must_exist else Path(source).expanduser()
    if path.is_dir() and any(map(is_record, list_files(path, {".json"}))):
        return read_folder(path)
    return read_runs(path) if is_record(path) else None


def _on_its_own_data(run: Run, given: Options) -> Rescored:
    _, card = cards_of(run)
    own = replace(given, images=None, format=None, columns=None)
    if card and is_present(card) and (found := _on_data(run, card.name, own)):
        return found
    if asked := [name for name in _CHANGE_SCORES if getattr(given, name) is not None]:
        raise InputError(f"--{asked[0]} needs the labels of {run.result.dataset}: give --data.")
    remedy = how_to_get(card) if card and not is_present(card) else "Give its labels with --data."
    remark = f"These are the recorded scores, and there are no pictures. {remedy}"
    return Rescored(_as_recorded(run), run, has_truth=False, remarks=(remark,))


def _on_data(run: Run, data: Data, given: Options) -> Rescored | None:
    """None if the data is not what this run was made on."""
    (benchmark, own_card), card, recorded = cards_of(run), card_of(data), run.settings
    if card and own_card and card.name != own_card.name:
        return None
    if given.evaluator is None:
        iou, tolerance = given.iou or recorded.iou, given.tolerance or recorded.tolerance
        given = replace(given, evaluator=recorded.evaluator, iou=iou, tolerance=tolerance)
    options = replace(
        given,
        split=given.split or (recorded.split if card else "all"),
        difficult=given.difficult or recorded.difficult,
        positive=given.positive or run.evidence().positive_class,
    )
    evaluation = _like_the_run(evaluation_on(data, benchmark, options), run)
    if evaluation is None:
        return None
    if run.predictions is not None:
        submission = run.submission()
    elif card and run.model.name in card.published:
        submission = submit(run.model.name, evaluation)
    else:
        return None
    (scored,) = score_all(evaluation, [submission.marks], [submission])
    return Rescored(_with_recorded_origins(scored, run), run, remarks=tuple(_changes(scored, run)))


def _like_the_run(evaluation: Evaluation, run: Run) -> Evaluation | None:
    """With the run's specimens and strata, unless the user names others."""
    dataset, options, result = evaluation.dataset, evaluation.options, run.result
    places = find_samples(dataset.samples, [Sample(each, each) for each in run.ids])
    if max(places) < 0:
        return None
    if run.specimens and not options.specimen:
        samples = [
            msgspec.structs.replace(sample, specimen=run.specimens[place]) if place >= 0 else sample
            for sample, place in zip(dataset.samples, places, strict=True)
        ]
        dataset = dataset.with_samples(samples)
    columns = {name for sample in dataset.samples for name in sample.strata}
    by = [name for name in result.strata if name in columns and name in result.kruskal_wallis]
    return replace(evaluation, dataset=dataset, options=replace(options, by=options.by or by))


def _with_recorded_origins(scored: Scored, run: Run) -> Scored:
    """Keep what scoring the marks again cannot find out."""
    old, new = run.result, scored.result
    if new.threshold == old.threshold:
        new = msgspec.structs.replace(new, threshold_source=old.threshold_source)
    if old.leakage and new.leakage and new.leakage.status != "found" and new.samples == old.samples:
        new = msgspec.structs.replace(new, leakage=old.leakage)
    return replace(scored, result=new)


def _changes(scored: Scored, run: Run) -> list[str]:
    old, new = run.result, scored.result
    remarks = []
    if any(new.metrics.get(name) != old.metrics.get(name) for name in ("tp", "fp", "fn")):
        remarks.append("These scores differ from the recorded ones: the labels or options do.")
    if (lost := old.strata.keys() - new.strata.keys()) and not scored.evaluation.options.by:
        remarks.append(f"The run was broken down by {some_of(sorted(lost))}: give its --metadata.")
    return remarks


def _as_recorded(run: Run) -> Scored:
    (benchmark, card), evaluator = cards_of(run), evaluator_card(run.settings.evaluator)
    unknown: Sequence[str | None] = [None] * len(run.ids)
    specimens = run.specimens or unknown
    listed = [Sample(each, specimen=own) for each, own in zip(run.ids, specimens, strict=True)]
    samples, _ = with_specimens(listed, None, id_pattern(card, benchmark))
    empty = task_named(evaluator.task).nothing(samples[0])
    truth = empty.on_samples(samples, [-1] * len(samples))
    bare = Submission(kind=run.kind, info=run.model, marks=truth)
    submission = run.submission() if run.predictions else bare
    return Scored(
        result=run.result,
        evidence=run.evidence(),
        truth=truth,
        marks=submission.marks,
        unlisted=(),
        submission=submission,
        evaluation=Evaluation(
            benchmark=benchmark,
            evaluator=evaluator,
            dataset=Dataset(name=run.result.dataset, truth=truth, simulated=run.result.simulated),
            card=card,
            options=run.options(),
        ),
    )
