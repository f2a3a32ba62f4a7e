"""How the circuli look: the share of light that a scale or its impression stops at each point."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.datasets.simulators.scale.noise import Noise, log_uniform, ramp
from sclerobench.datasets.simulators.scale.rings import Rings, column_of, look_up


class Shading(NamedTuple):
    """One value a point."""

    ink: Array
    circulus: Array
    """The number of the nearest circulus."""
    footprint: Array
    """True on that circulus's course, even where it is broken."""
    ridge_ink: Array
    """The part of the ink that is that circulus's own."""


@dataclass(frozen=True, eq=False)
class Ridges:
    """One scale's manner. Fault levels are in deviations of noise: the higher, the rarer."""

    rings: Rings
    noise: Noise
    fill: float
    """A wide ridge's thickness, as a share of its spacing."""
    density: float
    waviness: float
    raggedness: float
    break_level: float
    faint_level: float
    hollow_level: float
    clutter_level: float
    haze: float
    outline_ink: float
    relief: float
    """Oblique light brightens one side of each ridge."""

    @classmethod
    def random(cls, rng: np.random.Generator, rings: Rings, *, impression: bool) -> Self:
        return cls(
            rings=rings,
            noise=Noise(rng),
            fill=rng.uniform(0.26, 0.52) if impression else rng.uniform(0.2, 0.45),
            density=rng.uniform(2.2, 4) if impression else log_uniform(rng, 0.7, 3),
            waviness=rng.uniform(0.4, 1.4),
            raggedness=rng.uniform(0.15, 0.45),
            break_level=rng.uniform(1.8, 3),
            faint_level=rng.uniform(0.5, 2),
            hollow_level=rng.uniform(0.2, 1.8),
            clutter_level=rng.uniform(0.2, 1.7),
            haze=rng.uniform(0, 0.2),
            outline_ink=rng.uniform(0, 0.05) if impression else rng.uniform(0, 0.6),
            relief=0 if impression or rng.random() < 0.5 else rng.uniform(-0.3, 0.3),
        )

    def polar(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Radius and table column of points, bent so that neighbouring circuli wave together."""
        radius = np.sqrt(x * x + y * y)
        wave = 1.1 * self.noise(0, x / 28, y / 28) + 4 * self.noise(1, x / 120, y / 120)
        bent = radius + self.waviness * wave * ramp(radius, -30, 120)
        return np.maximum(bent, 0), column_of(np.arctan2(y, x))

    def shade(self, x: Array, y: Array, pixel: float) -> Shading:
        """Shade points in scale units, with x forwards, for pixels `pixel` units across."""
        noise, rings = self.noise, self.rings
        radius, column = self.polar(x, y)
        circulus, offset = self._nearest(radius, column)
        spacing = look_up(rings.spacing, circulus, column)
        row = np.zeros_like(circulus)
        past_rings = radius - look_up(rings.ringed, row, column) + 5 * noise(2, x / 25, y / 25)
        past_edge = radius - look_up(rings.edge, row, column)
        posterior = past_rings - past_edge > 25
        ringed = np.where(posterior, ramp(past_rings, 10, -25), past_edge < 0)
        standing = look_up(rings.presence, circulus, column) * ringed

        # Each circulus reads the noise in a lane of its own.
        arc, lane = column * look_up(rings.radius, circulus, row + 512) / 200, circulus * 2.3
        grain, speckle = noise(3, x / 3.2, y / 3.2), noise(4, x / 5.5, y / 5.5)
        river = ramp(radius, 280, 140)
        rough = ramp(noise(5, x / 90, y / 90) + 0.7 * river - self.clutter_level, -0.5, 1)
        # An impression takes worst at the thin centre of the scale and at its rim.
        thin = 0.5 * river + 0.6 * ramp(radius, 60, 20) + 1.3 * ramp(past_edge, -45, -10)
        weakness = noise(6, x / 170, y / 170) + 0.55 * noise(7, arc / 60, lane) + thin
        faint = ramp(weakness - self.faint_level, -0.5, 1.3)
        hollow = ramp(
            noise(8, x / 130, y / 130) + 0.6 * noise(9, arc / 45, lane) - self.hollow_level, 0, 0.8
        )
        whole = ramp(
            noise(10, arc / 15, lane) + 0.9 * (rough + faint) - self.break_level, 0.5, -0.6
        )

        offset += noise(11, arc / 20, lane) * (0.3 + 0.3 * rough + spacing * (0.012 + 0.06 * rough))
        stoutness = np.exp(0.16 * noise(12, x / 200, y / 200) + 0.15 * noise(13, arc / 50, lane))
        half = self.fill / 2 * np.minimum(spacing, 13 + 0.35 * spacing) * stoutness
        half *= (0.8 + 0.2 * ramp(spacing, 7, 14)) * (1 - 0.68 * ramp(faint, 0, 0.7) * (1 - hollow))
        outside = np.abs(offset) - half * standing**0.7 * (0.15 + 0.85 * whole)
        outside += grain * self.raggedness * (0.5 + rough + hollow) * ramp(half, -1, 3)
        cover = ramp(outside, 0.7 * pixel, -0.7 * pixel) * ramp(standing * whole, 0, 0.5)
        # A ridge that touched the acetate only with its flanks prints as two mottled lines.
        cover *= 1 - hollow * np.maximum(ramp(outside, -0.6, -1.6), 0.6) * ramp(speckle, 1.6, -0.2)
        strength = self.density * 0.13**faint * (0.35 + 0.65 * ramp(half, 0.7, 3))
        strength *= np.exp(0.3 * noise(18, arc / 35, lane))
        ridge_ink = cover * (1 - np.exp(-strength * np.exp(0.3 * speckle)))

        marks = ringed * self._false_ridges(offset, spacing, arc, lane, rough, pixel)
        marks += ringed * ramp(0.8 * speckle + 0.6 * grain + 1.6 * rough, 2.2, 3.4) * 0.8
        marks *= (1 - np.exp(-0.5 * strength)) * (radius > rings.radius[0].min() * 0.6)
        haze = (
            ringed
            * (self.haze + 0.2 * rough)
            * ramp(noise(14, x / 60, y / 60) + 0.5 * grain, -1, 2)
        )
        net = posterior * ramp(np.abs(past_rings), 40, 10) * (past_edge < 0)
        net = net * ramp(np.abs(noise(15, x / 13, y / 13)), 0.55, 0.1) * min(0.6, self.density / 3)
        outline = self.outline_ink * ramp(np.abs(past_edge + speckle * 0.6), 2.5, 0.5)
        body = self.outline_ink * (past_edge < 0) * (0.2 + 0.03 * speckle)
        glint = self.relief * standing * np.sin(np.pi * np.clip(offset / (2.5 * half), -1, 1))
        light = (1 - ridge_ink) * (1 - np.minimum(marks, 0.9)) * (1 - haze) * (1 - net)
        light *= (1 - outline) * (1 - body) * (1 + glint)
        footprint = (np.abs(offset) < np.maximum(half, 0.6 * pixel)) & (standing > 0.1)
        return Shading(1 - light, circulus, footprint, ridge_ink)

    def _nearest(self, radius: Array, column: Array) -> tuple[Array, Array]:
        """The nearest circulus to each point, and how far outside it the point lies."""
        inner, outer = self.rings.around(radius, column)
        past_inner = radius - look_up(self.rings.radius, inner, column)
        past_outer = radius - look_up(self.rings.radius, outer, column)
        nearer = np.abs(past_inner) < np.abs(past_outer)
        return np.where(nearer, inner, outer), np.where(nearer, past_inner, past_outer)

    def _false_ridges(
        self, offset: Array, spacing: Array, arc: Array, lane: Array, rough: Array, pixel: float
    ) -> Array:
        """Short spurs that leave a circulus, cross it or run beside it."""
        course = offset - 0.24 * spacing * self.noise(16, arc / 22, lane)
        present = ramp(self.noise(17, arc / 18, lane) + 1.5 * rough, 1.7, 2.1)
        spurs: Array = present * ramp(np.abs(course) - 0.04 * spacing, 1.1 * pixel, -0.2 * pixel)
        return spurs
