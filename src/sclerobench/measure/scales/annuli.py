"""A scale's smooth, and its annuli: a person's, or else those that a model suggests."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from sclerobench.measure.growth import Ager, fullest
from sclerobench.measure.scales.reading import Flag, Reading, Smooth, Transect
from sclerobench.tasks.series.annotations import FEWEST_CIRCULI, Ageing, nearest_circuli
from sclerobench.zoo.annuli.smooth import common_pattern, normalised_spacings


def smooth_spacings(transects: Sequence[Transect]) -> Smooth | None:
    """None unless a transect with enough circuli reaches the edge."""
    pattern = common_pattern([normalised_spacings(x.distances, x.edge) for x in transects])
    if pattern is None:
        return None
    grid, curve = pattern
    bands = (np.exp(curve.fit + z * curve.error).round(4).tolist() for z in (0, -1.96, 1.96))
    return Smooth(grid.round(4).tolist(), *bands)


def with_annuli(reading: Reading, usual: Sequence[Transect], ager: Ager, scale_id: str) -> Reading:
    """Add the smooth and the age, and mark annuli on every transect that a person has not.

    The model reads the `usual` transects, so the age does not change with --angles.
    """
    suggested = _suggested(usual, ager, scale_id)
    transects = [_marked(each, *suggested) if suggested else each for each in reading.transects]
    reading = replace(reading, transects=transects, smooth=smooth_spacings(transects))
    if not (reviewed := reading.aged_by_person()):
        if suggested is None:
            return replace(
                reading, flags=[*reading.flags, *([Flag.NOT_AGED] if ager.source else [])]
            )
        ageing = suggested[1]
        flags = [*reading.flags, *map(Flag, ageing.flags)]
        return replace(reading, ageing=None if ageing.winters is None else ageing, flags=flags)

    # A person's annuli on one transect are a better guess for the rest than the model's.
    first = reviewed[0]
    ageing = Ageing.by_person(first.annuli, first.first_marine, len(first.annuli))
    transects = [_marked(each, first, ageing, on_circuli=False) for each in transects]
    differ = len({len(each.annuli) for each in reviewed}) > 1
    flags = [*reading.flags, *([Flag.ANNULI_DIFFER] if differ else [])]
    return replace(reading, transects=transects, ageing=ageing, flags=flags)


def _suggested(
    transects: Sequence[Transect], ager: Ager, scale_id: str
) -> tuple[Transect, Ageing] | None:
    """The model's reading, and the transect that its marks are on."""
    whole = [x for x in transects if x.edge and len(set(x.distances)) >= FEWEST_CIRCULI]
    if ager.source is None or not whole:
        return None
    circuli = [np.unique(each.distances) for each in whole]
    chosen = fullest(circuli)
    return whole[chosen[0]], ager.ageings({scale_id: [circuli[i] for i in chosen]})[scale_id]


def _marked(
    transect: Transect, source: Transect, ageing: Ageing, *, on_circuli: bool = True
) -> Transect:
    """With the source's marks at the same shares of the way to the edge."""
    if not (transect.edge and source.edge):
        return transect
    stretch, circuli = transect.edge / source.edge, transect.distances

    def moved(distance: float) -> float:
        if on_circuli and len(circuli):
            return float(circuli[nearest_circuli(circuli, [distance * stretch])[0]].round(2))
        return round(distance * stretch, 2)

    transect = replace(transect, first_marine=ageing.first_marine and moved(ageing.first_marine))
    if transect.annuli_status == "reviewed" or ageing.annuli is None:
        return transect
    return replace(transect, annuli=list(map(moved, ageing.annuli)), annuli_status="suggested")
