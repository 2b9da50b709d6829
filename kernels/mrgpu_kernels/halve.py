"""Making a plane smaller."""

import numpy as np

from mrgpu_kernels.backend import Backend
from mrgpu_kernels.language import Array, at, f32, kernel, lanes, rows


def halve(backend: Backend, plane: Array, out: Array | None = None) -> Array:
    """The float32 mean of each whole 2x2 block. A larger `out` gets it at its top left."""
    if out is None:
        out = backend.empty((plane.shape[0] // 2, plane.shape[1] // 2), np.float32)
    backend.run(_halve, plane.shape[0] // 2, plane, out)
    return out


@kernel
def _halve(start: int, stop: int, plane: Array, out: Array) -> None:
    for y in rows(start, stop):
        above, below = plane[2 * y], plane[2 * y + 1]
        for x in lanes(plane.shape[1] // 2):
            left, right = at(2 * x), at(2 * x + 1)
            total = (f32(above[left]) + f32(above[right])) + (f32(below[left]) + f32(below[right]))
            out[y, x] = f32(0.25) * total
