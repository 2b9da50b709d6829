"""The greater of two planes at each pixel."""

import numpy as np

from mrgpu_kernels.backend import Backend
from mrgpu_kernels.language import Array, kernel, lanes, rows


def greater(backend: Backend, first: Array, second: Array) -> Array:
    """A float32 plane from two."""
    out = backend.empty(first.shape, np.float32)
    backend.run(_greater, first.shape[0], first, second, out)
    return out


@kernel
def _greater(start: int, stop: int, first: Array, second: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(out.shape[1]):
            out[y, x] = max(first[y, x], second[y, x])
