"""What every finder of boundaries does around its own step."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial

from sclerobench.core.arrays import Array
from sclerobench.zoo.bands.levelling import GreyLevels, grey_levels
from sclerobench.zoo.pixels import with_channels
from sclerobench.zoo.tiles import map_in_tiles

TILE, HALO = 1280, 192


class BoundaryFinder(ABC):
    def predict(self, images: Sequence[Array]) -> list[Array]:
        greys = (with_channels(image, 1) for image in images)
        return [
            map_in_tiles(partial(self.lines, levels=grey_levels(grey)), grey, TILE, HALO)
            for grey in greys
        ]

    @abstractmethod
    def lines(self, window: Array, levels: GreyLevels) -> Array:
        """The crests in one tile, given the grey levels of the whole image."""
