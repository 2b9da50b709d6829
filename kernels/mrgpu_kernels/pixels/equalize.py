"""Contrast-limited adaptive histogram equalization (CLAHE), as OpenCV defines it."""

import numpy as np

from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import (
    Array,
    at,
    barrier,
    f32,
    i32,
    kernel,
    lane_add,
    lanes,
    leader,
    rows,
)

TILES = 8
"""Tiles along each side."""


def equalize(backend: Backend, image: Array, clip: float) -> Array:
    """Equalize a uint8 plane to float32 from 0 to 255. No bin holds over `clip` times its share."""
    height, width = image.shape
    if height % TILES or width % TILES:
        raise ValueError(f"both sides must be multiples of {TILES}, got {width}x{height}")
    limit = max(1, int(clip * (height // TILES) * (width // TILES) / 256))
    counts = backend.zeros((TILES * TILES, 256), np.int32)
    tables = backend.empty((TILES * TILES, 256), np.float32)
    out = backend.empty(image.shape, np.float32)
    backend.run(_tabulate, TILES * TILES, image, limit, counts, tables)
    backend.run(_blend, height, image, tables, out)
    return out


@kernel
def _tabulate(
    start: int, stop: int, image: Array, limit: int, counts: Array, tables: Array
) -> None:
    height, width = i32(image.shape[0]) // TILES, i32(image.shape[1]) // TILES
    for tile in rows(start, stop):
        histogram = counts[tile]
        top, left = tile // TILES * height, tile % TILES * width
        for y in range(top, top + height):
            for x in lanes(width):
                lane_add(histogram, image[at(y), at(left + x)], 1)
        barrier()
        if leader():
            excess = i32(0)
            for level in range(256):
                excess += max(histogram[level] - limit, 0)
            # What is cut off goes to all bins alike, and its remainder to evenly spaced ones.
            remainder = excess & 255
            stride = 256 // max(remainder, 1)
            total = i32(0)
            for level in range(256):
                extra = i32(level % stride == 0 and level // stride < remainder)
                total += min(histogram[level], limit) + (excess >> 8) + extra
                tables[tile, level] = f32(total) * f32(255) / f32(height * width)


@kernel
def _blend(start: int, stop: int, image: Array, tables: Array, out: Array) -> None:
    per_row, per_column = f32(TILES) / f32(image.shape[0]), f32(TILES) / f32(image.shape[1])
    for y in rows(start, stop):
        v = f32(y) * per_row + f32(0.5)
        down = v - f32(i32(v))
        above, below = max(i32(v) - 1, 0) * TILES, min(i32(v), TILES - 1) * TILES
        for x in lanes(image.shape[1]):
            u = f32(i32(x)) * per_column + f32(0.5)
            across = u - f32(i32(u))
            left, right, level = max(i32(u) - 1, 0), min(i32(u), TILES - 1), image[y, x]
            a, b = tables[at(above + left), level], tables[at(above + right), level]
            c, d = tables[at(below + left), level], tables[at(below + right), level]
            upper, lower = a + across * (b - a), c + across * (d - c)
            out[y, x] = upper + down * (lower - upper)
