"""Arithmetic that treats each pixel on its own."""

from collections.abc import Sequence

import numpy as np

from mrgpu_kernels.backend import Backend
from mrgpu_kernels.language import Array, exp, f32, kernel, lanes, rows, u8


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
