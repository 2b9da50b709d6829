"""Light that never came from the retina, as shapes from 0 to 1 on a square float32 plane."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mrgpu.simulation.texture import blur, log_uniform, noise, ramp


def distances(side: int, center: Any) -> NDArray[np.float32]:
    """(side, side): each pixel's distance from the x, y `center`."""
    x, y = (np.arange(side, dtype=np.float32) - np.float32(c) for c in center)
    return np.asarray(np.sqrt(x * x + (y * y)[:, None]))


def lens_reflex(rng: Generator, side: int, radius: float) -> NDArray[np.float32]:
    """One or two soft round spots, close together."""
    center, out = rng.uniform(0.25, 0.75, 2) * side, np.zeros((side, side), np.float32)
    for _ in range(rng.integers(1, 3)):
        out += np.exp(-((distances(side, center) / radius) ** np.float32(rng.uniform(1.5, 4))))
        center = center + rng.normal(0, 1.6 * radius, 2)
    return out


def dust(rng: Generator, side: int, radius: float) -> NDArray[np.float32]:
    """A cluster of discs or rings, all of one size because all lie equally far out of focus."""
    out, softness = np.zeros((side, side), np.float32), rng.uniform(0.1, 0.4)
    hollow = rng.choice([0, rng.uniform(0.4, 1)])
    for _ in range(rng.integers(1, 6)):
        away = distances(side, rng.uniform(0, side, 2)) / radius
        ring = ramp(away, 1 + softness, 1 - softness) * (1 - hollow * ramp(away, 0.75, 0.4))
        out += rng.uniform(0.4, 1) * ring
    return out


def glare(rng: Generator, side: int, size: float) -> NDArray[np.float32]:
    """Hard-edged reflections of windows, lamps and a lens's rim, with a halo."""
    out = np.zeros((side, side), np.float32)
    for _ in range(rng.integers(1, 5)):
        center, length = rng.uniform(0, side, 2).tolist(), size * log_uniform(rng, 0.3, 2.5)
        width, angle, kind = length * log_uniform(rng, 0.08, 1), rng.uniform(0, 180), rng.random()
        level = rng.uniform(0.6, 1)
        if kind < 0.35:
            corners = cv2.boxPoints((center, (length, width), angle))
            cv2.fillConvexPoly(out, corners.astype(np.int32), level)
        elif kind < 0.75:
            cv2.ellipse(out, (center, (length, width), angle), level, cv2.FILLED)
        else:
            middle, axes = [int(c) for c in center], (int(2 * length) + 1,) * 2
            thickness = int(width / 4) + 1
            cv2.ellipse(out, middle, axes, angle, 0, rng.uniform(20, 120), level, thickness)
    if rng.random() < 0.4:
        out *= ramp(noise(rng, out.shape, max(size / 4, 2)), -1, 0.3)
    halo = rng.uniform(0, 0.6) * blur(out, max(size / 6, 1))
    return np.asarray(
        np.minimum(blur(out, 0.5 + size * rng.uniform(0, 0.05)) + halo, 1), np.float32
    )
