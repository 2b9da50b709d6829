"""Dark and bright lines, from the eigenvalues of the Hessian."""

from collections.abc import Sequence

import numpy as np

from mrgpu_kernels.filters.gaussian import blur
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, at, f32, i32, kernel, lanes, rows, sqrt


def ridges(
    backend: Backend, plane: Array, sigmas: Sequence[float], ground: float, slope_cost: float
) -> Array:
    """float32 (2, height, width): how strongly each pixel lies on a dark line, and on a bright one.

    At each scale the strength is sigma squared times the curvature across the line, less the size
    of that along it, which makes it 0 on a round spot. Taking off `slope_cost` times sigma times
    the gradient weakens the shoulders of edges. The largest over `sigmas` is kept. A bright line
    counts no more than it rises above `ground`, since the plain gap between two dark lines curves
    just as a bright line does. The outermost pixels are 0.
    """
    out = backend.zeros((2, *plane.shape), np.float32)
    for sigma in sigmas:
        smooth = blur(backend, plane, sigma)
        settings = map(np.float32, (sigma * sigma, sigma * slope_cost / 2, ground))
        backend.run(_raise, plane.shape[0] - 2, smooth, *settings, out[0], out[1])
    return out


@kernel
def _raise(
    start: int,
    stop: int,
    plane: Array,
    gain: float,
    cost: float,
    ground: float,
    dark: Array,
    bright: Array,
) -> None:
    for y in rows(start, stop):
        above, line, below = plane[y], plane[y + 1], plane[y + 2]
        darkest, brightest = dark[y + 1], bright[y + 1]
        for left in lanes(i32(plane.shape[1]) - 2):
            x, right = at(left + 1), at(left + 2)
            xx = line[left] + line[right] - f32(2) * line[x]
            yy = above[x] + below[x] - f32(2) * line[x]
            twice_xy = f32(0.5) * (above[left] - above[right] - below[left] + below[right])
            gap = gain * sqrt((xx - yy) * (xx - yy) + twice_xy * twice_xy)
            total = gain * (xx + yy)
            dx, dy = line[right] - line[left], below[x] - above[x]
            slope = cost * sqrt(dx * dx + dy * dy)
            darkest[x] = max(darkest[x], min(gap, total) - slope)
            crest = min(gap, -total) - slope
            brightest[x] = max(brightest[x], min(crest, line[x] - ground))
