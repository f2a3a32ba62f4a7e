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
from sclerobench.core.join import find_samples
from sclerobench.core.names import sample_ids
from sclerobench.datasets.table_columns import PREDICTION, SCORE, Columns, Roles
from sclerobench.datasets.table_writer import write_table
from sclerobench.datasets.tables import TABLE_SUFFIXES, Table, column_key, read_table
from sclerobench.tasks.identity import readers as listings
from sclerobench.tasks.identity.annotations import COPY, SEARCH, Identities, Pairs, cosine, gap_name
from sclerobench.tasks.identity.pairing import draw_pairs
from sclerobench.tasks.identity.readers import read_identities

_PAIR = {
    "image_a": ("imagea", "image1", "first", "query"),
    "image_b": ("imageb", "image2", "second", "gallery"),
}
_ROLES = (*listings.ROLES, *_PAIR, "score")
_FEATURE = re.compile(r"([a-z]*)\d+")


def write_questions(truth: Identities, path: Path, *, overwrite: bool = False) -> Pairs:
    """The pairs to score, in an order that gives no answer away, with an empty score column."""
    pairs = _questions(truth)
    pairs = pairs.rows(np.lexsort((pairs.second, pairs.first, pairs.gap)))
    names = [sample.file or sample.id for sample in truth.samples]
    columns = zip(pairs.first, pairs.second, pairs.gap.tolist(), strict=True)
    rows = ((names[first], names[second], gap_name(gap), None) for first, second, gap in columns)
    write_table(path, [*_PAIR, "gap", "score"], rows, overwrite=overwrite)
    return pairs


def read_answers(
    path: Path, format: str | None, truth: Identities, columns: Columns | None = None
) -> Pairs:
    """From a score for each pair, a vector for each image, or an individual for each image."""
    pairs = _questions(truth)
    if not (path.is_file() and path.suffix.lower() in TABLE_SUFFIXES):
        named = read_identities(path, format, None, columns).truth
        assert isinstance(named, Identities)
        return _from_individuals(named, pairs, path)
    roles = Roles(read_table(path), columns, _ROLES, truth=False)
    if all(role in roles.named or roles.headed(keys) for role, keys in _PAIR.items()):
        return _from_scores(roles, pairs)
    image = roles.required_image()
    stated = "individual" in roles.named or roles.headed(PREDICTION)
    if (individual := listings.individual_column(roles, PREDICTION)) is None:
        return _from_features(roles, image, pairs)
    named = listings.from_columns(roles, image, individual, None)
    answers = _from_individuals(named, pairs, path)
    individual_of = np.array(truth.individuals())
    is_perfect = (
        answers.score == (individual_of[pairs.first] == individual_of[pairs.second])
    ).all()
    facts = {column_key(name) for sample in truth.samples for name in sample.strata}
    if not stated and (others := roles.unused(() if is_perfect else facts)):
        raise roles.ask(
            "individual",
            f"{roles.listed([individual])} may be a copy of the truth, with the model's answers in "
            f"{roles.listed(others[:3])}",
            optional=True,
        )
    return answers


def _from_individuals(named: Identities, pairs: Pairs, path: Path) -> Pairs:
    group = np.unique(named.individuals(), return_inverse=True)[1]
    group = group[_places(pairs.samples, named.samples, path)]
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


def _from_features(roles: Roles, image: int, pairs: Pairs) -> Pairs:
    table, series = roles.table, defaultdict(list)
    for column in roles.unused():
        if numbered := _FEATURE.fullmatch(column_key(table.header[column])):
            series[numbered[1]].append(column)
    # A lone column such as length2024 is no vector.
    vectors = [columns for columns in series.values() if len(columns) > 1]
    if len(vectors) != 1:
        raise InputError(
            f"{table.path}: the columns must be image_a, image_b and score; or image and "
            "individual; or image and one numbered series, such as f0, f1 and so on. They are "
            f"{some_of(table.header, 8)}. Name a column with {roles.flag} ROLE=HEADING."
        )
    files, columns = table.texts(image), vectors[0]
    first_row = {file: row for row, file in reversed(list(enumerate(files)))}
    repeats = [
        table.rows[first_row[file]] != row for file, row in zip(files, table.rows, strict=True)
    ]
    table.refuse(repeats, "its image has other values on an earlier row")
    features = np.column_stack([_filled(table, column) for column in columns])
    features = features[_places(pairs.samples, _named(files), table.path)]
    score = pairs.score.copy()
    for first, rows in pairs.by_first():
        score[rows] = cosine(features[first], features[pairs.second[rows]])
    return replace(pairs, score=score)


def _filled(table: Table, column: int) -> Array:
    numbers = table.numbers(column)
    table.refuse(np.isnan(numbers), f"'{table.header[column]}' is empty")
    return numbers


def _from_scores(roles: Roles, pairs: Pairs) -> Pairs:
    table, given = roles.table, _given_scores(roles, pairs.samples)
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


def _given_scores(roles: Roles, samples: Sequence[Sample]) -> dict[tuple[int, int], float]:
    table = roles.table
    firsts, seconds = (roles.texts(role, keys) for role, keys in _PAIR.items())
    if (column := roles.find("score", (*SCORE, "similarity"))) is None:
        raise roles.ask("score", "no column is headed 'score', which is high for the same fish")
    scores = table.scores(column).tolist()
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
