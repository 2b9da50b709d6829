"""Values and gradients at a list of flat pixel indices, for work on a small part of an image."""

import numpy as np

from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, at, f32, helper, i32, items, kernel, sqrt


def gather(backend: Backend, planes: Array, pixels: Array) -> Array:
    """(channels, len(pixels)) from (channels, height, width)."""
    out = backend.empty((planes.shape[0], pixels.shape[0]), planes.dtype)
    backend.run(_gather, pixels.shape[0], planes.reshape(planes.shape[0], -1), pixels, out)
    return out


def gather_gradient(backend: Backend, plane: Array, pixels: Array) -> Array:
    """The float32 magnitude of Sobel's gradient, in units a pixel. Borders repeat the edge."""
    out = backend.empty(pixels.shape[0], np.float32)
    backend.run(_gather_gradient, pixels.shape[0], plane, pixels, out)
    return out


@kernel
def _gather(start: int, stop: int, planes: Array, pixels: Array, out: Array) -> None:
    for k in items(start, stop):
        for c in range(i32(planes.shape[0])):
            out[c, k] = planes[c, at(pixels[k])]


@helper
def _rise(plane: Array, y: int, x: int, to_y: int, to_x: int) -> float:
    return f32(plane[at(to_y), at(to_x)]) - f32(plane[at(y), at(x)])


@kernel
def _gather_gradient(start: int, stop: int, plane: Array, pixels: Array, out: Array) -> None:
    height, width = i32(plane.shape[0]), i32(plane.shape[1])
    for k in items(start, stop):
        y, x = i32(pixels[k] // width), i32(pixels[k] % width)
        up, down = max(y - 1, 0), min(y + 1, height - 1)
        left, right = max(x - 1, 0), min(x + 1, width - 1)
        falling, rising = _rise(plane, up, left, down, right), _rise(plane, down, left, up, right)
        dx = falling + rising + f32(2) * _rise(plane, y, left, y, right)
        dy = falling - rising + f32(2) * _rise(plane, up, x, down, x)
        out[k] = f32(0.125) * sqrt(dx * dx + dy * dy)
