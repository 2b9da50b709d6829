"""Rank and texture filters over square windows of a uint8 plane. Borders repeat the edge pixel."""

from functools import lru_cache

import numpy as np

from mrgpu_kernels.runtime.backend import Backend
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
    rows,
    sqrt,
    u8,
    workspace,
)

TEXTURE_RADIUS = 2
ENTROPY_BINS = 8
"""As many as the bytes of an int64, in which a window's whole histogram is summed at once."""

_SIDE = 2 * TEXTURE_RADIUS + 1
_AREA = _SIDE * _SIDE


def white_top_hat(backend: Backend, image: Array, radius: int) -> Array:
    """uint8: the image minus its opening, which leaves what is bright and narrow."""
    height, width = image.shape
    lines = backend.empty((height, width + 2 * radius), np.uint8)
    eroded, out = backend.empty(image.shape, np.uint8), backend.empty(image.shape, np.uint8)
    backend.run(_erode_and_invert, height, image, radius, lines, eroded)
    backend.run(_erode_and_invert, height, eroded, radius, lines, out)
    backend.run(_subtract_from, height, image, out)
    return out


def median(backend: Backend, image: Array, out: Array) -> None:
    """Set the uint8 plane `out` to the median of each 3x3 window."""
    height, width = image.shape
    backend.run(_median, height, image, backend.empty((3 * height, width + 2), np.uint8), out)


def local_texture(backend: Backend, image: Array, bin_shift: int) -> Array:
    """Three float32 planes: each window's entropy in bits, range and standard deviation.

    The entropy is that of `value >> bin_shift`, with the last of `ENTROPY_BINS` open-ended.
    """
    height, width = image.shape
    length = width + 2 * TEXTURE_RADIUS
    sums = backend.empty((height, length), np.int64)
    out = backend.empty((3, height, width), np.float32)
    backend.run(_entropy, height, image, bin_shift, _bits(backend), sums, out[0])
    backend.run(_range, height, image, backend.empty((2 * height, length), np.uint8), out[1])
    backend.run(_deviation, height, image, sums, out[2])
    return out


@lru_cache(maxsize=8)
def _bits(backend: Backend) -> Array:
    """What a bin of each count adds to a window's entropy."""
    share = np.arange(1, _AREA + 1) / _AREA
    return backend.upload(np.append(0, -share * np.log2(share)).astype(np.float32))


@helper
def _near(image: Array, y: int, x: int) -> int:
    return u8(image[at(min(max(y, 0), i32(image.shape[0]) - 1)), at(x)])


@helper
def _repeat_ends(line: Array, radius: int, width: int) -> None:
    barrier()
    for x in lanes(radius):
        line[x] = line[radius]
        line[radius + width + x] = line[radius + width - 1]
    barrier()


@kernel
def _erode_and_invert(
    start: int, stop: int, image: Array, radius: int, lines: Array, out: Array
) -> None:
    """Twice over, this is an opening."""
    width = i32(image.shape[1])
    for y in rows(start, stop):
        line, result = lines[workspace(start, y)], out[y]
        for x in lanes(width):
            line[at(radius + x)] = image[y, x]
        for k in range(1, radius + 1):
            for x in lanes(width):
                least = min(_near(image, y - k, x), _near(image, y + k, x))
                line[at(radius + x)] = min(line[at(radius + x)], least)
        _repeat_ends(line, radius, width)
        for x in lanes(width):
            result[x] = u8(255 - line[x])
        for k in range(1, 2 * radius, 2):
            for x in lanes(width):
                least = min(line[at(x + k)], line[at(x + k + 1)])
                result[at(x)] = max(result[at(x)], u8(255 - least))


@kernel
def _subtract_from(start: int, stop: int, image: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(image.shape[1]):
            out[y, x] = u8(image[y, x] - out[y, x])


@helper
def _middle(a: int, b: int, c: int) -> int:
    return u8(max(min(a, b), min(max(a, b), c)))


@kernel
def _median(start: int, stop: int, image: Array, lines: Array, out: Array) -> None:
    """With each column sorted, only three of the nine values can still be the median."""
    width = i32(image.shape[1])
    for y in rows(start, stop):
        first = 3 * workspace(start, y)
        low, middle, high = lines[first], lines[first + 1], lines[first + 2]
        for x in lanes(width):
            a, b, c = _near(image, y - 1, x), _near(image, y, x), _near(image, y + 1, x)
            low[at(x + 1)] = min(a, b, c)
            middle[at(x + 1)] = _middle(a, b, c)
            high[at(x + 1)] = max(a, b, c)
        for k in range(3):
            _repeat_ends(lines[first + k], 1, width)
        for x in lanes(width):
            out[y, x] = _middle(
                max(low[x], low[at(x + 1)], low[at(x + 2)]),
                _middle(middle[x], middle[at(x + 1)], middle[at(x + 2)]),
                min(high[x], high[at(x + 1)], high[at(x + 2)]),
            )


@helper
def _window_sum(line: Array, x: int) -> int:
    total = i64(0)
    for k in range(_SIDE):
        total += line[at(x + k)]
    return total


@kernel
def _entropy(
    start: int, stop: int, image: Array, shift: int, bits: Array, lines: Array, out: Array
) -> None:
    width = i32(image.shape[1])
    for y in rows(start, stop):
        line = lines[workspace(start, y)]
        for x in lanes(width):
            column = i64(0)
            for k in range(_SIDE):
                level = i64(_near(image, y + k - TEXTURE_RADIUS, x)) >> shift
                column += i64(1) << (8 * min(level, i64(ENTROPY_BINS - 1)))
            line[at(TEXTURE_RADIUS + x)] = column
        _repeat_ends(line, TEXTURE_RADIUS, width)
        for x in lanes(width):
            counts, entropy = _window_sum(line, x), f32(0)
            for k in range(ENTROPY_BINS):
                entropy += bits[at((counts >> (8 * k)) & 255)]
            out[y, x] = entropy


@kernel
def _range(start: int, stop: int, image: Array, lines: Array, out: Array) -> None:
    width = i32(image.shape[1])
    for y in rows(start, stop):
        lows, highs = lines[2 * workspace(start, y)], lines[2 * workspace(start, y) + 1]
        for x in lanes(width):
            low, high = u8(255), u8(0)
            for k in range(_SIDE):
                value = _near(image, y + k - TEXTURE_RADIUS, x)
                low, high = min(low, value), max(high, value)
            lows[at(TEXTURE_RADIUS + x)], highs[at(TEXTURE_RADIUS + x)] = low, high
        _repeat_ends(lows, TEXTURE_RADIUS, width)
        _repeat_ends(highs, TEXTURE_RADIUS, width)
        for x in lanes(width):
            low, high = u8(255), u8(0)
            for k in range(_SIDE):
                low, high = min(low, lows[at(x + k)]), max(high, highs[at(x + k)])
            out[y, x] = f32(high) - f32(low)


@kernel
def _deviation(start: int, stop: int, image: Array, lines: Array, out: Array) -> None:
    """One int64 sums the values in its lower half and their squares in its upper half."""
    width = i32(image.shape[1])
    for y in rows(start, stop):
        line = lines[workspace(start, y)]
        for x in lanes(width):
            column = i64(0)
            for k in range(_SIDE):
                value = i64(_near(image, y + k - TEXTURE_RADIUS, x))
                column += value + ((value * value) << 32)
            line[at(TEXTURE_RADIUS + x)] = column
        _repeat_ends(line, TEXTURE_RADIUS, width)
        for x in lanes(width):
            both = _window_sum(line, x)
            total, squares = i32(both & 65535), i32(both >> 32)
            out[y, x] = sqrt(f32(i32(_AREA * squares - total * total))) / f32(_AREA)
