"""A blur over tens of pixels, at a cost that does not grow with its width."""

import numpy as np

from mrgpu_kernels.backend import Backend
from mrgpu_kernels.filters import blur
from mrgpu_kernels.language import Array, at, f32, kernel, lanes, rows
from mrgpu_kernels.resample import enlarge

BLOCK = 8


def wide_blur(backend: Backend, plane: Array, sigma: float) -> Array:
    """float32: the means of blocks, blurred by `sigma` of the plane's pixels, and enlarged."""
    height, width = plane.shape
    if height % BLOCK or width % BLOCK:
        raise ValueError(f"both sides must be multiples of {BLOCK}, got {width}x{height}")
    small = backend.empty((height // BLOCK, width // BLOCK), np.float32)
    backend.run(_block_means, small.shape[0], plane, small)
    return enlarge(backend, blur(backend, small, sigma / BLOCK), BLOCK)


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
