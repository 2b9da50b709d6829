"""Position and shape of connected regions."""

import numpy as np

from mrgpu_kernels.measure.regions import Regions
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, at, f32, helper, i32, i64, items, kernel, sqrt

AREA, X, Y, WIDTH, HEIGHT, ECCENTRICITY, SOLIDITY, EXTENT = range(8)
"""The columns of `measure_shapes`."""


def measure_shapes(backend: Backend, regions: Regions, width: int) -> Array:
    """float32 (regions, 8) for connected regions of an image `width` pixels wide.

    Eccentricity is that of the ellipse with the same second moments. Solidity is the area over that
    of the convex hull of the pixels' corners, and extent the area over that of the bounding box.
    """
    # A connected region has no more rows than pixels, so its rows fit in its own part of these.
    sides = backend.empty((2, regions.pixels.shape[0]), np.int32)
    out = backend.zeros((regions.count, EXTENT + 1), np.float32)
    backend.run(_measure, regions.count, regions.ends, regions.pixels, width, sides, out)
    return out


@helper
def _reach_at(side: Array, first: int, height: int, level: int) -> int:
    """How far the region reaches at the grid line above row `level`."""
    return i32(max(side[at(first + max(level - 1, 0))], side[at(first + min(level, height - 1))]))


@helper
def _twice_area_under_hull(side: Array, first: int, height: int) -> int:
    """Gift wrapping: from each corner of the hull, go to the point of the steepest slope."""
    total, level = i64(0), i32(0)
    while level < height:
        reach = _reach_at(side, first, height, level)
        rise, run = i64(0), i64(0)
        for later in range(level + 1, height + 1):
            gain = i64(_reach_at(side, first, height, later) - reach)
            if run == 0 or gain * run >= rise * (later - level):
                rise, run = gain, i64(later - level)
        total += (2 * i64(reach) + rise) * run
        level = i32(level + run)
    return total


@kernel
def _measure(
    start: int, stop: int, ends: Array, pixels: Array, width: int, sides: Array, out: Array
) -> None:
    for r in items(start, stop):
        first, end = ends[r], ends[r + 1]
        if end == first:
            continue
        earliest, latest = pixels[first], pixels[first]
        for k in range(first, end):
            earliest, latest = min(earliest, pixels[at(k)]), max(latest, pixels[at(k)])
        top, origin = i32(earliest // width), i32(earliest % width)
        height = i32(latest // width - top + 1)
        for k in range(first, first + height):
            sides[0, at(k)], sides[1, at(k)] = -width, -width
        sx, sy, sxx, sxy, syy = i64(0), i64(0), i64(0), i64(0), i64(0)
        leftward, rightward = i32(0), i32(0)
        for k in range(first, end):
            row = i32(pixels[at(k)] // width)
            x, y = i64(pixels[at(k)] - row * width - origin), i64(row - top)
            sx, sy, sxx, sxy, syy = sx + x, sy + y, sxx + x * x, sxy + x * y, syy + y * y
            leftward, rightward = max(leftward, i32(-x)), max(rightward, i32(x + 1))
            sides[0, at(first + y)] = max(sides[0, at(first + y)], i32(-x))
            sides[1, at(first + y)] = max(sides[1, at(first + y)], i32(x + 1))
        area = f32(end - first)
        cx, cy = f32(sx) / area, f32(sy) / area
        xx, yy = f32(sxx) / area - cx * cx, f32(syy) / area - cy * cy
        xy = f32(sxy) / area - cx * cy
        gap = sqrt((xx - yy) * (xx - yy) + f32(4) * xy * xy)
        hull = _twice_area_under_hull(sides[0], first, height)
        hull += _twice_area_under_hull(sides[1], first, height)
        out[r, AREA], out[r, X], out[r, Y] = area, f32(origin) + cx, f32(top) + cy
        out[r, WIDTH], out[r, HEIGHT] = f32(leftward + rightward), f32(height)
        out[r, ECCENTRICITY] = sqrt(min(f32(2) * gap / max(xx + yy + gap, f32(1e-6)), f32(1)))
        out[r, SOLIDITY] = f32(2) * area / f32(hull)
        out[r, EXTENT] = area / (f32(leftward + rightward) * f32(height))
