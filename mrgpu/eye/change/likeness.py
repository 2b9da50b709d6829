"""Whether a lesion that one visit outlined is still to be seen in the other's photograph.

A lesion near a detector's cutoff is found at one visit and missed at the next. That is no change
in the eye, so the pictures have the last word.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.eye.change.visit import Visit, best_view
from mrgpu.eye.registration.sketch import log_light
from mrgpu.eye.results import EyeLesion
from mrgpu.eye.shapes import Grid, polygon_of, region_of
from mrgpu.eye.warp import Points, pull

KEPT_CONTRAST = 0.5
"""A lesion is still there if it has this share of the contrast that it had where it was outlined.
A vessel keeps some contrast whatever its color, so it must not gain as much either."""
MIN_CHANGE = 0.04
"""A smaller change of contrast is no more than two photographs of one retina differ by."""

_VESSEL_SIGN = "discoloration"
_RING_DD, _RING_SHARE = 0.05, 0.15  # the ring's width: at least; and of a wide lesion's diameter
_AROUND_DD = 0.4
_PIXELS_PER_DD = 80
_MAX_GAIN = 2.5


def looks_unchanged(lesion: EyeLesion, outlined: Visit, other: Visit) -> bool:
    """Whether the pictures fail to show a change in a located lesion."""
    diameter = outlined.landmarks.disc_diameter_px
    width = max(_RING_DD, _RING_SHARE * (lesion.diameter_dd or 0))
    margin = max(_AROUND_DD, 2 * width) * diameter
    grid = Grid.around(polygon_of(lesion), 192, _PIXELS_PER_DD / diameter, margin)
    (first, seen), (second, also) = (_light(visit, lesion, grid) for visit in (outlined, other))
    both = (seen & also) > 0
    outside = 1 - grid.fill_regions([region_of(lesion)])
    away = cv2.distanceTransform(outside, cv2.DIST_L2, 3) / grid.scale / diameter
    inside, around = both & (away == 0), both & (away > 0.3 * width)
    ring = around & (away < 1.5 * width)
    if not (inside.any() and ring.any()):
        return False
    here, there = (light[inside].mean() - np.median(light[ring]) for light in (first, second))
    most = 1 / KEPT_CONTRAST if lesion.kind == _VESSEL_SIGN else np.inf
    # Haze and blur weaken the contrast of everything, and that is no change either.
    gain = np.clip(_detail(second, around) / _detail(first, around), 1 / _MAX_GAIN, _MAX_GAIN)
    return any(
        abs(seen_as - here) < MIN_CHANGE or KEPT_CONTRAST <= seen_as / (here or 1) <= most
        for seen_as in (there, there / gain)
    )


def _detail(light: NDArray[Any], place: NDArray[np.bool_]) -> float:
    """The usual contrast of small things, such as vessels."""
    band = cv2.GaussianBlur(light, (0, 0), 1) - cv2.GaussianBlur(light, (0, 0), 3)
    return float(np.quantile(np.abs(band[place]), 0.8)) + 1e-6


def _light(visit: Visit, lesion: EyeLesion, grid: Grid) -> tuple[NDArray[Any], NDArray[Any]]:
    """Log brightness on the grid, and where it is known."""
    best = best_view(visit.fields, lesion.x, lesion.y)
    warp, sketch = visit.fields[best].warp, visit.sketches[best]

    def where(pixels: Points) -> Points:
        return sketch.from_photograph(warp.invert(grid.to_frame(pixels)))

    light, mask = pull((log_light(sketch.green), sketch.mask), where, grid.size)
    return light, mask
