"""`bench measure identity`: who each query is, as tables and contact sheets."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sclerobench.core.annotations import Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import existing, list_files
from sclerobench.core.progress import notify, track
from sclerobench.datasets.table_writer import write_table
from sclerobench.measure.identity.catalogue import Candidate, Catalogue, Threshold
from sclerobench.measure.identity.features import encode
from sclerobench.measure.inputs import find_images
from sclerobench.measure.output import OutputFolder, output_folder
from sclerobench.zoo.model import Model

NEW = "new individual"
SHEETS = "contact-sheets"
_QUERIES_A_SHEET = 8
_MATCH_COLUMNS = ("query", "file", "decision", "individual", "score", "threshold", "model", "error")
_CANDIDATE_COLUMNS = ("query", "rank", "individual", "score", "above_threshold", "gallery_image")


class Answer(NamedTuple):
    query: Sample
    candidates: list[Candidate]
    fitting: int
    """How many of the candidates reach the threshold."""
    error: str | None = None

    @property
    def decision(self) -> str:
        return "failed" if self.error else (NEW, "match", "several fit")[min(self.fitting, 2)]


@dataclass(frozen=True)
class Identified:
    answers: list[Answer]
    catalogue: Catalogue
    threshold: Threshold
    out: Path

    @property
    def failed(self) -> int:
        return sum(bool(each.error) for each in self.answers) + len(self.catalogue.failures)

    def match_rows(self) -> Iterator[dict[str, Any]]:
        for each in self.answers:
            best = each.candidates[0] if each.candidates else None
            values = (
                *(each.query.id, each.query.file, each.decision),
                best.individual if best and each.fitting else None,
                round(best.score, 4) if best else None,
                round(self.threshold.value, 4),
                *(self.catalogue.encoder.source.info.name, each.error),
            )
            yield dict(zip(_MATCH_COLUMNS, values, strict=True))

    def candidate_rows(self) -> Iterator[dict[str, Any]]:
        for each in self.answers:
            for rank, (individual, score, image) in enumerate(each.candidates, 1):
                fits = rank <= each.fitting
                values = (each.query.id, rank, individual, round(score, 4), fits, image.file)
                yield dict(zip(_CANDIDATE_COLUMNS, values, strict=True))


def measure_identity(
    queries: Iterable[str | os.PathLike[str]],
    gallery: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    model: str | Model | None = None,
    top: int = 5,
    threshold: float | None = None,
    sheet: Callable[[Sequence[Answer]], bytes] | None = None,
) -> Identified:
    """Rank the gallery's individuals for each query. `sheet` draws a PNG of a few answers."""
    if top < 2:
        raise InputError(f"--top must be 2 or more, to show whether several fit, not {top}.")
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"A threshold must be a number, not {threshold}.")
    if Path(out).expanduser().resolve().is_relative_to(existing(gallery).resolve()):
        raise InputError(f"{out} is inside the gallery, where it would pass for an individual.")
    samples = find_images(queries)
    catalogue = Catalogue(existing(gallery), model)
    _tell_of_doubts(catalogue, samples)
    limit = catalogue.threshold if threshold is None else Threshold(threshold, "--threshold")
    with output_folder(Path(out)) as folder:
        answers = list(_answers(catalogue, samples, folder.root, top, limit.value))
        found = Identified(answers, catalogue, limit, folder.root)
        for name, header, rows in (
            ("matches.csv", _MATCH_COLUMNS, found.match_rows()),
            ("candidates.csv", _CANDIDATE_COLUMNS, found.candidate_rows()),
        ):
            with folder.writing(name) as path:
                write_table(path, header, (list(row.values()) for row in rows))
        _write_sheets(folder, [each for each in answers if not each.error], sheet)
    return found


def _tell_of_doubts(catalogue: Catalogue, queries: list[Sample]) -> None:
    if failures := [f"{file}: {why}" for file, why in catalogue.failures.items()]:
        notify(f"{counted(len(failures), 'gallery image')} left out. {some_of(failures, 3)}")
    known = {each.path.name: each.path for each in catalogue.images if each.path}
    inside = [
        each.id
        for each in queries
        if each.path and each.path.name in known and each.path.samefile(known[each.path.name])
    ]
    if inside:
        notify(f"In the gallery already, so bound to match themselves: {some_of(inside, 3)}.")
    trained_on = catalogue.encoder.source.info.trained_on
    if trained_on and all(each.simulated for each in trained_on):
        notify(
            "This model has learnt only from simulated trout. Check its answers by eye, and train "
            "one on your own fish with `bench train reid --data GALLERY`."
        )


def _answers(
    catalogue: Catalogue, queries: list[Sample], home: Path, top: int, threshold: float
) -> Iterator[Answer]:
    encoded = encode(catalogue.encoder, [each.path or Path() for each in queries], home)
    rows = iter(encoded.features)
    for index, query in enumerate(track(queries, "Searching")):
        if error := encoded.failures.get(index):
            notify(f"{query.id}: {error}")
            yield Answer(query, [], 0, error)
        else:
            candidates = catalogue.rank(next(rows), top)
            yield Answer(query, candidates, sum(each.score >= threshold for each in candidates))


def _write_sheets(
    folder: OutputFolder, answers: list[Answer], sheet: Callable[[Sequence[Answer]], bytes] | None
) -> None:
    """An earlier run's further sheets are set aside, since they show other answers."""
    stale = {file.name for file in list_files(folder.root / SHEETS) if file.stem.isdecimal()}
    if sheet:
        for start in track(range(0, len(answers), _QUERIES_A_SHEET), "Drawing"):
            name = f"{start // _QUERIES_A_SHEET + 1:03}.png"
            folder.write(f"{SHEETS}/{name}", sheet(answers[start : start + _QUERIES_A_SHEET]))
            stale.discard(name)
    for name in stale:
        folder.set_aside(f"{SHEETS}/{name}")
