"""Scored runs as documents, as JSON and image by image: each alone, and several side by side."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from sclerobench.benchmarks.rescore import Rescored
from sclerobench.benchmarks.results import Metrics, Result, Scored
from sclerobench.core.errors import counted, some_of
from sclerobench.core.evidence import Metric
from sclerobench.reports.document import (
    Block,
    Heading,
    Table,
    formatted,
    interval,
    number,
    with_interval,
)
from sclerobench.stats.estimates import defined, differences
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL

_THRESHOLD_SOURCES: dict[str | None, str] = {
    "user": "--threshold",
    "validation": "--val-data",
    "model": "the model",
    "benchmark": "the benchmark's card",
}
_METRICS_BY_STRATUM = 4


def result_blocks(scored: Scored) -> Iterator[Block]:
    yield Heading(f"{scored.result.model} on {data_title(scored)}")
    yield from data_lines(scored)
    yield from contender_lines(scored.result)
    yield metrics_table(scored.result.metrics, scored.evidence.METRICS)
    yield from breakdown_blocks(scored)


def metrics_table(values: Metrics, metrics: Mapping[str, Metric]) -> Table:
    rows = [
        [metrics[name].title, number(each.value, metrics[name]), interval(each, metrics[name])]
        for name, each in values.items()
    ]
    width = 3 if any(row[2] for row in rows) else 2
    header = ["Metric", "Value", "95% interval"]
    return Table(header[:width], [row[:width] for row in rows], "metrics")


def main_metrics(scored: Scored) -> dict[str, Metric]:
    """The columns of a table that has no room for every metric."""
    evaluation = scored.evaluation
    others = evaluation.benchmark.metrics if evaluation.benchmark else ("precision", "recall")
    names = [*evaluation.margins, *others]
    return {name: scored.evidence.METRICS[name] for name in names if name in scored.result.metrics}


def data_title(scored: Scored) -> str:
    result, card = scored.result, scored.evaluation.card
    kind = "SIMULATED data" if result.simulated else card and f"{card.kind} data"
    details = (result.benchmark, kind, f"scored by {result.evaluator}")
    return f"{result.dataset} ({', '.join(each for each in details if each)})"


def data_lines(scored: Scored) -> Iterator[str]:
    """How many images and specimens there are, with an example of the grouping."""
    result, evaluation, first = scored.result, scored.evaluation, scored.truth.samples[0]
    images = counted(result.samples, evaluation.image_noun)
    if result.specimens is None:
        yield f"{images}, of unknown specimens."
        return
    specimens = counted(result.specimens, evaluation.specimen_noun)
    yield f"{images} from {specimens} ('{first.id}' is from '{first.specimen}')."
    if result.specimens < MIN_FOR_INTERVAL:
        yield f"No intervals: they need {MIN_FOR_INTERVAL} specimens."


def contender_lines(result: Result, prefix: str = "") -> Iterator[str]:
    floor = result.score_floor
    if result.threshold is not None:
        source = _THRESHOLD_SOURCES[result.threshold_source]
        of_ap = "" if floor is None else f" AP uses all scores, down to {floor:g}."
        yield f"{prefix}Threshold {result.threshold:.3g}, from {source}.{of_ap}"
    elif floor is not None:
        yield f"{prefix}No threshold: every detection counts, down to {floor:g}."
    if result.leakage:
        status = "FOUND" if result.leakage.status == "found" else result.leakage.status
        yield f"{prefix}Leakage {status}: {result.leakage.detail}."


def breakdown_blocks(scored: Scored) -> Iterator[Block]:
    """The evaluator's own small tables, then the values by specimen and by stratum."""
    result, columns = scored.result, main_metrics(scored)
    for detail in result.details:
        yield detail.text
        if detail.header:
            yield Table(detail.header, [list(map(_cell, row)) for row in detail.rows], detail.name)
    if result.by_specimen:
        rows = [
            [specimen, *(number(values[name], metric) for name, metric in columns.items())]
            for specimen, values in result.by_specimen.items()
        ]
        titles = [each.title for each in columns.values()]
        yield Table([scored.evaluation.specimen_noun.capitalize(), *titles], rows, "specimens")
    for name in result.strata:
        yield from _stratum_blocks(scored, name)


def _cell(value: str | int | float | None) -> str:
    if isinstance(value, str):
        return value
    return formatted(value, ".3f" if isinstance(value, float) else "d")


def _stratum_blocks(scored: Scored, name: str) -> Iterator[Block]:
    result, columns = scored.result, dict(list(main_metrics(scored).items())[:_METRICS_BY_STRATUM])
    header = [name, *(each.title for each in columns.values())]
    rows = [
        [level or "(none)", *(with_interval(values[x], metric) for x, metric in columns.items())]
        for level, values in result.strata[name].items()
    ]
    # Some strata cut across images, and a record alone does not say which image is in which.
    if any(name in sample.strata for sample in scored.truth.samples):
        sizes = Counter(sample.strata.get(name, "") for sample in scored.truth.samples)
        header.insert(1, f"{scored.evaluation.image_noun.capitalize()}s")
        for row, level in zip(rows, result.strata[name], strict=True):
            row.insert(1, formatted(sizes[level]))
    yield Table(header, rows, f"by-{name}")
    tests = [
        f"{columns[metric].title} H {test.h:.2f}, p {test.p:.2g}"
        for metric, test in result.kruskal_wallis.get(name, {}).items()
        if metric in columns
    ]
    if tests:
        yield f"Kruskal-Wallis across {name}: {'; '.join(tests)}."
    if tests and result.specimens != result.samples:
        yield "That test treats images as independent, but some may share a specimen."


def comparable(runs: Iterable[Rescored]) -> list[dict[str, Rescored]]:
    """The runs that share images, specimens and evaluator, by their names. Real data is first."""
    groups = defaultdict(list)
    for run in runs:
        result = run.scored.result
        samples = tuple((each.id, each.specimen) for each in run.scored.truth.samples)
        labels = run.run.provenance.truth_hash if run.run and not run.has_truth else None
        groups[result.benchmark, result.dataset, result.evaluator, samples, labels].append(run)
    ordered = sorted(groups.values(), key=lambda group: group[0].scored.result.simulated)
    return [dict(zip(names_of([x.scored for x in group]), group, strict=True)) for group in ordered]


def names_of(runs: Sequence[Scored]) -> list[str]:
    """Models' names, with what it takes to tell them apart."""
    names = [run.result.model for run in runs]
    models = [run.submission.info for run in runs]
    for extras in (
        [model.schedule for model in models],
        [None if model.seed is None else f"seed {model.seed}" for model in models],
        [str(place + 1) for place in range(len(runs))],
    ):
        pairs = list(zip(names, extras, strict=True))
        kinds = Counter(name for name, _ in set(pairs))
        names = [f"{name} ({x})" if x and kinds[name] > 1 else name for name, x in pairs]
    return names


def side_by_side(runs: Mapping[str, Scored]) -> Iterator[Block]:
    """Each run's main metrics, then its paired differences from the first."""
    (leader, first), *others = runs.items()
    columns = main_metrics(first)

    def row(name: str, values: Metrics, signed: bool) -> list[str]:
        return [name, *(with_interval(values.get(x), m, signed=signed) for x, m in columns.items())]

    header = ["Model", *(metric.title for metric in columns.values())]
    yield Table(header, [row(name, x.result.metrics, False) for name, x in runs.items()], "models")
    has_intervals = (first.result.specimens or 0) >= MIN_FOR_INTERVAL
    if has_intervals:
        yield "In brackets are 95% intervals, with the specimen as the unit."
    for name, each in runs.items():
        if each.result.leakage and each.result.leakage.status == "found":
            yield f"Do not rely on the scores of {name}: {each.result.leakage.detail}."
    if not others:
        return
    gaps = {name: differences(first.evidence, x.evidence, first.specimens) for name, x in others}
    rows = [row(name, values, True) for name, values in gaps.items()]
    yield Table([f"Minus {leader}", *header[1:]], rows, "differences")
    if has_intervals:
        yield "A difference may be chance if its interval includes 0."
    if len({each.result.score_floor for each in runs.values()} - {None}) > 1:
        yield "These runs keep scores down to different limits, which alone changes AP."


def result_notices(scored: Scored) -> list[str]:
    """What belongs on standard error."""
    failures = [f"{name}: {why}" for name, why in scored.result.failures.items()]
    noun = counted(len(failures), scored.evaluation.image_noun)
    return [*scored.result.notices, *([f"{noun} failed. {some_of(failures)}"] if failures else [])]


def result_json(scored: Scored, *, per_image: bool = False) -> dict[str, Any]:
    document: dict[str, Any] = msgspec.to_builtins(scored.result)
    return document | ({"images": image_rows(scored)} if per_image else {})


def image_rows(scored: Scored) -> list[dict[str, Any]]:
    """Each image's id, specimen, strata and metrics."""
    metrics = scored.evidence.METRICS
    columns = {
        name: [defined(each) if metrics[name].decimals else int(each) for each in values.tolist()]
        for name, values in scored.evidence.per_sample().items()
    }
    return [
        {"id": sample.id, "specimen": sample.specimen}
        | {name: value for name, value in sample.strata.items() if name not in ("id", "specimen")}
        | {name: values[row] for name, values in columns.items()}
        for row, sample in enumerate(scored.truth.samples)
    ]


def image_table(scored: Scored) -> Table:
    metrics = {name: scored.evidence.METRICS[name] for name in scored.evidence.per_sample()}
    rows = [
        [row["id"], *(number(row[name], metric) for name, metric in metrics.items())]
        for row in image_rows(scored)
    ]
    titles = [metric.title for metric in metrics.values()]
    return Table([scored.evaluation.image_noun.capitalize(), *titles], rows, "images")
