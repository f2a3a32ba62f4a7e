"""A data set: samples, their truth, and any further labellers."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from msgspec import structs

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.errors import InputError

Truth = TypeVar("Truth", bound=Annotations)


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """The truth's samples are the data set's. A labeller may cover only some of them."""

    name: str
    truth: Annotations
    labellers: Mapping[str, Annotations] = field(default_factory=dict)
    simulated: bool = False
    """True of the images, the truth and the labellers alike."""
    suggested: frozenset[str] = frozenset()
    """The ids of the samples whose truth began as a model's marks, which a person then checked."""
    why_no_specimens: tuple[str, ...] = ()
    """Notices for a result that has no intervals."""

    @property
    def samples(self) -> tuple[Sample, ...]:
        return self.truth.samples

    @property
    def specimens(self) -> list[str] | None:
        """Each sample's specimen, or None unless all are known."""
        known = [sample.specimen for sample in self.samples if sample.specimen is not None]
        return known if len(known) == len(self.samples) else None

    def where(self, keep: Callable[[Sample], bool]) -> Self:
        """The samples for which `keep` is true."""
        kept = [index for index, sample in enumerate(self.samples) if keep(sample)]
        return replace(self, truth=self.truth.select(kept))

    def of_specimens(self, specimens: Collection[str]) -> Self:
        return self.where(lambda sample: sample.specimen in specimens)

    def truth_as(self, kind: type[Truth]) -> Truth:
        """The truth, for code that works on one kind only."""
        if not isinstance(self.truth, kind):
            raise InputError(f"{self.name} has labels for {self.truth.TASK}, not for {kind.TASK}.")
        return self.truth

    def with_samples(self, samples: Sequence[Sample]) -> Self:
        """The same marks, with more known about each sample."""
        return replace(self, truth=replace(self.truth, samples=tuple(samples)))

    def with_specimens_renamed(self, names: Mapping[str, str]) -> Self:
        return self.with_samples(
            [
                structs.replace(each, specimen=names.get(each.specimen or "", each.specimen))
                for each in self.samples
            ]
        )

    def with_notices(self, *notices: str) -> Self:
        return replace(self, truth=self.truth.with_notices(*notices))
