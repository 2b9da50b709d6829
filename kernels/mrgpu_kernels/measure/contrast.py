"""The mean, along each region's outline, of a blurred plane minus the plane, at many scales.

Reading rows is what a blur costs, so three scales share each read. No blurred plane is stored: each
row is added to its regions' sums while it is still in the cache.
"""

from collections.abc import Sequence

import numpy as np

from mrgpu_kernels.filters.gaussian import above_and_below, blur_along, blur_radius, gaussian_taps
from mrgpu_kernels.measure.regions import STEPS, mean_of_steps, outlines
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.collectives import lane, lane_count, own_part, sum_before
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
    lanes,
    rows,
    workspace,
)

_TOGETHER = 3
_STRIP = 640  # columns whose sums stay in the nearest cache


def write_contrasts(
    backend: Backend,
    labels: Array,
    planes: Array,
    sigmas: Sequence[float],
    out: Array,
    column: int,
) -> None:
    """From `column` on, fill each region's row of `out`: every sigma for one plane, then the next.

    The sigmas come in threes, and are cheapest in order.
    """
    height, width = labels.shape
    listed, counts = backend.empty((height, 2, width), np.int32), backend.empty(height, np.int32)
    sizes = backend.zeros(out.shape[0], np.int32)
    backend.run(_list_outlines, height, outlines(backend, labels), listed, counts, sizes)
    jobs, (taps, radii) = planes.shape[0] * height, gaussian_taps(backend, tuple(sigmas))
    threes = taps.reshape(-1, _TOGETHER, taps.shape[1]), radii.reshape(-1, _TOGETHER)
    lines = backend.empty((jobs, _TOGETHER + 1, width + 2 * blur_radius(max(sigmas))), np.float32)
    sums = backend.zeros((planes.shape[0], out.shape[0], len(sigmas)), np.int64)
    backend.run(_contrast, jobs, planes, *threes, listed, counts, lines, sums)
    backend.run(_write_means, out.shape[0], sums, sizes, out, column)


@kernel
def _list_outlines(
    start: int, stop: int, labels: Array, listed: Array, counts: Array, sizes: Array
) -> None:
    """The columns of each row's nonzero labels, and those labels less one. `sizes` counts them."""
    for y in rows(start, stop):
        first, end = own_part(labels.shape[1])
        found = i32(0)
        for x in range(first, end):
            found = i32(found + i32(labels[y, at(x)] != 0))
        place, x = sum_before(found), first
        last, since = place + found, place
        while place < last:
            listed[y, 0, at(place)], listed[y, 1, at(place)] = x, labels[y, at(x)] - 1
            place, x = i32(place + i32(labels[y, at(x)] != 0)), i32(x + 1)
        for i in range(since + 1, last + 1):
            if i == last or listed[y, 1, at(i)] != listed[y, 1, at(since)]:
                atomic_add(sizes, listed[y, 1, at(since)], i - since)
                since = i32(i)
        if lane() == lane_count() - 1:
            counts[y] = last


@helper
def _blur_down(
    image: Array, y: int, taps: Array, radius: int, first: int, end: int, lines: Array
) -> None:
    """Columns `first` to `end` of row `y`, into each of the last three `lines` after its margin."""
    offset = i32(taps.shape[1]) - 1 + first
    one, two, three = lines[1], lines[2], lines[3]
    for scale in range(_TOGETHER):
        center = taps[scale, 0]
        for x in lanes(end - first):
            lines[scale + 1, at(offset + x)] = center * image[y, at(first + x)]
    for k in range(1, radius, 4):
        a1, b1, c1, d1 = taps[0, k], taps[0, k + 1], taps[0, k + 2], taps[0, k + 3]
        a2, b2, c2, d2 = taps[1, k], taps[1, k + 1], taps[1, k + 2], taps[1, k + 3]
        a3, b3, c3, d3 = taps[2, k], taps[2, k + 1], taps[2, k + 2], taps[2, k + 3]
        for x in lanes(end - first):
            a = above_and_below(image, y, at(first + x), k)
            b = above_and_below(image, y, at(first + x), k + 1)
            c = above_and_below(image, y, at(first + x), k + 2)
            d = above_and_below(image, y, at(first + x), k + 3)
            one[at(offset + x)] += a1 * a + b1 * b + c1 * c + d1 * d
            two[at(offset + x)] += a2 * a + b2 * b + c2 * c + d2 * d
            three[at(offset + x)] += a3 * a + b3 * b + c3 * c + d3 * d


@helper
def _add_up(steps: Array, listed: Array, count: int, sums: Array, column: int) -> None:
    """Add the first three lines of `steps` at the listed pixels, with one atomic for each run."""
    first, end = own_part(count)
    one, two, three = i64(0), i64(0), i64(0)
    for i in range(first, end):
        x, region = at(listed[0, at(i)]), listed[1, at(i)]
        one, two, three = one + i64(steps[0, x]), two + i64(steps[1, x]), three + i64(steps[2, x])
        if i + 1 == end or listed[1, at(i + 1)] != region:
            atomic_add(sums[at(region)], column, one)
            atomic_add(sums[at(region)], column + 1, two)
            atomic_add(sums[at(region)], column + 2, three)
            one, two, three = i64(0), i64(0), i64(0)


@kernel
def _contrast(
    start: int,
    stop: int,
    planes: Array,
    taps: Array,
    radii: Array,
    listed: Array,
    counts: Array,
    all_lines: Array,
    sums: Array,
) -> None:
    height, width = i32(planes.shape[1]), i32(planes.shape[2])
    for job in rows(start, stop):
        plane, y = job // height, job % height
        if counts[y] == 0:
            continue
        image, lines = planes[plane], all_lines[workspace(start, job)]
        # Nothing is needed from the surround, beyond the row's first and last outline.
        first, end = _whole(listed[y, 0, 0], listed[y, 0, counts[y] - 1] + 1, width)
        for group in range(i32(taps.shape[0])):
            radius = max(radii[group, 0], radii[group, 1], radii[group, 2])
            left, right = _whole(first - radius, end + radius, width)
            for strip in range(left, right, _STRIP):
                _blur_down(image, y, taps[group], radius, strip, min(strip + _STRIP, right), lines)
            for scale in range(_TOGETHER):  # Each result takes the place of the line before it.
                result = lines[scale]
                blur_along(
                    lines[scale + 1], taps[group, scale], radii[group, scale], first, end, result
                )
                for x in lanes(end - first):
                    contrast = result[at(first + x)] - image[y, at(first + x)]
                    result[at(first + x)] = floor(contrast * f32(STEPS) + f32(0.5))
            barrier()
            _add_up(lines, listed[y], counts[y], sums[plane], group * _TOGETHER)
            barrier()


@kernel
def _write_means(start: int, stop: int, sums: Array, sizes: Array, out: Array, column: int) -> None:
    scales = i32(sums.shape[2])
    for r in rows(start, stop):
        for c in lanes(sums.shape[0] * scales):
            out[r, column + c] = mean_of_steps(sums[c // scales, r, c % scales], sizes[r])


@helper
def _whole(first: int, end: int, width: int) -> tuple[int, int]:
    """The span widened to whole vectors within the row, since a loop's remainder is slow."""
    return i32(max(first, 0) & -32), i32(min((end + 31) & -32, width))
