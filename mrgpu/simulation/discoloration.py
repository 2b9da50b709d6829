"""Vessels turned orange or white: solid, narrowed to threads, tramlined, or down to capillaries."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrgpu.simulation.branches import Band, Branch, Tracer, band_around, sprout
from mrgpu.simulation.canvas import Canvas
from mrgpu.simulation.texture import log_uniform, ramp, wander

_MARGIN = 7
_BLUR = 2.2  # how far a vessel's shadow reaches beyond its mask


@dataclass(frozen=True)
class _Look:
    """`width` is a share of the healthy vessel's, and `lumen` the share of that still red."""

    head: str
    contrast: float
    tint: NDArray[Any]
    width: float
    lumen: float
    softness: float


def paint_discoloration(canvas: Canvas, tracer: Tracer) -> None:
    rng = canvas.rng
    orange_share = rng.choice([0, 0.5, 1], p=[0.5, 0.28, 0.22])
    sector = canvas.spot() if rng.random() < 0.5 else None
    for index in range(rng.integers(2, 7)):
        look = _orange(canvas) if rng.random() < orange_share else _white(canvas)
        length = log_uniform(rng, 70 if index else 200, 600)
        bias = rng.uniform(1.5, 3) if look.head == "orange_vessel" else rng.uniform(0, 2.5)
        trunk = tracer.branch(length, bias, sector, 280) or tracer.branch(length, bias)
        if trunk is None:
            return
        _discolor(canvas, trunk, look)
        for _ in range(rng.integers(0, 4)):
            if side := tracer.branch(log_uniform(rng, 60, 260), 0, trunk.points[::12], 11):
                _discolor(canvas, side, look)
        if look.head == "white_vessel" and rng.random() < 0.3:
            _paint_twigs(canvas, trunk, look)


def paint_sham_vessels(canvas: Canvas, tracer: Tracer) -> None:
    """Wipe vessels out and paint them back in their own red, some with a healthy light streak."""
    rng = canvas.rng
    for _ in range(rng.integers(1, 5)):
        branch = tracer.branch(log_uniform(rng, 80, 450), rng.uniform(0, 4))
        if branch is None or (band := band_around(canvas, branch, _MARGIN)) is None:
            continue
        fade, blood = band.fade(rng.uniform(10, 40)), _blood(canvas, band)
        if rng.random() < 0.6:
            _wipe(canvas, band, fade)
            canvas.blend(band.region, fade * band.within(band.radius, rng.uniform(1, 2)), blood)
        if branch.radii.mean() > 2.5 and rng.random() < 0.7:
            streak = band.within(band.radius * rng.uniform(0.15, 0.3), 1.2) * fade
            streak *= np.clip(0.8 + 0.25 * wander(rng, len(branch.points), 12), 0, 1)[band.along]
            shine = canvas.pallor(band.region, rng.uniform(0, 0.1), canvas.white())
            canvas.blend(band.region, streak, shine - rng.uniform(0.3, 0.8) * blood)


def _white(canvas: Canvas) -> _Look:
    rng = canvas.rng
    width, lumen = [
        (rng.uniform(0.75, 1.2), 0),  # a solid cord
        (rng.uniform(0.35, 0.7), 0),  # a ghost, shrunk to a thread
        (rng.uniform(1, 1.45), rng.uniform(0.25, 0.55)),  # tramlines, or a sheath
    ][rng.choice(3, p=[0.42, 0.35, 0.23])]
    contrast = canvas.contrast(0.12, 0.9)
    return _Look("white_vessel", contrast, canvas.white(), width, lumen, rng.uniform(1, 2.8))


def _orange(canvas: Canvas) -> _Look:
    rng = canvas.rng
    tint = np.array([rng.uniform(1.5, 2.8), rng.uniform(0.55, 1), rng.uniform(-0.35, 0.05)])
    lumen = rng.uniform(0.2, 0.45) if rng.random() < 0.25 else 0
    width, softness = rng.uniform(0.85, 1.2), rng.uniform(1, 2.2)
    return _Look("orange_vessel", canvas.contrast(0.14, 0.42), tint, width, lumen, softness)


def _discolor(canvas: Canvas, branch: Branch, look: _Look, wipe: bool = True) -> None:
    if (band := band_around(canvas, branch, _MARGIN)) is None:
        return
    rng, region, length = canvas.rng, band.region, len(branch.points)
    fade, blood = band.fade(log_uniform(rng, 8, 50)), _blood(canvas, band)
    if wipe:
        _wipe(canvas, band, fade)
    beading = 1 + rng.uniform(0.03, 0.16) * wander(rng, length, rng.uniform(6, 25))
    radius = np.maximum(band.radius * look.width * beading[band.along], 0.9)
    lumen = look.lumen * (branch.radii.mean() > 2)
    wall = band.within(radius, look.softness)
    core = band.within(lumen * radius, 1.1) if lumen else np.zeros_like(wall)
    density = 1 + rng.uniform(0.05, 0.25) * wander(rng, length, rng.uniform(8, 50))
    density = np.clip(density, 0.5, 1.5)[band.along]
    density *= 1 - rng.uniform(0, 0.3) * np.minimum(np.abs(band.across) / radius, 1) ** 2
    change = canvas.pallor(region, look.contrast, look.tint)
    canvas.blend(region, fade * wall * (1 - core) * density, change)
    canvas.blend(region, fade * core * rng.uniform(0.4, 1), blood)
    if rng.random() < 0.3:  # Light scatters into the retina around a bright wall.
        canvas.blend(region, fade * band.within(band.radius + 2, 4.5), rng.uniform(0, 0.2) * change)
    cover = ramp(fade, 0.35, 0.65) * band.within(np.maximum(radius, 1.2) + 0.4, 0.6)
    canvas.unmark(("whitening", "orange_vessel", "white_vessel"), region, cover)
    canvas.mark(look.head, region, cover)


def _paint_twigs(canvas: Canvas, trunk: Branch, look: _Look) -> None:
    """Fine white branches, each growing from the trunk or from an earlier twig."""
    rng, branches = canvas.rng, [trunk]
    look = _Look(look.head, 0.12 + 0.6 * look.contrast, look.tint, 1, 0, rng.uniform(1.1, 2))
    longest = log_uniform(rng, 45, 220)
    for _ in range(rng.integers(2, 7)):
        parent = branches[rng.integers(len(branches))].points
        at = rng.integers(len(parent) // 5, 4 * len(parent) // 5)
        x, y = parent[at + 3] - parent[at - 3]
        angle = np.arctan2(y, x) + rng.choice([-1, 1]) * rng.uniform(0.4, 1.2)
        twig = sprout(canvas, parent[at], angle, rng.uniform(30, longest), rng.uniform(0.9, 1.9))
        _discolor(canvas, twig, look, wipe=False)
        branches.append(twig)


def _wipe(canvas: Canvas, band: Band, fade: NDArray[Any]) -> None:
    junctions = band.within(band.radius + 4.5, 2) * canvas.scene.near_vessels[band.region]
    alpha = np.maximum(band.within(band.radius + _BLUR, 1.5), junctions)
    canvas.blend(band.region, fade * alpha, 0, 1)


def _blood(canvas: Canvas, band: Band) -> NDArray[Any]:
    """The change that the healthy vessel makes to the ground."""
    ground = canvas.ground[band.region]
    weight = band.within(0.7 * band.radius, 1) + 1e-6
    ratio = weight @ canvas.scene.view.pixels[band.region] / (weight @ ground + 1e-3)
    return np.asarray(ground * np.minimum(ratio - 1, 0))
