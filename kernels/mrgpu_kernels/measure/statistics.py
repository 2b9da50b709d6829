"""Moments and percentiles of labelled regions. No result depends on the order of the pixels."""

import numpy as np

from mrgpu_kernels.measure.regions import Regions
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.collectives import lane_max, lane_sum, own_part, sum_before
from mrgpu_kernels.runtime.language import (
    Array,
    at,
    barrier,
    f32,
    helper,
    i32,
    i64,
    kernel,
    lane_add,
    lanes,
    leader,
    rows,
    sqrt,
    unordered_helper,
    workspace,
)

MEAN, DEVIATION, KURTOSIS, SKEWNESS, THIRD_MOMENT, P10, P25, P50, P75, P95 = range(10)
"""The columns of `write_statistics`."""
STATISTICS = 10

_ONE = 1 << 30  # a region's whole range of values, in the steps in which moments are summed


def write_statistics(
    backend: Backend, regions: Regions, plane: Array, out: Array, column: int
) -> None:
    """Set `out[r, column : column + STATISTICS]` from the float32 plane's values in region r.

    Definitions are the defaults of NumPy and SciPy: population moments, excess kurtosis, and
    percentiles that interpolate linearly. A constant region has a kurtosis and skewness of 0, and
    an empty one is 0 throughout.
    """
    room = regions.pixels.shape[0]
    scratch = [backend.empty(room, dtype) for dtype in (np.float32, np.float32, np.int32)]
    flat = plane.reshape(-1)
    backend.run(_describe, regions.count, regions.ends, regions.pixels, flat, *scratch, out, column)


@unordered_helper
def _extreme(values: Array, first: int, end: int, sign: float) -> float:
    """The greatest value, or with a `sign` of -1 the least."""
    best = sign * values[at(first)]
    for k in lanes(end - first):
        value = sign * values[at(first + k)]
        best = value if value > best else best
    return f32(sign * lane_max(best))


@helper
def _steps(fraction: float) -> int:
    return i64(i32(fraction * f32(_ONE)))


@helper
def _write_moments(
    values: Array, first: int, size: int, low: float, span: float, row: Array, column: int
) -> None:
    """Sums run over fractions of the region's own range, so a channel's units do not matter."""
    scale, share = f32(1) / span, f32(1) / (f32(_ONE) * f32(size))
    total = i64(0)
    for k in lanes(size):
        total += _steps((values[at(first + k)] - low) * scale)
    center = f32(lane_sum(total)) * share
    squares, cubes, fourths = i64(0), i64(0), i64(0)
    for k in lanes(size):
        offset = (values[at(first + k)] - low) * scale - center
        square = offset * offset
        squares += _steps(square)
        cubes += _steps(square * offset)
        fourths += _steps(square * square)
    squares, cubes, fourths = lane_sum(squares), lane_sum(cubes), lane_sum(fourths)
    second, third = f32(squares) * share, f32(cubes) * share
    if leader():
        row[column + MEAN] = low + center * span
    if leader() and squares > 0:
        row[column + DEVIATION] = sqrt(second) * span
        row[column + KURTOSIS] = f32(fourths) * share / (second * second) - f32(3)
        row[column + SKEWNESS] = third / (second * sqrt(second))
        row[column + THIRD_MOMENT] = third * span * span * span


@helper
def _bucket(value: float, low: float, scale: float, buckets: int) -> int:
    return i32(min(max(i32((value - low) * scale), i32(0)), i32(buckets - 1)))


@helper
def _start_buckets(limits: Array, first: int, buckets: int) -> None:
    """Turn the buckets' sizes into their first places."""
    begin, end = own_part(buckets)
    own = i32(0)
    for k in range(i64(end - begin)):
        own = i32(own + limits[at(first + begin + k)])
    filled = i32(first + sum_before(own))
    for k in range(i64(end - begin)):
        held = limits[at(first + begin + k)]
        limits[at(first + begin + k)] = filled
        filled += held
    barrier()


@helper
def _select(values: Array, first: int, end: int, place: int) -> float:
    """What would stand at `place` if `values[first:end]` were sorted. It bisects their range."""
    low, high = values[at(first)], values[at(first)]
    for k in range(first + 1, end):
        low, high = min(low, values[at(k)]), max(high, values[at(k)])
    while low < high:
        middle = f32(0.5) * (low + high)
        middle = middle if middle < high else low
        reached, below, above = i32(first), low, high
        for k in range(first, end):
            value = values[at(k)]
            reached += i32(value <= middle)
            below = max(below, value if value <= middle else low)
            above = min(above, high if value <= middle else value)
        low, high = (low if place < reached else above), (below if place < reached else high)
    return f32(low)


@helper
def _ranked(
    values: Array, limits: Array, first: int, rank: int, low: float, scale: float, buckets: int
) -> float:
    """The value of a rank, among values in the order of their buckets, which end at `limits`."""
    bucket = _bucket(values[at(first + rank)], low, scale, buckets)
    begin = limits[at(first + bucket - 1)] if bucket > 0 else i32(first)
    return _select(values, begin, limits[at(first + bucket)], first + rank)


@helper
def _twentieths(percentile: int) -> int:
    return i32(2) if percentile == 0 else i32(min(5 * percentile, 19))


@kernel
def _describe(
    start: int,
    stop: int,
    ends: Array,
    pixels: Array,
    plane: Array,
    values: Array,
    bucketed: Array,
    limits: Array,
    out: Array,
    column: int,
) -> None:
    for r in rows(start, stop):
        row, origin, size = out[r], ends[r], i32(ends[r + 1] - ends[r])
        for c in lanes(STATISTICS):
            row[column + c] = f32(0)
        if size == 0:
            continue
        first = ends[workspace(start, r)]
        for k in lanes(size):
            values[at(first + k)] = plane[at(pixels[at(origin + k)])]
        barrier()
        low = _extreme(values, first, first + size, f32(-1))
        span = max(_extreme(values, first, first + size, f32(1)) - low, f32(1e-20))
        _write_moments(values, first, size, low, span, row, column)

        # A counting sort into even buckets leaves only a few values to select each rank from.
        buckets = i32((size + 1) >> 1)
        scale = f32(buckets) / span
        for k in lanes(buckets):
            limits[at(first + k)] = i32(0)
        barrier()
        for k in lanes(size):
            lane_add(limits, at(first + _bucket(values[at(first + k)], low, scale, buckets)), 1)
        barrier()
        _start_buckets(limits, first, buckets)
        for k in lanes(size):
            value = values[at(first + k)]
            place = lane_add(limits, at(first + _bucket(value, low, scale, buckets)), 1)
            bucketed[at(place)] = value
        barrier()
        for p in lanes(STATISTICS - P10):
            position = i64(size - 1) * _twentieths(p)
            rank = i32(position // 20)
            lower = _ranked(bucketed, limits, first, rank, low, scale, buckets)
            upper = _ranked(bucketed, limits, first, min(rank + 1, size - 1), low, scale, buckets)
            row[column + P10 + p] = lower + (upper - lower) * f32(position % 20) * f32(0.05)
