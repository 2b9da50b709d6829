"""Reductions over labelled regions. Sums are integers, so no result depends on thread order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrgpu_kernels.morphology.runs import SEGMENT, ends_of_runs, next_run, segments
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.collectives import lane_sum
from mrgpu_kernels.runtime.language import (
    Array,
    at,
    atomic_add,
    f32,
    floor,
    helper,
    i32,
    i64,
    kernel,
    lanes,
    leader,
    rows,
)

STEPS = 1024
"""Values are rounded to this many steps a unit before they are summed."""


@dataclass(frozen=True)
class Regions:
    """Region r, with label r + 1, holds the flat `pixels[ends[r] : ends[r + 1]]`, unordered."""

    ends: Array
    pixels: Array

    @property
    def count(self) -> int:
        return int(self.ends.shape[0]) - 1


def group(backend: Backend, labels: Array, count: int) -> Regions:
    """Collect the pixels of labels 1 to `count`. Higher labels are left out."""
    height, width = labels.shape
    pixels = backend.empty(height * width, np.int32)
    runs = backend.empty((height, segments(width)), np.int64)
    sizes = backend.zeros(count + 2, np.int32)
    backend.run(_place_runs, height, labels, 1, runs, sizes, pixels)
    # Each region's cursor starts where the one before it ends, and stops at its own end.
    cursors = backend.cumsum(sizes)
    backend.run(_place_runs, height, labels, 0, runs, cursors, pixels)
    return Regions(cursors[: count + 1], pixels)


def outlines(backend: Backend, labels: Array) -> Array:
    """Labels where a 4-neighbor has another label or is beyond the frame, and 0 elsewhere."""
    out = backend.empty(labels.shape, np.int32)
    backend.run(_outline, labels.shape[0], labels, out)
    return out


def write_means(backend: Backend, regions: Regions, plane: Array, out: Array, column: int) -> None:
    """Set `out[r, column]` to the mean of the float32 plane over region r."""
    write_each_mean(backend, regions, [plane], out, column)


def write_each_mean(
    backend: Backend, regions: Regions, planes: Sequence[Array], out: Array, column: int
) -> None:
    """`write_means` for a column a plane. Three planes share each walk over the pixels."""
    for first in range(0, len(planes), 3):
        flat = [plane.reshape(-1) for plane in planes[first : first + 3]]
        three = len(flat), *(3 * flat)[:3]
        backend.run(
            _means, regions.count, regions.ends, regions.pixels, *three, out, column + first
        )


def paint(backend: Backend, labels: Array, values: Array) -> Array:
    """A float32 plane with `values[label - 1]` at each labelled pixel, and 0 elsewhere."""
    out = backend.empty(labels.shape, np.float32)
    backend.run(_paint, labels.shape[0], labels, values, out)
    return out


@kernel
def _place_runs(
    start: int, stop: int, labels: Array, counting: int, runs: Array, cursors: Array, pixels: Array
) -> None:
    """One atomic for each run of equal labels, not for each pixel."""
    width, count = i32(labels.shape[1]), i32(cursors.shape[0]) - 2
    for y in rows(start, stop):
        for segment in lanes(runs.shape[1]):
            if counting != 0:
                runs[y, segment] = ends_of_runs(labels[y], segment)
            first, ends = i32(segment * SEGMENT), runs[y, segment]
            while ends != 0:
                after, ends = next_run(ends, segment)
                number = labels[y, at(first)]
                if number != 0 and number <= count:
                    slot = atomic_add(cursors, number + counting, after - first)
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
def mean_of_steps(total: int, size: int) -> float:
    return f32(f32(total) / (f32(STEPS) * f32(max(size, 1))))


@helper
def _write_mean(own: int, size: int, row: Array, column: int) -> None:
    total = lane_sum(own) if size > 0 else i64(0)
    if leader():
        row[column] = mean_of_steps(total, size)


@kernel
def _means(
    start: int,
    stop: int,
    ends: Array,
    pixels: Array,
    count: int,
    first: Array,
    second: Array,
    third: Array,
    out: Array,
    column: int,
) -> None:
    for r in rows(start, stop):
        origin, size = ends[r], ends[r + 1] - ends[r]
        one, two, three = i64(0), i64(0), i64(0)
        for k in lanes(size):
            pixel = at(pixels[at(origin + k)])
            one += in_steps(first[pixel])
            if count > 1:
                two += in_steps(second[pixel])
                three += in_steps(third[pixel])
        _write_mean(one, size, out[r], column)
        if count > 1:
            _write_mean(two, size, out[r], column + 1)
        if count > 2:
            _write_mean(three, size, out[r], column + 2)


@kernel
def _paint(start: int, stop: int, labels: Array, values: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(labels.shape[1]):
            out[y, x] = values[at(labels[y, x] - 1)] if labels[y, x] != 0 else f32(0)
