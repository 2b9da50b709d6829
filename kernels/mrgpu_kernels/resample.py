"""Making planes larger."""

import numpy as np

from mrgpu_kernels.backend import Backend
from mrgpu_kernels.language import (
    Array,
    at,
    barrier,
    f32,
    i32,
    kernel,
    lanes,
    leader,
    rows,
    workspace,
)


def enlarge(backend: Backend, plane: Array, factor: int) -> Array:
    """A float32 plane at `factor` times its size: bilinear, aligned as by OpenCV's `resize`."""
    height, width = plane.shape
    lines = backend.empty((height * factor, width + 2), np.float32)
    out = backend.empty((height * factor, width * factor), np.float32)
    backend.run(_enlarge, height * factor, plane, np.float32(1 / factor), lines, out)
    return out


def interleave(backend: Backend, corners: Array) -> Array:
    """One plane of twice the size from four, which hold each 2x2 block's pixels in raster order."""
    _, height, width = corners.shape
    out = backend.empty((2 * height, 2 * width), np.float32)
    backend.run(_interleave, 2 * height, corners, out)
    return out


@kernel
def _interleave(start: int, stop: int, corners: Array, out: Array) -> None:
    for y in rows(start, stop):
        left, right = corners[2 * (y & 1), y >> 1], corners[2 * (y & 1) + 1, y >> 1]
        for x in lanes(corners.shape[2]):
            out[y, 2 * x], out[y, 2 * x + 1] = left[x], right[x]


@kernel
def _enlarge(start: int, stop: int, plane: Array, step: float, lines: Array, out: Array) -> None:
    height, width = i32(plane.shape[0]), i32(plane.shape[1])
    for y in rows(start, stop):
        # Positions count from one pixel before the edge, where the edge is repeated.
        line = lines[workspace(start, y)]
        v = (f32(y) + f32(0.5)) * step + f32(0.5)
        down = v - f32(i32(v))
        above, below = plane[max(i32(v) - 1, 0)], plane[min(i32(v), height - 1)]
        for x in lanes(width):
            line[at(x + 1)] = above[x] + down * (below[x] - above[x])
        barrier()
        if leader():
            line[0] = line[1]
            line[width + 1] = line[width]
        barrier()
        for x in lanes(out.shape[1]):
            u = (f32(i32(x)) + f32(0.5)) * step + f32(0.5)
            left = line[at(i32(u))]
            out[y, x] = left + (u - f32(i32(u))) * (line[at(i32(u) + 1)] - left)
