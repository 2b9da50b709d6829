"""Random numbers and planes that keep simulated shapes from looking drawn."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def ramp(values: Any, low: Any, high: Any) -> NDArray[np.float32]:
    """A smooth step from 0 at `low` to 1 at `high`."""
    t = np.clip((values - low) / (high - low), 0, 1)
    return np.asarray(t * t * (3 - 2 * t), np.float32)


def blur(image: NDArray[Any], sigma: float) -> NDArray[Any]:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def noise(rng: Generator, shape: tuple[int, ...], size: float, stretch: float = 1) -> NDArray[Any]:
    """A smooth plane of about unit spread, with features `size` wide and `stretch` times as long.

    Its grid is turned at random, so that no feature follows the pixel axes.
    """
    side = int(math.hypot(*shape) / size) + 5
    grid = cv2.resize(
        rng.standard_normal((side, side), np.float32),
        None,
        fx=3,
        fy=3,
        interpolation=cv2.INTER_CUBIC,
    )
    turn = np.diag([3 / size / stretch, 3 / size]) @ rotation(rng.uniform(0, np.pi))
    transform = np.column_stack([turn, 1.5 * side - turn @ shape[::-1] / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grid, transform, shape[::-1], flags=flags)


def clouds(rng: Generator, shape: tuple[int, ...], size: float) -> NDArray[Any]:
    """Noise with finer detail on top."""
    return np.asarray(0.9 * noise(rng, shape, size) + 0.4 * noise(rng, shape, max(size / 2.7, 2)))


def wander(rng: Generator, length: int, size: float) -> NDArray[Any]:
    """Smooth noise along a line."""
    knots = rng.standard_normal(int(length / size) + 2)
    return np.asarray(np.interp(np.arange(length) / size, np.arange(len(knots)), knots))


def rotation(angle: float) -> NDArray[np.float64]:
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def heading(angle: Any) -> NDArray[np.float64]:
    """Unit x, y vectors."""
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)
