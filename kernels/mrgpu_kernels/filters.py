"""Gaussian blur, and the multiscale gradient built on it. Borders repeat the edge pixel."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mrgpu_kernels.backend import Backend
from mrgpu_kernels.language import (
    Array,
    at,
    barrier,
    f32,
    helper,
    i32,
    kernel,
    lanes,
    leader,
    rows,
    sqrt,
    u16,
    workspace,
)

GRADIENT_STEPS = 512
"""Steps of the integer gradient in one unit of the image."""


def blur_radius(sigma: float) -> int:
    """Three sigmas, rounded up to the four taps that one pass over a row adds on each side."""
    return 4 * math.ceil(3 * sigma / 4)


def blur(backend: Backend, image: Array, sigma: float, minus_image: bool = False) -> Array:
    """Gaussian blur of a float32 plane, cut off at `blur_radius(sigma)`."""
    height, width = image.shape
    lines = backend.empty((height, width + 2 * blur_radius(sigma)), np.float32)
    out = backend.empty(image.shape, np.float32)
    backend.run(_blur, height, image, _taps(backend, sigma), np.float32(minus_image), lines, out)
    return out


def multiscale_gradient(backend: Backend, image: Array, sigmas: Sequence[float]) -> Array:
    """The largest over `sigmas` of sigma times the blurred plane's gradient magnitude.

    The factor gives a step edge the same response at every scale. The result is uint16, in
    `GRADIENT_STEPS`, so that later decisions are made on integers.
    """
    out = backend.zeros(image.shape, np.uint16)
    for sigma in sigmas:
        gain = np.float32(sigma * GRADIENT_STEPS / 2)
        backend.run(_raise_to_gradient, image.shape[0], blur(backend, image, sigma), gain, out)
    return out


@lru_cache(maxsize=64)
def _taps(backend: Backend, sigma: float) -> Array:
    half = np.exp(-0.5 * (np.arange(blur_radius(sigma) + 1) / sigma) ** 2)
    return backend.upload((half / (2 * half.sum() - half[0])).astype(np.float32))


@helper
def _above_and_below(image: Array, y: int, x: int, reach: int) -> float:
    last = i32(image.shape[0]) - 1
    return f32(image[at(max(y - reach, 0)), x] + image[at(min(y + reach, last)), x])


@helper
def _left_and_right(line: Array, x: int, radius: int, reach: int) -> float:
    # `max` changes nothing, but LLVM takes its scalar path for an offset that it can see falling.
    return f32(line[at(x + max(radius - reach, 0))] + line[at(x + radius + reach)])


@kernel
def _blur(
    start: int, stop: int, image: Array, taps: Array, minus: float, lines: Array, out: Array
) -> None:
    width = i32(image.shape[1])
    radius = i32(taps.shape[0]) - 1
    center = taps[0]
    for y in rows(start, stop):
        line, result = lines[workspace(start, y)], out[y]
        for x in lanes(width):
            line[at(radius + x)] = center * image[y, x]
        for k in range(1, radius, 4):
            a, b, c, d = taps[k], taps[k + 1], taps[k + 2], taps[k + 3]
            for x in lanes(width):
                line[at(radius + x)] += (
                    a * _above_and_below(image, y, x, k)
                    + b * _above_and_below(image, y, x, k + 1)
                    + c * _above_and_below(image, y, x, k + 2)
                    + d * _above_and_below(image, y, x, k + 3)
                )
        barrier()
        for x in lanes(radius):
            line[x] = line[radius]
            line[radius + width + x] = line[radius + width - 1]
        barrier()
        for x in lanes(width):
            result[x] = center * line[at(radius + x)] - minus * image[y, x]
        for k in range(1, radius, 4):
            a, b, c, d = taps[k], taps[k + 1], taps[k + 2], taps[k + 3]
            for x in lanes(width):
                result[at(x)] += (
                    a * _left_and_right(line, x, radius, k)
                    + b * _left_and_right(line, x, radius, k + 1)
                    + c * _left_and_right(line, x, radius, k + 2)
                    + d * _left_and_right(line, x, radius, k + 3)
                )


@helper
def _raise_pixel(image: Array, y: int, x: int, dx: float, gain: float, out: Array) -> None:
    dy = image[at(min(y + 1, i32(image.shape[0]) - 1)), at(x)] - image[at(max(y - 1, 0)), at(x)]
    steps = min(sqrt(dx * dx + dy * dy) * gain + f32(0.5), f32(65535))
    out[y, at(x)] = max(out[y, at(x)], u16(i32(steps)))


@kernel
def _raise_to_gradient(start: int, stop: int, image: Array, gain: float, out: Array) -> None:
    last = i32(image.shape[1]) - 1
    for y in rows(start, stop):
        for x in lanes(last - 1):
            _raise_pixel(image, y, x + 1, image[y, at(x + 2)] - image[y, x], gain, out)
        if leader():
            _raise_pixel(image, y, 0, image[y, min(1, last)] - image[y, 0], gain, out)
            _raise_pixel(image, y, last, image[y, last] - image[y, max(last - 1, 0)], gain, out)
