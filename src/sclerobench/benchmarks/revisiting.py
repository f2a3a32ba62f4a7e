"""Saved runs brought back for a report: scored afresh where their data is at hand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from sclerobench.benchmarks import running
from sclerobench.benchmarks.contenders import enter
from sclerobench.benchmarks.data import Data, card_of, how_to_get, id_pattern, is_present
from sclerobench.benchmarks.entry import Entry
from sclerobench.benchmarks.exam import Exam, Options, exam_on
from sclerobench.benchmarks.records import Run, is_record, read_runs
from sclerobench.benchmarks.result import Scored
from sclerobench.benchmarks.standings import options_of, read_folder
from sclerobench.catalog.cards import BenchmarkCard, DatasetCard
from sclerobench.catalog.lookup import benchmark_card, card_names, dataset_card, evaluator_card
from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.files import existing, list_files
from sclerobench.core.joining import find_samples
from sclerobench.core.masks import Masks
from sclerobench.datasets.specimens import with_specimens
from sclerobench.evaluators.classification import ClassificationEvidence

_CHANGE_SCORES = ("specimen", "metadata", "by", "threshold", "evaluator", "iou", "tolerance")


@dataclass(frozen=True, eq=False)
class Revisited:
    scored: Scored
    run: Run | None = None
    """None for a contender that was given in place of a record."""
    has_truth: bool = True
    """If not, `scored` holds the recorded result, and its truth is only a list of samples."""
    remarks: tuple[str, ...] = ()


def revisit(
    sources: Sequence[str], benchmark: str | None, data: Data | None, options: Options
) -> list[Revisited]:
    """Each source is a run record, a folder of them, or any contender to score on `data`."""
    given: Options = {k: v for k, v in options.items() if v is not None}  # type: ignore[assignment]
    found, used_data = [], False
    for source in sources:
        runs = _runs_in(source, must_exist=data is None)
        if runs is None:
            if data is None:
                raise InputError(
                    f"{source} is not a run record. Make one with `bench run --save`, or give "
                    "the truth with --data."
                )
            found.append(Revisited(running.score(benchmark, data, source, given)))
            used_data = True
        for run in runs or ():
            on_data = data is not None and _afresh(run, data, given)
            found.append(on_data or _on_its_own_data(run, given))
            used_data |= bool(on_data)
    if not found:
        raise InputError("Give at least one run record.")
    if data is not None and not used_data:
        ids = some_of((sample.id for sample in found[0].scored.truth.samples), 3)
        raise InputError(f"--data has none of the images of these runs, such as {ids}.")
    return found


def _runs_in(source: str, must_exist: bool) -> list[Run] | None:
    path = existing(source) if must_exist else Path(source).expanduser()
    if path.is_dir() and any(map(is_record, list_files(path, {".json"}))):
        return read_folder(path)
    return read_runs(path) if is_record(path) else None


def _on_its_own_data(run: Run, given: Options) -> Revisited:
    card = _dataset_card(run)
    own = Options(**{k: v for k, v in given.items() if k not in ("images", "format")})  # type: ignore[typeddict-item]
    if card and is_present(card) and (found := _afresh(run, card.name, own)):
        return found
    if asked := [name for name in _CHANGE_SCORES if name in given]:
        raise InputError(f"--{asked[0]} needs the labels of {run.result.dataset}: give --data.")
    remedy = how_to_get(card) if card and not is_present(card) else "Give its labels with --data."
    remark = f"These are the recorded scores, and there are no pictures. {remedy}"
    return Revisited(_as_recorded(run), run, has_truth=False, remarks=(remark,))


def _afresh(run: Run, data: Data, given: Options) -> Revisited | None:
    """None if the data is not what this run was made on."""
    card, recorded = card_of(data), options_of(run)
    if card and _dataset_card(run) and card.name != run.result.dataset.partition(":")[0]:
        return None
    split = (run.result.dataset.partition(":")[2] or None) if card else "all"
    protocol = Options() if "evaluator" in given else _protocol(recorded)
    options = protocol | Options(split=split, positive=_positive_class(run)) | given
    exam = _like_the_run(exam_on(data, _benchmark(run), options), run)
    if exam is None:
        return None
    if run.predictions is not None:
        entry = run.entry()
    elif exam.card and run.model.name in exam.card.published:
        entry = enter(run.model.name, exam)
    else:
        return None
    (scored,) = running.score_all(exam, [entry.marks], [entry])
    return Revisited(_with_recorded_origins(scored, run), run, remarks=tuple(_changes(scored, run)))


def _protocol(recorded: Options) -> Options:
    return Options(
        evaluator=recorded["evaluator"], iou=recorded["iou"], tolerance=recorded["tolerance"]
    )


def _positive_class(run: Run) -> str | None:
    evidence = run.evidence()
    if isinstance(evidence, ClassificationEvidence) and evidence.positive is not None:
        return evidence.classes[evidence.positive]
    return None


def _like_the_run(exam: Exam, run: Run) -> Exam | None:
    """The exam with the run's specimens and strata, unless the user names others."""
    dataset = exam.dataset
    places = find_samples(dataset.samples, [Sample(each, each) for each in run.ids])
    if max(places) < 0:
        return None
    if run.specimens and not exam.options.get("specimen"):
        samples = [
            msgspec.structs.replace(sample, specimen=run.specimens[place]) if place >= 0 else sample
            for sample, place in zip(dataset.samples, places, strict=True)
        ]
        notices = tuple(each for each in dataset.truth.notices if "--specimen" not in each)
        dataset = replace(dataset, truth=replace(dataset.truth, notices=notices))
        dataset = dataset.with_samples(samples)
    columns = {name for sample in dataset.samples for name in sample.strata}
    by = [
        name for name in run.result.strata if name in columns and name in run.result.kruskal_wallis
    ]
    return replace(exam, dataset=dataset, options=Options(by=by) | exam.options)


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
    if (lost := old.strata.keys() - new.strata.keys()) and not scored.exam.options.get("by"):
        remarks.append(f"The run was broken down by {some_of(sorted(lost))}: give its --metadata.")
    return remarks


def _as_recorded(run: Run) -> Scored:
    benchmark, card, options = _benchmark(run), _dataset_card(run), _protocol(options_of(run))
    unknown: Sequence[str | None] = [None] * len(run.ids)
    specimens = run.specimens or unknown
    listed = [Sample(each, specimen=own) for each, own in zip(run.ids, specimens, strict=True)]
    pattern = id_pattern(card, benchmark)
    truth = Masks(samples=with_specimens(listed, None, pattern)[0], arrays=(None,) * len(listed))
    entry = run.entry() if run.predictions else Entry(kind=run.kind, info=run.model, marks=truth)
    return Scored(
        result=run.result,
        evidence=run.evidence(),
        truth=truth,
        marks=entry.marks,
        unlisted=(),
        entry=entry,
        exam=Exam(
            benchmark=benchmark,
            evaluator=evaluator_card(str(options["evaluator"])),
            dataset=Dataset(name=run.result.dataset, truth=truth, simulated=run.result.simulated),
            card=card,
            options=options,
        ),
    )


def _benchmark(run: Run) -> BenchmarkCard | None:
    name = run.result.benchmark
    return benchmark_card(name) if name and name in card_names(BenchmarkCard) else None


def _dataset_card(run: Run) -> DatasetCard | None:
    name = run.result.dataset.partition(":")[0]
    return dataset_card(name) if name in card_names(DatasetCard) else None
