"""Retinal whitening: fuzzy patches and mosaics, around the fovea and in the periphery."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mrgpu.simulation.canvas import Canvas, Window
from mrgpu.simulation.texture import blur, clouds, log_uniform, noise, ramp

_WIDE_VESSEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


def paint_whitening(canvas: Canvas) -> None:
    rng, fovea = canvas.rng, canvas.scene.fovea
    contrast, tint = canvas.contrast(0.18, 0.68), canvas.white()
    for index in range(rng.integers(1, 6)):
        if index == 0 and fovea is not None and rng.random() < 0.65:
            center, extent = canvas.spot_near(fovea, 35), rng.uniform(100, 210)
        else:
            center, extent = canvas.spot(), log_uniform(rng, 22 if index else 55, 170)
        window = canvas.window(center, 1.5 * extent)
        shape = _pattern(rng, window, extent) * _spared(canvas, window)
        _veil(canvas, window, shape, contrast * rng.uniform(0.8, 1.2), tint)
        wide = cv2.morphologyEx(canvas.scene.vessels[window.region], cv2.MORPH_OPEN, _WIDE_VESSEL)
        canvas.mark("whitening", window.region, ramp(shape, 0.25, 0.5) * (1 - wide))


def paint_sham_whitening(canvas: Canvas) -> None:
    """The same shapes and blending, with no more contrast than a healthy retina's mottling."""
    rng = canvas.rng
    extent = log_uniform(rng, 30, 130)
    window = canvas.window(canvas.spot(), 1.5 * extent)
    shape = _pattern(rng, window, extent) * _spared(canvas, window)
    _veil(canvas, window, shape, rng.uniform(-0.04, 0.03), canvas.white())


def _veil(
    canvas: Canvas, window: Window, shape: NDArray[Any], contrast: float, tint: NDArray[Any]
) -> None:
    rng, region = canvas.rng, window.region
    density = 1 + rng.uniform(0.06, 0.22) * clouds(rng, window.shape, rng.uniform(9, 35))
    # Swollen retina lies under the vessels, which stand out against it.
    alpha = shape * (1 - rng.uniform(0.6, 1) * canvas.vessel_shadow(region))
    change = canvas.pallor(region, contrast, tint) * density[..., None]
    canvas.blend(region, alpha, change, rng.uniform(0.05, 0.35))


def _pattern(rng: Generator, window: Window, extent: float) -> NDArray[Any]:
    """0 to 1: one cloud, scattered patches or a mosaic, fading out about `extent` away."""
    distance = window.distance(rng.uniform(1, 1.7), rng.uniform(0, np.pi)) / extent
    distance = distance + 0.2 * clouds(rng, window.shape, 0.55 * extent)
    kind = rng.random()
    if extent < 45 or kind < 0.15:
        softness = rng.uniform(0.12, 0.35)
        shape = ramp(distance, 0.65 + softness, 0.65 - softness)
    elif kind < 0.6:
        level = clouds(rng, window.shape, log_uniform(rng, 11, 38)) + rng.uniform(0, 0.9)
        softness = rng.uniform(0.3, 0.8)
        shape = ramp(level - 3 * ramp(distance, 0.35, 1.4), -softness, softness)
    else:
        shape = _mosaic(rng, window.shape) * ramp(distance, 1.05, 0.6)
    shape = shape * ramp(window.distance(), 1.48 * extent, 1.2 * extent)
    return blur(shape, rng.uniform(1.5, 3.8))


def _mosaic(rng: Generator, shape: tuple[int, int]) -> NDArray[Any]:
    """Cells of uneven density, parted by seams where capillaries still feed the retina."""
    size = log_uniform(rng, 15, 42)
    seeds = (rng.random(shape, np.float32) > size**-2).astype(np.uint8)
    _, cells = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 3)
    rows, columns = np.indices(shape, np.float32)
    x, y = (axis + 0.17 * size * noise(rng, shape, 0.6 * size) for axis in (columns, rows))
    cells = cv2.remap(
        cells.astype(np.float32), x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT
    )
    interior = cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) == 0
    depth = cv2.distanceTransform(interior.astype(np.uint8), cv2.DIST_L2, 3)
    density = np.clip(rng.normal(0.85, 0.4, int(cells.max()) + 1), 0, 1).astype(np.float32)
    return density[cells.astype(np.intp)] * ramp(depth, 0, size * rng.uniform(0.08, 0.22))


def _spared(canvas: Canvas, window: Window) -> NDArray[Any]:
    """0 on the disc and the foveola, which have no inner retina to swell."""
    rows, columns = np.ogrid[window.region]
    keep = np.ones(window.shape, np.float32)
    foveola = canvas.rng.uniform(18, 36)
    for point, radius in ((canvas.scene.disc, 90), (canvas.scene.fovea, foveola)):
        if point is not None:
            distance = np.sqrt((columns - point[0]) ** 2 + (rows - point[1]) ** 2)
            keep *= ramp(distance, radius, radius + 28)
    return keep
