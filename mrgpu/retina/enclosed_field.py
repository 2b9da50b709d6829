"""Finding a field among other things: in a lens held before a face, or in a viewer's window.

Retina is redder than the lens ring or the window just around it. An optic disc is paler than its
retina, so it is not taken for a field.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.retina.circles import Circle, fit_circle

MIN_REDNESS = 38
"""Less than this is grey, on the scale of `redness`."""

_LEVELS = range(MIN_REDNESS, 190, 18)
_MIN_SHARE = 0.008  # of the frame
_MIN_SUPPORT, _MIN_FILL = 0.33, 0.6  # of the circle's edge, and of its area
_NOTCH = 1.11  # radii to which a notch or stray light may reach
_MIN_SECOND = 0.7  # of the first radius. A smaller circle is a thumbnail or an icon.
_MAX_OUTSIDE = 0.75  # redness just outside the circle, over that just inside
_MAX_RING = 0.5  # the same for brightness, if the ring is not grey
_MIN_STEP = 10  # levels of color across the edge


def redness(thumbnail: NDArray[Any]) -> NDArray[np.uint8]:
    """The saturation of red and yellow from 0 to 255, damped in the dark."""
    red, green, blue = cv2.split(thumbnail)
    warm = cv2.max(red, green)
    excess = cv2.subtract(warm, cv2.min(green, blue))
    return np.asarray(cv2.divide(excess, cv2.add(warm, np.full_like(red, 20)), scale=255))


def find_enclosed(thumbnail: NDArray[Any], region: NDArray[np.uint8]) -> NDArray[np.uint8] | None:
    """A 0/1 mask of the largest red circle within `region`, and of any others nearly as large."""
    red = redness(thumbnail)
    pieces = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    found = [
        (circle, outline)
        for circle, outline in _round_blobs(red)
        if not any(_is_whole(piece, circle) for piece in pieces)
        and _has_an_edge(circle, red, thumbnail)
        and _is_framed(circle, red, thumbnail, region)
    ]
    field, chosen = np.zeros_like(region), list[Circle]()
    for circle, outline in sorted(found, key=lambda each: -cv2.contourArea(each[1])):
        is_new = all(np.hypot(circle.x - c.x, circle.y - c.y) > c.radius for c in chosen)
        if is_new and all(circle.radius > _MIN_SECOND * c.radius for c in chosen):
            chosen.append(circle)
            field |= _mask(circle, outline, thumbnail)
    return field if chosen else None


def _round_blobs(red: NDArray[np.uint8]) -> Iterator[tuple[Circle, NDArray[Any]]]:
    for level in _LEVELS:
        blobs = (red > level).view(np.uint8)
        for outline in cv2.findContours(blobs, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            # A hole's outline runs the other way round, which gives its area the other sign.
            area = -cv2.contourArea(outline, oriented=True)
            if area < _MIN_SHARE * red.size or not (circle := fit_circle(outline)):
                continue
            reach = np.linalg.norm(outline[:, 0] - (circle.x, circle.y), axis=1).max()
            fills = area > _MIN_FILL * np.pi * circle.radius**2
            if fills and circle.support > _MIN_SUPPORT and reach < _NOTCH * circle.radius + 2:
                yield circle, outline


def _is_whole(piece: NDArray[Any], circle: Circle) -> bool:
    """Whether the circle is the edge of that piece of the region, and so nothing within it."""
    (x, y), radius = cv2.minEnclosingCircle(piece)
    return bool(np.hypot(x - circle.x, y - circle.y) < radius < _NOTCH * circle.radius)


def _has_an_edge(circle: Circle, red: NDArray[np.uint8], thumbnail: NDArray[Any]) -> bool:
    outside = circle.sample(red, circle.radius + _steps(circle)).min(axis=1)
    inside = circle.sample(red, circle.radius - _steps(circle)).max(axis=1)
    across = circle.sample(thumbnail, circle.radius + _steps(circle)[2] * np.array([-1, 1]))
    is_sharp = np.ptp(across, axis=1).max(axis=1) > _MIN_STEP
    return bool(np.mean((outside < _MAX_OUTSIDE * inside) & is_sharp) > 0.75)


def _is_framed(
    circle: Circle, red: NDArray[np.uint8], thumbnail: NDArray[Any], region: NDArray[np.uint8]
) -> bool:
    """Whether grey or a dark ring lies all around it. A mosaic's tile has retina on some sides,
    and a round hemorrhage has it on all."""
    around = replace(circle, angles=np.linspace(0, 2 * np.pi, 60, endpoint=False))
    radii = circle.radius + _steps(circle)
    if np.mean(around.sample(red, radii).min(axis=1) < MIN_REDNESS) > 0.9:
        return True
    inside = np.median(circle.sample(thumbnail, circle.radius * np.array([0.7, 0.9]))[..., 0])
    is_dark = around.sample(thumbnail, radii)[..., 0].min(axis=1) < _MAX_RING * inside
    is_ring = is_dark & around.sample(region, radii).all(axis=1)
    return bool(is_ring.mean() > 0.9 and circle.support > 0.5)


def _steps(circle: Circle) -> NDArray[Any]:
    """Distances from the edge, in pixels, at which to look at each side of it."""
    return np.linspace(1, 3 + 0.02 * circle.radius, 5)


def _mask(circle: Circle, outline: NDArray[Any], thumbnail: NDArray[Any]) -> NDArray[np.uint8]:
    # JPEG smears color over an edge, so the edge is where the pixels change fastest.
    reach = 2 + 0.02 * circle.radius
    radii = circle.radius + np.arange(-reach, reach, 0.5)
    profile = circle.sample(thumbnail, radii).mean(axis=0)
    change = np.abs(profile[2:] - profile[:-2]).sum(axis=1)
    circle = replace(circle, radius=float(radii[1 + change.argmax()]) - 0.5)
    x, y, width, height = cv2.boundingRect(outline)  # The camera may have clipped the circle.
    field, box = np.zeros(thumbnail.shape[:2], np.uint8), np.s_[y : y + height, x : x + width]
    field[box][1:-1, 1:-1] = circle.mask(field.shape)[box][1:-1, 1:-1]
    return field
