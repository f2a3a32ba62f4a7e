"""From ink to a photograph: the slide's dirt, the lamp, the lens and the sensor."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sclerobench.core.arrays import Array
from sclerobench.core.opencv import cv2
from sclerobench.datasets.simulators.noise import Noise, log_uniform, ramp


@dataclass(frozen=True, eq=False)
class Camera:
    """One laboratory's set-up. Lengths are in pixels."""

    noise: Noise
    background: Array
    """RGB, from 0 to 255."""
    ridge: Array
    """The colour of full ink: brighter than the background in a dark field."""
    vignette: float
    blur: float
    sharpening: float
    fringe: float
    """How far red and blue part at the image's corner."""
    sensor_noise: float
    dirt: float
    jpeg_quality: int

    @classmethod
    def random(cls, rng: np.random.Generator, *, impression: bool) -> Self:
        """Acetate impressions in blue light, as in Hanson et al. 2024, or any other set-up."""
        if impression:
            background = np.array([186, 198, 240]) * rng.uniform(0.92, 1.05) + rng.normal(0, 3, 3)
            ridge = np.array([22, 12, 32]) * rng.uniform(0.3, 1.5)
        else:
            tint = np.exp(rng.normal(0, 0.12, 3) * (rng.random() < 0.6))
            background = rng.uniform(140, 250) * tint / tint.max()
            ridge = background * rng.uniform(0, 0.45)
            if rng.random() < 0.25:
                background, ridge = ridge * 0.6 + 10, background
        return cls(
            noise=Noise(rng),
            background=background.astype(np.float32),
            ridge=ridge.astype(np.float32),
            vignette=rng.uniform(0.05, 0.5),
            blur=rng.uniform(0.55, 1) if impression else log_uniform(rng, 0.5, 1.4),
            sharpening=rng.uniform(0, 0.8),
            fringe=rng.uniform(0.5, 2.8) if impression else rng.uniform(-1, 1),
            sensor_noise=rng.uniform(2, 7),
            dirt=rng.uniform(0, 1),
            jpeg_quality=int(rng.integers(75, 96)),
        )

    @property
    def faintest_ink(self) -> float:
        """A thin line with less ink than this is lost in the sensor's noise."""
        return 2 * self.sensor_noise / float(np.abs(self.ridge - self.background).mean())

    def debris(self, x: Array, y: Array) -> Array:
        """The ink of specks, smudges, bubbles and fibres, at points in scale units."""
        noise = self.noise
        fine, patch = noise(0, x / 6, y / 6), noise(1, x / 75, y / 75)
        blob = noise(2, x / 24, y / 24) + 0.5 * self.dirt
        specks = ramp(0.75 * fine + 0.66 * blob + 0.25 * patch, 2.7, 4.2)
        smudges = 0.4 * ramp(noise(3, x / 38, y / 38) + 0.4 * self.dirt, 2.2, 3.8)
        bubbles = 0.6 * self.dirt * ramp(np.abs(blob - 3.3), 0.22, 0.05)
        fibres = ramp(np.abs(noise(4, x / 170, y / 170) + 0.006 * fine), 0.035, 0.005)
        fibres *= 0.6 * ramp(patch + 0.6 * self.dirt, 1.4, 2.6)
        mottle = 0.01 * fine + 0.012 * patch
        ink: Array = 1 - (1 - specks) * (1 - smudges) * (1 - bubbles) * (1 - fibres) + mottle
        return ink

    def expose(self, ink: Array, x: Array, y: Array, rng: np.random.Generator) -> Array:
        """8-bit RGB. `x` and `y` are 0 on the lens's axis and reach 1 at the image's corner."""
        soft = cv2.GaussianBlur(ink, (0, 0), self.blur)
        soft += self.sharpening * (soft - cv2.GaussianBlur(soft, (0, 0), 2 * self.blur + 0.5))
        lamp = 1 - self.vignette * (x * x + y * y) ** 1.5 + 0.03 * self.noise(5, x * 2, y * 2)
        rows = np.arange(ink.shape[0], dtype=np.float32)[:, None]
        columns = np.arange(ink.shape[1], dtype=np.float32)
        shared_grain = rng.standard_normal(ink.shape, dtype=np.float32)
        channels = []
        for background, ridge, side in zip(self.background, self.ridge, (1, 0, -1), strict=True):
            shift = side * self.fringe
            seen = cv2.remap(
                soft,
                columns + shift * x,
                rows + shift * y,
                cv2.INTER_LINEAR,
                None,
                cv2.BORDER_REPLICATE,
            )
            grain = cv2.blur(
                shared_grain + rng.standard_normal(ink.shape, dtype=np.float32), (2, 2)
            )
            channels.append(
                (background + (ridge - background) * seen) * lamp + self.sensor_noise * grain
            )
        return np.asarray(np.clip(cv2.merge(channels) + 0.5, 0, 255), dtype=np.uint8)

    def encode(self, image: Array) -> bytes:
        """An RGB image as this laboratory's JPEG."""
        options = [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality]
        return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()
