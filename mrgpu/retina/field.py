"""Finding the field: the part of a photograph that shows retina."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.errors import UngradableError

_THUMBNAIL = 512  # about this many pixels along the longer side
_MIN_STEP = 8  # grey levels between the surround and the dimmest retina
_MIN_SHARE = 0.02  # of the frame


@dataclass(frozen=True)
class Field:
    """`mask` is a thumbnail of the whole frame. Lengths are fractions of the frame's width."""

    mask: NDArray[np.uint8]
    diameter: float


def find_field(pixels: NDArray[np.uint8]) -> Field:
    """The largest region that differs from the surround, without its holes, notch and captions."""
    shrink = max(1, round(max(pixels.shape) / _THUMBNAIL))
    size = (max(1, pixels.shape[1] // shrink), max(1, pixels.shape[0] // shrink))
    thumbnail = cv2.medianBlur(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR), 3)
    region = _largest_region(_unlike_surround(thumbnail))
    if region.mean() < _MIN_SHARE:
        raise UngradableError("no retina found: the frame is blank, or nearly so")
    # The distance transform opens with a large disc in constant time.
    radius = 0.05 * np.sqrt(region.sum())
    core = cv2.distanceTransform(region, cv2.DIST_L2, 5) > radius
    opened = cv2.distanceTransform((~core).astype(np.uint8), cv2.DIST_L2, 5) <= radius + 1
    region = _largest_region(region & opened)
    if not region.any():
        raise UngradableError("no retina found: the frame holds only thin marks")
    outline = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
    return Field(region, (2 * cv2.minEnclosingCircle(outline)[1] + 1) / size[0])


def _unlike_surround(thumbnail: NDArray[Any]) -> NDArray[np.uint8]:
    side = max(1, min(thumbnail.shape[:2]) // 40)
    edges = (slice(None, side), slice(-side, None))
    corners = np.concatenate([thumbnail[y, x].reshape(-1, 3) for y in edges for x in edges])
    surround = np.median(corners, axis=0)
    if np.ptp(surround) > 30:  # Black, grey and white have no color: the retina fills this frame.
        return np.ones(thumbnail.shape[:2], np.uint8)
    difference = cv2.absdiff(thumbnail, np.full_like(thumbnail, surround))
    step = np.maximum(np.maximum(difference[..., 0], difference[..., 1]), difference[..., 2])
    clear = step[step > _MIN_STEP]
    # Stray light around a bright field grows with the field's brightness.
    threshold = max(_MIN_STEP, 0.12 * np.percentile(clear, 75)) if clear.size else _MIN_STEP
    return (step > threshold).astype(np.uint8)


def _largest_region(mask: NDArray[Any]) -> NDArray[np.uint8]:
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    region = np.zeros(mask.shape, np.uint8)
    if outlines:
        cv2.drawContours(region, [max(outlines, key=cv2.contourArea)], -1, 1, cv2.FILLED)
    return region
