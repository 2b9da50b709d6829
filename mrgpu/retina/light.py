"""Illumination and color normalization: every retina gets the same even background color."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.model.parts import SHRINK, Light
from mrgpu_kernels.pixels.shading import flatten
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array


@dataclass(frozen=True)
class Thumbnail:
    """The working frame at 1 / `SHRINK`: (height, width, 3) RGB `pixels` from 0 to 255, and which
    of them lie wholly `inside` the field."""

    pixels: NDArray[Any]
    inside: NDArray[np.bool_]


def thumbnail_of(
    pixels: NDArray[np.uint8], mask: NDArray[np.uint8], shrink: int = SHRINK
) -> Thumbnail:
    size = (mask.shape[1] // shrink, mask.shape[0] // shrink)
    inside = cv2.resize(mask * np.uint8(255), size, interpolation=cv2.INTER_AREA) == 255
    return Thumbnail(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), inside)


def normalize(
    backend: Backend, light: Light, pixels: NDArray[np.uint8], mask: Array, small: Thumbnail
) -> Array:
    """uint8 planes (3, height, width) of each pixel's contrast with the retina around it.

    `mask` is the field, on the device. The surround is painted in the background's color, so no
    later filter can pull it into the retina.
    """
    maps, background = np.stack(correction(light, small)), np.array(light.background, np.float32)
    return flatten(backend, backend.send(pixels), mask, *map(backend.send, (maps, background)))


def correction(light: Light, small: Thumbnail) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Small (3, height, width) maps such that `pixels * gain + offset` is normalized."""
    median = cv2.medianBlur(_extend(small.pixels, small.inside), light.window).astype(np.float32)
    local = np.ascontiguousarray(cv2.GaussianBlur(median, (0, 0), 2).transpose(2, 0, 1), np.float32)
    wanted = np.array(light.background, np.float32)[:, None, None]
    gain = light.contrast * wanted / (local + _floor(light, local.max(axis=0)))
    return gain, wanted - gain * local


def wide_color(light: Light, small: Thumbnail) -> NDArray[np.float32]:
    """(height, width, 4): the logarithm of each channel over the whole field's median, and then
    0.25 for the field. All are 0 outside it. This keeps the wide changes that `normalize` erases.
    """
    out = np.zeros((*small.inside.shape, 4), np.float32)
    if (field := small.pixels[::2, ::2][small.inside[::2, ::2]]).size:
        median = np.median(field, axis=0).astype(np.float32)
        floor = _floor(light, median.max())
        out[..., :3] = np.log((small.pixels + floor) / (median + floor))
        out[..., 3] = 0.25
    return np.asarray(out * small.inside[..., None])


def _floor(light: Light, brightest: Any) -> Any:
    return light.floor_share * brightest + light.floor_level


def _extend(image: NDArray[Any], inside: NDArray[np.bool_]) -> NDArray[Any]:
    """Give each outside pixel the color of the nearest inside one."""
    if not inside.any():
        return image
    _, nearest = cv2.distanceTransformWithLabels(
        (~inside).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return image[inside][np.asarray(nearest, np.intp) - 1]
