"""The series task. A model is shown circuli, and gives annuli and an age."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from sclerobench.catalog.cards import BenchmarkCard
from sclerobench.core.annotations import Sample
from sclerobench.core.dataset import Dataset
from sclerobench.core.errors import InputError, counted
from sclerobench.core.files import hash_bytes
from sclerobench.datasets.readings import ReadingStore, SavedReading
from sclerobench.tasks.series import readers
from sclerobench.tasks.series.annotations import FEWEST_CIRCULI, Ageing, Circuli, Series
from sclerobench.tasks.task import Input, Reading, Rules, Task


class Annuli(Task[Series, Series]):
    name = "series"
    evaluator = "annuli"
    formats = readers.FORMATS
    has_images = False

    def read_truth(self, path: Path, reading: Reading) -> Dataset:
        truth = readers.read_truth(path, reading.format, reading.columns)
        return Dataset(name=path.resolve().stem, truth=truth)

    def read_marks(
        self, path: Path, reading: Reading, truth: Series, *, by_person: bool = False
    ) -> Series:
        return readers.read_marks(path, reading.columns, truth)

    def from_reading(self, store: ReadingStore, reading: SavedReading) -> Series | None:
        """The circuli are only what a model is shown, so they need not have been checked."""
        if (age := reading.checked_age) is None:
            return None
        ageing = Ageing.by_person(reading.checked_annuli, reading.first_marine, age)
        if ageing.fault(np.empty(0)):
            ageing = msgspec.structs.replace(ageing, annuli=None)
        sample = msgspec.structs.replace(store.sample_of(reading), path=None)
        return Series.of([sample], [ageing], [Circuli(np.array(reading.circuli))])

    def prepare_truth(self, truth: Series, rules: Rules) -> Series:
        """A reader may give an age where there are no circuli for a model to read."""
        kept = [i for i, each in enumerate(truth.positions) if len(each) >= FEWEST_CIRCULI]
        if kept and (bare := len(truth.samples) - len(kept)):
            notice = f"Left out {counted(bare, 'scale')} with no circuli."
            truth = truth.select(kept).with_notices(notice)
        return super().prepare_truth(truth, rules)

    def inputs(self, truth: Series) -> list[Input]:
        return [Input(each, partial(truth.circuli, i)) for i, each in enumerate(truth.samples)]

    def inputs_key(self, truth: Series) -> str:
        names = [each.id for each in truth.samples]
        return hash_bytes(msgspec.json.encode([names, truth.positions, truth.lengths, truth.sites]))

    def input_hashes(self, truth: Series) -> list[tuple[str, ...]]:
        """Of the shares of the radius, so that a fish is known in any unit."""
        return [
            (hash_bytes(np.float32(np.divide(each, each[-1])).round(5).tobytes()),) if each else ()
            for each in truth.positions
        ]

    def from_memory(self, sample: Sample, given: Any) -> Series:
        """An age, a list of the annuli's distances, or a mapping of `Ageing`'s fields."""
        fields = msgspec.to_builtins(given, enc_hook=_plain)
        if not isinstance(fields, Mapping):
            fields = {"annuli" if isinstance(fields, list | tuple) else "age": fields}
        try:
            ageing = msgspec.convert(fields, Ageing, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"give an age or the annuli's distances ({error}).") from error
        if fault := ageing.fault(np.empty(0)):
            raise InputError(f"{fault}.")
        annuli = None if ageing.annuli is None else tuple(sorted(ageing.annuli))
        return Series.of([sample], [msgspec.structs.replace(ageing, annuli=annuli)])

    def nothing(self, sample: Sample) -> Series:
        return Series.of([sample], [Ageing()])

    def may_be_a_persons(self, marks: Series) -> bool:
        return not marks.has_scores

    def takes_threshold(self, marks: Series) -> bool:
        return False

    def fit(
        self,
        truth: Series,
        marks: Series,
        benchmark: BenchmarkCard | None,
        name: str,
        *,
        from_model: bool,
    ) -> tuple[Series, Series]:
        """Distances in another unit would all be scored as misses."""
        shares = [
            ageing.annuli[-1] / positions[-1]
            for ageing, positions in zip(marks.ageings, truth.positions, strict=True)
            if ageing.annuli and positions and not ageing.numbered
        ]
        if shares and not from_model and not 0.15 < np.median(shares) < 1.15:
            raise InputError(
                f"The last annulus of {name} usually lies at {np.median(shares):.3g} times the "
                "scale's radius. Give its distances in the unit of the true circuli."
            )
        if from_model:
            return truth, marks
        # A blind reader marks no circuli, and needs them to stand as the truth for a model.
        pairs = zip(marks.positions, truth.positions, strict=True)
        return truth, replace(marks, positions=tuple(own or true for own, true in pairs))

    def for_training(self, dataset: Dataset, *, in_fold: bool) -> Dataset:
        """The models cross-validate within their training data, so none is set aside."""
        return dataset


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise InputError(f"give an age or the annuli's distances, not a {type(value).__name__}.")


TASK = Annuli()
