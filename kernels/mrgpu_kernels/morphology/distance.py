"""The exact Euclidean distance transform, for masks whose zeros are seldom far away.

Each pixel looks along its row only as far as a nearer zero could be. That takes time in proportion
to the distances, but in vector instructions, which the linear-time algorithms cannot use.
"""

import numpy as np

from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import (
    Array,
    any_lane,
    at,
    barrier,
    f32,
    helper,
    i32,
    kernel,
    lanes,
    rows,
    sqrt,
    workspace,
)

_STRIP = 256  # columns that one worker sweeps down and up
_SPAN = 64  # pixels of a row that stop looking together
_STEPS = 4  # that they take between checks
_FAR = 1 << 15  # The sum of two such squares is the most that fits in 32 bits.


def distance_transform(backend: Backend, mask: Array) -> Array:
    """As `Backend.distance_transform`."""
    height, width = mask.shape
    upright = backend.empty(mask.shape, np.int32)
    lines = backend.empty((height, 3 * width + 2 * (_SPAN + _STEPS)), np.int32)
    spans = backend.empty((height, _SPAN), np.int32)
    out = backend.empty(mask.shape, np.float32)
    backend.run(_along_columns, -(-width // _STRIP), mask, upright)
    backend.run(_along_rows, height, upright, lines, spans, out)
    return out


@kernel
def _along_columns(start: int, stop: int, mask: Array, out: Array) -> None:
    height = i32(mask.shape[0])
    for strip in rows(start, stop):
        left = strip * _STRIP
        count = min(_STRIP, i32(mask.shape[1]) - left)
        for x in lanes(count):
            out[0, at(left + x)] = i32(_FAR - 1) if mask[0, at(left + x)] != 0 else i32(0)
        for y in range(1, height):
            above, line = out[y - 1], out[y]
            for x in lanes(count):
                farther = i32(min(above[at(left + x)] + 1, _FAR - 1))
                line[at(left + x)] = farther if mask[y, at(left + x)] != 0 else i32(0)
        for y in range(height - 2, -1, -1):
            line, below = out[y], out[y + 1]
            for x in lanes(count):
                line[at(left + x)] = min(line[at(left + x)], i32(below[at(left + x)] + 1))


@helper
def _aside(line: Array, x: int, reach: int) -> int:
    """The squared distance to the nearest zero of the two columns that are `reach` away."""
    return i32(min(line[at(x - reach)], line[at(x + reach)]) + reach * reach)


@kernel
def _along_rows(
    start: int, stop: int, upright: Array, lines: Array, spans: Array, out: Array
) -> None:
    width = i32(out.shape[1])
    margin = width + _STEPS
    for y in rows(start, stop):
        line, least = lines[workspace(start, y)], spans[workspace(start, y)]
        for x in lanes(line.shape[0]):
            line[x] = (_FAR - 1) * (_FAR - 1)
        barrier()
        for x in lanes(width):
            line[at(margin + x)] = upright[y, x] * upright[y, x]
        barrier()
        for first in range(0, width, _SPAN):
            count, origin = min(_SPAN, width - first), margin + first
            for x in lanes(_SPAN):
                least[x] = line[at(origin + x)] if x < count else i32(0)
            for reach in range(1, width, _STEPS):
                unsure, next_square = i32(0), i32((reach + _STEPS) * (reach + _STEPS))
                for x in lanes(_SPAN):
                    found = least[x]
                    for step in range(_STEPS):
                        found = min(found, _aside(line, origin + x, reach + step))
                    least[x] = found
                    unsure = i32(unsure | i32(found > next_square))
                if not any_lane(unsure):
                    break
            for x in lanes(count):
                out[y, at(first + x)] = sqrt(f32(least[x]))
