"""The circle that a camera's aperture or a lens draws, from an outline that shows part of it."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_POINTS, _SECTORS = 240, 60
_TOLERANCE = 0.012  # of the radius
_MIN_SHADOW = 13  # pixels across. Stray light makes an edge uneven by less.


@dataclass(frozen=True)
class Circle:
    """In pixels. `angles` are the directions, in radians, in which the outline lies on it."""

    x: float
    y: float
    radius: float
    angles: NDArray[np.float64]

    @property
    def support(self) -> float:
        """The share of the circle that the outline follows."""
        return len(np.unique(self.angles * _SECTORS // (2 * np.pi))) / _SECTORS

    def mask(self, shape: tuple[int, ...]) -> NDArray[np.uint8]:
        x, y, radius = (round(16 * length) for length in (self.x, self.y, self.radius))
        return np.asarray(cv2.circle(np.zeros(shape, np.uint8), (x, y), radius, 1, -1, shift=4))

    def sample(self, image: NDArray[Any], radii: NDArray[Any]) -> NDArray[Any]:
        """The image at each of `angles` (rows) and `radii` (columns)."""
        x = self.x + np.outer(np.cos(self.angles), radii)
        y = self.y + np.outer(np.sin(self.angles), radii)
        maps = x.astype(np.float32), y.astype(np.float32)
        return cv2.remap(image, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def fit_circle(outline: NDArray[Any]) -> Circle | None:
    """The circle through most of a contour that lists each of its pixels (RANSAC)."""
    points = outline.reshape(-1, 2)[:: max(1, len(outline) // _POINTS)].astype(np.float64)
    count, extent = len(points), np.ptp(points, axis=0).max()
    starts = np.arange(0, count, max(1, count // 24))[:, None]
    triples = np.concatenate([starts + np.arange(3) * (count // n) for n in (3, 6, 10)]) % count
    circles = _through(points[triples])
    circles = circles[circles[:, 2] < 0.8 * extent]  # A straight edge fits any huge circle.
    if not len(circles):
        return None
    near = _is_near(points, circles)
    if (best := near[near.sum(axis=1).argmax()]).sum() < 3:
        return None
    circle = _through(points[best][None])
    x, y, radius = circle[0].tolist()
    across, down = (points[_is_near(points, circle)[0]] - (x, y)).T
    return Circle(x, y, radius, np.arctan2(down, across)) if len(across) else None


def _through(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """(sets, n, 2) points -> (sets, 3) x, y and radius, by least squares."""
    middle = points.mean(axis=1, keepdims=True)
    offsets = points - middle
    squares, across = (offsets**2).sum(axis=2, keepdims=True), offsets.swapaxes(1, 2)
    center = np.linalg.solve(across @ offsets + 1e-6 * np.eye(2), across @ squares / 2)[..., 0]
    radius = np.sqrt(squares.mean(axis=(1, 2)) + (center**2).sum(axis=1))
    return np.column_stack([center + middle[:, 0], radius])


def _is_near(points: NDArray[np.float64], circles: NDArray[np.float64]) -> NDArray[np.bool_]:
    x, y, radius = circles.T[..., None]
    error = np.abs(np.hypot(points[:, 0] - x, points[:, 1] - y) - radius)
    return np.asarray(error < np.maximum(1, _TOLERANCE * radius))


def with_shadows(
    region: NDArray[np.uint8], circle: Circle, light: NDArray[np.uint8], dim: float
) -> NDArray[np.uint8]:
    """The 0/1 `region`, and the parts of its circle into which its `light` fades out.

    A shadow is retina that was not seen, so it belongs to the field. Where a camera clips the
    field, the light stops at once, or from over `dim`.
    """
    square = np.ones((3, 3), np.uint8)
    missing = (circle.mask(region.shape) > region).astype(np.uint8)
    thick = cv2.morphologyEx(missing, cv2.MORPH_OPEN, square, iterations=_MIN_SHADOW // 2)
    count, labels = cv2.connectedComponents(thick)
    inner = cv2.erode(region, square, iterations=2) > 0
    band = cv2.dilate(region, square, iterations=4) > cv2.dilate(region, square)
    for label in range(1, count):
        beside = cv2.dilate((labels == label).astype(np.uint8), square, iterations=4)
        within, beyond = light[(beside > 0) & inner], light[(beside > 0) & band]
        if within.size and beyond.size and np.median(within) < min(dim, 3 * np.median(beyond)):
            region = region | (
                (cv2.dilate(beside, square, iterations=3 * _MIN_SHADOW) > 0) & missing
            )
    return region
