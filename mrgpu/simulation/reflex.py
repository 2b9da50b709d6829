"""What a healthy eye shows that looks like disease: a child's sheen, and the choroid's vessels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrgpu.simulation.branches import Tracer, band_around
from mrgpu.simulation.canvas import Canvas, Region
from mrgpu.simulation.texture import blur, clouds, log_uniform, noise, ramp, wander


def paint_vessel_sheen(canvas: Canvas, tracer: Tracer) -> None:
    """Broken, glittering flecks where the retina's surface curves over the wide vessels."""
    rng = canvas.rng
    contrast = log_uniform(rng, 0.12, 0.55)
    glitter = clouds(rng, (256, 256), rng.uniform(2.5, 6))
    for _ in range(rng.integers(2, 7)):
        branch, width = tracer.branch(rng.uniform(80, 350), 3), log_uniform(rng, 4, 20)
        if branch is None or (band := band_around(canvas, branch, 2 * width + 4)) is None:
            continue
        length = len(branch.points)
        left, right = (wander(rng, length, rng.uniform(10, 35)) + rng.normal(0, 0.5) for _ in "lr")
        swell = np.where(band.across > 0, left[band.along], right[band.along])
        rough = glitter[band.region[0] % 256, band.region[1] % 256]
        gap = np.abs(band.across) - band.radius - 1.5 * (1 + wander(rng, length, 15)[band.along])
        reach = width * np.clip(0.6 + 0.5 * swell + 0.2 * rough, 0.1, 1.8)
        alpha = ramp(gap, 0, 2.5) * ramp(gap, reach + 1, 0.3 * reach) * band.fade(20)
        alpha *= ramp(swell + 0.4 * rough, -0.2, 0.8) * (1 - canvas.scene.vessels[band.region])
        _shine(canvas, band.region, alpha, rough, contrast)


def paint_macular_sheen(canvas: Canvas) -> None:
    """Arcs of a ring around the fovea, sharp on the inside, and a pinpoint at its center."""
    rng = canvas.rng
    center = canvas.spot() if canvas.scene.fovea is None else canvas.scene.fovea
    radius, width = rng.uniform(85, 175), log_uniform(rng, 8, 45)
    window = canvas.window(center, 1.15 * radius + width + 20)
    rough = clouds(rng, window.shape, rng.uniform(2.5, 6))
    outward = window.distance(rng.uniform(1, 1.3), rng.normal(0, 0.2)) - radius
    outward += 4 * noise(rng, window.shape, 30) + 1.5 * rough
    alpha = ramp(outward, -2, 2) * ramp(outward, width, 0)
    alpha *= ramp(noise(rng, window.shape, 110) + 0.25 * rough, -0.7, 0.9)
    alpha += rng.random() * ramp(window.distance(), rng.uniform(3, 6), 0)
    alpha *= canvas.scene.open_retina[window.region]
    _shine(canvas, window.region, alpha, rough, log_uniform(rng, 0.1, 0.45))


def paint_choroid(canvas: Canvas) -> None:
    """Broad, blurred orange ribbons that show through a lightly pigmented retina."""
    rng, extent = canvas.rng, canvas.rng.uniform(120, 220)
    window = canvas.window(canvas.spot(), extent)
    waves = noise(rng, window.shape, rng.uniform(18, 40), rng.uniform(2, 5))
    ribbons = blur(ramp(np.abs(waves), 0.55, 0.1), rng.uniform(2, 4)) - 0.45
    alpha = ribbons * ramp(window.distance(), extent, 0.4 * extent)
    alpha *= 1 - canvas.vessel_shadow(window.region)
    gain = rng.uniform(0.08, 0.25) * np.array([1, rng.uniform(0.3, 0.9), rng.uniform(0, 0.4)])
    canvas.blend(window.region, alpha, canvas.ground[window.region] * gain)


def _shine(
    canvas: Canvas, region: Region, alpha: NDArray[Any], rough: NDArray[Any], contrast: float
) -> None:
    sparkle = np.maximum(1 + canvas.rng.uniform(0.15, 0.4) * rough, 0)
    tint = canvas.white() * (0.9, 1, 1.2)  # A mirror returns the flash's own color.
    canvas.blend(region, alpha * sparkle, canvas.pallor(region, contrast, tint))
