"""The schemas of the YAML cards. Unknown keys are refused."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from sclerobench.core.annotations import task_names

Name = Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9_-]*$")]
Text = Annotated[str, Meta(min_length=1)]
Difficult = Literal["count", "ignore"]


class Strict(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Base of everything on a card."""


class Card(Strict, frozen=True, kw_only=True):
    name: Name
    version: int
    """Raised by any change that moves a score."""
    title: Text


class PaperFigure(Strict, frozen=True, kw_only=True):
    """A published result, measured on the paper's own data."""

    label: Text
    metrics: dict[str, float]


class TaskCard(Card, frozen=True, kw_only=True):
    task: Name

    def __post_init__(self) -> None:
        if self.task not in task_names():
            raise ValueError(f"its task must be one of {', '.join(task_names())}")


class BenchmarkCard(TaskCard, frozen=True, kw_only=True):
    classes: tuple[str, ...]
    evaluator: Name
    datasets: tuple[Name, ...]
    """What `run` scores on, real sets first."""
    training_data: Name
    """What a model with no weights trains on at first use."""
    recommended: Name
    metrics: tuple[str, ...]
    """The leaderboard's columns. Models are ranked by the first."""
    margins: dict[str, float]
    """The gated metrics, and the loss in each that a candidate may show."""
    threshold: float | None = None
    """For outside models that bring none."""
    id_pattern: str | None = None
    """A regular expression for ids. Its group `specimen` is that; other groups are strata."""
    difficult: Difficult = "ignore"
    """What becomes of truth flagged `difficult` (VOC) or `ignore` (COCO)."""
    any_class: bool = False
    """Boxes that all have other classes, such as stages of an egg, count as the only class."""
    positive: str | None = None
    """The class that precision and recall are about, in labels that have it."""
    columns: dict[str, tuple[str, ...]] = {}
    """For a role in a table of true labels, the headings to look for if the user names none."""
    folds: int = 10
    """For cross-validation, or one a specimen where there are fewer."""
    tabulate: dict[str, tuple[str, ...]] = {}
    """Strata that the leaderboard shows level by level, each with its metrics."""
    settings: tuple[Name, Name] | None = None
    """Two data sets, for the leaderboard to show what a model loses between them."""
    image_noun: str = "image"
    specimen_noun: str = "specimen"
    citation: Text
    paper_figures: tuple[PaperFigure, ...] = ()


class Download(Strict, frozen=True, kw_only=True):
    path: Text
    """Within the data set's folder."""
    sha256: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}$")]
    remote: str | None = None
    """Relative to the card's `base_url`, where that differs from `path`."""


class PublishedCounts(Strict, frozen=True, kw_only=True):
    """Of the samples that are scored. Loading checks them."""

    samples: int
    specimens: int
    crops: int | None = None
    """The samples when each box is classified on its own."""


class DatasetCard(Card, frozen=True, kw_only=True):
    kind: Literal["real", "stand-in", "simulated"]
    licence: Text
    citation: Text
    counts: PublishedCounts
    note: str = ""
    """What a reader of the leaderboard should know about this set."""
    simulator: Name | None = None
    adapter: Name | None = None
    """The format of the files. Without it, the format is recognised from them."""
    options: dict[str, Any] = {}
    """Passed to the simulator."""
    folder: str | None = None
    """Relative to the card. Without it, the files are in SCLEROBENCH_DATA under the name."""
    files_of: Name | None = None
    """Another data set, from whose files this one's adapter makes it."""
    id_pattern: str | None = None
    difficult: Difficult | None = None
    positive: str | None = None
    """All three as on a benchmark's card, which they override."""
    cross_validate: bool = False
    """Train and score on this set, leaving out a fold of specimens at a time."""
    folds: dict[Name, int] = {}
    """Benchmark name to the number of folds, where that is not the benchmark's own."""
    own_training: bool = False
    """Train on this set's train split, tune on its val split, and score its test split."""
    metrics: tuple[str, ...] = ()
    """The leaderboard's columns, where they are not the benchmark's."""
    published: dict[Name, str] = {}
    """Other people's predictions that come with the set: contender name to file."""
    base_url: str | None = None
    files: tuple[Download, ...] = ()


class EvaluatorCard(TaskCard, frozen=True, kw_only=True):
    protocol: Name
    """The module in the task's folder that does the matching."""
    options: dict[str, Any] = {}
    margins: dict[str, float]
    """The gate's margins where no benchmark is named. Comparisons lead with the first."""


class ModelCard(Card, frozen=True, kw_only=True):
    benchmark: Name
    backend: Name
    """The module of `sclerobench.zoo.backends` that runs it."""
    origin: Literal["paper", "alternative", "baseline", "ours"]
    control: Text | None = None
    """All that it is shown, for a baseline that should not be able to tell the classes apart."""
    schedules: dict[Name, str] = {}
    """Schedule name to config, under `configs/` or beside the card. Empty if it never trains."""
    pretraining: dict[Name, str] = {}
    """Schedule name to the outside weights that it starts from."""
    costs: dict[Name, str] = {}
    """Schedule name to the time that one training takes, where that is long."""
    weights: str | None = None
    """A checkpoint beside the card, used in place of training at first use."""
    threshold: float | None = None
    """For a model that never trains; chosen on validation data."""
    options: dict[str, Any] = {}
    """Passed to the back end."""
