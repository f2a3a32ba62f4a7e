"""Someone's answers, turned into scores for the pairs that the truth asks about."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array, Ints
from sclerobench.core.errors import InputError, NotOnThisDataError, counted, some_of
from sclerobench.core.identities import Identities
from sclerobench.core.joining import find_samples
from sclerobench.core.naming import sample_ids
from sclerobench.core.pairing import draw_pairs
from sclerobench.core.pairs import COPY, SEARCH, Pairs, cosine, gap_name
from sclerobench.datasets import table_columns
from sclerobench.datasets.identities.finding import read_identities
from sclerobench.datasets.identities.listings import IMAGE, lists_identities
from sclerobench.datasets.table_writing import write_table
from sclerobench.datasets.tables import TABLE_SUFFIXES, Table, column_key, read_table

_FIRST = ("image_a", "image1", "first", "query")
_SECOND = ("image_b", "image2", "second", "gallery")
_FEATURE = re.compile(r"([a-z]*)\d+")


def write_questions(truth: Identities, path: Path, *, overwrite: bool = False) -> Pairs:
    """The pairs to score, in an order that gives no answer away, with an empty score column."""
    pairs = _questions(truth)
    pairs = pairs.rows(np.lexsort((pairs.second, pairs.first, pairs.gap)))
    names = [sample.file or sample.id for sample in truth.samples]
    columns = zip(pairs.first, pairs.second, pairs.gap.tolist(), strict=True)
    rows = ((names[first], names[second], gap_name(gap), None) for first, second, gap in columns)
    write_table(path, [_FIRST[0], _SECOND[0], "gap", "score"], rows, overwrite=overwrite)
    return pairs


def read_answers(
    path: Path, format: str | None, truth: Identities, columns: table_columns.Columns | None = None
) -> Pairs:
    """From a score for each pair, a vector for each image, or an individual for each image."""
    pairs = _questions(truth)
    if path.is_file() and path.suffix.lower() in TABLE_SUFFIXES:
        table = read_table(path)
        if table.find(*_FIRST) is not None and table.find(*_SECOND) is not None:
            return _from_scores(table, pairs)
        if not lists_identities(table):
            return _from_features(table, pairs)
    named = read_identities(path, format, None).truth
    assert isinstance(named, Identities)
    group = np.unique(named.individuals(), return_inverse=True)[1]
    group = group[_places(truth.samples, named.samples, path)]
    same = (group[pairs.first] == group[pairs.second]).astype(np.float32)
    return replace(pairs, score=same, decided=True).with_notices(*named.notices)


def _questions(truth: Identities) -> Pairs:
    """Without the turned copies, which only a model that is run here gets to see."""
    pairs = draw_pairs(truth)
    return pairs.rows(pairs.gap != COPY)


def _named(files: Sequence[str]) -> list[Sample]:
    return [Sample(name, file) for name, file in zip(sample_ids(files), files, strict=True)]


def _places(wanted: Sequence[Sample], among: Sequence[Sample], path: Path) -> Ints:
    """Leaving out the hard images must not raise a score, so all are needed."""
    places = np.array(find_samples(wanted, among), dtype=np.int64)
    if absent := [each.id for each, place in zip(wanted, places, strict=True) if place < 0]:
        error = NotOnThisDataError if len(absent) == len(wanted) else InputError
        raise error(
            f"{path} has no answer for {len(absent):,} of {counted(len(wanted), 'image')}: "
            f"{some_of(absent, 3)}. Every image needs one."
        )
    return places


def _from_features(table: Table, pairs: Pairs) -> Pairs:
    series = defaultdict(list)
    for column, name in enumerate(table.header):
        if numbered := _FEATURE.fullmatch(column_key(name)):
            series[numbered[1]].append(column)
    # The longest series, so that a column such as length2024 is not taken for a feature.
    columns: list[int] = max(series.values(), key=len, default=[])
    if table.find(*IMAGE) is None or len(columns) < 2:
        raise InputError(
            f"{table.path}: the columns must be image_a, image_b and score; or image and "
            f"individual; or image, f0, f1 and so on. They are {some_of(table.header, 8)}."
        )
    files = table.texts(table.column(*IMAGE))
    features = np.column_stack([_filled(table, column) for column in columns])
    features = features[_places(pairs.samples, _named(files), table.path)]
    score = pairs.score.copy()
    for first, rows in pairs.by_first():
        score[rows] = cosine(features[first], features[pairs.second[rows]])
    return replace(pairs, score=score)


def _filled(table: Table, column: int) -> Array:
    numbers = table.numbers(column)
    if len(empty := np.flatnonzero(np.isnan(numbers))):
        raise InputError(f"{table.place(int(empty[0]))}: '{table.header[column]}' is empty.")
    return numbers


def _from_scores(table: Table, pairs: Pairs) -> Pairs:
    given = _given_scores(table, pairs.samples)
    ends = zip(pairs.first.tolist(), pairs.second.tolist(), strict=True)
    score = np.array([given.get(pair, given.get(pair[::-1], np.nan)) for pair in ends])
    pairs, absent = replace(pairs, score=score), np.isnan(score)
    if len(needed := np.flatnonzero(absent & (pairs.gap != SEARCH))):
        first, second = (pairs.samples[end[needed[0]]].id for end in (pairs.first, pairs.second))
        raise (InputError if given else NotOnThisDataError)(
            f"{table.path} has no score for {counted(len(needed), 'pair')}, such as {first} with "
            f"{second}. List the pairs to score with `bench data pairs`."
        )
    if absent.any():
        return pairs.rows(pairs.gap != SEARCH).with_notices(
            f"No top-1, top-5 or mAP: {table.path.name} lacks {int(absent.sum()):,} of the pairs "
            "that the searches need."
        )
    return pairs


def _given_scores(table: Table, samples: Sequence[Sample]) -> dict[tuple[int, int], float]:
    firsts, seconds = (table.texts(table.column(*names)) for names in (_FIRST, _SECOND))
    scores = table.numbers(table.column(*table_columns.SCORE, "similarity")).tolist()
    files = list(dict.fromkeys([*firsts, *seconds]))
    place = {
        files[at]: index for index, at in enumerate(find_samples(samples, _named(files))) if at >= 0
    }
    given: dict[tuple[int, int], float] = {}
    for row, (first, second, score) in enumerate(zip(firsts, seconds, scores, strict=True)):
        usable = first in place and second in place and not np.isnan(score)
        if usable and given.setdefault((place[first], place[second]), score) != score:
            raise InputError(
                f"{table.place(row)}: this pair is above with another score. Keep one."
            )
    return given
