"""Choosing between two float32 planes at each pixel."""

import numpy as np

from mrgpu_kernels.backend import Backend
from mrgpu_kernels.language import Array, f32, kernel, lanes, rows


def greater(backend: Backend, first: Array, second: Array) -> Array:
    out = backend.empty(first.shape, np.float32)
    backend.run(_greater, first.shape[0], first, second, out)
    return out


def by_sign(backend: Backend, sign: Array, first: Array, second: Array) -> Array:
    """`first`, except `second` where `sign` is negative."""
    out = backend.empty(sign.shape, np.float32)
    backend.run(_by_sign, sign.shape[0], sign, first, second, out)
    return out


@kernel
def _greater(start: int, stop: int, first: Array, second: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(out.shape[1]):
            out[y, x] = max(first[y, x], second[y, x])


@kernel
def _by_sign(start: int, stop: int, sign: Array, first: Array, second: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(out.shape[1]):
            usual, other = first[y, x], second[y, x]
            out[y, x] = other if sign[y, x] < f32(0) else usual
