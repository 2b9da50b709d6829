"""Connected components by a lock-free union-find (Komura, Comput Phys Commun 194:54, 2015).

It joins runs, not pixels. Each pixel of a run points at the run's first, and each of those at an
earlier one, or at itself if it is the root of its region.
"""

import numpy as np

from mrgpu_kernels.morphology.runs import SEGMENT, ends_of_runs, next_run, segments
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.collectives import lane, lane_count, own_part, sum_before
from mrgpu_kernels.runtime.language import (
    Array,
    at,
    atomic_min,
    barrier,
    helper,
    i32,
    kernel,
    lanes,
    rows,
)


def label(backend: Backend, image: Array) -> tuple[Array, int]:
    """Number the 8-connected regions of equal nonzero value, and count them.

    Numbers are int32, from 1, in the raster order of each region's first pixel.
    """
    labels, count = label_on_device(backend, image)
    return labels, int(backend.download(count)[0])  # Host synchronization.


def label_on_device(backend: Backend, image: Array) -> tuple[Array, Array]:
    """As `label`, without waiting: the count stays on the device, in an int32 array of one."""
    height, width = image.shape
    parent = backend.empty(height * width, np.int32)
    runs = backend.empty((height, segments(width)), np.int64)
    roots = backend.empty(height, np.int32)
    labels = backend.empty(image.shape, np.int32)
    backend.run(_start, height, image, runs, parent)
    backend.run(_join, height, image, runs, parent)
    backend.run(_rank_roots, height, image, runs, parent, roots)
    totals = backend.cumsum(roots)
    backend.run(_number, height, image, runs, parent, totals, labels)
    return labels, totals[height - 1 :]


@helper
def _root(parent: Array, pixel: int) -> int:
    root, above = i32(pixel), parent[at(pixel)]
    while above != root:
        root, above = above, parent[at(above)]
    return root


@helper
def _unite(parent: Array, first: int, second: int) -> None:
    a, b = _root(parent, first), _root(parent, second)
    while a != b:
        low, high = min(a, b), max(a, b)
        # If another thread hooked `high` first, what it was hooked to must be joined too.
        previous = atomic_min(parent, high, low)
        if previous == high:
            break
        a, b = _root(parent, previous), _root(parent, low)
    if a != first:
        atomic_min(parent, first, min(a, b))


@kernel
def _start(start: int, stop: int, image: Array, runs: Array, parent: Array) -> None:
    for y in rows(start, stop):
        line, origin = image[y], y * i32(image.shape[1])
        for segment in lanes(runs.shape[1]):
            first, ends = i32(segment * SEGMENT), ends_of_runs(line, segment)
            runs[y, segment] = ends
            while ends != 0:
                after, ends = next_run(ends, segment)
                if line[at(first)] != 0:
                    for k in range(after - first):
                        parent[at(origin + first + k)] = origin + first
                first = after


@helper
def _join_run(image: Array, parent: Array, y: int, first: int, after: int) -> None:
    """Unite a run with the one that it continues, and with each that it touches above."""
    width, value = i32(image.shape[1]), image[y, at(first)]
    if first > 0 and image[y, at(first - 1)] == value:
        _unite(parent, i32(y * width + first), i32(y * width + first - 1))
    if y > 0:
        touched = False
        for x in range(max(first - 1, 0), min(after + 1, width)):
            touches = image[at(y - 1), at(x)] == value
            if touches and not touched:
                _unite(parent, i32(y * width + first), i32((y - 1) * width + x))
            touched = touches


@kernel
def _join(start: int, stop: int, image: Array, runs: Array, parent: Array) -> None:
    for y in rows(start, stop):
        for segment in lanes(runs.shape[1]):
            first, ends = i32(segment * SEGMENT), runs[y, segment]
            while ends != 0:
                after, ends = next_run(ends, segment)
                if image[y, at(first)] != 0:
                    _join_run(image, parent, y, first, after)
                first = after


@helper
def _count_roots(image: Array, runs: Array, parent: Array, y: int, before: int) -> int:
    """Of this lane's part of the row. Unless `before` is negative, each gets minus its rank."""
    origin, found = y * i32(image.shape[1]), i32(0)
    first_segment, end_segment = own_part(runs.shape[1])
    for segment in range(first_segment, end_segment):
        first, ends = i32(segment * SEGMENT), runs[y, segment]
        while ends != 0:
            if image[y, at(first)] != 0 and parent[at(origin + first)] == origin + first:
                found = i32(found + 1)
                if before >= 0:
                    parent[at(origin + first)] = -(before + found)
            first, ends = next_run(ends, segment)
    return found


@kernel
def _rank_roots(
    start: int, stop: int, image: Array, runs: Array, parent: Array, roots: Array
) -> None:
    for y in rows(start, stop):
        found = _count_roots(image, runs, parent, y, i32(-1))
        before = sum_before(found)
        if found > 0:
            _count_roots(image, runs, parent, y, before)
        if lane() == lane_count() - 1:
            roots[y] = before + found


@kernel
def _number(
    start: int, stop: int, image: Array, runs: Array, parent: Array, totals: Array, labels: Array
) -> None:
    width = i32(image.shape[1])
    for y in rows(start, stop):
        for x in lanes(width):
            labels[y, x] = 0
        barrier()
        for segment in lanes(runs.shape[1]):
            first, ends = i32(segment * SEGMENT), runs[y, segment]
            while ends != 0:
                after, ends = next_run(ends, segment)
                if image[y, at(first)] != 0:
                    root, above = i32(y * width + first), parent[at(y * width + first)]
                    while above >= 0:
                        root, above = above, parent[at(above)]
                    earlier = totals[at(root // width - 1)] if root >= width else i32(0)
                    for k in range(after - first):
                        labels[y, at(first + k)] = earlier - above
                first = after
