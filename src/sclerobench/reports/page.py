"""The report: runs arranged in sections, and the HTML page that shows them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import jinja2

from sclerobench.benchmarks.rescore import Rescored
from sclerobench.core.errors import counted, printable
from sclerobench.core.figures import figure_bytes
from sclerobench.reports import pictures, results
from sclerobench.reports.charts import own_charts, shared_charts
from sclerobench.reports.document import Block, Number, Table
from sclerobench.reports.views import Document, inputs_of
from sclerobench.tasks.figures import Chart

_MOST_IMAGE_ROWS = 2000
_PIXELS_AN_INCH = 104


@dataclass(frozen=True)
class RunSection:
    """One run."""

    name: str
    lines: list[str]
    notices: list[str]
    charts: list[Chart]
    breakdown: list[Block]
    ranked_by: str
    pictures: dict[pictures.Picture, Chart]
    folded: dict[str, Table]


@dataclass(frozen=True)
class Section:
    """The runs that were scored in one way on the same images."""

    title: str
    simulated: bool
    noun: str
    summary: list[Block]
    charts: list[Chart]
    parts: list[RunSection]


class Report(Document):
    def __init__(self, runs: Sequence[Rescored], worst: int) -> None:
        self.sections = [_section(group, worst) for group in results.comparable(runs)]
        self.inputs = inputs_of([run.scored for run in runs])

    @property
    def notices(self) -> list[str]:
        parts = [part for section in self.sections for part in section.parts]
        return list(dict.fromkeys(notice for part in parts for notice in part.notices))

    def blocks(self) -> Iterator[Block]:
        for section in self.sections:
            yield from section.summary
            for part in section.parts:
                yield from (*part.breakdown, *part.folded.values())

    def charts(self) -> Iterator[Chart]:
        for section in self.sections:
            yield from section.charts
            for part in section.parts:
                yield from (*part.charts, *part.pictures.values())

    def to_page(self) -> str:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=lambda value: printable(value) if type(value) is str else value,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        named = [*self.tables.items(), *self.figures.items()]
        names = {id(each): name for name, each in named}
        environment.tests["table"] = lambda block: isinstance(block, Table)
        environment.filters |= {
            "name": lambda each: names[id(each)],
            "drawn": _drawn,
            "url": pictures.image_url,
            "value_and_interval": _value_and_interval,
        }
        template = environment.get_template("page.html")
        return template.render(sections=self.sections, colours=pictures.COLOURS)


def _drawn(chart: Chart) -> tuple[str, int]:
    """Its address, and the width at which the text of every chart has the same size."""
    figure = chart.draw()
    url = pictures.data_url(figure_bytes(figure, ".svg"), "svg+xml")
    return url, round(figure.get_figwidth() * _PIXELS_AN_INCH)


def _value_and_interval(cell: str) -> tuple[str, str]:
    """Parted, so that a wide table can set the interval under its value."""
    if isinstance(cell, Number) and "" in cell.figures:
        return cell.partition(" ")[::2]
    return cell, ""


def _section(group: dict[str, Rescored], worst: int) -> Section:
    scored = {name: run.scored for name, run in group.items()}
    first = next(iter(scored.values()))
    return Section(
        title=results.data_title(first),
        simulated=first.result.simulated,
        noun=first.evaluation.image_noun,
        summary=[*results.data_lines(first), *results.side_by_side(scored)],
        charts=list(shared_charts(scored)),
        parts=[_part(name, run, worst) for name, run in group.items()],
    )


def _part(name: str, run: Rescored, worst: int) -> RunSection:
    scored = run.scored
    by_image = results.image_table(scored)
    rows = [by_image.rows[row] for row in pictures.by_rank(scored)[:_MOST_IMAGE_ROWS]]
    folded = {
        "Every metric": results.metrics_table(scored.result.metrics, scored.evidence.METRICS),
        f"{counted(len(rows), scored.evaluation.image_noun)}, worst first": replace(
            by_image, rows=rows
        ),
        "Where this run came from": _provenance_table(run),
    }
    drawn = pictures.worst_pictures(scored, worst if run.has_truth else 0)
    return RunSection(
        name=name,
        lines=list(results.contender_lines(scored.result)),
        notices=[*run.remarks, *results.result_notices(scored)],
        charts=list(own_charts(name, scored)),
        breakdown=list(results.breakdown_blocks(scored)),
        ranked_by=scored.evidence.METRICS[pictures.ranking_metric(scored)].title,
        pictures={each: each.chart for each in drawn},
        folded={title: table for title, table in folded.items() if table.rows},
    )


def _provenance_table(run: Rescored) -> Table:
    submission = run.scored.submission
    info, seconds = submission.info, submission.seconds_per_image
    trained_on = [data.name + " (simulated)" * data.simulated for data in info.trained_on or ()]
    facts = {
        "Trained on": ", ".join(trained_on),
        "Cross-validated": submission.cross_validated and "yes, by specimen",
        "Schedule": info.schedule,
        "Seed": None if info.seed is None else str(info.seed),
        "Pretraining": info.pretraining,
        "Parameters": info.parameters and f"{info.parameters:,}",
        "Hash of the weights": info.weights_hash,
        "Seconds for each image": seconds and f"{seconds:.3g}",
    }
    if run.run:
        made = run.run.provenance
        facts |= {
            "Recorded": made.time,
            "Hardware": made.hardware,
            "Versions": ", ".join(f"{name} {version}" for name, version in made.versions.items()),
            "Commit": made.commit,
        }
    rows = [[name, str(value)] for name, value in facts.items() if value]
    return Table(["Provenance", "Value"], rows, "provenance")
