"""Gaussian blur, and the multiscale gradient built on it. Borders repeat the edge pixel."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from mrgpu_kernels.pixels.arithmetic import constants
from mrgpu_kernels.pixels.resample import enlarge
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import (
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


BLOCK = 8


def blur_radius(sigma: float) -> int:
    """Three sigmas, rounded up to the four taps that one pass over a row adds on each side."""
    return 4 * math.ceil(3 * sigma / 4)


def blur(backend: Backend, image: Array, sigma: float) -> Array:
    """Gaussian blur of a float32 plane, cut off at `blur_radius(sigma)`."""
    return _blur_each(backend, image, (sigma,))[0]


def _blur_each(backend: Backend, image: Array, sigmas: tuple[float, ...]) -> Array:
    height, width = image.shape
    taps, radii = gaussian_taps(backend, sigmas)
    lines = backend.empty((height, width + 2 * blur_radius(max(sigmas))), np.float32)
    out = backend.empty((len(sigmas), height, width), np.float32)
    backend.run(_blur, height, image, taps, radii, lines, out)
    return out


def multiscale_gradient(backend: Backend, image: Array, sigmas: Sequence[float]) -> Array:
    """The largest over `sigmas` of sigma times the blurred plane's gradient magnitude.

    The factor gives a step edge the same response at every scale. The result is uint16, in
    `GRADIENT_STEPS`, so that later decisions are made on integers.
    """
    out = backend.empty(image.shape, np.uint16)
    gains = constants(backend, tuple(sigma * GRADIENT_STEPS / 2 for sigma in sigmas))
    blurred = _blur_each(backend, image, tuple(sigmas))
    backend.run(_largest_gradient, image.shape[0], blurred, gains, out)
    return out


def half_gaussian(sigma: float) -> NDArray[np.float32]:
    """The taps from the center to `blur_radius(sigma)`."""
    half = np.exp(-0.5 * (np.arange(blur_radius(sigma) + 1) / sigma) ** 2)
    return np.asarray(half / (2 * half.sum() - half[0]), np.float32)


@lru_cache(maxsize=64)
def gaussian_taps(backend: Backend, sigmas: tuple[float, ...]) -> tuple[Array, Array]:
    """A row of `half_gaussian` for each sigma, padded with zeros to one length, and their radii."""
    radii = np.array([blur_radius(sigma) for sigma in sigmas], np.int32)
    taps = np.zeros((len(sigmas), radii.max() + 1), np.float32)
    for row, sigma in zip(taps, sigmas, strict=True):
        row[: blur_radius(sigma) + 1] = half_gaussian(sigma)
    return backend.upload(taps), backend.upload(radii)


def wide_blur(backend: Backend, plane: Array, sigma: float) -> Array:
    """float32: the means of blocks, blurred by `sigma` of the plane's pixels, and enlarged."""
    height, width = plane.shape
    if height % BLOCK or width % BLOCK:
        raise ValueError(f"both sides must be multiples of {BLOCK}, got {width}x{height}")
    small = backend.empty((height // BLOCK, width // BLOCK), np.float32)
    backend.run(_block_means, small.shape[0], plane, small)
    return enlarge(backend, blur(backend, small, sigma / BLOCK), BLOCK)


@helper
def above_and_below(image: Array, y: int, x: int, reach: int) -> float:
    last = i32(image.shape[0]) - 1
    return f32(image[at(max(y - reach, 0)), x] + image[at(min(y + reach, last)), x])


@helper
def _left_and_right(line: Array, x: int, radius: int, reach: int) -> float:
    # `max` changes nothing, but LLVM takes its scalar path for an offset that it can see falling.
    return f32(line[at(x + max(radius - reach, 0))] + line[at(x + radius + reach)])


@helper
def blur_along(line: Array, taps: Array, radius: int, first: int, end: int, result: Array) -> None:
    """Set `result[first:end]` from `line`, which holds a row between two margins.

    The margins, as long as `taps` less one, are filled here. Only `radius` of the taps are used.
    """
    margin, center = i32(taps.shape[0]) - 1, taps[0]
    width = i32(line.shape[0]) - 2 * margin
    barrier()
    for x in lanes(margin):
        line[x] = line[margin]
        line[margin + width + x] = line[margin + width - 1]
    barrier()
    for x in lanes(end - first):
        result[at(first + x)] = center * line[at(margin + first + x)]
    for k in range(1, radius, 4):
        a, b, c, d = taps[k], taps[k + 1], taps[k + 2], taps[k + 3]
        for x in lanes(end - first):
            result[at(first + x)] += (
                a * _left_and_right(line, first + x, margin, k)
                + b * _left_and_right(line, first + x, margin, k + 1)
                + c * _left_and_right(line, first + x, margin, k + 2)
                + d * _left_and_right(line, first + x, margin, k + 3)
            )


@helper
def _blur_down(image: Array, y: int, taps: Array, radius: int, line: Array) -> None:
    width, margin, center = i32(image.shape[1]), i32(taps.shape[0]) - 1, taps[0]
    for x in lanes(width):
        line[at(margin + x)] = center * image[y, x]
    for k in range(1, radius, 4):
        a, b, c, d = taps[k], taps[k + 1], taps[k + 2], taps[k + 3]
        for x in lanes(width):
            line[at(margin + x)] += (
                a * above_and_below(image, y, x, k)
                + b * above_and_below(image, y, x, k + 1)
                + c * above_and_below(image, y, x, k + 2)
                + d * above_and_below(image, y, x, k + 3)
            )


@kernel
def _blur(
    start: int, stop: int, image: Array, taps: Array, radii: Array, lines: Array, out: Array
) -> None:
    for y in rows(start, stop):
        line = lines[workspace(start, y)]
        for scale in range(i32(radii.shape[0])):
            _blur_down(image, y, taps[scale], radii[scale], line)
            blur_along(line, taps[scale], radii[scale], 0, i32(image.shape[1]), out[scale, y])
            barrier()


@helper
def _raise_pixel(image: Array, y: int, x: int, dx: float, gain: float, out: Array) -> None:
    dy = image[at(min(y + 1, i32(image.shape[0]) - 1)), at(x)] - image[at(max(y - 1, 0)), at(x)]
    steps = min(sqrt(dx * dx + dy * dy) * gain + f32(0.5), f32(65535))
    out[y, at(x)] = max(out[y, at(x)], u16(i32(steps)))


@kernel
def _largest_gradient(start: int, stop: int, images: Array, gains: Array, out: Array) -> None:
    last = i32(out.shape[1]) - 1
    for y in rows(start, stop):
        for x in lanes(last + 1):
            out[y, x] = u16(0)
        barrier()
        for scale in range(i32(images.shape[0])):
            image, gain = images[scale], gains[scale]
            for x in lanes(last - 1):
                _raise_pixel(image, y, x + 1, image[y, at(x + 2)] - image[y, x], gain, out)
            if leader():
                _raise_pixel(image, y, 0, image[y, min(1, last)] - image[y, 0], gain, out)
                _raise_pixel(image, y, last, image[y, last] - image[y, max(last - 1, 0)], gain, out)


@kernel
def _block_means(start: int, stop: int, plane: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(out.shape[1]):
            total = f32(0)
            for v in range(BLOCK):
                part = f32(0)
                for u in range(BLOCK):
                    part += f32(plane[at(BLOCK * y + v), at(BLOCK * x + u)])
                total += part
            out[y, x] = total / f32(BLOCK * BLOCK)
