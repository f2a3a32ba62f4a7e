"""Which individual each image shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

from sclerobench.core.annotations import Annotations, Sample
from sclerobench.core.errors import InputError, counted, some_of
from sclerobench.core.files import hash_bytes

NO_FRAME = -1


class Sighting(NamedTuple):
    """What is known about one image of one fish."""

    individual: str = ""
    """Empty where the files do not say, and the sample's specimen stands for it."""
    track: str = ""
    """The clip that it was cut from."""
    frame: int = NO_FRAME
    pool: str = ""
    """A species, say. Individuals are compared only with others of their pool."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Identities(Annotations):
    """One sighting a sample."""

    TASK: ClassVar[str] = "identity"

    sightings: tuple[Sighting, ...]

    def on_samples(self, samples: Sequence[Sample], sources: Sequence[int]) -> Self:
        sightings = tuple(self.sightings[each] if each >= 0 else Sighting() for each in sources)
        return replace(self, samples=tuple(samples), sightings=sightings)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(
            samples=tuple(sample for part in parts for sample in part.samples),
            notices=tuple(dict.fromkeys(notice for part in parts for notice in part.notices)),
            sightings=tuple(sighting for part in parts for sighting in part.sightings),
        )

    def fingerprint(self) -> str:
        return hash_bytes(super().fingerprint(), *self._names())

    def individuals(self) -> list[str]:
        """Each sample's individual, where these are the truth."""
        names = self._names()
        if unknown := [each.id for each, name in zip(self.samples, names, strict=True) if not name]:
            raise InputError(
                f"The individual is not known for {counted(len(unknown), 'image')}: "
                f"{some_of(unknown, 3)}. Put each individual's images straight in one folder, "
                "list them in a table, or give --specimen a regular expression such as '(.+)_'."
            )
        specimens: dict[str, str | None] = {}
        for sample, name in zip(self.samples, names, strict=True):
            if specimens.setdefault(name, sample.specimen) != sample.specimen:
                raise InputError(
                    f"--specimen parts the images of the individual '{name}', which would narrow "
                    "the intervals and let it cross a split. Leave it out, or keep each one whole."
                )
        return names

    def _names(self) -> list[str]:
        pairs = zip(self.samples, self.sightings, strict=True)
        return [sighting.individual or sample.specimen or "" for sample, sighting in pairs]
