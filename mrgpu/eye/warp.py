"""A smooth map from one picture of a retina to another."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Points = NDArray[np.float64]
"""(n, 2) x, y."""

DEGREES = np.array([0, 1, 1, 2, 2, 2, 3, 3, 3, 3])
"""Of each column of `terms`."""

_REACH = 1.25  # radii from the center, beyond which the curved terms stop growing
_MESH = 8  # pixels between the points at which `pull` evaluates a map
_STEPS = 12
_SETTLED = 1e-3  # pixels


def terms(unit: Points) -> NDArray[np.float64]:
    """1, x, y, then the quadratic and cubic terms, of points in radii from a field's center."""
    x, y = unit.T
    u, v = unit.T * (_REACH / np.maximum(np.hypot(x, y), _REACH))
    uu, vv = u * u, v * v
    return np.stack([np.ones_like(x), x, y, uu, u * v, vv, uu * u, uu * v, u * vv, vv * v], 1)


class Transform(ABC):
    """A smooth map of the plane."""

    @abstractmethod
    def apply(self, points: ArrayLike) -> Points:
        """Where (n, 2) x, y points land."""

    def jacobians(self, points: ArrayLike) -> NDArray[np.float64]:
        """(n, 2, 2): the columns are where unit steps in x and in y lead."""
        start = _as_points(points)
        here = self.apply(start)
        return np.stack([self.apply(start + step) - here for step in np.eye(2)], 2)

    def area_scale(self, points: ArrayLike) -> NDArray[np.float64]:
        """How much a small area grows at each point. Negative where the map mirrors."""
        return np.asarray(np.linalg.det(self.jacobians(points)), np.float64)


@dataclass(frozen=True)
class Warp(Transform):
    """A polynomial over the field of that `center` and `radius`, which goes on straight outside it.

    `weights` has an x, y pair for each of the `terms`. The default leaves points where they are.
    """

    center: tuple[float, float] = (0.0, 0.0)
    radius: float = 1.0
    weights: tuple[tuple[float, float], ...] = ((0.0, 0.0), (1.0, 0.0), (0.0, 1.0))

    @staticmethod
    def of(center: ArrayLike, radius: float, weights: NDArray[Any]) -> "Warp":
        x, y = np.asarray(center, float).tolist()
        return Warp((x, y), float(radius), tuple(map(tuple, weights.tolist())))

    def apply(self, points: ArrayLike) -> Points:
        unit = (_as_points(points) - self.center) / self.radius
        return np.asarray(terms(unit)[:, : len(self.weights)] @ np.array(self.weights))

    def invert(self, points: ArrayLike) -> Points:
        """The points that `apply` sends to these, by Newton's method."""
        wanted = _as_points(points)
        linear = np.array(self.weights[1:3]) / self.radius
        found = (wanted - self.weights[0]) @ np.linalg.inv(linear) + self.center
        for _ in range(_STEPS):
            miss = wanted - self.apply(found)
            if np.all(np.abs(miss) < _SETTLED):
                break
            found += np.linalg.solve(self.jacobians(found), miss[..., None])[..., 0]
        return np.asarray(found, np.float64)


def pull(
    images: Iterable[NDArray[Any]], where: Callable[[Points], Points], size: tuple[int, ...]
) -> list[NDArray[Any]]:
    """Pictures of `size` (width, height), each pixel read from `where` it lies in the images."""
    width, height = size
    # One more cell all round, since enlarging does not extrapolate.
    xs, ys = ((np.arange(-1, side // _MESH + 2) + 0.5) * _MESH - 0.5 for side in size)
    mesh = where(np.stack(np.meshgrid(xs, ys), 2).reshape(-1, 2)).reshape(len(ys), len(xs), 2)
    dense = cv2.resize(mesh.astype(np.float32), None, fx=_MESH, fy=_MESH)
    x, y = cv2.split(dense[_MESH : _MESH + height, _MESH : _MESH + width])
    return [cv2.remap(image, x, y, cv2.INTER_LINEAR) for image in images]


def _as_points(points: ArrayLike) -> Points:
    array = np.asarray(points, np.float64)
    if array.size and (array.ndim != 2 or array.shape[1] != 2):
        raise ValueError(f"points must be an (n, 2) array of x, y, got shape {array.shape}")
    return array.reshape(-1, 2)
