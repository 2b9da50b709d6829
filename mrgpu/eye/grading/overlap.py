"""Which lesions, outlined in different photographs, are the same one."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.eye.results import EyeLesion
from mrgpu.eye.shapes import Grid, polygon_of
from mrgpu.eye.warp import Points

TOLERANCE_DD = 0.025
"""How far apart two outlines of one lesion may lie, in disc diameters: about 4 working pixels."""

_MIN_SHARE = 0.3  # of the smaller outline, within the tolerance of the larger


def overlapping(
    lesions: Sequence[EyeLesion], sources: Sequence[int], disc_diameter: float
) -> list[set[int]]:
    """For each lesion, those of its kind from other `sources` that lie on it."""
    tolerance = TOLERANCE_DD * disc_diameter
    polygons = [polygon_of(lesion) for lesion in lesions]
    links: list[set[int]] = [set() for _ in lesions]
    for a, b in _near(polygons, tolerance):
        if sources[a] != sources[b] and lesions[a].kind == lesions[b].kind:
            small, large = sorted((a, b), key=lambda i: lesions[i].area_px)
            if _share_within(polygons[small], polygons[large], tolerance) >= _MIN_SHARE:
                links[a].add(b)
                links[b].add(a)
    return links


def _near(polygons: Sequence[Points], tolerance: float) -> Iterator[tuple[int, int]]:
    low = np.array([polygon.min(0) for polygon in polygons]) - tolerance
    high = np.array([polygon.max(0) for polygon in polygons])
    for a in range(len(polygons)):
        for b in np.flatnonzero(((low[:a] <= high[a]) & (low[a] <= high[:a])).all(1)).tolist():
            yield a, b


def _share_within(small: Points, large: Points, tolerance: float) -> float:
    grid = Grid.around(small, 64, finest=4 / tolerance, margin=tolerance)
    outside: NDArray[np.uint8] = 1 - grid.fill([large])
    distance = cv2.distanceTransform(outside, cv2.DIST_L2, 3)
    return float(np.mean(distance[grid.fill([small]) > 0] <= tolerance * grid.scale))
