"""Telling the living surface of a colony from a sawn, broken or eroded one.

The living surface is the newest band, so it has the shape of the bands beneath it. A saw cut is
straighter than they are, and a break or a dead base has a shape of its own.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sclerobench.core.arrays import Array, Bools, Floats
from sclerobench.core.filters import sampled
from sclerobench.core.opencv import cv2
from sclerobench.measure.coral.flow import Flow, sideways
from sclerobench.measure.coral.skeleton import disc

SIDES = {"top": (0, -1), "bottom": (0, 1), "left": (-1, 0), "right": (1, 0)}
WIDEST_CRACK_PX = 18
_EVERY_PX = 4
_BENEATH_PX = 20
_REACHES_PX = (80, 200)
_MOST_TILT, _SIDE_TILT = np.radians([25, 50])
_LEAST_BEND, _LEAST_CORRELATION = np.radians(4), 0.8
_END_BEND, _END_MISFIT = np.radians(2.5), 0.62
"""Of a core's end: its least median bend, and its most misfit to the bands as a share of that."""


class Outline(NamedTuple):
    """Points (x, y) along the skeleton's edge, and unit vectors that point out of it."""

    points: Floats
    outwards: Floats


def find_pieces(air: Bools) -> Array:
    """Numbers the large pieces of skeleton from 1. Narrow cracks and all holes are filled."""
    solid = cv2.morphologyEx((~air).astype(np.uint8), cv2.MORPH_OPEN, disc(4))
    solid = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, disc(WIDEST_CRACK_PX // 2))
    contours, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(contours, key=cv2.contourArea, reverse=True)[:255]
    pieces = np.zeros_like(solid)
    for number, contour in enumerate(largest, start=1):
        if cv2.contourArea(contour) > 0.02 * cv2.contourArea(largest[0]):
            cv2.drawContours(pieces, [contour], 0, (number,), -1)
    return pieces


def living_surface(pieces: Array, flow: Flow, lines: Bools, side: str | None = None) -> Outline:
    """The edge that may have been alive. With `side`, the user has said which way it faces."""
    found = [Outline(np.empty((0, 2)), np.empty((0, 2)))]
    # Another piece with bands beyond an edge shows that the edge is a break.
    banded = np.bincount(pieces[lines], minlength=256) > 0.02 * lines.sum()
    blocking = (banded & (np.arange(256) > 0))[pieces].astype(np.uint8)
    contours, _ = cv2.findContours(pieces, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    for contour in (each[:, 0] for each in contours if len(each) > 100):
        points, outwards = _smoothed(contour)
        growth = flow.along(points - _BENEATH_PX * outwards, outwards)
        tilt = np.arcsin(np.clip(np.vecdot(growth, sideways(outwards)), -1, 1))
        in_view = ((points > 2) & (points < np.array(pieces.shape[::-1]) - 3)).all(axis=1)
        facing = in_view & (np.abs(tilt) < _SIDE_TILT)
        if side:
            living = facing & (outwards @ SIDES[side] > np.cos(_SIDE_TILT))
        else:
            living = facing & (np.abs(tilt) < _MOST_TILT) & _follows_bands(outwards, tilt, facing)
        living &= _is_open(points, growth, blocking)
        found.append(Outline(contour[::_EVERY_PX][living].astype(float), outwards[living]))
    return Outline(*map(np.concatenate, zip(*found, strict=True)))


def is_living_end(end: Outline, flow: Flow, side: str) -> bool:
    """An end of a core is alive or not as a whole. Medians let it have a boring or a chip."""
    if len(end.points) < 10:
        return False
    out = np.array(SIDES[side], float)
    beneath = [flow.along(end.points - depth * out, out) for depth in (15, 30, 45, 60)]
    edge, *bands = (np.arctan2(x @ sideways(out), x @ out) for x in (end.outwards, *beneath))
    bend = np.median(np.abs(edge - np.median(edge)))
    misfit = np.median(np.abs(edge - np.median(bands, axis=0)))
    return bool(bend > _END_BEND and misfit < _END_MISFIT * bend)


def _smoothed(contour: Array) -> Outline:
    """Without the cups of single polyps. OpenCV walks round with the piece on its left."""
    path = contour.astype(float)
    points, heading = (
        ndimage.gaussian_filter1d(path, 7, 0, order, mode="wrap") for order in (0, 1)
    )
    heading /= np.linalg.norm(heading, axis=1, keepdims=True) + 1e-9
    return Outline(points[::_EVERY_PX], sideways(heading)[::_EVERY_PX])


def _follows_bands(outwards: Floats, tilt: Floats, facing: Bools) -> Bools:
    """Where the edge is not straight, and bends as the bands beneath it do."""
    # Smoothing rounds the corners of a cut, which would pass for a bend.
    usable = ndimage.minimum_filter1d(facing, 7, mode="wrap")
    follows = np.zeros_like(facing)
    for reach in _REACHES_PX:
        offsets = np.arange(-(half := min(reach // _EVERY_PX, len(tilt) // 4)), half + 1)
        near = (np.arange(len(tilt))[:, None] + offsets) % len(tilt)
        own = outwards[:, None]
        turn = np.arctan2(np.vecdot(outwards[near], sideways(own)), np.vecdot(outwards[near], own))
        weight = usable[near] & (np.abs(turn) < np.pi / 2)
        count = weight.sum(axis=1)
        share = weight / count.clip(1)[:, None]
        # The turn of the edge, and of the bands, each about its own mean.
        edge, bands = (x - np.vecdot(share, x)[:, None] for x in (turn, turn + tilt[near]))
        bend, band_bend = (np.sqrt(np.vecdot(share, x**2)) for x in (edge, bands))
        alike = np.vecdot(share, edge * bands) > _LEAST_CORRELATION * bend * band_bend
        is_level = np.abs(np.vecdot(share, tilt[near])) < _MOST_TILT / 2
        follows |= (count >= 14) & (bend > _LEAST_BEND) & alike & is_level
    return np.asarray(follows & usable)


def _is_open(points: Floats, growth: Floats, blocking: Array) -> Bools:
    ahead = np.geomspace(12, max(blocking.shape), 120)[:, None]
    rays = points[:, None] + ahead * growth[:, None]
    in_view = ((rays >= 0) & (rays < blocking.shape[::-1])).all(axis=2)
    return np.asarray(~((sampled(blocking, rays) > 0) & in_view).any(axis=1))
