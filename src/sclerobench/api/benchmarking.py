"""Running, scoring, comparing, gating and training. The commands' help explains each keyword."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from sclerobench.benchmarks import compare as comparing
from sclerobench.benchmarks import gate as gating
from sclerobench.benchmarks import run as running
from sclerobench.benchmarks import train as training
from sclerobench.benchmarks.contenders import Contender, files_of
from sclerobench.benchmarks.data import location
from sclerobench.benchmarks.evaluation import evaluations
from sclerobench.benchmarks.leaderboard import Verification, leaderboard_jobs, verify
from sclerobench.benchmarks.options import Data, Options
from sclerobench.benchmarks.rescore import rescore
from sclerobench.benchmarks.results import Scored
from sclerobench.core.errors import InputError
from sclerobench.core.files import require_apart, require_free, write_file
from sclerobench.core.in_memory import DataFrame, Images, PathLike, accepts_frames
from sclerobench.core.progress import notify, track
from sclerobench.core.settings import shipped_folder
from sclerobench.core.workers import workers
from sclerobench.datasets.table_columns import Columns
from sclerobench.datasets.table_writer import write_table
from sclerobench.reports.comparisons import SUITE
from sclerobench.reports.leaderboard import Leaderboard
from sclerobench.reports.results import image_rows
from sclerobench.reports.views import Comparisons, Decision, Files, Results, inputs_of, save_parts

_SUMMARY_MARKER = "<!-- sclerobench gate -->"


@accepts_frames
def run(
    benchmark: str | None = None,
    *models: Contender | DataFrame,
    model: Contender | DataFrame | None = None,
    data: Data | DataFrame | None = None,
    seeds: Sequence[int] = (),
    per_image: bool = False,
    save: PathLike | None = None,
    overwrite: bool = False,
    images: Images | None = None,
    format: str | None = None,
    columns: Columns | None = None,
    metadata: PathLike | DataFrame | None = None,
    specimen: str | None = None,
    split: str | None = None,
    difficult: str | None = None,
    positive: str | None = None,
    predictions_format: str | None = None,
    predictions_columns: Columns | None = None,
    first_class_id: int | None = None,
    evaluator: str | None = None,
    iou: float | None = None,
    tolerance: float | None = None,
    threshold: float | None = None,
    trained_on: Data | DataFrame | None = None,
    by: Sequence[str] | None = None,
    val_data: Data | DataFrame | None = None,
    seed: int | None = None,
    schedule: str | None = None,
    cross_validate: bool = False,
    folds: int | None = None,
    no_cache: bool = False,
    device: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
) -> Results:
    """Run models (by default the recommended one) on `data`, or on each data set present."""
    options = Options.among(locals())
    contenders = [*models, *([] if model is None else [model])]
    require_free(_output(save, data, contenders, options), overwrite)
    grid = [
        running.Job(benchmark, contender, data, replace(options, seed=each))
        for contender, each in product(contenders or [None], seeds or (seed,))
    ]
    with workers(jobs, cluster, device):
        return _saved(Results(running.run_jobs(grid), per_image=per_image), save, overwrite)


def run_all(
    benchmark: str | None = None,
    *,
    save: PathLike,
    retrain: bool = False,
    no_cache: bool = False,
    device: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
) -> Results:
    """Run every row of the leaderboard again, and replace its record in the folder `save`.

    The papers' long schedules are scored from their records, unless `retrain` is given.
    """
    rows = leaderboard_jobs(benchmark, no_cache=no_cache, retrain=retrain)
    with workers(jobs, cluster, device):
        results = Results(running.run_jobs(rows))
    results.save(save, overwrite=True)
    return results


@accepts_frames
def score(
    benchmark: str | None = None,
    *,
    data: Data | DataFrame,
    predictions: Contender | DataFrame,
    per_image: bool = False,
    out: PathLike | None = None,
    get_details: bool = False,
    plot_dets_vs_anns: bool = False,
    sep_plots: bool = False,
    save: PathLike | None = None,
    overwrite: bool = False,
    images: Images | None = None,
    format: str | None = None,
    columns: Columns | None = None,
    metadata: PathLike | DataFrame | None = None,
    specimen: str | None = None,
    split: str | None = None,
    difficult: str | None = None,
    positive: str | None = None,
    predictions_format: str | None = None,
    predictions_columns: Columns | None = None,
    first_class_id: int | None = None,
    evaluator: str | None = None,
    iou: float | None = None,
    tolerance: float | None = None,
    threshold: float | None = None,
    trained_on: Data | DataFrame | None = None,
    by: Sequence[str] | None = None,
    val_data: Data | DataFrame | None = None,
) -> Results:
    """Score predictions that exist already: files, a data frame, or `boxes`, `masks`, `labels`."""
    options = Options.among(locals())
    require_free(_output(save, data, [predictions], options), overwrite)
    table = _output(out and Path(out, "results_by_image.csv"), data, [predictions], options)
    if (get_details or plot_dets_vs_anns) and not table:
        raise InputError("--get_details and --plot_dets_vs_anns need a folder. Give it with --out.")
    by_mark, plots = (
        _output(table.with_name(name), data, [predictions], options) if table and wanted else None
        for name, wanted in (("results_by_mark.csv", get_details), ("plots", plot_dets_vs_anns))
    )
    scored = running.score(benchmark, data, predictions, options)
    task, card = scored.evaluation.task, scored.evaluation.benchmark
    if by_mark:
        _write_rows(by_mark, task.mark_rows(scored.truth, scored.marks, scored.evidence), overwrite)
    if table:
        _write_rows(table, (task.image_row(row, card) for row in image_rows(scored)), overwrite)
    if plots:
        _write_plots(plots, scored, apart=sep_plots, overwrite=overwrite)
    return _saved(Results([scored], per_image=per_image), save, overwrite)


@accepts_frames
def compare(
    benchmark: str | None,
    *contenders: Contender | DataFrame,
    data: Data | DataFrame | None = None,
    margins: Mapping[str, float] | None = None,
    images: Images | None = None,
    format: str | None = None,
    columns: Columns | None = None,
    metadata: PathLike | DataFrame | None = None,
    specimen: str | None = None,
    split: str | None = None,
    difficult: str | None = None,
    positive: str | None = None,
    predictions_format: str | None = None,
    predictions_columns: Columns | None = None,
    first_class_id: int | None = None,
    evaluator: str | None = None,
    iou: float | None = None,
    tolerance: float | None = None,
    threshold: float | None = None,
    trained_on: Data | DataFrame | None = None,
    by: Sequence[str] | None = None,
    val_data: Data | DataFrame | None = None,
    seed: int | None = None,
    schedule: str | None = None,
    cross_validate: bool = False,
    folds: int | None = None,
    no_cache: bool = False,
    device: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
) -> Comparisons:
    """Set the first contender beside each of the others. Differences are second minus first."""
    options = Options.among(locals())
    with workers(jobs, cluster, device):
        return Comparisons(comparing.compare(benchmark, contenders, data, margins, options))


@accepts_frames
def gate(
    benchmark: str | None = None,
    *,
    data: Data | DataFrame,
    baseline: Contender | DataFrame,
    candidate: Contender | DataFrame,
    margins: Mapping[str, float] | None = None,
    fixed_set: bool = False,
    junit: PathLike | None = None,
    summary: PathLike | None = None,
    overwrite: bool = False,
    images: Images | None = None,
    format: str | None = None,
    columns: Columns | None = None,
    metadata: PathLike | DataFrame | None = None,
    specimen: str | None = None,
    split: str | None = None,
    difficult: str | None = None,
    positive: str | None = None,
    predictions_format: str | None = None,
    predictions_columns: Columns | None = None,
    first_class_id: int | None = None,
    evaluator: str | None = None,
    iou: float | None = None,
    tolerance: float | None = None,
    threshold: float | None = None,
    trained_on: Data | DataFrame | None = None,
    by: Sequence[str] | None = None,
    val_data: Data | DataFrame | None = None,
    no_cache: bool = False,
    device: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
) -> Decision:
    """Decide whether the candidate may replace the baseline. It never trains."""
    options = Options.among(locals())
    xml, page = (_output(x, data, [baseline, candidate], options) for x in (junit, summary))
    for path, marker in ((xml, SUITE), (page, _SUMMARY_MARKER)):
        require_free(path, overwrite, marker)
        if path and path.is_file():
            # An earlier PASS must not outlive a run that ends in an error.
            path.write_bytes(b"")
    with workers(jobs, cluster, device):
        found = gating.gate(
            benchmark, data, baseline, candidate, margins, options, fixed_set=fixed_set
        )
    decision = Decision([found])
    if xml:
        write_file(xml, decision.to_junit(), overwrite=True)
    if page:
        write_file(page, f"{_SUMMARY_MARKER}\n\n{decision.to_markdown()}", overwrite=True)
    return decision


@accepts_frames
def train(
    benchmark: str,
    model: str | None = None,
    *,
    out: PathLike,
    data: Data | DataFrame | None = None,
    schedule: str | None = None,
    seed: int | None = None,
    init: PathLike | None = None,
    leave_out: Sequence[str] = (),
    overwrite: bool = False,
    keep_failed: bool = False,
    images: Images | None = None,
    format: str | None = None,
    columns: Columns | None = None,
    metadata: PathLike | DataFrame | None = None,
    specimen: str | None = None,
    device: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
) -> Path:
    """Train a zoo model, write its checkpoint into the folder `out`, and return its path.

    A model that is no better than the trivial answer raises `TrainingFailedError`.
    """
    options = Options.among(locals())
    with workers(jobs, cluster, device):
        return training.train(
            benchmark,
            model,
            Path(out).expanduser(),
            data,
            options,
            init=None if init is None else os.fspath(init),
            leave_out=[leave_out] if isinstance(leave_out, str) else leave_out,
            overwrite=overwrite,
            keep_failed=keep_failed,
        )


@accepts_frames
def report(
    *runs: PathLike | DataFrame,
    out: PathLike = "report.html",
    data: Data | DataFrame | None = None,
    benchmark: str | None = None,
    worst: int = 6,
    tables: Files | None = None,
    figures: Files | None = None,
    overwrite: bool = False,
    images: Images | None = None,
    format: str | None = None,
    columns: Columns | None = None,
    metadata: PathLike | DataFrame | None = None,
    specimen: str | None = None,
    split: str | None = None,
    difficult: str | None = None,
    positive: str | None = None,
    predictions_format: str | None = None,
    predictions_columns: Columns | None = None,
    first_class_id: int | None = None,
    evaluator: str | None = None,
    iou: float | None = None,
    tolerance: float | None = None,
    threshold: float | None = None,
    trained_on: Data | DataFrame | None = None,
    by: Sequence[str] | None = None,
) -> Path:
    """Write the page for these run records, or folders of them, and return its path.

    `tables` and `figures` save parts of it, by the names that it shows: {"roc": "figure2.pdf"}.
    """
    options, page = Options.among(locals()), Path(out).expanduser()
    from sclerobench.reports.page import Report

    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: a report's name must end in .html.")
    found = Report(rescore([os.fspath(each) for each in runs], benchmark, data, options), worst)
    for notice in found.notices:
        notify(notice)
    write_file(page, found.to_page(), overwrite=overwrite)
    save_parts(found, tables, figures, overwrite)
    return page


@accepts_frames
def pairs(
    data: Data | DataFrame,
    out: PathLike,
    *,
    split: str | None = None,
    overwrite: bool = False,
    images: Images | None = None,
    format: str | None = None,
    columns: Columns | None = None,
    metadata: PathLike | DataFrame | None = None,
    specimen: str | None = None,
) -> int:
    """Write the pairs of images that `reid` asks about, and return how many there are."""
    options, table = Options.among(locals()), Path(out).expanduser()
    from sclerobench.tasks.identity.annotations import Identities
    from sclerobench.tasks.identity.predictions import write_questions

    _output(table, data, [], options)
    truth = evaluations("reid", data, options)[0].dataset.truth_as(Identities)
    asked = write_questions(truth, table, overwrite=overwrite)
    for notice in (*truth.notices, *asked.notices):
        notify(notice)
    return len(asked.score)


def leaderboard(
    runs: PathLike | None = None,
    out: PathLike = "LEADERBOARD.md",
    *,
    tables: Files | None = None,
    overwrite: bool = False,
) -> Path:
    """Write the leaderboard of a folder of run records, by default the shipped one."""
    found = Leaderboard(Path(runs) if runs else None)
    save_parts(found, tables, None, overwrite)
    return found.save(Path(out), overwrite=overwrite)


def check_leaderboard(runs: PathLike | None = None, out: PathLike = "LEADERBOARD.md") -> bool:
    """Whether the file is what `leaderboard` would write."""
    page = Leaderboard(Path(runs) if runs else None).to_markdown()
    return Path(out).is_file() and Path(out).read_text(encoding="utf-8") == page


def verify_row(row: str, runs: PathLike | None = None) -> Verification:
    """Run one row of a leaderboard again, and set the new values beside the recorded ones."""
    return verify(Path(runs) if runs else shipped_folder("results"), row)


def _output(
    out: PathLike | None, data: Data | None, contenders: Sequence[Contender], options: Options
) -> Path | None:
    """Its path, once it is known that writing it harms no input."""
    if out is None:
        return None
    path = Path(out).expanduser()
    marks = [location(data), *(file for each in contenders for file in files_of(each))]
    # A file that could pass for labels would be read back with them next time.
    if not path.is_dir():
        require_apart(path, *marks, read_back=path.suffix.lower() != ".md")
        require_apart(path, *options.inputs, read_back=False)
    return path


def _write_rows(path: Path, found: Iterable[dict[str, Any]], overwrite: bool) -> None:
    rows = list(found)
    header = list(dict.fromkeys(name for row in rows for name in row))
    write_table(path, header, (list(map(row.get, header)) for row in rows), overwrite=overwrite)
    notify(f"Wrote {path}")


def _write_plots(folder: Path, scored: Scored, *, apart: bool, overwrite: bool) -> None:
    from sclerobench.core.figures import save_figure
    from sclerobench.reports.pictures import picture_figure, pictures

    rows = range(len(scored.truth.samples))
    # Numbered, since an id may hold a folder or letters that no file name can.
    for place, picture in enumerate(pictures(scored, track(rows, "Drawing")), 1):
        name = re.sub(r"[^\w .-]", "_", picture.name)[-100:]
        file = folder / f"{place:0{len(str(len(rows)))}}_{name}.png"
        require_apart(file, *inputs_of([scored]))
        save_figure(picture_figure(picture, apart=apart), file, overwrite=overwrite)
    notify(f"Wrote {folder}")


def _saved(results: Results, save: PathLike | None, overwrite: bool) -> Results:
    for path in results.save(save, overwrite=overwrite) if save else ():
        notify(f"Run record: {path}")
    return results
