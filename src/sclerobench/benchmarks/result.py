"""One contender's score on one data set. `Result` is what `--json` prints."""

from dataclasses import dataclass

import msgspec

from sclerobench.benchmarks.entry import Entry
from sclerobench.benchmarks.exam import Exam
from sclerobench.benchmarks.leakage import Leakage
from sclerobench.core.annotations import Annotations
from sclerobench.core.evidence import Detail, Estimate, Evidence

Metrics = dict[str, Estimate]
Values = dict[str, float | None]


class RankTest(msgspec.Struct, frozen=True):
    h: float
    p: float


class Result(msgspec.Struct, frozen=True, kw_only=True):
    benchmark: str | None
    dataset: str
    simulated: bool
    model: str
    evaluator: str
    samples: int
    specimens: int | None
    threshold: float | None
    threshold_source: str | None
    score_floor: float | None
    metrics: Metrics
    strata: dict[str, dict[str, Metrics]]
    kruskal_wallis: dict[str, dict[str, RankTest]]
    """Stratum to per-image metric to its test."""
    by_specimen: dict[str, Values]
    """Filled only where there are too few specimens for an interval."""
    details: list[Detail]
    leakage: Leakage | None
    """None for a person."""
    failures: dict[str, str]
    notices: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Scored:
    """A result, with what it was computed from. The evidence is on `truth.samples`."""

    result: Result
    evidence: Evidence
    truth: Annotations
    marks: Annotations
    """The entry's marks, aligned to the truth."""
    unlisted: tuple[str, ...]
    """Images scored as empty because the entry does not list them."""
    entry: Entry
    exam: Exam

    @property
    def specimens(self) -> list[str] | None:
        return (
            None
            if self.result.specimens is None
            else [sample.specimen or "" for sample in self.truth.samples]
        )
