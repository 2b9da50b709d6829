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
from mrgpu.eye.shapes import Grid, polygon_of
from mrgpu.eye.warp import Points, pull

KEPT_CONTRAST = {"hemorrhage": (0.5, np.inf), "whitening": (0.5, np.inf)}
"""The contrast at which a lesion is still there, as a share of that where it was outlined."""
SAME_VESSEL = (0.75, 1.33)
"""A vessel keeps some contrast whatever its color, so it has to keep nearly the same."""

_RING_DD = 0.05
_PIXELS_PER_DD = 80


def looks_unchanged(lesion: EyeLesion, outlined: Visit, other: Visit) -> bool:
    polygon, diameter = polygon_of(lesion), outlined.landmarks.disc_diameter_px
    grid = Grid.around(polygon, 128, _PIXELS_PER_DD / diameter, 2 * _RING_DD * diameter)
    (first, seen), (second, also) = (_light(visit, lesion, grid) for visit in (outlined, other))
    both = (seen & also) > 0
    away = cv2.distanceTransform(1 - grid.fill([polygon]), cv2.DIST_L2, 3) / grid.scale / diameter
    inside, ring = both & (away == 0), both & (away > 0.3 * _RING_DD) & (away < 1.5 * _RING_DD)
    if not (inside.any() and ring.any()):
        return False
    here, there = (light[inside].mean() - np.median(light[ring]) for light in (first, second))
    low, high = KEPT_CONTRAST.get(lesion.kind, SAME_VESSEL)
    return bool(low * here * here <= here * there and abs(there) / high <= abs(here))


def _light(visit: Visit, lesion: EyeLesion, grid: Grid) -> tuple[NDArray[Any], NDArray[Any]]:
    """Log brightness on the grid, and where it is known."""
    best = best_view(visit.fields, lesion.x, lesion.y)
    warp, sketch = visit.fields[best].warp, visit.sketches[best]

    def where(pixels: Points) -> Points:
        return sketch.from_photograph(warp.invert(grid.to_frame(pixels)))

    light, mask = pull((log_light(sketch.green), sketch.mask), where, grid.size)
    return light, mask
