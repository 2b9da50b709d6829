"""The greatest values of planes."""

import numpy as np

from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.collectives import lane_max
from mrgpu_kernels.runtime.language import Array, f32, kernel, lanes, leader, rows, unordered_helper


def row_maxima(backend: Backend, planes: Array) -> Array:
    """float32 (planes, height) from (planes, height, width): few enough for the host to finish."""
    lines = planes.reshape(-1, planes.shape[-1])
    out = backend.empty(lines.shape[0], np.float32)
    backend.run(_row_maxima, lines.shape[0], lines, out)
    return out.reshape(planes.shape[:-1])


@unordered_helper
def _greatest(line: Array) -> float:
    best = line[0]
    for x in lanes(line.shape[0]):
        best = line[x] if line[x] > best else best
    return f32(best)


@kernel
def _row_maxima(start: int, stop: int, lines: Array, out: Array) -> None:
    for y in rows(start, stop):
        best = lane_max(_greatest(lines[y]))
        if leader():
            out[y] = best
