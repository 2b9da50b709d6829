"""Which lesions, outlined in different photographs, are the same one."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.eye.results import EyeLesion
from mrgpu.eye.shapes import Grid, polygon_of, region_of

TOLERANCE_DD = 0.025
"""How far apart two outlines of one lesion may lie, in disc diameters: about 4 working pixels."""

_MIN_SHARE = 0.3  # of the smaller outline, within the tolerance of the larger


class Overlaps:
    """`overlaps[i]` are the lesions of the same kind as the i-th, from other `sources`, that lie
    on it. Each is worked out when asked for, since many views make too many pairs."""

    def __init__(
        self, lesions: Sequence[EyeLesion], sources: Sequence[int], disc_diameter: float
    ) -> None:
        self._lesions, self._sources = lesions, np.array(sources)
        self._kinds = np.array([lesion.kind for lesion in lesions])
        self._tolerance = TOLERANCE_DD * disc_diameter
        polygons = [polygon_of(lesion) for lesion in lesions]
        self._low = np.array([polygon.min(0) for polygon in polygons]) - self._tolerance
        self._high = np.array([polygon.max(0) for polygon in polygons])

    def __getitem__(self, index: int) -> set[int]:
        return self.among(index, np.ones(len(self._lesions), bool))

    def among(self, index: int, wanted: NDArray[np.bool_]) -> set[int]:
        """As `overlaps[index]`, looking only at the lesions that are `wanted`."""
        near = ((self._low <= self._high[index]) & (self._low[index] <= self._high)).all(1)
        near &= (self._sources != self._sources[index]) & (self._kinds == self._kinds[index])
        return {i for i in np.flatnonzero(near & wanted).tolist() if self._coincide(index, i)}

    def _coincide(self, *pair: int) -> bool:
        small, large = sorted((self._lesions[i] for i in sorted(pair)), key=lambda x: x.area_px)
        grid = Grid.around(polygon_of(small), 64, 4 / self._tolerance, margin=self._tolerance)
        outside: NDArray[np.uint8] = 1 - grid.fill_regions([region_of(large)])
        distance = cv2.distanceTransform(outside, cv2.DIST_L2, 3)
        within = distance[grid.fill_regions([region_of(small)]) > 0] <= self._tolerance * grid.scale
        return bool(within.mean() >= _MIN_SHARE)
