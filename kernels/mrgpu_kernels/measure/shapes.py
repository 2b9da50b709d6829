"""Position and shape of connected regions."""

import numpy as np

from mrgpu_kernels.measure.regions import Regions
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.collectives import lane_max, lane_min, lane_raise, lane_sum
from mrgpu_kernels.runtime.language import (
    Array,
    at,
    barrier,
    f32,
    helper,
    i32,
    i64,
    kernel,
    lanes,
    leader,
    rows,
    sqrt,
    workspace,
)

AREA, X, Y, WIDTH, HEIGHT, ECCENTRICITY, SOLIDITY, EXTENT = range(8)
"""The columns of `measure_shapes`."""


def measure_shapes(backend: Backend, regions: Regions, width: int) -> Array:
    """float32 (regions, 8) for connected regions of an image `width` pixels wide.

    Eccentricity is that of the ellipse with the same second moments. Solidity is the area over that
    of the convex hull of the pixels' corners, and extent the area over that of the bounding box.
    """
    # A connected region has no more rows than pixels, so its rows fit in its own part of these.
    sides, corners = (backend.empty((2, regions.pixels.shape[0]), np.int32) for _ in range(2))
    out = backend.empty((regions.count, EXTENT + 1), np.float32)
    backend.run(_measure, regions.count, regions.ends, regions.pixels, width, sides, corners, out)
    return out


@helper
def _reach_at(side: Array, first: int, height: int, level: int) -> int:
    """How far the region reaches at the grid line above row `level`."""
    return i32(max(side[at(first + max(level - 1, 0))], side[at(first + min(level, height - 1))]))


@helper
def _twice_area_under_hull(side: Array, corners: Array, first: int, height: int) -> int:
    """Andrew's monotone chain. `corners` stacks the levels of all corners but the latest two."""
    level, reach, own = i64(0), i64(side[at(first)]), side[at(first)]
    earlier, earlier_reach, count, total = level, reach, i32(1), i64(0)
    for later in range(1, height + 1):
        below = side[at(first + min(later, height - 1))]
        beyond, own = i64(max(own, below)), below
        # A corner on or under the line that passes it by is none.
        while count > 1 and (reach - earlier_reach) * (later - earlier) <= (
            beyond - earlier_reach
        ) * (level - earlier):
            total -= (reach + earlier_reach) * (level - earlier)
            level, reach, count = earlier, earlier_reach, i32(count - 1)
            if count > 1:
                earlier = i64(corners[at(first + count - 2)])
                earlier_reach = i64(_reach_at(side, first, height, i32(earlier)))
        if count > 1:
            corners[at(first + count - 2)] = i32(earlier)
        total += (reach + beyond) * (later - level)
        earlier, earlier_reach = level, reach
        level, reach, count = i64(later), beyond, i32(count + 1)
    return total


@helper
def _eccentricity(xx: float, xy: float, yy: float) -> float:
    gap = sqrt((xx - yy) * (xx - yy) + f32(4) * xy * xy)
    return f32(sqrt(min(f32(2) * gap / max(xx + yy + gap, f32(1e-6)), f32(1))))


@kernel
def _measure(
    start: int,
    stop: int,
    ends: Array,
    pixels: Array,
    width: int,
    sides: Array,
    corners: Array,
    out: Array,
) -> None:
    for r in rows(start, stop):
        first, size, mine = ends[r], ends[r + 1] - ends[r], ends[workspace(start, r)]
        if size == 0:
            for c in lanes(out.shape[1]):
                out[r, c] = f32(0)
            continue
        earliest, latest = pixels[first], pixels[first]
        for k in lanes(size):
            pixel = pixels[at(first + k)]
            earliest, latest = min(earliest, pixel), max(latest, pixel)
        earliest, latest = lane_min(earliest), lane_max(latest)
        top, origin = i32(earliest // width), i32(earliest % width)
        height = i32(latest // width - top + 1)
        for k in lanes(height):
            sides[0, at(mine + k)], sides[1, at(mine + k)] = -width, -width
        barrier()
        sx, sy, sxx, sxy, syy = i64(0), i64(0), i64(0), i64(0), i64(0)
        leftward, rightward = i32(0), i32(0)
        for k in lanes(size):
            pixel = pixels[at(first + k)]
            row = i32(at(pixel) // at(width))
            x, y = i64(pixel - row * width - origin), i64(row - top)
            sx, sy, sxx, sxy, syy = sx + x, sy + y, sxx + x * x, sxy + x * y, syy + y * y
            leftward, rightward = max(leftward, i32(-x)), max(rightward, i32(x + 1))
            lane_raise(sides[0], at(mine + y), i32(-x))
            lane_raise(sides[1], at(mine + y), i32(x + 1))
        area, across = f32(size), f32(lane_max(leftward) + lane_max(rightward))
        cx, cy = f32(lane_sum(sx)) / area, f32(lane_sum(sy)) / area
        xx, yy = f32(lane_sum(sxx)) / area - cx * cx, f32(lane_sum(syy)) / area - cy * cy
        xy = f32(lane_sum(sxy)) / area - cx * cy
        hull = i64(0)
        for side in lanes(2):
            hull += _twice_area_under_hull(sides[side], corners[side], mine, height)
        hull = lane_sum(hull)
        if leader():
            out[r, AREA], out[r, X], out[r, Y] = area, f32(origin) + cx, f32(top) + cy
            out[r, WIDTH], out[r, HEIGHT] = across, f32(height)
            out[r, ECCENTRICITY] = _eccentricity(xx, xy, yy)
            out[r, SOLIDITY] = f32(2) * area / f32(hull)
            out[r, EXTENT] = area / (across * f32(height))
