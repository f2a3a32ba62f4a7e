"""What a contender hands in, and what scoring makes of it. `Result` is what `--json` prints."""

from dataclasses import dataclass, field
from typing import Literal

import msgspec

from sclerobench.benchmarks.evaluation import Evaluation
from sclerobench.benchmarks.leakage import Leakage
from sclerobench.core.annotations import Annotations
from sclerobench.core.evidence import Detail, Estimate, Evidence, ThresholdSource
from sclerobench.core.provenance import ModelInfo

Kind = Literal["model", "predictions", "published", "labeller"]
Metrics = dict[str, Estimate]
Values = dict[str, float | None]


@dataclass(frozen=True, eq=False, kw_only=True)
class Submission:
    """A contender's marks, and what is known of how they were made."""

    kind: Kind
    info: ModelInfo
    marks: Annotations
    partial: bool = False
    """The images that it does not list were never looked at, so they are left out of its score.

    Otherwise an unlisted image is one on which it found nothing.
    """
    cross_validated: bool = False
    """Each image was marked by a model that had not seen its specimen."""
    seconds_per_image: float | None = None
    failures: dict[str, str] = field(default_factory=dict)
    """Image id to what went wrong with it."""
    labeller: str | None = None
    """Its name among the data set's own labellers."""
    sources: tuple[str, ...] = ()
    """The files that it came from, so that no output replaces them."""
    input_hashes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """From a run record: what each image held when these marks were made."""
    unlisted: tuple[str, ...] = ()
    """From a run record: the images that its predictions did not list."""
    hardware: str | None = None
    """From a run record: what its time for an image was measured on."""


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
    threshold_source: ThresholdSource | None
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
    """The submission's marks, joined to the truth."""
    unlisted: tuple[str, ...]
    """Images scored as empty because the submission does not list them."""
    submission: Submission
    evaluation: Evaluation

    @property
    def specimens(self) -> list[str] | None:
        if self.result.specimens is None:
            return None
        return [sample.specimen or "" for sample in self.truth.samples]
