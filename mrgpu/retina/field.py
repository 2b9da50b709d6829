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
_MIN_PIECE = 0.2  # of the largest piece; anything smaller is a label or a logo
_GAP_STEP, _MIN_GAP = 2, 1e-4  # grey levels from the surround, and share of the field


@dataclass(frozen=True)
class Field:
    """`mask` is a thumbnail of the whole frame. Lengths are fractions of the frame's width."""

    mask: NDArray[np.uint8]
    diameter: float


def find_field(pixels: NDArray[np.uint8]) -> Field:
    """What differs from the surround, without its notch and captions. It may be of any shape."""
    region = _find_region(pixels, _THUMBNAIL)
    area = np.count_nonzero(region)
    # A mosaic, or a field in wide padding, is enlarged more, and its edge must be known better.
    if area < 0.15 * _THUMBNAIL**2 or area < 0.95 * cv2.contourArea(_hull(region)):
        region = _find_region(pixels, 3 * _THUMBNAIL)
    return Field(region, (2 * cv2.minEnclosingCircle(_hull(region))[1] + 1) / region.shape[1])


def _find_region(pixels: NDArray[np.uint8], longest: int) -> NDArray[np.uint8]:
    shrink = max(1, round(max(pixels.shape) / longest))
    size = (max(1, pixels.shape[1] // shrink), max(1, pixels.shape[0] // shrink))
    thumbnail = cv2.medianBlur(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR), 3)
    region = _within_surround(thumbnail)
    x, y, width, height = cv2.boundingRect(region)
    box = np.s_[y : y + height, x : x + width]
    # A rectangle is a photograph with a surround of its own, inside padding of another shade.
    if region[box].mean() > 0.98 and not region.all():
        region[box] &= _within_surround(thumbnail[box])
    return region


def _within_surround(thumbnail: NDArray[Any]) -> NDArray[np.uint8]:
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
    unlike = (step > threshold).astype(np.uint8)
    region = _without_thin_marks(_main_pieces(unlike))
    _open_gaps(region, unlike, step)
    return region


def _without_thin_marks(region: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if region.mean() < _MIN_SHARE:
        raise UngradableError("no retina found: the frame is blank, or nearly so")
    # The distance transform opens with a large disc in constant time.
    radius = 0.05 * np.sqrt(region.sum())
    core = cv2.distanceTransform(region, cv2.DIST_L2, 5) > radius
    opened = cv2.distanceTransform((~core).astype(np.uint8), cv2.DIST_L2, 5) <= radius + 1
    region = _main_pieces(region & opened)
    if not region.any():
        raise UngradableError("no retina found: the frame holds only thin marks")
    return region


def _main_pieces(mask: NDArray[Any]) -> NDArray[np.uint8]:
    """With their holes filled, which may be dark lesions."""
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(outline) for outline in outlines]
    least = _MIN_PIECE * max(areas, default=0)
    region = np.zeros(mask.shape, np.uint8)
    large = [outline for outline, area in zip(outlines, areas, strict=True) if area >= least]
    cv2.drawContours(region, large, -1, 1, cv2.FILLED)
    return region


def _open_gaps(region: NDArray[np.uint8], unlike: NDArray[np.uint8], step: NDArray[Any]) -> None:
    """Empty the holes that a mosaic's photographs enclose: these are mostly pure surround."""
    holes = region > unlike
    if not holes.any():
        return
    labels = np.asarray(cv2.connectedComponents(holes.astype(np.uint8))[1], np.int32)[holes]
    areas, pure = np.bincount(labels), np.bincount(labels, step[holes] <= _GAP_STEP)
    is_gap = pure > np.maximum(areas / 2, _MIN_GAP * np.count_nonzero(region))
    region[holes] = ~is_gap[labels]


def _hull(region: NDArray[np.uint8]) -> NDArray[Any]:
    outlines = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.convexHull(np.concatenate(outlines))
