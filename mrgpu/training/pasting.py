"""Pasting real lesions onto healthy eyes, so that a camera is no clue to health."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.simulation.texture import blur

PASTED = ("hemorrhage", "whitening", "exudate")

_MARGIN = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_SHAM_CONTRAST = 3  # grey levels


def paste(
    host: NDArray[np.float32],
    donor: NDArray[np.float32],
    masks: Mapping[str, NDArray[np.uint8]],
    host_blur: float,
    sham: bool,
    rng: np.random.Generator,
) -> NDArray[np.float32]:
    """The normalized (side, side, 3) `host` with the lesions of `donor`, whose 0/255 `masks` are of
    half that size. `host_blur` is the working pixels in one of the host camera's.

    A `sham` blends the same shapes in the same way, but brings only the donor's grain.
    """
    size = host.shape[:2]
    lesions = cv2.dilate(np.maximum.reduce(list(masks.values())), _MARGIN) / np.float32(255)
    alpha = cv2.resize(blur(lesions, 1.2), size)[..., None]
    contrast = donor - _ground(donor, 1 - lesions)
    if sham:
        contrast = np.clip(contrast - blur(contrast, 2), -_SHAM_CONTRAST, _SHAM_CONTRAST)
    if host_blur > 1.2:
        contrast = blur(contrast, 0.4 * host_blur)
    contrast *= np.exp(rng.normal(0.12, 0.12) + rng.normal(0, [0.12, 0.05, 0.35])).astype(
        np.float32
    )
    hidden = np.float32(rng.uniform(0, 0.7)) * (_ground(host, np.ones_like(lesions)) - host)
    return np.asarray(host + alpha * (contrast + hidden), np.float32)


def _ground(pixels: NDArray[Any], weight: NDArray[Any]) -> NDArray[Any]:
    """The smooth color of `pixels`, taken from where the half-size `weight` is high."""
    small = (len(pixels) // 8,) * 2
    weight = cv2.resize(weight, small, interpolation=cv2.INTER_AREA) ** 4 + 1e-4
    total = cv2.resize(pixels, small, interpolation=cv2.INTER_AREA) * weight[..., None]
    return np.asarray(cv2.resize(blur(total, 3) / blur(weight, 3)[..., None], pixels.shape[:2]))
