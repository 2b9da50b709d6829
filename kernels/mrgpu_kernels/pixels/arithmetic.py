"""Arithmetic that treats each pixel on its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, exp, f32, kernel, lanes, rows, sqrt, u8


def weighted_sum(
    backend: Backend, planes: Sequence[Array], weights: Sequence[float], bias: float = 0
) -> Array:
    """The float32 plane `bias + sum(weight * plane)`."""
    out = backend.zeros(planes[0].shape, np.float32)
    for plane, weight in zip(planes, weights, strict=True):
        backend.run(_add_scaled, out.shape[0], plane, np.float32(weight), np.float32(bias), out)
        bias = 0
    return out


def standardize(backend: Backend, planes: Array, centers: Sequence[float], spread: float) -> Array:
    """float32 `(planes[c] - centers[c]) / spread` for each plane."""
    out = backend.zeros(planes.shape, np.float32)
    for c, center in enumerate(centers):
        scale, shift = np.float32(1 / spread), np.float32(-center / spread)
        backend.run(_add_scaled, planes.shape[1], planes[c], scale, shift, out[c])
    return out


def logistic(backend: Backend, logits: Array, mask: Array) -> Array:
    """The logistic function of a float32 plane inside the mask, and 0 outside it."""
    out = backend.empty(logits.shape, np.float32)
    backend.run(_logistic, logits.shape[0], logits, mask, out)
    return out


def at_least(backend: Backend, plane: Array, threshold: float) -> Array:
    """The uint8 0/1 mask of `plane >= threshold`."""
    out = backend.empty(plane.shape, np.uint8)
    backend.run(_at_least, plane.shape[0], plane, np.float32(threshold), out)
    return out


def maximum(backend: Backend, first: Array, second: Array) -> Array:
    out = backend.empty(first.shape, np.float32)
    backend.run(_maximum, first.shape[0], first, second, out)
    return out


def by_sign(backend: Backend, sign: Array, first: Array, second: Array) -> Array:
    """`first`, except `second` where `sign` is negative."""
    out = backend.empty(sign.shape, np.float32)
    backend.run(_by_sign, sign.shape[0], sign, first, second, out)
    return out


class Ramp(NamedTuple):
    """A factor that is 0 where `plane` is `zero` and 1 where it is `one`, and level beyond them."""

    plane: Array
    zero: float = 0
    one: float = 1


def multiply(backend: Backend, ramps: Sequence[Ramp], square_roots: int = 0) -> Array:
    """The float32 product of `ramps`, with its square root taken `square_roots` times."""
    out = backend.empty(ramps[0].plane.shape, np.float32)
    for index, (plane, zero, one) in enumerate(ramps):
        line = np.float32(zero), np.float32(1 / (one - zero))
        backend.run(_multiply, out.shape[0], plane, *line, index, out)
    if square_roots:
        backend.run(_take_roots, out.shape[0], square_roots, out)
    return out


def copy_planes(backend: Backend, source: Array, out: Array) -> None:
    """Overwrite `out` with `source`, of the same shape."""
    lines = source.reshape(-1, source.shape[-1])
    backend.run(_copy_lines, lines.shape[0], lines, out.reshape(lines.shape))


@kernel
def _add_scaled(
    start: int, stop: int, plane: Array, weight: float, bias: float, out: Array
) -> None:
    for y in rows(start, stop):
        for x in lanes(plane.shape[1]):
            out[y, x] += f32(plane[y, x]) * weight + bias


@kernel
def _logistic(start: int, stop: int, logits: Array, mask: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(logits.shape[1]):
            out[y, x] = f32(1) / (f32(1) + exp(-logits[y, x])) if mask[y, x] != 0 else f32(0)


@kernel
def _at_least(start: int, stop: int, plane: Array, threshold: float, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(plane.shape[1]):
            out[y, x] = u8(plane[y, x] >= threshold)


@kernel
def _maximum(start: int, stop: int, first: Array, second: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(out.shape[1]):
            out[y, x] = max(first[y, x], second[y, x])


@kernel
def _by_sign(start: int, stop: int, sign: Array, first: Array, second: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(out.shape[1]):
            usual, other = first[y, x], second[y, x]
            out[y, x] = other if sign[y, x] < f32(0) else usual


@kernel
def _multiply(
    start: int, stop: int, plane: Array, zero: float, slope: float, index: int, out: Array
) -> None:
    for y in rows(start, stop):
        for x in lanes(plane.shape[1]):
            factor = min(max((f32(plane[y, x]) - zero) * slope, f32(0)), f32(1))
            out[y, x] = factor if index == 0 else factor * out[y, x]


@kernel
def _take_roots(start: int, stop: int, count: int, out: Array) -> None:
    for y in rows(start, stop):
        for _ in range(count):
            for x in lanes(out.shape[1]):
                out[y, x] = sqrt(out[y, x])


@kernel
def _copy_lines(start: int, stop: int, source: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(source.shape[1]):
            out[y, x] = source[y, x]
