"""All that the engine and the reports need to know about a task, and how they find it.

The task `name` is the object `TASK` in `tasks/<name>/task.py`. Its types of annotations are in
`annotations.py` beside it, and each of its evaluators is a module in the same folder.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from sclerobench.catalog.cards import BenchmarkCard, DatasetCard
from sclerobench.catalog.lookup import named_module
from sclerobench.core.annotations import Annotations, Sample, task_names
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, UnknownNameError, some_of
from sclerobench.core.evidence import Evidence, Threshold
from sclerobench.core.files import file_stamp, hash_bytes, hash_file
from sclerobench.core.images import Size, image_hashes, read_image
from sclerobench.core.names import without_image_suffix
from sclerobench.datasets.audit import Audit, Finding, audit
from sclerobench.datasets.formats import FORMATS
from sclerobench.datasets.manifest import LABELLERS, own_manifest
from sclerobench.datasets.reader import read_annotations, read_dataset
from sclerobench.datasets.readings import ReadingStore, SavedReading, readings_dataset
from sclerobench.datasets.splits import with_splits
from sclerobench.datasets.table_columns import Columns

if TYPE_CHECKING:
    from sclerobench.tasks.figures import Figures

Truth = TypeVar("Truth", bound=Annotations)
Marks = TypeVar("Marks", bound=Annotations)

_FEWEST_TO_SPLIT = 5


class Reading(NamedTuple):
    """What the user says about a file of labels or predictions."""

    format: str | None = None
    images: Path | None = None
    columns: Columns | None = None
    stitch: bool = True
    """Whether the coral paper's overlapping patches become whole regions."""


class Rules(NamedTuple):
    """What the cards and the user say about how to take the truth."""

    benchmark: BenchmarkCard | None
    card: DatasetCard | None
    difficult: str | None
    positive: str | None


class Input(NamedTuple):
    """One thing to show a model. `load` raises an `InputError` if it cannot be had."""

    sample: Sample
    load: Callable[[], Any]


class Task(ABC, Generic[Truth, Marks]):
    """The defaults suit a task that gives each image its own marks."""

    name: ClassVar[str]
    evaluator: ClassVar[str]
    """The card to score by where no benchmark is named."""
    formats: ClassVar[tuple[str, ...]] = ()
    """The values of `--format` that only this task reads."""
    has_images: ClassVar[bool] = True
    convert_to: ClassVar[str] = "table"
    split_to: ClassVar[str] = "table"
    """The formats that `bench data` writes by default."""
    tunes_threshold: ClassVar[bool] = False
    """Whether training ends by choosing a threshold on the validation data."""
    keeps_simulated_threshold: ClassVar[bool] = True
    """Whether a threshold that was chosen on simulated data is used on real data."""
    trivial_answer: ClassVar[str | None] = None
    """What `trivial_marks` gives, in words. Without, a trained model is not checked."""
    unlisted_counts_as: ClassVar[str] = "wrong"
    """For the notice about samples that the predictions do not list."""

    # Reading

    def read_truth(self, path: Path, reading: Reading) -> Dataset:
        """By default, from the formats of boxes and masks, or with a data set's own adapter."""
        return read_dataset(path, **reading._asdict())

    def read_marks(
        self, path: Path, reading: Reading, truth: Truth, *, by_person: bool = False
    ) -> Annotations:
        """Predictions or a labeller's marks. The truth gives what their format lacks."""
        format, images, columns = reading.format, reading.images, reading.columns
        return read_annotations(
            path, format=format, images=images, columns=columns, like=truth, by_person=by_person
        )

    def from_reading(self, store: ReadingStore, reading: SavedReading) -> Truth | None:
        """What a person checked on the reading page. None if nothing of this task's."""
        raise InputError(f"{store.root} holds readings along a line, which {self.name} cannot use.")

    def marks_format(self, truth_format: str | None) -> str | None:
        """The format to expect of predictions, where only the truth's is named."""
        return truth_format

    def prepare_truth(self, truth: Truth, rules: Rules) -> Truth:
        """Applied to the whole set, so that every split and stratum is taken alike."""
        if rules.positive is not None:
            raise InputError("--positive applies only where each image has one class.")
        return truth

    def audit(self, dataset: Dataset) -> Audit:
        return audit(dataset, self.check_labels, has_images=self.has_images)

    def check_labels(self, truth: Truth, sizes: Sequence[Size | None]) -> Iterable[Finding]:
        """What an audit finds in the marks. `sizes` are those of the images, as they are now."""
        return ()

    def expected_samples(self, card: DatasetCard) -> int:
        return card.counts.samples

    def results_list(self, marks: Marks) -> bytes | None:
        """Predictions as a COCO results list, if they can be written so."""
        return None

    # Running a model

    def inputs(self, truth: Truth) -> list[Input]:
        if not any(sample.path for sample in truth.samples):
            names = some_of((each.file or each.id for each in truth.samples), 2)
            raise InputError(
                f"A model needs the images, and none was found ({names}). Give --images."
            )
        return [Input(sample, partial(_pixels, sample)) for sample in truth.samples]

    def inputs_key(self, truth: Truth) -> str:
        """Changes with anything that could change a model's marks, for the cache."""
        return hash_bytes(
            *(f"{x.id} {x.size} {x.path and hash_file(x.path)}" for x in truth.samples)
        )

    def input_hashes(self, truth: Truth) -> list[tuple[str, ...]]:
        """For each sample, hashes that know its input under any name. Empty if it is not here."""
        return [_hashes(sample.path) for sample in truth.samples]

    @abstractmethod
    def from_memory(self, sample: Sample, given: Any) -> Annotations:
        """One sample's marks from Python values. Raises an `InputError` for unusable ones."""

    def from_mapping(
        self, by_image: Mapping[str, Any], specimens: Mapping[str, str] | None = None
    ) -> Annotations:
        """The same, for each of several images by name."""
        if not by_image:
            raise InputError("There are no images. Give each image's name with its marks.")
        known, parts = {name: str(each) for name, each in (specimens or {}).items()}, []
        for name, given in by_image.items():
            sample = Sample(without_image_suffix(str(name)), str(name), specimen=known.get(name))
            try:
                parts.append(self.from_memory(sample, given))
            except InputError as error:
                raise InputError(f"{name}: {error}") from error
        scored = any(part.scores is not None and part.scores.size for part in parts)
        if scored and any(part.scores is None and not part.is_empty for part in parts):
            raise InputError("The marks of some images have scores, and the others have none.")
        joined = parts[0].concatenate(parts)
        return joined if scored else joined.without_scores()

    def from_output(self, sample: Sample, output: object) -> Annotations:
        """The same, for a model's output, which may have to meet stricter rules."""
        return self.from_memory(sample, output)

    @abstractmethod
    def nothing(self, sample: Sample) -> Annotations:
        """What stands in for an unusable output."""

    def gather(self, model: object, outputs: Any, truth: Truth) -> Annotations:
        """The marks of the whole set, from the outputs of all its inputs, concatenated."""
        marks: Annotations = outputs
        return marks

    # Scoring

    def may_be_a_persons(self, marks: Marks) -> bool:
        """Whether `compare` and `gate` must be told whose marks these are."""
        return False

    def prepare_marks(
        self, marks: Marks, truth: Truth, benchmark: BenchmarkCard, *, from_model: bool
    ) -> Marks:
        """Applied before the marks are joined to the truth."""
        return marks

    def fit(
        self,
        truth: Truth,
        marks: Marks,
        benchmark: BenchmarkCard | None,
        name: str,
        *,
        from_model: bool,
    ) -> tuple[Truth, Marks]:
        """Both sides, now joined, as they are to be scored. Refuses two that cannot fit."""
        return truth, marks

    def check_result(
        self, truth: Truth, marks: Marks, evidence: Evidence, name: str, threshold: Threshold
    ) -> list[str]:
        """Refuses a misfit that only matching shows. Returns notices."""
        return []

    def takes_threshold(self, marks: Marks) -> bool:
        """Whether `--threshold` applies to a model's marks."""
        return marks.has_scores

    def score_floor(self, marks: Marks) -> float | None:
        """The score at which these marks seem to have been cut off."""
        return None

    # Agreement among readers

    def answers(self, marks: Marks) -> Sequence[str | None] | None:
        """Each sample's one answer, such as its class. Without, readers are scored in pairs."""
        return None

    def as_a_readers(self, marks: Marks, name: str, threshold: float | None) -> Marks:
        """The marks that count when neither side is the truth."""
        return marks

    # Reports

    @cached_property
    def figures(self) -> "Figures[Truth, Marks]":
        """From `figures.py` in the task's folder, if it has one. It is slow to import."""
        from sclerobench.tasks.figures import Figures

        own = f"{__package__}.{self.name}.figures"
        return import_module(own).FIGURES if find_spec(own) else Figures()

    def image_row(self, row: dict[str, Any], benchmark: BenchmarkCard | None) -> dict[str, Any]:
        """One image's id, specimen, strata and metrics, as results_by_image.csv has them."""
        return row

    def mark_rows(self, truth: Truth, marks: Marks, evidence: Evidence) -> Iterable[dict[str, Any]]:
        """What became of each mark, for results_by_mark.csv."""
        raise InputError("--get_details lists boxes and points, and these labels have none.")

    # Training

    def folds(self, dataset: Dataset, count: int) -> list[set[str]]:
        """Each fold's specimens. They never depend on a model or seed, so that rows pair up."""
        specimens = sorted(set(dataset.specimens or ()))
        return [set(specimens[fold::count]) for fold in range(count)]

    def join_folds(self, parts: Sequence[Marks]) -> Marks:
        return parts[0].concatenate(parts)

    def moved_threshold(self, marks: Marks, own: float, common: float) -> Marks:
        """With scores rescaled, so that the `common` threshold cuts where a fold's `own` did."""
        return marks

    def trivial_marks(self, truth: Truth, marks: Marks) -> list[Marks]:
        """Answers that use nothing in the images. `marks` are a model's, joined to the truth."""
        return []

    def for_training(self, dataset: Dataset, *, in_fold: bool) -> Dataset:
        """With some specimens set aside as 'val', if it has none and the task needs them."""
        units = len({sample.specimen or sample.id for sample in dataset.samples})
        if in_fold or units < _FEWEST_TO_SPLIT or any(each.split for each in dataset.samples):
            return dataset
        return with_splits(dataset, fractions=(0.8, 0.2, 0.0))

    def classes(self, truth: Truth, benchmark: BenchmarkCard) -> Sequence[str]:
        """What a model of this truth learns to tell apart."""
        return benchmark.classes


AnyTask = Task[Any, Any]


def task_named(name: str) -> AnyTask:
    if name not in task_names():
        raise UnknownNameError("task", name, task_names())
    task: AnyTask = import_module(f"{__package__}.{name}.task").TASK
    return task


def task_of(annotations: Annotations) -> AnyTask:
    return task_named(annotations.TASK)


def load_dataset(path: Path, reading: Reading, task: str | None = None) -> Dataset:
    """The labels at a path. With no task named, the format or the files say which they are for."""
    if reading.format is None and (store := ReadingStore(path)).exists():
        return readings_dataset(store, task_named(task or "detection").from_reading)
    manifest = own_manifest(path)
    reading = reading._replace(format=reading.format or manifest.format)
    if task := _task_that_reads(reading.format) or task:
        dataset = task_named(task).read_truth(path, reading)
    else:
        dataset = read_dataset(path, **reading._asdict())
    read_marks = partial(task_of(dataset.truth).read_marks, truth=dataset.truth, by_person=True)
    labellers = {
        name: read_marks(path / LABELLERS / Path(folder).name, Reading())
        for name, folder in manifest.labellers.items()
    }
    return replace(
        dataset,
        labellers={**dataset.labellers, **labellers},
        simulated=dataset.simulated or manifest.simulated,
    )


def _task_that_reads(format: str | None) -> str | None:
    if format is None or format.lower() in FORMATS:
        return None
    name = format.lower().partition(":")[0]
    return next((task for task in task_names() if name in task_named(task).formats), None)


def evaluator_module(protocol: str) -> ModuleType:
    """The module with `evaluate` and `EVIDENCE`: in a task's folder, or else a plug-in's."""
    return named_module("evaluators", protocol, [f"tasks.{name}" for name in task_names()])


def _hashes(path: Path | None) -> tuple[str, ...]:
    # An unreadable image is reported where it is needed, by the model or by the audit.
    with suppress(InputError, OSError):
        return _remembered_hashes(file_stamp(path)) if path else ()
    return ()


@lru_cache(maxsize=2**17)
def _remembered_hashes(stamp: tuple[Path, int, int]) -> tuple[str, ...]:
    """Every fold asks about the same images."""
    return image_hashes(stamp[0])


def _pixels(sample: Sample) -> Any:
    if sample.path is None:
        raise InputError("its image was not found.")
    return read_image(sample.path, labelled_as=sample.size)
