"""Illumination and color normalization: every retina gets the same even background color."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu_kernels.pixels.shading import flatten
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

BACKGROUND = np.array([160, 96, 56], np.float32)
"""The RGB color of plain retina after normalization."""
SHRINK = 8
"""The background is estimated at this fraction of the working size."""

_CONTRAST = 1.5
_WINDOW = 41  # about 330 working pixels: two discs, and wider than nearly every lesion


def normalize(backend: Backend, pixels: NDArray[np.uint8], mask: NDArray[np.uint8]) -> Array:
    """uint8 planes (3, height, width) of each pixel's contrast with the retina around it.

    The surround is painted `BACKGROUND`, so no later filter can pull it into the retina.
    """
    maps = np.stack(correction(pixels, mask))
    return flatten(backend, *map(backend.send, (pixels, mask, maps, BACKGROUND)))


def correction(
    pixels: NDArray[np.uint8], mask: NDArray[np.uint8]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Small (3, height, width) maps such that `pixels * gain + offset` is normalized."""
    background = _background(pixels, mask)
    # The floor keeps a nearly black channel, often blue, from turning its noise into contrast.
    floor = 0.1 * background.max(axis=0) + 3
    gain = _CONTRAST * BACKGROUND[:, None, None] / (background + floor)
    return gain, BACKGROUND[:, None, None] - gain * background


def _background(pixels: NDArray[np.uint8], mask: NDArray[np.uint8]) -> NDArray[np.float32]:
    size = (mask.shape[1] // SHRINK, mask.shape[0] // SHRINK)
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    inside = cv2.resize(mask * np.uint8(255), size, interpolation=cv2.INTER_AREA) == 255
    median = cv2.medianBlur(_extend(small, inside), _WINDOW).astype(np.float32)
    return np.ascontiguousarray(cv2.GaussianBlur(median, (0, 0), 2).transpose(2, 0, 1), np.float32)


def _extend(image: NDArray[Any], inside: NDArray[np.bool_]) -> NDArray[Any]:
    """Give each outside pixel the color of the nearest inside one."""
    if not inside.any():
        return image
    _, nearest = cv2.distanceTransformWithLabels(
        (~inside).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return image[inside][np.asarray(nearest, np.intp) - 1]
