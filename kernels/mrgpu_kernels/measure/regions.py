"""Reductions over labelled regions. Sums are integers, so no result depends on thread order."""

from dataclasses import dataclass

import numpy as np

from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import (
    Array,
    at,
    atomic_add,
    barrier,
    f32,
    floor,
    helper,
    i32,
    i64,
    kernel,
    lane_add,
    lanes,
    leader,
    lowest_bit,
    rows,
)

STEPS = 1024
"""Values are rounded to this many steps a unit before they are summed."""

_SEGMENT = 64  # pixels of a row in which one lane looks for runs, a bit for each


@dataclass(frozen=True)
class Regions:
    """Region r, with label r + 1, holds the flat `pixels[ends[r] : ends[r + 1]]`, unordered."""

    ends: Array
    pixels: Array

    @property
    def count(self) -> int:
        return int(self.ends.shape[0]) - 1


def group(backend: Backend, labels: Array, count: int) -> Regions:
    """Collect the pixels of labels 1 to `count`."""
    height, width = labels.shape
    pixels = backend.empty(height * width, np.int32)
    sizes = backend.zeros(count + 2, np.int32)
    backend.run(_place_runs, height, labels, 1, sizes, pixels)
    # Each region's cursor starts where the one before it ends, and stops at its own end.
    cursors = backend.cumsum(sizes)
    backend.run(_place_runs, height, labels, 0, cursors, pixels)
    return Regions(cursors[: count + 1], pixels)


def outlines(backend: Backend, labels: Array) -> Array:
    """Labels where a 4-neighbor has another label or is beyond the frame, and 0 elsewhere."""
    out = backend.empty(labels.shape, np.int32)
    backend.run(_outline, labels.shape[0], labels, out)
    return out


def write_means(backend: Backend, regions: Regions, plane: Array, out: Array, column: int) -> None:
    """Set `out[r, column]` to the mean of the float32 plane over region r."""
    sums = backend.empty(regions.count, np.int64)
    flat = plane.reshape(-1)
    backend.run(_mean, regions.count, regions.ends, regions.pixels, flat, sums, out, column)


def write_three_means(
    backend: Backend, regions: Regions, planes: Array, out: Array, column: int
) -> None:
    """`write_means` for three planes and columns, in one walk over the pixels."""
    sums = backend.empty((regions.count, 3), np.int64)
    flat = planes.reshape(3, -1)
    backend.run(_three_means, regions.count, regions.ends, regions.pixels, flat, sums, out, column)


def paint(backend: Backend, labels: Array, values: Array) -> Array:
    """A float32 plane with `values[label - 1]` at each labelled pixel, and 0 elsewhere."""
    out = backend.empty(labels.shape, np.float32)
    backend.run(_paint, labels.shape[0], labels, values, out)
    return out


@helper
def _ends_of_runs(line: Array, first: int, end: int, width: int) -> int:
    """A mask of the pixels in `line[first:end]` that differ from the next, and of the last."""
    mask = i64(1) << i64(end - first - 1)
    for k in range(i64(min(end, width - 1) - first)):
        mask |= i64(line[at(first + k)] != line[at(first + k + 1)]) << k
    return mask


@kernel
def _place_runs(
    start: int, stop: int, labels: Array, counting: int, cursors: Array, pixels: Array
) -> None:
    """One atomic for each run of equal labels, not for each pixel."""
    width = i32(labels.shape[1])
    for y in rows(start, stop):
        for segment in lanes((width + _SEGMENT - 1) // _SEGMENT):
            first, end = i32(segment * _SEGMENT), i32(min((segment + 1) * _SEGMENT, width))
            lasts = _ends_of_runs(labels[y], first, end, width)
            while lasts != 0:
                after = i32(segment * _SEGMENT + lowest_bit(lasts) + 1)
                lasts &= lasts - 1
                if labels[y, at(first)] != 0:
                    slot = atomic_add(cursors, labels[y, at(first)] + counting, after - first)
                    if counting == 0:
                        for k in range(after - first):
                            pixels[at(slot + k)] = y * width + first + k
                first = after


@kernel
def _outline(start: int, stop: int, labels: Array, out: Array) -> None:
    last_y, last_x = i32(labels.shape[0]) - 1, i32(labels.shape[1]) - 1
    for y in rows(start, stop):
        above, line, below = labels[max(y - 1, 0)], labels[y], labels[min(y + 1, last_y)]
        at_edge = i32(y == 0 or y == last_y)
        for x in lanes(last_x - 1):
            own = line[at(x + 1)]
            across = (above[at(x + 1)] ^ own) | (below[at(x + 1)] ^ own)
            differs = at_edge | across | (line[x] ^ own) | (line[at(x + 2)] ^ own)
            out[y, at(x + 1)] = own if differs != 0 else i32(0)
        if leader():
            out[y, 0], out[y, last_x] = line[0], line[last_x]


@helper
def in_steps(value: float) -> int:
    return i64(floor(value * f32(STEPS) + f32(0.5)))


@helper
def _write_mean(total: int, size: int, sums: Array, index: int, row: Array, column: int) -> None:
    """Add up every lane's `total` in `sums[index]`."""
    if leader():
        sums[index] = i64(0)
    barrier()
    if total != 0:  # Most lanes of a small region have nothing to add.
        lane_add(sums, index, total)
    barrier()
    if leader():
        row[column] = f32(sums[index]) / (f32(STEPS) * f32(max(size, 1)))


@kernel
def _mean(
    start: int,
    stop: int,
    ends: Array,
    pixels: Array,
    plane: Array,
    sums: Array,
    out: Array,
    column: int,
) -> None:
    for r in rows(start, stop):
        first, size = ends[r], ends[r + 1] - ends[r]
        total = i64(0)
        for k in lanes(size):
            total += in_steps(plane[at(pixels[at(first + k)])])
        _write_mean(total, size, sums, r, out[r], column)


@kernel
def _three_means(
    start: int,
    stop: int,
    ends: Array,
    pixels: Array,
    planes: Array,
    sums: Array,
    out: Array,
    column: int,
) -> None:
    for r in rows(start, stop):
        first, size = ends[r], ends[r + 1] - ends[r]
        one, two, three = i64(0), i64(0), i64(0)
        for k in lanes(size):
            pixel = at(pixels[at(first + k)])
            one += in_steps(planes[0, pixel])
            two += in_steps(planes[1, pixel])
            three += in_steps(planes[2, pixel])
        _write_mean(one, size, sums[r], 0, out[r], column)
        _write_mean(two, size, sums[r], 1, out[r], column + 1)
        _write_mean(three, size, sums[r], 2, out[r], column + 2)


@kernel
def _paint(start: int, stop: int, labels: Array, values: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(labels.shape[1]):
            out[y, x] = values[at(labels[y, x] - 1)] if labels[y, x] != 0 else f32(0)
