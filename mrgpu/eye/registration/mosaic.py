"""Blending placed photographs into one picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import mrgpu
from mrgpu.core.parallel import ordered_map
from mrgpu.errors import MrgpuError
from mrgpu.eye.reading import Reading
from mrgpu.eye.results import Placement, Unplaced
from mrgpu.eye.shapes import Grid
from mrgpu.eye.warp import Points, Warp, pull
from mrgpu.retina.frame import View

_MARGIN = 16  # working pixels of surround
_FEW = 16
_MIN_GAIN = 0.002  # of a field
_SAMPLE = 4  # pixels between those that exposure is measured on


@dataclass(frozen=True)
class Mosaic:
    """uint8 RGB `pixels` on black. `grid` maps between them and the frame of the warps."""

    pixels: NDArray[np.uint8]
    grid: Grid
    left_out: tuple[Unplaced, ...] = ()

    def _repr_html_(self) -> str:
        return mrgpu.overlay(self)._repr_html_()


@dataclass(frozen=True)
class _Tile:
    """A photograph on the part `box` of the grid. Its `weight` rises from 0 at the field's edge."""

    pixels: NDArray[Any]
    weight: NDArray[Any]
    box: tuple[slice, slice]


def read_views(fields: Sequence[Placement], field_degrees: float | None = None) -> list[View]:
    views = []
    for field in fields:
        try:
            views.append(Reading.of(field, field_degrees).view())
        except MrgpuError as error:
            raise MrgpuError(f"{field.path}: {error}") from None
    return views


def blend(views: Sequence[View], warps: Sequence[Warp], longest: int, threads: int = 1) -> Mosaic:
    """The photographs in the frame of their warps, at working scale or at most `longest` pixels."""
    grid = grid_for(views, warps, longest)
    return Mosaic(paint(views, warps, grid, threads), grid)


def grid_for(views: Sequence[View], warps: Sequence[Warp], longest: int) -> Grid:
    edges = [_edge(view, warp) for view, warp in zip(views, warps, strict=True)]
    scale = views[0].frame.scale / abs(warps[0].area_scale([warps[0].center])[0]) ** 0.5
    return Grid.around(np.concatenate(edges), longest, scale, _MARGIN / scale)


def paint(
    views: Sequence[View], warps: Sequence[Warp], grid: Grid, threads: int = 1
) -> NDArray[np.uint8]:
    """Exposures are matched, and each photograph fades out toward its edge, so no seam shows."""
    chosen = covering([_edge(view, warp) for view, warp in zip(views, warps, strict=True)])
    pairs = [(views[i], warps[i]) for i in chosen]
    tiles = list(ordered_map(lambda pair: _tile(*pair, grid), pairs, threads))
    total = np.zeros((*grid.size[::-1], 3), np.float32)
    weights = np.full(grid.size[::-1], 1e-12, np.float32)
    for tile, gain in zip(tiles, _gains(tiles, grid), strict=True):
        total[tile.box] += (
            cv2.transform(tile.pixels.astype(np.float32), np.diag(gain)) * (tile.weight[..., None])
        )
        weights[tile.box] += tile.weight
    total /= weights[..., None]
    return np.asarray(cv2.convertScaleAbs(total), np.uint8)


def covering(edges: Sequence[Points]) -> list[int]:
    """The indices of the fields to paint. Of many, only enough to show all that they show."""
    if len(edges) <= _FEW:
        return list(range(len(edges)))
    grid = Grid.around(np.concatenate(edges), 200)
    left = np.array([grid.fill([edge]).ravel() for edge in edges], bool)
    chosen, least = [0], _MIN_GAIN * left[0].sum()
    while (gains := (left := left[:, ~left[chosen[-1]]]).sum(1)).max() > least:
        chosen.append(int(gains.argmax()))
    return chosen


def _edge(view: View, warp: Warp) -> Points:
    contours = cv2.findContours(view.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return warp.apply(view.frame.to_photograph(np.concatenate(contours)[:, 0]))


def _tile(view: View, warp: Warp, grid: Grid) -> _Tile:
    edge = grid.to_pixels(_edge(view, warp))
    first = np.maximum(edge.min(0) // _SAMPLE * _SAMPLE, 0).astype(int)
    last = np.minimum(np.ceil(edge.max(0)) + 1, grid.size).astype(int)
    pixels = view.pixels
    if (shrink := cv2.boundingRect(view.mask)[2] / np.ptp(edge[:, 0])) > 1.25:
        pixels = np.asarray(cv2.GaussianBlur(pixels, (0, 0), 0.4 * shrink), np.uint8)
    depth = cv2.distanceTransform(np.pad(view.mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]

    def where(points: Points) -> Points:
        return view.frame.to_working(warp.invert(grid.to_frame(points + first)))

    tile, depth = pull((pixels, depth), where, tuple(last - first))
    return _Tile(tile, depth * depth, (slice(first[1], last[1]), slice(first[0], last[0])))


def _gains(tiles: Sequence[_Tile], grid: Grid) -> NDArray[np.float64]:
    """For each tile and channel, the factor that best evens out the overlaps."""
    shape = [-(-side // _SAMPLE) for side in grid.size[::-1]]
    samples = []
    for tile in tiles:
        top, left = (part.start // _SAMPLE for part in tile.box)
        shown = np.nonzero(tile.weight[::_SAMPLE, ::_SAMPLE])
        places = np.ravel_multi_index((shown[0] + top, shown[1] + left), shape)
        samples.append((places, tile.pixels[::_SAMPLE, ::_SAMPLE][shown]))
    # In logarithms. The small diagonal keeps the mean exposure as it was.
    normal, wanted = np.eye(len(tiles)), np.zeros((len(tiles), 3))
    for (a, (here, first)), (b, (there, second)) in combinations(enumerate(samples), 2):
        both, i, j = np.intersect1d(here, there, assume_unique=True, return_indices=True)
        if count := len(both):
            step = np.log((second[j].mean(0) + 1) / (first[i].mean(0) + 1))
            normal[np.ix_((a, b), (a, b))] += count * np.array([[1, -1], [-1, 1]])
            wanted[[a, b]] += count * np.array([step, -step])
    return np.asarray(np.exp(np.linalg.solve(normal, wanted)), np.float64)
