"""The small copy of a photograph that the quality check reads."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.retina.frame import FIELD_PIXELS, View

Plane = NDArray[Any]

_SHRINK = 4
_RIM = 5  # pixels left out, since the field's own edge is a line too
_USUAL_AREA = math.pi / 4 * (FIELD_PIXELS / _SHRINK) ** 2


@dataclass(frozen=True)
class Thumbnail:
    """uint8 RGB `colors` and the 0/1 `field`, `shrink` times smaller than the working frame.

    The field is about 300 pixels across, however wide it is, so the cost is always the same.
    """

    colors: Plane
    field: Plane
    shrink: int

    @staticmethod
    def of(view: View) -> "Thumbnail":
        colors = view.pixels
        for _ in range(2):  # OpenCV halves much faster than it quarters.
            colors = reduce(colors, 2)
        field = np.ascontiguousarray(view.mask[::_SHRINK, ::_SHRINK])
        more = max(1, round(math.sqrt(cv2.countNonZero(field) / _USUAL_AREA)))
        if more > 1:
            colors = reduce(colors, more)
            field = np.ascontiguousarray(field[::more, ::more][: len(colors), : colors.shape[1]])
        return Thumbnail(colors, field, _SHRINK * more)

    @cached_property
    def inside(self) -> NDArray[np.bool_]:
        """The field without its rim."""
        return cv2.erode(self.field, square(_RIM), borderValue=0) > 0

    @cached_property
    def median_color(self) -> NDArray[np.float64]:
        return np.asarray(np.median(self.sample(self.colors), axis=0), np.float64)

    def sample(self, plane: Plane) -> Plane:
        """Values spread over the inside: enough for a median or a share."""
        return np.asarray(plane[::4, ::4][self.inside[::4, ::4]])


def field_share(view: View) -> float:
    """The field's area, as a share of that of a usual photograph."""
    return np.count_nonzero(view.mask[::_SHRINK, ::_SHRINK]) / _USUAL_AREA


def square(reach: int) -> Plane:
    return np.ones((2 * reach + 1,) * 2, np.uint8)


def blur(plane: Plane, sigma: float) -> Plane:
    return cv2.GaussianBlur(plane, (2 * round(2 * sigma) + 1,) * 2, sigma)


def reduce(image: Plane, factor: int) -> Plane:
    """The means of whole blocks of `factor` pixels a side."""
    height, width = (side // factor for side in image.shape[:2])
    whole = image[: height * factor, : width * factor]
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
