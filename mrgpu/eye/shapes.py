"""Polygons, measured by drawing them on a small grid."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrgpu.core.finding import Outline
from mrgpu.eye.results import EyeLesion
from mrgpu.eye.warp import Points, Transform, Warp

_SHIFT = 4  # fractional bits of the corners that OpenCV draws
_DRAWING_PIXELS = 768
_MIN_FILL = 0.005  # of the square on a stroke's length; a thinner shape is a line
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True)
class Grid:
    """A picture of `size` (width, height), whose pixel is `(point - origin) * scale`."""

    origin: tuple[float, float]
    scale: float
    size: tuple[int, int]

    @staticmethod
    def around(points: Points, longest: int, finest: float = np.inf, margin: float = 0) -> "Grid":
        """A grid over the points with about `longest` pixels a side, at a scale up to `finest`."""
        low, high = points.min(0) - margin, points.max(0) + margin
        scale = float(min(finest, (longest - 1) / max(*(high - low), 1e-6)))
        width, height = np.rint((high - low) * scale).astype(int).tolist()
        return Grid((float(low[0]), float(low[1])), scale, (width + 1, height + 1))

    def to_pixels(self, points: ArrayLike) -> Points:
        return (np.asarray(points, np.float64) - self.origin) * self.scale

    def to_frame(self, pixels: ArrayLike) -> Points:
        return np.asarray(pixels, np.float64) / self.scale + self.origin

    def fill(self, polygons: Iterable[ArrayLike]) -> NDArray[np.uint8]:
        """1 inside any of the polygons, 0 elsewhere."""
        return self.fill_regions([polygon] for polygon in polygons)

    def fill_regions(self, regions: Iterable[Iterable[ArrayLike]]) -> NDArray[np.uint8]:
        """1 inside any of the regions, each of which is its outer edges and those of its holes."""
        mask = np.zeros(self.size[::-1], np.uint8)
        for edges in regions:  # One call for all would leave their overlaps empty.
            corners = [np.rint(self.to_pixels(e) * 2**_SHIFT).astype(np.int32) for e in edges]
            cv2.fillPoly(mask, corners, 1, shift=_SHIFT)
        return mask


def polygon_of(lesion: EyeLesion) -> Points:
    """Its outline, or a circle of its area where it has none."""
    if len(lesion.outline) >= 3:
        return np.array(lesion.outline)
    return np.asarray(_CIRCLE * np.sqrt(lesion.area_px / np.pi) + (lesion.x, lesion.y), np.float64)


def region_of(lesion: EyeLesion) -> list[ArrayLike]:
    """Its outer edge and those of its holes, for `Grid.fill_regions`."""
    return [polygon_of(lesion), *lesion.holes]


def trace(mask: NDArray[np.uint8], grid: Grid) -> list[Outline]:
    """The outer edge of the largest piece of a 0/1 mask on the grid, then those of its holes."""
    edges, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = int(np.argmax([cv2.contourArea(edge) for edge in edges]))
    own = [outer, *np.flatnonzero(family[0, :, 3] == outer)]
    return [outline_of(grid.to_frame(cv2.approxPolyDP(edges[i], 0.7, True)[:, 0])) for i in own]


def drawn_lesion(kind: str, trait: str, outline: Outline) -> EyeLesion | None:
    """All that a hand-drawn stroke encloses, also if it goes twice round or crosses itself.

    None if it encloses nothing.
    """
    if len(outline) < 3:
        return None
    stroke = np.array(outline, np.float64)
    grid = Grid.around(stroke, _DRAWING_PIXELS)
    line = np.zeros(grid.size[::-1], np.uint8)
    cv2.polylines(line, [np.rint(grid.to_pixels(stroke)).astype(np.int32)], True, 1)
    edge = cv2.findContours(line, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
    moments = cv2.moments(edge)
    if (area := moments["m00"]) < _MIN_FILL * max(grid.size) ** 2:
        return None
    x, y = grid.to_frame((moments["m10"] / area, moments["m01"] / area)).tolist()
    filled = outline_of(grid.to_frame(cv2.approxPolyDP(edge, 1, True)[:, 0]))
    return EyeLesion(kind, x, y, area / grid.scale**2, 1.0, trait, outline=filled)


def outline_of(points: NDArray[Any]) -> Outline:
    return tuple(map(tuple, np.round(points, 1).tolist()))


def move_outline(outline: Outline, warp: Transform) -> Outline:
    return outline if warp == Warp() else outline_of(warp.apply(outline))


def move_lesion(lesion: EyeLesion, warp: Transform) -> EyeLesion:
    if warp == Warp():
        return lesion
    (x, y), *outline = move_outline(((lesion.x, lesion.y), *lesion.outline), warp)
    growth = abs(float(warp.area_scale([(lesion.x, lesion.y)])[0]))
    holes = tuple(move_outline(hole, warp) for hole in lesion.holes)
    area = lesion.area_px * growth
    return replace(lesion, x=x, y=y, area_px=area, outline=tuple(outline), holes=holes)


def interior(
    lesion: EyeLesion, finest: float = 1, under: Iterable[EyeLesion] = ()
) -> tuple[Points, float]:
    """Points spread evenly over a lesion, at most `finest` to a pixel, where it does not lie
    `under` others. Also returns the share of the lesion that they stand for."""
    grid = Grid.around(polygon_of(lesion), 160, finest)
    whole = grid.fill_regions([region_of(lesion)])
    free = np.argwhere(whole > grid.fill_regions(map(region_of, under)))
    return grid.to_frame(free[:, ::-1]), len(free) / np.count_nonzero(whole)


def depth(polygon: ArrayLike, x: float, y: float) -> float:
    """How far a point lies inside a polygon. Negative outside it."""
    return cv2.pointPolygonTest(np.asarray(polygon, np.float32), (float(x), float(y)), True)
