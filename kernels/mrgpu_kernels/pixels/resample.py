"""Making planes larger and smaller."""

import numpy as np

from mrgpu_kernels.pixels.arithmetic import probability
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
    workspace,
)


def enlarge(backend: Backend, planes: Array, factor: int, out: Array | None = None) -> Array:
    """float32 (..., height, width) at `factor` times the size: bilinear, as OpenCV's `resize`.

    A smaller `out` gets the top left of each plane.
    """
    *others, height, width = planes.shape
    if out is None:
        out = backend.empty((*others, height * factor, width * factor), np.float32)
    small, large = _stack(planes), _stack(out)
    lines = large.shape[0] * large.shape[1]
    if factor == 2:
        backend.run(_double, lines, small, large)
    else:
        # Only the pass along rows gathers, so it goes first, while there are few rows.
        wide = widen(backend, small, factor, out.shape[-1])
        backend.run(_heighten, lines, wide, np.float32(1 / factor), large)
    return out


def widen(backend: Backend, planes: Array, factor: int, width: int) -> Array:
    """The first half of `enlarge`: each row at `factor` times its length, cut to `width`."""
    lines = planes.reshape(-1, planes.shape[-1])
    out = backend.empty((lines.shape[0], width), np.float32)
    backend.run(_widen, lines.shape[0], lines, np.float32(1 / factor), out)
    return out.reshape(*planes.shape[:-1], width)


def doubled_logistic(backend: Backend, logits: Array, mask: Array) -> Array:
    """`logistic` of `enlarge` by 2, in one pass. The result has the mask's size."""
    out = backend.empty(mask.shape, np.float32)
    backend.run(_doubled_logistic, mask.shape[0], logits, mask, out)
    return out


def raise_to_logistic(
    backend: Backend, plane: Array, wide: Array, factor: int, mask: Array
) -> None:
    """Raise `plane` to `logistic` of enlarged logits. `wide` is what `widen` makes of those."""
    backend.run(_raise_to_logistic, mask.shape[0], wide, np.float32(1 / factor), mask, plane)


def interleave(backend: Backend, corners: Array) -> Array:
    """One plane of twice the size from four, which hold each 2x2 block's pixels in raster order."""
    _, height, width = corners.shape
    out = backend.empty((2 * height, 2 * width), np.float32)
    backend.run(_interleave, 2 * height, corners, out)
    return out


def halve(backend: Backend, planes: Array, out: Array | None = None) -> Array:
    """The float32 mean of each whole 2x2 block of (..., height, width).

    A larger `out` gets it at the top left of each plane.
    """
    *others, height, width = planes.shape
    if out is None:
        out = backend.empty((*others, height // 2, width // 2), np.float32)
    backend.run(_halve, height // 2, _stack(planes), _stack(out))
    return out


def quarter(backend: Backend, plane: Array) -> Array:
    """`halve` twice over, for one plane and in one pass."""
    height, width = plane.shape[0] // 4, plane.shape[1] // 4
    out = backend.empty((height, width), np.float32)
    backend.run(_quarter, height, plane, backend.empty((height, 2, 2 * width), np.float32), out)
    return out


def _stack(planes: Array) -> Array:
    return planes.reshape(-1, *planes.shape[-2:])


@kernel
def _interleave(start: int, stop: int, corners: Array, out: Array) -> None:
    for y in rows(start, stop):
        left, right = corners[2 * (y & 1), y >> 1], corners[2 * (y & 1) + 1, y >> 1]
        for x in lanes(corners.shape[2]):
            out[y, 2 * x], out[y, 2 * x + 1] = left[x], right[x]


@helper
def between(index: int, step: float, size: int) -> tuple[int, int, float]:
    """The pixels on either side of an enlarged one, and how far it lies toward the second."""
    # Positions count from one pixel before the edge, where the edge is repeated.
    position = (f32(i32(index)) + f32(0.5)) * step + f32(0.5)
    after = i32(position)
    return i32(max(after - 1, 0)), i32(min(after, size - 1)), f32(position - f32(after))


@helper
def mix(first: float, second: float, share: float) -> float:
    """`share` of the way from `first` to `second`."""
    return f32(first + share * (second - first))


@kernel
def _widen(start: int, stop: int, plane: Array, step: float, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(out.shape[1]):
            left, right, across = between(x, step, i32(plane.shape[1]))
            out[y, x] = mix(plane[y, at(left)], plane[y, at(right)], across)


@kernel
def _heighten(start: int, stop: int, planes: Array, step: float, out: Array) -> None:
    for row in rows(start, stop):
        c, y = row // i32(out.shape[1]), row % i32(out.shape[1])
        above, below, down = between(y, step, i32(planes.shape[1]))
        for x in lanes(out.shape[2]):
            out[c, y, x] = mix(planes[c, at(above), x], planes[c, at(below), x], down)


@helper
def _within(upper: Array, lower: Array, left: int, right: int, across: float, down: float) -> float:
    top = mix(upper[at(left)], upper[at(right)], across)
    return mix(top, mix(lower[at(left)], lower[at(right)], across), down)


@helper
def _double_row(plane: Array, y: int, line: Array) -> None:
    """Two new pixels lie between each two old ones, so nothing is gathered."""
    above, below, down = between(y, f32(0.5), i32(plane.shape[0]))
    upper, lower, last = plane[at(above)], plane[at(below)], i32(line.shape[0]) - 1
    for x in lanes(last // 2):
        first = _within(upper, lower, x, x + 1, f32(0.25), down)
        second = _within(upper, lower, x, x + 1, f32(0.75), down)
        line[at(2 * x + 1)], line[at(2 * x + 2)] = first, second
    if leader():
        line[0] = mix(upper[0], lower[0], down)
        if last % 2 == 1:
            left, right, across = between(last, f32(0.5), i32(plane.shape[1]))
            line[last] = _within(upper, lower, left, right, across, down)


@kernel
def _double(start: int, stop: int, planes: Array, out: Array) -> None:
    for row in rows(start, stop):
        c, y = row // i32(out.shape[1]), row % i32(out.shape[1])
        _double_row(planes[c], y, out[c, y])


@kernel
def _doubled_logistic(start: int, stop: int, logits: Array, mask: Array, out: Array) -> None:
    for y in rows(start, stop):
        _double_row(logits, y, out[y])
        barrier()
        for x in lanes(out.shape[1]):
            out[y, x] = probability(out[y, x]) * f32(mask[y, x] != 0)


@kernel
def _raise_to_logistic(
    start: int, stop: int, wide: Array, step: float, mask: Array, out: Array
) -> None:
    for y in rows(start, stop):
        above, below, down = between(y, step, i32(wide.shape[0]))
        for x in lanes(out.shape[1]):
            logit = mix(wide[at(above), x], wide[at(below), x], down)
            out[y, x] = max(out[y, x], probability(logit) * f32(mask[y, x] != 0))


@helper
def _halve_rows(above: Array, below: Array, count: int, line: Array) -> None:
    for x in lanes(count):
        left, right = at(2 * x), at(2 * x + 1)
        total = (f32(above[left]) + f32(above[right])) + (f32(below[left]) + f32(below[right]))
        line[x] = f32(0.25) * total


@kernel
def _halve(start: int, stop: int, planes: Array, out: Array) -> None:
    for y in rows(start, stop):
        for c in range(i32(planes.shape[0])):
            _halve_rows(planes[c, 2 * y], planes[c, 2 * y + 1], planes.shape[2] // 2, out[c, y])


@kernel
def _quarter(start: int, stop: int, plane: Array, all_halves: Array, out: Array) -> None:
    for y in rows(start, stop):
        halves = all_halves[workspace(start, y)]
        for v in range(2):
            top = 4 * y + 2 * v
            _halve_rows(plane[top], plane[top + 1], halves.shape[1], halves[v])
        barrier()
        _halve_rows(halves[0], halves[1], out.shape[1], out[y])
