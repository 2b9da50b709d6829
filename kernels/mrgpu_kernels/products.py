"""Pixelwise products of planes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mrgpu_kernels.backend import Backend
from mrgpu_kernels.language import Array, f32, kernel, lanes, rows, sqrt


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
