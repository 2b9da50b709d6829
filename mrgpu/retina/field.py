"""Finding the field: the part of a photograph that shows retina."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.errors import UngradableError
from mrgpu.retina.circles import fit_circle, with_shadows
from mrgpu.retina.enclosed_field import MIN_REDNESS, find_enclosed, redness
from mrgpu.retina.stereo import shows_several

_THUMBNAIL = 512  # about this many pixels along the longer side
_MIN_STEP = 8  # grey levels between the surround and the dimmest retina
_MIN_SHARE = 0.005  # of the frame
_MIN_PIECE = 0.2  # of the largest piece; anything smaller is a label or a logo
_GAP_STEP, _MIN_GAP = 2, 1e-4  # grey levels from the surround, and share of the field
_MAX_GREY = 0.03  # of a field's red area. With more, it may hold a lens ring.
_MIN_SUPPORT = 0.33  # of a circle, for the rest of it to be taken for a shadow
_FADED = 2.0  # times the surround's threshold: the light just inside a shadow's edge


@dataclass(frozen=True)
class Field:
    """`mask` is a thumbnail of the whole frame. Lengths are fractions of the frame's width."""

    mask: NDArray[np.uint8]
    diameter: float


def find_field(pixels: NDArray[np.uint8]) -> Field:
    """The field of uint8 RGB `pixels`, without its notch and captions. It may be of any shape."""
    region, thumbnail = _find_region(pixels, _THUMBNAIL)
    if not _is_one_field(region) and shows_several(thumbnail, region):
        raise UngradableError(
            "several views in one picture, as in a stereo pair: save each as a file of its own"
        )
    area, hull = np.count_nonzero(region), _hull(region)
    # A mosaic, or a field in wide padding, is enlarged more, and its edge must be known better.
    if area < 0.15 * _THUMBNAIL**2 or area < 0.95 * cv2.contourArea(hull):
        region = _find_region(pixels, 3 * _THUMBNAIL)[0]
        hull = _hull(region)
    return Field(region, (2 * cv2.minEnclosingCircle(hull)[1] + 1) / region.shape[1])


def _find_region(pixels: NDArray[np.uint8], longest: int) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """A 0/1 mask, and the thumbnail that it fits."""
    shrink = max(1, round(max(pixels.shape) / longest))
    size = (max(1, pixels.shape[1] // shrink), max(1, pixels.shape[0] // shrink))
    thumbnail = cv2.medianBlur(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR), 3)
    region = _within_surround(thumbnail)
    x, y, width, height = cv2.boundingRect(region)
    box = np.s_[y : y + height, x : x + width]
    # A rectangle is a photograph with a surround of its own, inside padding of another shade.
    if 0.98 * width * height < np.count_nonzero(region) < region.size:
        with suppress(UngradableError):
            region[box] &= _within_surround(thumbnail[box])
    is_red = redness(thumbnail[::4, ::4]) > MIN_REDNESS
    is_all_red = np.count_nonzero(region[::4, ::4] > is_red) < _MAX_GREY * is_red.sum()
    if is_all_red and _is_one_field(region):
        return region, thumbnail
    region = _red_pieces(region, thumbnail)
    enclosed = find_enclosed(thumbnail, region)
    return region if enclosed is None else enclosed, thumbnail


def _is_one_field(region: NDArray[np.uint8]) -> bool:
    """Whether it is one convex piece with rounded corners, as a camera's field is."""
    hull, area = _hull(region), int(np.count_nonzero(region))
    width, height = cv2.boundingRect(hull)[2:]
    is_convex = area > 0.99 * cv2.contourArea(hull)
    return is_convex and area < 0.95 * width * height and 1 / 1.6 < width / height < 1.6


def _red_pieces(region: NDArray[np.uint8], thumbnail: NDArray[Any]) -> NDArray[np.uint8]:
    """Without a viewer's toolbars and panels, if there is a red piece beside them."""
    count, found = cv2.connectedComponents(region)
    if count <= 2:
        return region
    labels = np.asarray(found, np.int32)
    is_red = redness(thumbnail) > MIN_REDNESS
    keep = np.bincount(labels[is_red], minlength=count) > 0.25 * np.bincount(labels.ravel())
    return region & keep[labels] if keep[1:].any() else region


def _within_surround(thumbnail: NDArray[Any]) -> NDArray[np.uint8]:
    side = max(1, min(thumbnail.shape[:2]) // 40)
    edges = (slice(None, side), slice(-side, None))
    corners = np.concatenate([thumbnail[y, x].reshape(-1, 3) for y in edges for x in edges])
    surround = np.median(corners, axis=0)
    if np.ptp(surround) > 30:  # Black, grey and white have no color: the retina fills this frame.
        return np.ones(thumbnail.shape[:2], np.uint8)
    red, green, blue = cv2.split(cv2.absdiff(thumbnail, np.append(np.floor(surround), 0)))
    step = cv2.max(cv2.max(red, green), blue)
    # Stray light around a bright field grows with the field's brightness.
    threshold = max(_MIN_STEP, 0.12 * _upper_quartile(step))
    unlike = (step > int(threshold)).view(np.uint8)
    region = _without_thin_marks(_main_pieces(unlike))
    _open_gaps(region, unlike, step)
    return _with_shadows(region, step, threshold)


def _upper_quartile(step: NDArray[Any]) -> float:
    """Of the steps that are clear of the surround's noise, or 0 if there are none."""
    counts = cv2.calcHist([step], [0], None, [256], [0, 256]).ravel()
    counts[: _MIN_STEP + 1] = 0
    below = np.cumsum(counts, dtype=np.int64)
    return float(np.searchsorted(below, 0.75 * below[-1]))


def _with_shadows(region: NDArray[np.uint8], step: Any, threshold: float) -> NDArray[np.uint8]:
    dim = _FADED * threshold
    if not (cv2.erode(region, np.ones((5, 5), np.uint8)) & (step < math.ceil(dim))).any():
        return region
    outlines = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    circle = fit_circle(max(outlines, key=len))
    if not circle or circle.support < _MIN_SUPPORT:
        return region
    disc, area = circle.mask(region.shape), np.count_nonzero(region)
    shared = np.count_nonzero(disc & region)
    is_whole, is_mosaic = shared > 0.985 * np.count_nonzero(disc), shared < 0.97 * area
    if is_whole or is_mosaic:
        return region
    return with_shadows(region, circle, step, dim)


def _without_thin_marks(region: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if (area := np.count_nonzero(region)) < _MIN_SHARE * region.size:
        raise UngradableError("no retina found: the frame is blank, or nearly so")
    # The distance transform opens with a large disc in constant time.
    radius = float(0.05 * np.sqrt(area))
    outside_core = (cv2.distanceTransform(region, cv2.DIST_L2, 5) <= radius).view(np.uint8)
    opened = cv2.distanceTransform(outside_core, cv2.DIST_L2, 5) <= radius + 1
    region = _main_pieces(region & opened.view(np.uint8))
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
