"""Agreement on boxes, points or masks: each pair of readers is scored as truth and prediction."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from sclerobench.benchmarks.agreement.cells import with_values
from sclerobench.benchmarks.agreement.study import Agreement, Readings, Study, study_readings
from sclerobench.benchmarks.data import card_of, load_data
from sclerobench.benchmarks.evaluation import Evaluation, evaluation_on
from sclerobench.benchmarks.options import Options
from sclerobench.benchmarks.results import Scored, Submission
from sclerobench.benchmarks.score import score_submission
from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.errors import InputError, some_of
from sclerobench.core.evidence import Estimate, Threshold
from sclerobench.core.files import existing
from sclerobench.core.join import find_samples
from sclerobench.core.names import sample_ids
from sclerobench.core.provenance import ModelInfo
from sclerobench.datasets.tables import Table
from sclerobench.stats.estimates import jackknifed
from sclerobench.stats.jackknife import Grouping, Jackknife
from sclerobench.tasks.task import task_of

_SYMMETRIC = (
    *("agreement", "age_agreement", "f1", "mce"),
    *("boundary_f", "boundary_f_4px", "mean_distance", "dice", "iou"),
)
"""The metrics in which neither reader is the truth, so that their mean over pairs has meaning."""


def study_marks(sources: Sequence[str], options: Options) -> Study:
    """Each source is one reader's files, or the only source holds several labellers."""
    card = card_of(sources[0])
    split = None if card and card.simulator else "all"
    # Neither reader is the truth, so neither's doubts may take a mark out of the count.
    evaluation = evaluation_on(sources[0], None, replace(options, split=split, difficult="count"))
    readers = _readers(sources, evaluation)
    name = evaluation.dataset.name if len(sources) == 1 else ", ".join(readers)
    return study_readers(name, readers, evaluation)


def study_readers(name: str, readers: dict[str, Annotations], evaluation: Evaluation) -> Study:
    notices = [x for marks in readers.values() for x in marks.notices]
    task = evaluation.task
    if any(task.name != marks.TASK for marks in readers.values()):
        raise InputError("The readers' files hold different kinds of labels. Give one kind.")
    if task.answers(evaluation.dataset.truth) is not None:
        return study_readings(_as_readings(readers, evaluation, notices))
    threshold = evaluation.options.threshold
    for reader, marks in readers.items():
        readers[reader] = task.as_a_readers(replace(marks, notices=()), reader, threshold)
    scored = {}
    for first, second in combinations(readers, 2):
        if pair := _pair(evaluation, readers[first], readers[second], second):
            scored[first, second] = pair
        else:
            notices.append(f"{first} and {second} marked no image in common.")
    if not scored:
        examples = (f"{k} has {some_of((x.id for x in v.samples), 2)}" for k, v in readers.items())
        raise InputError(f"No two readers marked the same image: {'; '.join(examples)}.")
    notices += [note for each in scored.values() for note in each.result.notices]
    missing = _missing(readers)
    if gaps := [f"{name} {count:,}" for name, count in missing.items() if count]:
        notices.append(
            f"Some readers have not marked every image. Images missing: {some_of(gaps, 20)}. "
            "Each pair is compared on the images that both have."
        )
    pairs = [_agreement(name, pair, [each], missing) for pair, each in scored.items()]
    several = len(readers) > 2
    return Study(
        overall=_agreement(name, tuple(readers), list(scored.values()), missing),
        pairs=pairs if several else [],
        metrics=next(iter(scored.values())).evidence.METRICS,
        readings=None,
        notices=tuple(dict.fromkeys(notices)),
    )


def _readers(sources: Sequence[str], evaluation: Evaluation) -> dict[str, Annotations]:
    dataset = evaluation.dataset
    if len(sources) == 1:
        if not dataset.labellers:
            raise InputError(
                f"{sources[0]} holds one reader's marks. Give a file or folder for each reader."
            )
        return {"first labeller": dataset.truth, **dataset.labellers}
    names = sample_ids([Path(source).expanduser().resolve().as_posix() for source in sources])
    if len(set(names)) < len(names):
        raise InputError("One reader's files were given twice. Give each reader once.")
    others = [
        task_of(dataset.truth).read_marks(
            existing(source),
            evaluation.options.reading,
            dataset.truth,
            by_person=evaluation.options.threshold is None,
        )
        for source in sources[1:]
    ]
    return dict(zip(names, [dataset.truth, *others], strict=True))


def _pair(
    evaluation: Evaluation, first: Annotations, second: Annotations, name: str
) -> Scored | None:
    places = np.array(find_samples(first.samples, second.samples))
    if not (places >= 0).any():
        return None
    truth = first.select(np.flatnonzero(places >= 0).tolist())
    # A labeller's own samples lack the specimens that the data set gives them.
    known = find_samples(truth.samples, evaluation.dataset.samples)
    samples = [
        evaluation.dataset.samples[i] if i >= 0 else own
        for i, own in zip(known, truth.samples, strict=True)
    ]
    dataset = replace(evaluation.dataset, truth=truth).with_samples(samples)
    if min(known) < 0:
        dataset = evaluation_on(dataset, None, evaluation.options).dataset
    marks = second.select(places[places >= 0].tolist())
    submission = Submission(kind="labeller", info=ModelInfo(name=name), marks=marks)
    return score_submission(replace(evaluation, dataset=dataset), submission, Threshold(), None)


def _every_sample(readers: dict[str, Annotations]) -> list[Sample]:
    every: list[Sample] = []
    for marks in readers.values():
        places = find_samples(marks.samples, every)
        every += [each for each, place in zip(marks.samples, places, strict=True) if place < 0]
    return every


def _missing(readers: dict[str, Annotations]) -> dict[str, int]:
    count = len(_every_sample(readers))
    return {name: count - len(marks.samples) for name, marks in readers.items()}


def _as_readings(
    readers: dict[str, Annotations], evaluation: Evaluation, notices: list[str]
) -> Readings:
    """Images sorted into class folders are a table with a column a reader."""
    samples = _every_sample(readers)
    aligned = [x.on_samples(samples, find_samples(samples, x.samples)) for x in readers.values()]
    columns = [[text or "" for text in evaluation.task.answers(x) or ()] for x in aligned]
    dataset = replace(evaluation.dataset, truth=aligned[0])
    if evaluation.options.specimen:
        dataset = load_data(dataset, None, evaluation.options)
    name, rows = ", ".join(readers), list(zip(*columns, strict=True))
    table = Table(Path(name), tuple(readers), rows, list(range(len(rows))))
    found = Readings(
        name=name, readers=tuple(readers), specimens=dataset.specimens, notices=tuple(notices)
    )
    return with_values(found, table, range(len(readers)), "classes")


def _agreement(
    name: str, readers: tuple[str, ...], pairs: Sequence[Scored], missing: dict[str, int]
) -> Agreement:
    samples = [sample for each in pairs for sample in each.truth.samples]
    known = [specimen for each in pairs for specimen in each.specimens or ()]
    grouping = Grouping.of(known if len(known) == len(samples) else None, len(samples))
    own = {k: v for k, v in pairs[0].result.metrics.items() if not k.startswith(("ap", "ar"))}
    return Agreement(
        dataset=name,
        simulated=pairs[0].result.simulated,
        kind="marks",
        readers=readers,
        samples=len({sample.id for sample in samples}),
        specimens=grouping.specimens or None,
        metrics=own if len(readers) == 2 else _mean_of_pairs(pairs, grouping),
        missing={reader: missing[reader] for reader in readers},
    )


def _mean_of_pairs(pairs: Sequence[Scored], grouping: Grouping) -> dict[str, Estimate]:
    """A specimen is left out of every pair at once, since the pairs share readers."""
    groups = np.split(grouping.groups, np.cumsum([len(each.evidence) for each in pairs])[:-1])
    rows = [x.evidence.reduce(own, grouping.weights) for x, own in zip(pairs, groups, strict=True)]
    return {
        name: jackknifed(
            Jackknife(np.mean([each[name] for each in rows], axis=0)),
            pairs[0].evidence.METRICS[name],
            grouping.specimens,
        )
        for name in _SYMMETRIC
        if name in rows[0]
    }
