"""The mean, along each region's outline, of a blurred plane minus the plane, at many scales.

Reading rows is what a blur costs, so three scales share each read. Only the outlines' pixels are
written, packed to the left of their rows, so that the means find them in the cache.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mrgpu_kernels.filters.gaussian import above_and_below, blur_along, blur_radius, half_gaussian
from mrgpu_kernels.measure.regions import group, outlines, write_means
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import (
    Array,
    at,
    barrier,
    helper,
    i32,
    items,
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
    packed, columns = outlines(backend, labels), backend.empty(labels.shape, np.int32)
    counts = backend.empty(height, np.int32)
    backend.run(_pack, height, packed, columns, counts)
    regions = group(backend, packed, out.shape[0])
    lines = backend.empty((height, _TOGETHER, width + 2 * blur_radius(max(sigmas))), np.float32)
    scratch = lines, backend.empty(labels.shape, np.float32)
    contrasts = backend.empty((_TOGETHER, height, width), np.float32)
    for plane in range(planes.shape[0]):
        for three in _filters(backend, tuple(sigmas)):
            backend.run(
                _contrast, height, planes[plane], *three, columns, counts, *scratch, contrasts
            )
            write_means(backend, regions, contrasts, out, column)
            column += _TOGETHER


@lru_cache(maxsize=8)
def _filters(backend: Backend, sigmas: tuple[float, ...]) -> list[tuple[Array, Array]]:
    """For each three sigmas, their taps, padded with zeros to one length, and their radii."""
    filters = []
    for three in np.reshape(sigmas, (-1, _TOGETHER)):
        radii = np.array([blur_radius(sigma) for sigma in three], np.int32)
        taps = np.zeros((_TOGETHER, radii.max() + 1), np.float32)
        for row, sigma in zip(taps, three, strict=True):
            row[: blur_radius(sigma) + 1] = half_gaussian(sigma)
        filters.append((backend.upload(taps), backend.upload(radii)))
    return filters


@kernel
def _pack(start: int, stop: int, labels: Array, columns: Array, counts: Array) -> None:
    """Move each row's nonzero labels to its left, and note where they were."""
    for y in items(start, stop):
        count = i32(0)
        for x in range(i32(labels.shape[1])):
            label = labels[y, at(x)]
            labels[y, at(x)] = 0
            labels[y, at(count)], columns[y, at(count)] = label, x
            count = i32(count + i32(label != 0))
        counts[y] = count


@helper
def _blur_down(image: Array, y: int, taps: Array, first: int, end: int, lines: Array) -> None:
    """Columns `first` to `end` of row `y`, into each of the three `lines` after its margin."""
    offset = i32(taps.shape[1]) - 1 + first
    one, two, three = lines[0], lines[1], lines[2]
    for scale in range(_TOGETHER):
        center = taps[scale, 0]
        for x in lanes(end - first):
            lines[scale, at(offset + x)] = center * image[y, at(first + x)]
    for k in range(1, i32(taps.shape[1]) - 1, 4):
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


@kernel
def _contrast(
    start: int,
    stop: int,
    image: Array,
    taps: Array,
    radii: Array,
    columns: Array,
    counts: Array,
    all_lines: Array,
    all_blurred: Array,
    out: Array,
) -> None:
    width, margin = i32(image.shape[1]), i32(taps.shape[1]) - 1
    for y in rows(start, stop):
        if counts[y] == 0:
            continue
        lines, blurred = all_lines[workspace(start, y)], all_blurred[workspace(start, y)]
        # Nothing is needed from the surround, beyond the row's first and last outline.
        first, end = _whole(columns[y, 0], columns[y, counts[y] - 1] + 1, width)
        left, right = _whole(first - margin, end + margin, width)
        for strip in range(left, right, _STRIP):
            _blur_down(image, y, taps, strip, min(strip + _STRIP, right), lines)
        for scale in range(_TOGETHER):
            blur_along(lines[scale], taps[scale], radii[scale], first, end, blurred)
            barrier()
            for i in lanes(counts[y]):
                out[scale, y, i] = blurred[at(columns[y, i])] - image[y, at(columns[y, i])]


@helper
def _whole(first: int, end: int, width: int) -> tuple[int, int]:
    """The span widened to whole vectors within the row, since a loop's remainder is slow."""
    return i32(max(first, 0) & -32), i32(min((end + 31) & -32, width))
