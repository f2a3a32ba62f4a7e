"""Arranges runs into sections, and fills the template."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sclerobench.benchmarks.rescore import Rescored
from sclerobench.benchmarks.results import Scored
from sclerobench.core.errors import counted, printable
from sclerobench.core.progress import notify
from sclerobench.reports import results
from sclerobench.reports.curves import confidences, precision_recall, roc
from sclerobench.reports.document import Block, Table
from sclerobench.reports.html import pictures, tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_IMAGE_ROWS = 2000


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    url: str
    width: float
    """In inches, so that the text of every chart comes out the same size."""


@dataclass(frozen=True)
class Part:
    """One run."""

    name: str
    lines: list[str]
    notices: list[str]
    confidence: Chart | None
    breakdown: list[Block]
    ranked_by: str
    pictures: list[pictures.Picture]
    folded: dict[str, list[Block]]


@dataclass(frozen=True)
class Section:
    """The runs that were scored in one way on the same images."""

    title: str
    simulated: bool
    noun: str
    summary: list[Block]
    charts: list[Chart]
    parts: list[Part]


def report_page(runs: Sequence[Rescored], worst: int) -> str:
    for notice in dict.fromkeys(notice for each in runs for notice in _notices(each)):
        notify(notice)
    return _filled([_section(group, worst) for group in _comparable(runs)])


def _filled(sections: Sequence[Section]) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["table"] = lambda block: isinstance(block, Table)
    environment.filters["value_and_interval"] = _value_and_interval
    template = environment.get_template("page.html")
    return template.render(sections=sections, mask_colours=pictures.MASK_COLOURS)


def _value_and_interval(cell: str) -> tuple[str, str]:
    """Parted, so that a wide table can set the interval under its value."""
    parts = re.fullmatch(r"(\S+) (\(\S+ to \S+\))", cell)
    return (parts[1], parts[2]) if parts else (cell, "")


def _comparable(runs: Sequence[Rescored]) -> list[list[Rescored]]:
    """Runs share a table only if they share images, specimens and protocol. Real data first."""
    groups = defaultdict(list)
    for run in runs:
        scored, result = run.scored, run.scored.result
        samples = tuple((each.id, each.specimen) for each in scored.truth.samples)
        labels = run.run.provenance.truth_hash if run.run and not run.has_truth else None
        groups[result.benchmark, result.dataset, result.evaluator, samples, labels].append(run)
    return sorted(groups.values(), key=lambda group: group[0].scored.result.simulated)


def _section(group: Sequence[Rescored], worst: int) -> Section:
    named, first = dict(zip(_names(group), group, strict=True)), group[0].scored
    scored = {name: run.scored for name, run in named.items()}
    return Section(
        title=results.data_title(first),
        simulated=first.result.simulated,
        noun=first.evaluation.image_noun,
        summary=[*results.data_lines(first), *tables.side_by_side(scored)],
        charts=[*_curves_chart(named), *_strata_charts(scored)],
        parts=[_part(name, run, worst) for name, run in named.items()],
    )


def _names(group: Sequence[Rescored]) -> list[str]:
    """Models' names, with whatever it takes to tell them apart."""
    names = [run.scored.result.model for run in group]
    for extras in ([run.run and run.run.label for run in group], None):
        uses = Counter(names)
        names = [
            name
            if uses[name] == 1
            else (extras[index] or name)
            if extras
            else f"{name} ({index + 1})"
            for index, name in enumerate(names)
        ]
    return names


def _part(name: str, run: Rescored, worst: int) -> Part:
    scored = run.scored
    every_table = [each for each in results.result_blocks(scored) if isinstance(each, Table)]
    noun, rows = scored.evaluation.image_noun, pictures.worst_samples(scored, worst)
    folded: dict[str, list[Block]] = {"Every metric": [every_table[0]]}
    (by_image,) = results.image_blocks(scored)
    if isinstance(by_image, Table):
        order = pictures.by_rank(scored)[:_MOST_IMAGE_ROWS]
        title = f"{counted(len(order), noun)}, worst first"
        folded[title] = [Table(by_image.header, [by_image.rows[row] for row in order])]
    if (provenance := tables.provenance_table(run)).rows:
        folded["Where this run came from"] = [provenance]
    return Part(
        name=name,
        lines=list(results.contender_lines(scored.result)),
        notices=_notices(run),
        confidence=_confidence_chart(name, scored),
        breakdown=[
            *results.detail_blocks(scored.result),
            *results.specimen_blocks(scored),
            *tables.strata_tables(run),
        ],
        ranked_by=scored.evidence.METRICS[pictures.ranking_metric(scored)].title,
        pictures=[pictures.picture(scored, row) for row in rows if run.has_truth],
        folded=folded,
    )


def _notices(run: Rescored) -> list[str]:
    return [*run.remarks, *results.result_notices(run.scored)]


def _curves_chart(runs: dict[str, Rescored]) -> Iterator[Chart]:
    from sclerobench.reports.figures import precision_recall_figure, roc_figure

    curves = {name: x for name, run in runs.items() if (x := precision_recall(run))}
    if any(len(each.recall) for each in curves.values()):
        caption = (
            "Precision against recall as the threshold falls, pooled over images. A dot is the "
            "setting that the tables use; marks with no scores have only a dot."
        )
        yield _chart("Precision and recall", caption, precision_recall_figure(curves))
    if rocs := {name: line for name, run in runs.items() if (line := roc(run.scored))}:
        caption = (
            "The area under a curve is its AUC, and the diagonal is chance. Under "
            "cross-validation, a curve is the weighted mean of the folds' own curves."
        )
        yield _chart("ROC curve", caption, roc_figure(rocs))


def _strata_charts(runs: dict[str, Scored]) -> Iterator[Chart]:
    from sclerobench.reports.figures import strata_figure

    metrics = list(results.main_metrics(next(iter(runs.values()))))[:3]
    for stratum in dict.fromkeys(name for each in runs.values() for name in each.result.strata):
        having = {name: each for name, each in runs.items() if stratum in each.result.strata}
        if figure := strata_figure(having, stratum, metrics):
            caption = f"Each {stratum} alone. A line is a 95% interval, which needs 5 specimens."
            yield _chart(f"By {stratum}", caption, figure)


def _confidence_chart(name: str, scored: Scored) -> Chart | None:
    from sclerobench.reports.figures import confidence_figure

    if (found := confidences(scored)) is None:
        return None
    title, caption = "Confidence", f"The confidence of each hit and false mark by {name}."
    if found.distance is not None:
        title += " against distance from the focus"
        caption += " Marks far beyond the outermost hit are drawn at the right edge."
    return _chart(title, caption, confidence_figure(found))


def _chart(title: str, caption: str, figure: "Figure") -> Chart:
    from sclerobench.core.figures import figure_bytes

    url = pictures.data_url(figure_bytes(figure, ".svg"), "svg+xml")
    return Chart(title, caption, url, figure.get_figwidth())
