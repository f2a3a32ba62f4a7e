"""One contender's result as a document, as JSON, and image by image."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from sclerobench.benchmarks.results import Result, Scored
from sclerobench.core.errors import counted, some_of
from sclerobench.core.evidence import Metric
from sclerobench.datasets.table_writer import write_table
from sclerobench.reports.document import (
    UNDEFINED,
    Block,
    Heading,
    Table,
    interval,
    number,
    with_interval,
)
from sclerobench.stats.estimates import defined
from sclerobench.stats.jackknife import MIN_FOR_INTERVAL

_THRESHOLD_SOURCES: dict[str | None, str] = {
    "user": "--threshold",
    "validation": "--val-data",
    "model": "the model",
    "benchmark": "the benchmark's card",
}


def result_blocks(scored: Scored) -> list[Block]:
    result, metrics = scored.result, scored.evidence.METRICS
    rows = [
        [metrics[name].title, number(each.value, metrics[name]), interval(each, metrics[name])]
        for name, each in result.metrics.items()
    ]
    width = 3 if any(row[2] for row in rows) else 2
    return [
        Heading(f"{result.model} on {data_title(scored)}"),
        *data_lines(scored),
        *contender_lines(result),
        Table(["Metric", "Value", "95% interval"][:width], [row[:width] for row in rows]),
        *detail_blocks(result),
        *specimen_blocks(scored),
        *strata_blocks(scored),
    ]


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
    if result.threshold is not None:
        source = _THRESHOLD_SOURCES[result.threshold_source]
        floor = (
            ""
            if result.score_floor is None
            else f" AP uses all scores, down to {result.score_floor:g}."
        )
        yield f"{prefix}Threshold {result.threshold:.3g}, from {source}.{floor}"
    elif result.score_floor is not None:
        yield f"{prefix}No threshold: every detection counts, down to {result.score_floor:g}."
    if result.leakage:
        status = "FOUND" if result.leakage.status == "found" else result.leakage.status
        yield f"{prefix}Leakage {status}: {result.leakage.detail}."


def detail_blocks(result: Result) -> Iterator[Block]:
    def cell(value: str | int | float | None) -> str:
        return (
            UNDEFINED
            if value is None
            else f"{value:.3f}"
            if isinstance(value, float)
            else str(value)
        )

    for detail in result.details:
        yield detail.text
        if detail.header:
            yield Table(detail.header, [list(map(cell, row)) for row in detail.rows])


def specimen_blocks(scored: Scored) -> list[Block]:
    if not scored.result.by_specimen:
        return []
    columns = main_metrics(scored)
    rows = [
        [specimen, *(number(values[name], metric) for name, metric in columns.items())]
        for specimen, values in scored.result.by_specimen.items()
    ]
    header = [
        scored.evaluation.specimen_noun.capitalize(),
        *(each.title for each in columns.values()),
    ]
    return [Table(header, rows)]


def strata_blocks(scored: Scored) -> list[Block]:
    result, columns = scored.result, dict(list(main_metrics(scored).items())[:4])
    blocks: list[Block] = []
    for name, levels in result.strata.items():
        header = [name, *(each.title for each in columns.values())]
        rows = [
            [
                level or "(none)",
                *(with_interval(values[x], metric) for x, metric in columns.items()),
            ]
            for level, values in levels.items()
        ]
        # Other strata, such as the gaps between frames, cut across images and are not tested.
        if name in result.kruskal_wallis:
            sizes = Counter(sample.strata.get(name, "") for sample in scored.truth.samples)
            header.insert(1, f"{scored.evaluation.image_noun.capitalize()}s")
            for row, level in zip(rows, levels, strict=True):
                row.insert(1, str(sizes[level]))
        blocks.append(Table(header, rows))
        tests = [
            f"{columns[metric].title} H {test.h:.2f}, p {test.p:.2g}"
            for metric, test in result.kruskal_wallis.get(name, {}).items()
            if metric in columns
        ]
        if tests:
            blocks.append(f"Kruskal-Wallis across {name}: {'; '.join(tests)}.")
        if tests and result.specimens != result.samples:
            blocks.append("That test takes images as independent, but some may share a specimen.")
    return blocks


def image_blocks(scored: Scored) -> list[Block]:
    metrics = {name: scored.evidence.METRICS[name] for name in scored.evidence.per_sample()}
    rows = [
        [row["id"], *(number(row[name], metric) for name, metric in metrics.items())]
        for row in image_rows(scored)
    ]
    return [
        Table(
            [scored.evaluation.image_noun.capitalize(), *(x.title for x in metrics.values())], rows
        )
    ]


def main_metrics(scored: Scored) -> dict[str, Metric]:
    """The columns of a table that has no room for every metric."""
    benchmark = scored.evaluation.benchmark
    names = [
        *scored.evaluation.margins,
        *(benchmark.metrics if benchmark else ("precision", "recall")),
    ]
    return {name: scored.evidence.METRICS[name] for name in names if name in scored.result.metrics}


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


def write_by_image(scored: Scored, folder: Path, *, overwrite: bool) -> Path:
    """Write results_by_image.csv: with SSCD's columns for detections, else with ours."""
    rows = image_rows(scored)
    if "tp" in rows[0] and "mce" in rows[0]:
        classes = (
            some_of(scored.evaluation.benchmark.classes) if scored.evaluation.benchmark else "all"
        )
        rows = [
            {"imageName": row["id"], "GT": row["tp"] + row["fn"]}
            | {name.upper(): row[name] for name in ("tp", "fp", "fn", "mce")}
            | {"class": classes}
            for row in rows
        ]
    header, path = list(rows[0]), folder / "results_by_image.csv"
    write_table(
        path, header, [[row.get(name) for name in header] for row in rows], overwrite=overwrite
    )
    return path
