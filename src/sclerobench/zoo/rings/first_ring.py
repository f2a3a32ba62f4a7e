"""The box round the innermost ring, from a small network that looks closely at a rough focus.

The directions of the ridges give a centre, but not where a faint first ring lies.
"""

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.datasets.transects import Point
from sclerobench.zoo.compact import Network
from sclerobench.zoo.pixels import local_contrast
from sclerobench.zoo.rings.focus import Focus
from sclerobench.zoo.rings.ridges import blurred, square_about

VIEW = 112
"""The side of what the network sees, in its own pixels."""
SPACING = 6
"""The usual gap between rings there."""

_MIRRORS = np.array([(1, 1), (-1, 1), (1, -1), (-1, -1)])


def view_of(grey: Array, centre: Point, axes: Array) -> Array:
    """What the network sees about `centre`. `axes` turns its offsets into the image's."""
    zoom = float(np.hypot(*axes[0]))
    part, corner = square_about(grey, centre, round((VIEW * 0.71 + 4) * zoom))
    part = blurred(part, 0.4 * np.sqrt(max(zoom**2 - 1, 1e-4)))
    onto_part = np.column_stack([axes, centre - corner - 0.5 - axes.sum(axis=1) * (VIEW - 1) / 2])
    view = cv2.warpAffine(
        part, onto_part, (VIEW, VIEW), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    )
    # In units of its own spread, so that exposure and bit depth do not matter.
    return local_contrast(view / (view.std() + 1e-6), side=25, faintest=0.1)


def boxed(network: Network, grey: Array, focus: Focus, spacing: float) -> Focus:
    """The focus at the middle of its first ring, and with that ring's size."""
    zoom, centre = spacing / SPACING, focus.centre
    # The network leans towards the middle of its view, so it looks again from its first answer.
    for _ in range(2):
        view = view_of(grey, centre, zoom * np.eye(2))
        outputs = network(np.stack([view[None, ::down, ::across] for across, down in _MIRRORS]))
        centre = tuple((centre + zoom * (outputs[:, :2] * _MIRRORS).mean(axis=0)).tolist())
    half_width, half_height = (zoom * np.exp(outputs[:, 2:].mean(axis=0))).tolist()
    return Focus(centre, (half_width, half_height), focus.clarity)
