"""`bench catalogue`: growing a gallery of known individuals, and its capture histories."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sclerobench.core.files import existing
from sclerobench.core.in_memory import DataFrame, PathLike, accepts_frames

if TYPE_CHECKING:
    from sclerobench.measure.identity.histories import Histories
    from sclerobench.measure.identity.updates import Changed


@accepts_frames
def update_catalogue(
    gallery: PathLike,
    table: PathLike | DataFrame,
    *,
    occasion: str | None = None,
    accept_decisions: bool = False,
    prefix: str = "fish-",
    images: PathLike | None = None,
) -> "Changed":
    """Add the answered photographs of a matches.csv to the gallery, which is made if need be."""
    from sclerobench.measure.identity.updates import update

    return update(
        Path(gallery).expanduser(),
        existing(str(table)),
        occasion=None if occasion is None else str(occasion).strip(),
        images=existing(images) if images else None,
        accept_decisions=accept_decisions,
        prefix=prefix,
    )


def undo_catalogue(gallery: PathLike) -> "Changed":
    """Take back the last update. Its photographs move to a hidden folder in the gallery."""
    from sclerobench.measure.identity.updates import undo

    return undo(existing(gallery))


@accepts_frames
def capture_histories(
    gallery: PathLike,
    out: PathLike | None = None,
    *,
    first_occasion: str | None = None,
    occasions: Sequence[str] | str = (),
    side: str | None = None,
    metadata: PathLike | DataFrame | None = None,
    overwrite: bool = False,
) -> "Histories":
    """Who was caught when. `out` ends in .inp for MARK, .txt for RMark, or .csv."""
    from sclerobench.measure.identity import histories

    listed = occasions.split(",") if isinstance(occasions, str) else map(str, occasions)
    found = histories.capture_histories(
        existing(gallery),
        metadata=None if metadata is None else existing(str(metadata)),
        first_occasion=None if first_occasion is None else str(first_occasion),
        occasions=[each.strip() for each in listed if each.strip()],
        side=side,
    )
    if out is not None:
        out = Path(out).expanduser()
        histories.write_histories(found, out, existing(gallery), overwrite=overwrite)
    return found
