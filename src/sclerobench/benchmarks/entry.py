"""What a contender hands in: its marks, and what is known of how they were made."""

from dataclasses import dataclass, field
from typing import Literal

from sclerobench.core.annotations import Annotations
from sclerobench.core.provenance import ModelInfo

Kind = Literal["model", "predictions", "published", "labeller"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry:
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
    image_hashes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """From a run record: what each image held when these marks were made."""
    unlisted: tuple[str, ...] = ()
    """From a run record: the images that its predictions did not list."""
