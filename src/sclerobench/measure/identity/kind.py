"""`bench measure identity`: who each photograph shows, and which photographs show one fish."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from sclerobench.core.annotations import Sample
from sclerobench.core.arrays import Array
from sclerobench.core.errors import counted, some_of
from sclerobench.core.images import read_image
from sclerobench.core.names import fold, name_parts
from sclerobench.core.progress import track
from sclerobench.datasets.tables import column_key
from sclerobench.measure.identity.catalogue import Catalogue, same_side
from sclerobench.measure.identity.decisions import (
    FAILED,
    MATCH,
    NEW,
    SEVERAL,
    TOLERATED_RATE,
    UNDECIDED,
    Cutoff,
    Rule,
    Trials,
)
from sclerobench.measure.identity.features import Encoder, checksum
from sclerobench.measure.identity.sheets import SHEETS, Tile, write_sheets
from sclerobench.measure.runner import Kind, Measured, Row, Run, Table, status_cells
from sclerobench.tasks.identity.readers import SIDE, side_in, side_named
from sclerobench.tasks.identity.similarity import index_of
from sclerobench.zoo.model import ModelSource

_MATCHES = (
    *("query", "file", "decision", "individual", "candidate", "score", "answer", "group", "side"),
    *("threshold", "false_match_rate", "miss_rate", "status", "flags", "model", "error"),
    *("candidate_image", "checksum"),
)
_CANDIDATES = ("query", "rank", "individual", "score", "above_threshold", "gallery_image")
_SHOWN = {"query": "Photograph", "decision": "Decision", "candidate": "Most alike"}
_SHOWN |= {"score": "Score", "group": "Group"}
_ADVICE = {
    "undecided": "Compare it with its candidates, and write your answer in matches.csv.",
    "several_fit": "More than one individual fits. They may be one fish under two names.",
    "other_side": "It is like no known fish, but some are known only from their other side.",
    "unlike_gallery": "It scores less than new fish usually do. Check that it is sharp, closely "
    "cropped, and of the right species.",
    "group_disagrees": "It seems to be the same fish as another photograph with another decision.",
    "in_gallery": "This file is in the gallery, so it matches itself.",
}
_FEWEST_TRIALS = round(1 / TOLERATED_RATE) - 1
_MOST_REPEATS = 12


class Lookup(msgspec.Struct, frozen=True):
    candidates: list[tuple[str, float, str]]
    """Each one's individual, score and gallery file, best first."""
    checksum: str
    in_gallery: bool
    features: bytes
    dtype: str

    @property
    def scores(self) -> list[float]:
        return [score for _, score, _ in self.candidates]


@dataclass(kw_only=True)
class Recognition(Kind[Lookup]):
    name = "identity"
    result_type = Lookup
    outputs = ("matches.csv", "candidates.csv", SHEETS)
    advice = _ADVICE

    encoder: Encoder
    gallery: Path | None
    sides: dict[str, str]
    """By sample id."""
    top: int
    threshold: float | None
    false_match_rate: float
    miss_rate: float
    pictures: bool
    _rules: dict[str, Rule] = field(default_factory=dict, init=False)
    """By side."""
    _groups: dict[str, str] = field(default_factory=dict, init=False)

    def __getstate__(self) -> dict[str, Any]:
        """A worker opens the gallery from the cache, which is quicker than sending it."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def catalogue(self) -> Catalogue | None:
        return Catalogue(self.gallery, self.encoder) if self.gallery else None

    def models(self) -> dict[str, ModelSource]:
        return {"model": self.encoder.source}

    def prepare(self) -> None:
        _ = self.encoder.model

    def settings(self) -> dict[str, object]:
        return {"top": self.top, "gallery": self.catalogue and self.catalogue.key}

    def key(self, sample: Sample) -> str:
        return self.sides[sample.id]

    def measure(self, sample: Sample) -> Measured[Lookup]:
        assert sample.path is not None
        features, photograph = self.encoder.features(read_image(sample.path)), checksum(sample.path)
        found = []
        if self.catalogue:
            rejections = (x for update in self.catalogue.ledger.done for x in update.rejections)
            rejected = {each.individual for each in rejections if each.checksum == photograph}
            found = self.catalogue.rank(features, self.top, self.sides[sample.id], rejected)
        lookup = Lookup(
            candidates=[(x.individual, x.score, x.image.file or x.image.id) for x in found],
            checksum=photograph,
            in_gallery=any(x.image.path and checksum(x.image.path) == photograph for x in found),
            features=features.tobytes(),
            dtype=features.dtype.str,
        )
        return Measured(lookup)

    def tables(self, run: Run[Lookup]) -> Sequence[Table[Lookup]]:
        """The decisions wait until now, since they draw on the whole catch."""
        scored = [(self.sides[x.id], y.scores[0]) for x, y in run if y.scores and not y.in_gallery]
        rates = self.false_match_rate, self.miss_rate
        for side in sorted(set(self.sides.values())):
            best = [score for its_side, score in scored if its_side == side]
            self._rules[side] = Rule.of(self._trials(side), best, *rates, self.threshold)
        self._groups = self._repeats(run)
        named = defaultdict(set)
        for sample, lookup in run:
            if group := self._groups.get(sample.id):
                named[group].add(self._decided(sample, lookup)[:2])
        disputed = {group for group, answers in named.items() if len(answers) > 1}
        return [
            Table(
                "matches",
                _MATCHES,
                lambda sample, lookup: [self._match_row(sample, lookup, disputed)],
                _SHOWN,
                message="error",
            ),
            Table("candidates", _CANDIDATES, self._candidate_rows),
        ]

    def failed_row(self, sample: Sample, table: Table[Lookup]) -> Row:
        return {"query": sample.id, "file": sample.file, "decision": FAILED}

    def finish(self, run: Run[Lookup]) -> dict[str, object]:
        known = {x.file or x.id: x.path for x in self.catalogue.images} if self.catalogue else {}
        rows = {row["query"]: row for row in run.rows()}
        lookups, repeats = [], defaultdict(list)
        for sample, lookup in run if self.pictures else ():
            row = rows[sample.id]
            note = ", ".join(filter(None, (row["decision"], row["group"])))
            tiles = [Tile(sample.path, sample.id, note, False)]
            for rank, (name, score, file) in enumerate(lookup.candidates, 1):
                note = f"score {score:.2f}, {Path(file).name}"
                tiles.append(
                    Tile(known[file], f"{rank}. {name}", note, self._rule(sample).fits(score))
                )
            lookups.append(tiles)
            if row["group"]:
                repeats[row["group"]].append(tiles[0])
        write_sheets(run.folder, lookups, list(repeats.values()))
        cutoffs = [
            {"side": side or None, "decision": decision, **cutoff._asdict(), "rate": cutoff.rate}
            for side, rule in self._rules.items()
            for decision, cutoff in ((MATCH, rule.match), (NEW, rule.new))
            if cutoff
        ]
        return {"cutoffs": cutoffs}

    def remarks(self, run: Run[Lookup]) -> Iterator[str]:
        if self.catalogue is None:
            yield "There is no --gallery, so only the repeats within this catch were looked for."
        else:
            yield from self._about_gallery(self.catalogue)
            for side, rule in self._rules.items():
                if len(self._rules) > 1:
                    yield f"For the photographs whose side is {side or 'not known'}:"
                yield from _about_errors(rule, self._trials(side))
        decisions = Counter(row["decision"] for row in run.rows())
        yield "Decisions: " + ", ".join(f"{n:,} {name}" for name, n in decisions.items()) + "."
        if self._groups:
            groups = counted(len(set(self._groups.values())), "group")
            yield f"{len(self._groups):,} photographs seem to be repeats, in {groups}. Check them."
        yield (
            "To add this catch to the gallery, write accept, reject or new in the column 'answer', "
            "and run `bench catalogue update`."
        )

    def _trials(self, side: str) -> Trials:
        if self.catalogue is None:
            return Trials([], [], [], [])
        return self.catalogue.trials(side, min(self.false_match_rate, self.miss_rate))

    def _rule(self, sample: Sample) -> Rule:
        return self._rules[self.sides[sample.id]]

    def _decided(self, sample: Sample, lookup: Lookup) -> tuple[str, str | None, list[str]]:
        """The decision, the individual of a match, and the flags."""
        decision = self._rule(sample).decide(lookup.scores)
        if decision == NEW and lookup.scores[0] < self._rule(sample).least:
            return UNDECIDED, None, ["unlike_gallery"]
        if decision == NEW and self.catalogue and self.catalogue.unseen_from(self.sides[sample.id]):
            return UNDECIDED, None, ["other_side"]
        flags = {UNDECIDED: ["undecided"], SEVERAL: ["several_fit"]}.get(decision, [])
        return decision, lookup.candidates[0][0] if decision == MATCH else None, flags

    def _match_row(self, sample: Sample, lookup: Lookup, disputed: set[str]) -> Row:
        decision, individual, flags = self._decided(sample, lookup)
        group, (match, new, _) = self._groups.get(sample.id), self._rule(sample)
        flags += ["group_disagrees"] * (group in disputed) + ["in_gallery"] * lookup.in_gallery
        return {
            "query": sample.id,
            "file": sample.file,
            "decision": decision,
            "individual": individual,
            "candidate": lookup.candidates[0][0] if lookup.candidates else None,
            "score": round(lookup.scores[0], 4) if lookup.candidates else None,
            "group": group,
            "side": self.sides[sample.id] or None,
            "threshold": round(match.value, 4) if match else None,
            "false_match_rate": _rate(match) if decision == MATCH else None,
            "miss_rate": _rate(new) if decision == NEW else None,
            "model": self.encoder.source.info.name,
            "candidate_image": lookup.candidates[0][2] if lookup.candidates else None,
            "checksum": lookup.checksum,
            **status_cells(flags),
        }

    def _candidate_rows(self, sample: Sample, lookup: Lookup) -> Iterator[Row]:
        for rank, (individual, score, file) in enumerate(lookup.candidates, 1):
            values = (
                sample.id,
                rank,
                individual,
                round(score, 4),
                self._rule(sample).fits(score),
                file,
            )
            yield dict(zip(_CANDIDATES, values, strict=True))

    def _repeats(self, run: Run[Lookup]) -> dict[str, str]:
        """By sample id, the group of each photograph that seems to share its fish with another."""
        features = {sample.id: np.frombuffer(x.features, x.dtype) for sample, x in run}
        if len(features) < 2:
            return {}
        rows, sides = np.stack(list(features.values())), np.array([self.sides[x] for x in features])
        limits = [each.value if (each := self._rules[side].match) else None for side in sides]
        if self.catalogue:
            # As rivals: a small catch alone would score higher than the gallery's trials did.
            known, known_sides = self.catalogue.examples()
            rows, sides = np.concatenate([rows, known]), np.append(sides, known_sides)
        label = _groups_among(self.encoder, rows, sides, limits)
        repeated = [each for each, count in Counter(label).items() if count > 1]
        names = {each: f"group {number}" for number, each in enumerate(repeated, 1)}
        return {name: names[x] for name, x in zip(features, label, strict=True) if x in names}

    def _about_gallery(self, catalogue: Catalogue) -> Iterator[str]:
        yield (
            f"The gallery has {counted(len(catalogue.images), 'image')} of "
            f"{counted(len(catalogue.individuals), 'individual')}. The model is "
            f"{self.encoder.source.info.name}."
        )
        if failures := [f"{file}: {why}" for file, why in catalogue.failures.items()]:
            yield f"{counted(len(failures), 'gallery image')} left out. {some_of(failures, 3)}"


def _about_errors(rule: Rule, trials: Trials) -> Iterator[str]:
    match, new, _ = rule
    if match is None:
        yield (
            f"No match is declared. To measure how often strangers are matched, the gallery "
            f"needs at least {_FEWEST_TRIALS} individuals. You can also give a --threshold."
        )
    elif match.rate is not None:
        yield (
            f"A match needs a score of {match.value:.3g}. Of {match.trials:,} known fish that "
            f"were looked up as strangers, {match.errors:,} reached it. Expect about "
            f"{match.rate:.1%} of new fish to be matched wrongly."
        )
    if new is None:
        yield (
            "No fish is declared new, because the gallery cannot show how often a recapture is "
            f"missed. That needs at least {_FEWEST_TRIALS} fish with photographs from two "
            "stated occasions, which the model was not trained on."
        )
    else:
        yield (
            f"A fish is new under a score of {new.value:.3g}. Of {new.trials:,} recaptures in "
            f"the gallery, {new.errors:,} scored less. Expect about {new.rate:.1%} of such "
            "recaptures to be called new."
        )
    scored = zip(trials.strangers, trials.confusions, strict=True)
    alike = [tuple(sorted(names)) for score, names in scored if rule.fits(score)]
    if mutual := [" and ".join(names) for names, count in Counter(alike).items() if count > 1]:
        yield f"These match each other, so may be one fish under two names: {some_of(mutual)}."


def side_of(sample: Sample, given: str | None) -> str:
    """From --metadata, then --side, then a folder called left or right, then the file's name."""
    stated = [text for name, text in sample.strata.items() if column_key(name) in SIDE]
    for side in (*(side_named(x, sample.id) for x in stated), side_named(given or "", "--side")):
        if side:
            return side
    *folders, name = name_parts(sample.file or sample.id)
    sided = [fold(each) for each in folders[-2:] if fold(each) in ("left", "right")]
    return sided[-1] if sided else side_in(Path(name).stem)


def _groups_among(
    encoder: Encoder, features: Array, sides: Array, limits: Sequence[float | None]
) -> list[int]:
    """A label for each image that has a limit. Two share one if each fits the other.

    With no limit from a gallery, a score must lie far above the usual second best.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    number, caught = np.arange(len(features)), len(limits)
    index, scores = index_of(encoder.model, features, number), {}
    for query in track(range(caught), "Looking for repeats"):
        others = same_side(sides, sides[query]) & (number != query)
        found = index.search(features[query], others)
        best = number[others][np.argsort(-found[others])[:_MOST_REPEATS]]
        scores[query] = dict(zip(best.tolist(), found[best].tolist(), strict=True))
    seconds = [list(each.values())[1] for each in scores.values() if len(each) > 1]
    low, high = np.quantile(seconds, [0.25, 0.75]) if len(seconds) >= _FEWEST_TRIALS else (0, 0)
    far_out = high + 3 * (high - low) if high > low else np.inf
    fitting = {
        (query, other)
        for query, limit in enumerate(limits)
        for other, score in scores[query].items()
        if score >= (far_out if limit is None else limit)
    }
    links = [pair for pair in fitting if pair[::-1] in fitting]
    ends = np.reshape(links, (-1, 2)).astype(int).T
    graph = coo_array((np.ones(len(links)), tuple(ends)), shape=(caught, caught))
    labels: list[int] = connected_components(graph, directed=False)[1].tolist()
    return labels


def _rate(cutoff: Cutoff | None) -> float | None:
    return round(cutoff.rate, 4) if cutoff and cutoff.rate else None
