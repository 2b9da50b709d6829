"""Hemorrhages: dots, blots and flames, single, clustered or confluent, many with white centers."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.errors import MrgpuError
from mrgpu.simulation.canvas import Canvas, Window
from mrgpu.simulation.texture import blur, clouds, log_uniform, ramp

_HIDDEN = ("whitening", "orange_vessel", "white_vessel")
_SEPARATION = 65  # between the centers of blots that must be counted apart


def paint_hemorrhages(canvas: Canvas) -> None:
    rng = canvas.rng
    count = int(log_uniform(rng, 1.5, 45))
    typical = log_uniform(rng, 7, 26 if count > 12 else 40)
    centered_share = rng.choice([0, 0.4, 0.7, 0.95], p=[0.15, 0.25, 0.35, 0.25])
    depth = canvas.contrast(0.19, 0.5)
    clustering = rng.choice([0, 0.4, 0.8])
    cores: list[tuple[NDArray[Any], float]] = []
    center = canvas.spot()
    for index in range(count):
        # The first is never a mere dot, so that every positive shows the sign.
        radius = float(np.clip(typical * rng.lognormal(0, 0.5), 3 if index else 9, 82))
        if rng.random() < clustering:
            center = canvas.spot_near(center, (radius + typical) * rng.uniform(0.6, 2.2))
        else:
            center = canvas.spot()
        _paint_blot(canvas, center, radius, depth * rng.uniform(0.7, 1.25), rng.uniform(0.06, 0.26))
        if radius > 6 and rng.random() < centered_share:
            cores.append((center, radius))
    for center, radius in cores:  # last, so that a neighbor's blood does not bury them
        _paint_core(canvas, center, radius, rng.uniform(0.16, 0.42), rng.uniform(0, 0.6))


def paint_separate_blots(canvas: Canvas, count: int, white_centered: int) -> None:
    """Plain blots that touch neither each other nor, while there is room, any vessel."""
    scene, rng = canvas.scene, canvas.rng
    inside = cv2.distanceTransform(np.pad(scene.open_retina, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    clearance = np.minimum(cv2.distanceTransform(1 - scene.vessels, cv2.DIST_L2, 3), 28)
    room = np.where(inside > 45, 1 + clearance + rng.random(inside.shape, np.float32), 0)
    if scene.fovea is not None:
        cv2.circle(room, np.rint(scene.fovea).astype(int).tolist(), 70, 0, -1)
    for index in range(count):
        _, best, _, center = cv2.minMaxLoc(room)
        if not best:
            raise MrgpuError(f"the retina has room for {index} separate blots, not {count}")
        cv2.circle(room, center, _SEPARATION, 0, -1)
        radius = rng.uniform(11, 16)
        _paint_blot(canvas, center, radius, rng.uniform(0.38, 0.48), 0.08, plain=True)
        if index < white_centered:
            _paint_core(canvas, center, radius, 0.33, 0.4)


def paint_sham_blots(canvas: Canvas) -> None:
    """The blending of a blot with no blood in it: faint and neutral, like pigment."""
    rng = canvas.rng
    for _ in range(rng.integers(2, 8)):
        radius = log_uniform(rng, 5, 45)
        window = canvas.window(canvas.spot(), 2.6 * radius)
        alpha = ramp(_outline(canvas, window, radius, 0.2, 1.3, rng.uniform(0, np.pi)), 1.4, 0.6)
        alpha *= 1 - blur(canvas.scene.near_vessels[window.region].astype(np.float32), 1.5)
        change = canvas.ground[window.region] * rng.uniform(-0.05, 0.03)
        canvas.blend(window.region, alpha, change, rng.uniform(0.3, 0.9))


def _outline(
    canvas: Canvas, window: Window, radius: float, ragged: float, stretch: float, angle: float
) -> NDArray[Any]:
    """Under 1 inside an irregular shape, and over 1 outside it."""
    lobes = np.clip(clouds(canvas.rng, window.shape, max(0.7 * radius, 3)), -1.8, 1.8)
    return np.asarray(window.distance(stretch, angle) / radius / (1 + ragged * lobes))


def _paint_blot(
    canvas: Canvas, center: Any, radius: float, depth: float, ragged: float, plain: bool = False
) -> None:
    rng, disc = canvas.rng, canvas.scene.disc
    flame = not plain and rng.random() < 0.2
    stretch = rng.uniform(1.8, 3.5) if flame else rng.uniform(1, 1.2 if plain else 1.6)
    angle = rng.uniform(0, np.pi)
    if flame and disc is not None:  # Blood spreads along the nerve fibers, away from the disc.
        angle = np.arctan2(center[1] - disc[1], center[0] - disc[0]) + rng.normal(0, 0.25)
    softness = rng.uniform(0.08, 0.2 if plain else 0.42) + 1.3 / radius
    window = canvas.window(center, radius * stretch**0.5 * (1 + 1.8 * ragged) * (1.2 + softness))
    region = window.region
    outline = _outline(canvas, window, radius, ragged, stretch, angle)
    if flame:
        across = window.y * np.cos(angle) - window.x * np.sin(angle)
        fibers = np.interp(across, np.arange(-300, 300, 2.5), rng.uniform(-1, 1, 240))
        outline = outline * (1 + rng.uniform(0.05, 0.2) * fibers)
    shape = ramp(outline, 1 + softness, 1 - softness)
    if not plain:
        shape *= _away_from_disc(canvas, window)
    mottle = 1 + rng.uniform(0.03, 0.16) * clouds(rng, window.shape, rng.uniform(4, 6 + radius / 2))
    mottle *= 1 - rng.uniform(0, 0.35) * np.minimum(outline, 1) ** 2
    absorbed = 1.1 * depth * np.array([rng.uniform(0.15, 0.7), 1, rng.uniform(0.1, 0.9)])
    # Blood adds little to blood: an earlier blot or a vein is already dark.
    earlier = canvas.covers["hemorrhage"][region] / 255 if "hemorrhage" in canvas.covers else 0
    opacity = rng.uniform(0.45, 0.95)
    mottle *= 1 - 0.8 * (1 - opacity) * np.maximum(earlier, canvas.vessel_shadow(region))
    canvas.blend(region, shape, -canvas.ground[region] * absorbed * mottle[..., None], opacity)
    cover = ramp(shape, 0.25, 0.55)
    canvas.mark("hemorrhage", region, cover)
    canvas.unmark(_HIDDEN, region, cover)


def _away_from_disc(canvas: Canvas, window: Window) -> NDArray[Any] | float:
    if canvas.scene.disc is None:
        return 1
    rows, columns = np.ogrid[window.region]
    return ramp(np.hypot(columns - canvas.scene.disc[0], rows - canvas.scene.disc[1]), 65, 95)


def _paint_core(canvas: Canvas, center: Any, radius: float, share: float, contrast: float) -> None:
    """A pale center, `share` of the blot's width and `contrast` brighter than plain retina."""
    rng = canvas.rng
    size = max(min(share * radius, 9 + 0.1 * radius), 2)
    window = canvas.window(center + rng.uniform(-0.15, 0.15, 2) * radius, 3.5 * size)
    region = window.region
    outline = _outline(canvas, window, size, 0.15, rng.uniform(1, 1.7), rng.uniform(0, np.pi))
    softness = rng.uniform(0.4, 1)
    blood = canvas.covers["hemorrhage"][region] / 255
    alpha = ramp(outline, 1 + softness, 1 - softness) * blood
    canvas.blend(region, alpha, canvas.pallor(region, contrast, canvas.white()), 1)
    canvas.mark("white_center", region, ramp(alpha, 0.25, 0.55) * blood)
