"""Making planes larger and smaller."""

import numpy as np

from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import (
    Array,
    at,
    f32,
    helper,
    i32,
    kernel,
    lanes,
    rows,
)


def enlarge(backend: Backend, plane: Array, factor: int, out: Array | None = None) -> Array:
    """A float32 plane at `factor` times its size: bilinear, aligned as by OpenCV's `resize`.

    A smaller `out` gets its top left.
    """
    height, width = plane.shape
    if out is None:
        out = backend.empty((height * factor, width * factor), np.float32)
    wide = backend.empty((height, out.shape[1]), np.float32)
    # Only the pass along rows gathers, so it goes first, while there are few rows.
    backend.run(_widen, height, plane, np.float32(1 / factor), wide)
    backend.run(_heighten, out.shape[0], wide, np.float32(1 / factor), out)
    return out


def interleave(backend: Backend, corners: Array) -> Array:
    """One plane of twice the size from four, which hold each 2x2 block's pixels in raster order."""
    _, height, width = corners.shape
    out = backend.empty((2 * height, 2 * width), np.float32)
    backend.run(_interleave, 2 * height, corners, out)
    return out


def halve(backend: Backend, plane: Array, out: Array | None = None) -> Array:
    """The float32 mean of each whole 2x2 block. A larger `out` gets it at its top left."""
    if out is None:
        out = backend.empty((plane.shape[0] // 2, plane.shape[1] // 2), np.float32)
    backend.run(_halve, plane.shape[0] // 2, plane, out)
    return out


@kernel
def _interleave(start: int, stop: int, corners: Array, out: Array) -> None:
    for y in rows(start, stop):
        left, right = corners[2 * (y & 1), y >> 1], corners[2 * (y & 1) + 1, y >> 1]
        for x in lanes(corners.shape[2]):
            out[y, 2 * x], out[y, 2 * x + 1] = left[x], right[x]


@helper
def _between(index: int, step: float, size: int) -> tuple[int, int, float]:
    """The pixels on either side of an enlarged one, and how far it lies toward the second."""
    # Positions count from one pixel before the edge, where the edge is repeated.
    position = (f32(i32(index)) + f32(0.5)) * step + f32(0.5)
    after = i32(position)
    return i32(max(after - 1, 0)), i32(min(after, size - 1)), f32(position - f32(after))


@kernel
def _widen(start: int, stop: int, plane: Array, step: float, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(out.shape[1]):
            left, right, across = _between(x, step, i32(plane.shape[1]))
            out[y, x] = plane[y, at(left)] + across * (plane[y, at(right)] - plane[y, at(left)])


@kernel
def _heighten(start: int, stop: int, plane: Array, step: float, out: Array) -> None:
    for y in rows(start, stop):
        above, below, down = _between(y, step, i32(plane.shape[0]))
        for x in lanes(out.shape[1]):
            out[y, x] = plane[at(above), x] + down * (plane[at(below), x] - plane[at(above), x])


@kernel
def _halve(start: int, stop: int, plane: Array, out: Array) -> None:
    for y in rows(start, stop):
        above, below = plane[2 * y], plane[2 * y + 1]
        for x in lanes(plane.shape[1] // 2):
            left, right = at(2 * x), at(2 * x + 1)
            total = (f32(above[left]) + f32(above[right])) + (f32(below[left]) + f32(below[right]))
            out[y, x] = f32(0.25) * total
