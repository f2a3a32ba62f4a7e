"""Training patchnet: two views of one piece of skin, in which each patch must find itself."""

import math
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from mmengine.model import BaseModel
from mmengine.registry import MODELS, TRANSFORMS
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from sclerobench.catalog.lookup import model_card
from sclerobench.core.arrays import Array
from sclerobench.core.images import read_image
from sclerobench.core.opencv import cv2
from sclerobench.datasets.simulators import skins
from sclerobench.datasets.simulators.noise import log_uniform
from sclerobench.zoo.backends.patchnet import PatchModel
from sclerobench.zoo.identity.batches import Shoal
from sclerobench.zoo.identity.descriptors import straightened, with_area
from sclerobench.zoo.identity.patches import (
    SIDE,
    STRIDE,
    Patches,
    affine,
    local_contrast,
    sides_for,
)
from sclerobench.zoo.networks.patchnet import Patchnet, conjugate, times, turned
from sclerobench.zoo.openmmlab.transforms import Results

_PAIRS_KEPT = 1000
_PAIRS_AN_INDIVIDUAL = 2
_LEAST_EVIDENCE = 2.0
_COARSE = 4
_TEMPERATURE = 0.07
_ELSEWHERE_PX = 11
"""A patch this far from the true place is a wrong match."""


@MODELS.register_module()
class TrainablePatchnet(Patchnet, BaseModel):
    def init_weights(self) -> None:
        """They are set on construction."""

    def forward(
        self, views: Tensor, places: Tensor, angle: Tensor, on_skin: Tensor, mode: str
    ) -> dict[str, Tensor]:
        """`views` holds pairs. Each patch of the first lies at `places` in the second."""
        terms, direction, odds = self.describe(views.flatten(0, 1))
        direction = direction / (direction.square().sum(2, keepdim=True) + 0.02).sqrt()
        steps = torch.arange(0.0, views.shape[2], STRIDE, device=views.device)
        grid = torch.cartesian_prod(steps, steps).flip(1)
        distance = torch.cdist(places, grid)
        inside = (grid.amin(1) > 0) & (places.amin(2) > STRIDE / 2)
        inside &= distance.amin(2) < STRIDE / math.sqrt(2)
        right = functional.softmax(-(distance**2) / 18, dim=2)

        # Matching is taught twice: with the angle between the views known, and without it.
        angles = torch.stack([angle, torch.zeros_like(angle)], dim=1).flatten()
        turn = torch.stack([angles.cos(), angles.sin()], dim=1)[:, None]
        unturned = turned(terms, conjugate(direction))
        known, blind = (_miss(each, right, distance) for each in (turned(terms, turn), unturned))
        astray = 1 - (times(direction[::2], turn[::2]) * (right @ direction[1::2])).sum(2)
        found = torch.exp(-blind.detach()) * on_skin
        doubt = functional.binary_cross_entropy_with_logits(odds[::2], found, reduction="none")

        counted = inside * on_skin
        loss = ((known + blind + astray / 2) * counted).sum() / counted.sum().clamp(min=1)
        return {"loss": loss + 2 * (doubt * inside).sum() / inside.sum().clamp(min=1)}


def _miss(descriptors: Tensor, right: Tensor, distance: Tensor) -> Tensor:
    """Minus the log of the chance that each patch picks its own place, among three images."""
    first, second = descriptors[::2] / _TEMPERATURE, descriptors[1::2]
    odds = first @ second.mT
    others = torch.cat([second.roll(1, 0)[:, ::2], second.roll(2, 0)[:, 1::2]], dim=1)
    wrong = torch.cat([odds.masked_fill(distance < _ELSEWHERE_PX, -1e4), first @ others.mT], dim=2)
    return functional.softplus(wrong.logsumexp(2) - (odds + (right + 1e-20).log()).logsumexp(2))


class Overlaid(NamedTuple):
    """Two photographs of one fish, the second warped onto the first."""

    first: Array
    second: Array
    agreement: Array
    """From 0 to 1, for every fourth pixel: how well the two match around it."""


@TRANSFORMS.register_module()
class DrawSkin:
    """Simulated skin or, for a share of the examples, a recapture aligned by `start`."""

    def __init__(self, recaptures: float, start: str | None = None) -> None:
        self.recaptures = recaptures
        self.model = PatchModel(model_card("reid", "patchnet"), Path(start)) if start else None
        self._overlaid = lru_cache(_PAIRS_KEPT)(self._overlay)

    def __call__(self, results: Results) -> Results:
        random = np.random.default_rng(np.random.randint(2**31))
        views = [skins.draw_view(random) for _ in range(2)]
        pair = None
        if random.random() < self.recaptures:
            choice = int(random.integers(_PAIRS_AN_INDIVIDUAL))
            pair = self._overlaid(results["shoal"], results["index"], choice)
        images, on_skin = _cut(random, pair, views) if pair else skins.simulate(random, views)
        if random.random() < 0.12:
            images = [cv2.transform(each, np.full((3, 3), 1 / 3)) for each in images]
        return {
            "views": np.stack([local_contrast(each) for each in images]),
            "places": _places(*views),
            "angle": np.float32(views[0].angle - views[1].angle),
            "on_skin": on_skin[::STRIDE, ::STRIDE].ravel(),
        }

    def _overlay(self, shoal: Shoal, index: int, choice: int) -> Overlaid | None:
        """From two clips where there are two, or the background would match as well."""
        assert self.model is not None
        random, individual = np.random.default_rng([index, choice]), shoal.individuals[index]
        clips = [list(clip.values()) for clip in individual.clips]
        if len(clips) == 1:
            clips = [[each] for each in individual.images]
        if len(clips) == 1:
            return None
        order = np.roll(np.random.default_rng(index).permutation(len(clips)), choice)
        paths = (shoal.paths[random.choice(clips[each])] for each in order[:2])
        first, second = (straightened(read_image(path)) for path in paths)
        return overlay(first, second, self.model)


def overlay(first: Array, second: Array, model: PatchModel) -> Overlaid | None:
    """None if too little of the two can be matched to trust the warp."""
    ours = Patches.of(model.encode(first))
    fit = ours.fit(Patches.of(model.encode(second)), np.full(len(ours), 0.65, np.float32))
    trust = (fit.likeness - 0.6).clip(0) ** 2
    if trust.sum() < _LEAST_EVIDENCE:
        return None
    side = 1.1 * sides_for(first)[1]
    first, second = with_area(first, side), with_area(second, side)
    place, target = _in_pixels(ours.place, first), _in_pixels(fit.place, second)
    rows, columns = np.mgrid[: first.shape[0], : first.shape[1]]
    turn = trust @ ((target - target.mean()) * (place - place.mean()).conj())
    flat, _ = affine(place, target, trust, turn / abs(turn), np.append(place, columns + 1j * rows))
    shift = (target - flat[: len(place)]) * trust

    sums = np.zeros((*rows[::_COARSE, ::_COARSE].shape, 3), np.float32)
    cell = (place.imag // _COARSE).astype(int), (place.real // _COARSE).astype(int)
    np.add.at(sums, cell, np.column_stack([shift.real, shift.imag, trust]))
    near, middle, far = (cv2.GaussianBlur(sums, (0, 0), sigma) for sigma in (3, 5, 10))
    x, y, total = np.moveaxis(cv2.resize(near + 0.1 * far, first.shape[1::-1]), 2, 0)
    source = flat[len(place) :].reshape(rows.shape) + (x + 1j * y) / (total + 4e-5)
    warped = _read(second, np.dstack([source.real, source.imag]), cv2.INTER_CUBIC)
    return Overlaid(first, warped, (middle[..., 2] / np.quantile(middle[..., 2], 0.9)).clip(0, 1))


def _in_pixels(place: Array, image: Array) -> Array:
    height, width = image.shape[:2]
    return place * math.sqrt(height * width) / SIDE + complex(width, height) / 2


def _cut(random: Generator, pair: Overlaid, views: list[skins.Warp]) -> tuple[list[Array], Array]:
    """Mostly from where the two agree. The rest teaches the network what to ignore."""
    chance = pair.agreement.ravel().astype(np.float64) + 0.1
    cell = random.choice(len(chance), p=chance / chance.sum())
    middle = _COARSE * np.array(divmod(cell, pair.agreement.shape[1])[::-1])
    zoom = log_uniform(random, 0.8, 1.5) * np.array([random.choice([1, -1]), 1])
    sources = [view.source * zoom + middle for view in views]
    images = [_read(image, source) for image, source in zip(pair[:2], sources, strict=True)]
    images = [
        skins.photograph(random, each / np.float32(255), 0.05) if random.random() < 0.4 else each
        for each in images
    ]
    agreement = _read(pair.agreement, sources[0] / _COARSE, border=cv2.BORDER_CONSTANT)
    return images, (4 * agreement - 0.4).clip(0, 1)


def _read(
    image: Array, source: Array, method: int = cv2.INTER_LINEAR, border: int = cv2.BORDER_REPLICATE
) -> Array:
    x, y = (source[..., axis].astype(np.float32) for axis in (0, 1))
    return cv2.remap(image, x, y, method, borderMode=border)


def _places(first: skins.Warp, second: skins.Warp) -> Array:
    """For each patch of the first view, its (x, y) in the second, by Newton's method."""
    wanted, last = first.source[::STRIDE, ::STRIDE].reshape(-1, 2), skins.SIDE - 1
    steps = (second.source[:, -1] - second.source[:, 0], second.source[-1] - second.source[0])
    inverse = np.linalg.inv(np.mean(steps, axis=1) / last)
    place = np.full_like(wanted, last / 2)
    for _ in range(3):
        x, y = place.round().clip(0, last).astype(int).T
        place = np.column_stack([x, y]) + (wanted - second.source[y, x]) @ inverse
    return place.astype(np.float32)
