"""Scaling samples of more than 8 bits by the sensor's depth, which files seldom state."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_WHITES = (255, 1023, 4095, 16383)
_SAMPLED = 100_000  # pixels, about
_OVERSHOOT = 1.06  # Lossy compression overshoots the sensor's white.
# Shares of the samples that may be over the white, and just over it. Hot pixels and the edges of
# letters are few, and lie far above the rest. The bright parts of a dim retina lie just above.
_MAX_OVER, _MAX_JUST_OVER = 0.004, 0.0003


def as_bytes(samples: NDArray[Any]) -> NDArray[Any]:
    """Grey or RGB samples of any type as uint8."""
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype != np.uint16:
        samples = np.maximum(np.nan_to_num(samples.astype(np.float32)), 0)
    return cv2.convertScaleAbs(samples, alpha=255 / _white(samples))


def _white(samples: NDArray[Any]) -> float:
    """That of the least depth that holds the picture, apart from hot pixels and labels."""
    step = max(1, math.isqrt(samples.shape[0] * samples.shape[1] // _SAMPLED))
    pixels = np.atleast_3d(samples[::step, ::step]).astype(np.float32)
    brightest = pixels.max(axis=2)
    top = max(65535.0, float(brightest.max()))
    colored = pixels.min(axis=2) < 0.95 * brightest
    # Labels and surrounds are grey, or have each of their channels either off or full.
    values = pixels[colored] if colored.mean() > _MAX_OVER else pixels.reshape(-1, 1)
    values = values[values < 0.99 * top]
    for white in (1, *_WHITES) if samples.dtype == np.float32 else _WHITES:
        over = values[values > _OVERSHOOT * white]
        just_over = np.count_nonzero(over < 1.5 * white)
        if over.size <= _MAX_OVER * values.size and just_over <= _MAX_JUST_OVER * values.size:
            return white
    return top
