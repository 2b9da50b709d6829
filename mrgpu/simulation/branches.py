"""Paths along the photograph's own vessels, and the pixels beside them."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.simulation.canvas import Canvas, Region
from mrgpu.simulation.texture import blur, heading, ramp, wander

_STEP = 6
_OFFSETS = np.argwhere(np.ones((2 * _STEP + 3,) * 2)) - _STEP - 1
_RING = _OFFSETS[np.abs(np.hypot(*_OFFSETS.T) - _STEP) < 1.2]
_RING_HEADINGS = _RING / np.hypot(*_RING.T)[:, None]
_SHORTEST = 5  # steps
_TRIES = 12


@dataclass(frozen=True)
class Branch:
    """x, y `points` about a pixel apart, and the vessel's `radii` there."""

    points: NDArray[Any]
    radii: NDArray[Any]


@dataclass(frozen=True)
class Band:
    """Pixels near a branch: the index of the nearest point `along` it, the signed distance
    `across` it, and its `radius` there."""

    region: Region
    along: NDArray[np.intp]
    across: NDArray[Any]
    radius: NDArray[Any]

    def within(self, radius: Any, softness: float) -> NDArray[Any]:
        return ramp(np.abs(self.across), radius + softness, radius - softness)

    def fade(self, length: float) -> NDArray[Any]:
        """1 in the middle, falling to 0 over `length` pixels at each end."""
        last = int(self.along.max())
        return ramp(np.minimum(self.along, last - self.along), 0, min(length, 0.3 * last + 1))


class Tracer:
    """Follows vessels through junctions and small gaps, and never the same stretch twice."""

    def __init__(self, canvas: Canvas) -> None:
        self._rng = canvas.rng
        self._radii = np.pad(canvas.scene.centerlines, (0, _STEP + 1))  # Steps off it land on 0.
        rows, columns = np.divmod(np.flatnonzero(self._radii > 0), self._radii.shape[1])
        self._points = np.column_stack([columns, rows])

    def branch(
        self, length: float, width_bias: float, near: Any = None, reach: float = np.inf
    ) -> Branch | None:
        """A branch of up to `length` that starts within `reach` of any of the points `near`.

        Its chance grows with its radius to the power of `width_bias`.
        """
        radii = self._radii[self._points[:, 1], self._points[:, 0]]
        points, radii = self._points[radii > 0], radii[radii > 0]
        if near is not None:
            offsets = points[:, None] - np.reshape(near, (-1, 2))
            close = (np.einsum("ijk,ijk->ij", offsets, offsets) < reach**2).any(axis=1)
            points, radii = points[close], radii[close]
        if not len(points):
            return None
        weights = radii.astype(np.float64) ** width_bias
        for start in self._rng.choice(points, _TRIES, p=weights / weights.sum()):
            onward = self._walk(start, None, length / 2)
            if len(onward) > 1:
                back = self._walk(start, start - onward[1], length - _STEP * len(onward))
                if len(path := np.array(back[:0:-1] + onward)) >= _SHORTEST:
                    branch = _smooth(path, self._radii[path[:, 1], path[:, 0]] - 0.3)
                    cv2.polylines(self._radii, [path.astype(np.int32)], False, 0, 5)
                    return branch
        return None

    def _walk(self, start: NDArray[Any], direction: Any, length: float) -> list[NDArray[Any]]:
        path, radius = [start], self._radii[start[1], start[0]]
        while len(path) * _STEP < length:
            x, y = (path[-1] + _RING).T
            radii = self._radii[y, x]
            ahead = 1 if direction is None else _RING_HEADINGS @ direction / np.hypot(*direction)
            fit = (ahead - 0.35 * np.abs(radii - radius) / (radius + 1)) * (radii > 0)
            best = int(np.argmax(fit))
            if fit[best] < 0.5:
                break
            path.append(path[-1] + _RING[best])
            direction = path[-1] - path[max(len(path) - 3, 0)]
            radius += 0.25 * (radii[best] - radius)
        return path


def sprout(canvas: Canvas, start: Any, angle: float, length: float, radius: float) -> Branch:
    """A made-up branch, for vessels too fine to be seen until they turn white."""
    rng, steps = canvas.rng, max(int(length / _STEP), _SHORTEST)
    bends = rng.uniform(0.1, 0.35) * wander(rng, steps, 3) + 0.3 * wander(rng, steps, 14)
    path = start + np.cumsum(_STEP * heading(angle + bends), axis=0) - _STEP * heading(angle)
    return _smooth(path, radius * np.linspace(1, 0.65, steps))


def band_around(canvas: Canvas, branch: Branch, margin: float) -> Band | None:
    """The pixels of the field within `margin` of the vessel's wall, if there are any."""
    from scipy.spatial import KDTree

    reach = int(branch.radii.max() + margin) + 1
    corner = np.maximum(branch.points.min(axis=0).astype(int) - reach, 0)
    right, bottom = np.maximum(branch.points.max(axis=0).astype(int) + reach + 1, corner)
    retina = canvas.scene.view.mask[corner[1] : bottom, corner[0] : right]
    if not retina.size:
        return None
    line = np.rint(branch.points[::3] - corner).astype(np.int32)
    stroke = cv2.polylines(np.zeros_like(retina), [line], False, 1, 2 * reach)
    pixels = np.argwhere(stroke * retina)[:, ::-1] + corner
    if not len(pixels):
        return None
    distance, along = KDTree(branch.points).query(pixels)
    offset, tangent = pixels - branch.points[along], np.gradient(branch.points, axis=0)[along]
    across = np.copysign(distance, offset[:, 0] * tangent[:, 1] - offset[:, 1] * tangent[:, 0])
    return Band((pixels[:, 1], pixels[:, 0]), along, across, branch.radii[along])


def _smooth(path: NDArray[Any], radii: NDArray[Any]) -> Branch:
    at = np.arange((len(path) - 1) * _STEP + 1) / _STEP
    x, y, radius = (np.interp(at, np.arange(len(path)), v)[:, None] for v in (*path.T, radii))
    # A vessel's mask swells at each junction, and the vessel does not.
    radius = np.minimum(radius, 1.25 * np.median(radius))
    return Branch(np.hstack([blur(x, 2.5), blur(y, 2.5)]), blur(radius, 10)[:, 0])
