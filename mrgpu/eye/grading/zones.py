"""The zones of clinical grading. Their radii, in disc diameters, are this project's convention."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mrgpu.eye.results import EyeLesion, Landmarks
from mrgpu.eye.shapes import Grid
from mrgpu.eye.warp import Points

FOVEA_RADIUS_DD = 0.5
FOVEA_AREA_DA = (2 * FOVEA_RADIUS_DD) ** 2
USUAL_MACULA_RADIUS_DD = 2.0
"""Where the disc is out of view. Otherwise the macula reaches the disc's temporal margin."""
PERIPHERY_RADIUS_DD = 6.0
"""How far out the share seen of a quadrant is measured. Lesions beyond it still count."""

RINGS = ("fovea", "macula", "periphery")
QUADRANTS = ("temporal", "superior", "nasal", "inferior")
CELLS = (len(RINGS), len(QUADRANTS))

_STEPS_PER_DD = 16
_SIDE = round(2 * PERIPHERY_RADIUS_DD * _STEPS_PER_DD)
_GRID = Grid((0.5 / _STEPS_PER_DD - PERIPHERY_RADIUS_DD,) * 2, _STEPS_PER_DD, (_SIDE, _SIDE))
_BEYOND = math.prod(CELLS)


@dataclass(frozen=True)
class Zone:
    """Some of the `RINGS`, in one of the `QUADRANTS` or all round."""

    rings: tuple[str, ...] = RINGS
    quadrant: str = ""

    @cached_property
    def cells(self) -> NDArray[np.bool_]:
        """Which of the `CELLS` it is made of."""
        quadrants = [self.quadrant in ("", name) for name in QUADRANTS]
        return np.outer([name in self.rings for name in RINGS], quadrants)


RETINA, MACULA, FOVEA = Zone(), Zone(RINGS[:2]), Zone(RINGS[:1])


@dataclass(frozen=True)
class Zones:
    """Rings and quadrants around the `fovea`.

    The rows of `axes` are one disc diameter toward the nasal and the superior side, in pixels.
    Where `oriented` is false, nothing tells nasal from temporal, and quadrants mean nothing.
    """

    fovea: Points
    axes: NDArray[np.float64]
    macula_radius_dd: float
    oriented: bool

    def to_disc_units(self, points: ArrayLike) -> Points:
        """(n, 2) x, y in the chart -> disc diameters nasal and superior of the fovea."""
        offsets = np.asarray(points, np.float64) - self.fovea
        return np.asarray(offsets @ self.axes.T / (self.axes[0] @ self.axes[0]))

    def shares(self, points: ArrayLike) -> NDArray[np.float64]:
        """The share of the points in each ring and quadrant, as an array of `CELLS`."""
        cells = _cells(self.to_disc_units(points), self.macula_radius_dd)
        return np.bincount(cells, minlength=_BEYOND).reshape(CELLS) / len(cells)

    def shown(self, regions: Iterable[Sequence[ArrayLike]]) -> NDArray[np.intp]:
        """The area that the regions cover in each of the `CELLS`, for `share_of`."""
        covered = _GRID.fill_regions(map(self.to_disc_units, edges) for edges in regions)
        return _count(self._plane[0][covered.view(bool)])

    def share_of(self, zone: Zone, shown: NDArray[Any]) -> float:
        """The share of a zone that is `shown`."""
        return float(shown[zone.cells].sum() / max(self._plane[1][zone.cells].sum(), 1))

    @property
    def _plane(self) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
        return _cell_plane(round(self.macula_radius_dd * _STEPS_PER_DD))


def find_zones(landmarks: Landmarks) -> Zones | None:
    """None without a fovea. The top of the chart is superior, unless it is inverted."""
    upright = -1 if landmarks.inverted else 1
    if landmarks.fovea is None:
        return None
    fovea, diameter = np.array(landmarks.fovea, float), landmarks.disc_diameter_px
    distance = math.dist(landmarks.disc, landmarks.fovea) if landmarks.disc else 0
    if distance:
        nasal = (landmarks.disc - fovea) / distance
        radius = max(distance / diameter - 0.5, 2 * FOVEA_RADIUS_DD)
    else:
        nasal = np.array([-1.0 if landmarks.side == "left" else 1.0, 0.0]) * upright
        radius = USUAL_MACULA_RADIUS_DD
    superior = np.array([nasal[1], -nasal[0]]) * math.copysign(1, nasal[0]) * upright
    axes = np.array([nasal, superior]) * diameter
    return Zones(fovea, axes, radius, bool(distance or landmarks.side))


def locate(lesions: Sequence[EyeLesion], landmarks: Landmarks) -> tuple[EyeLesion, ...]:
    """The lesions with their sizes in disc units, and the zones of their centers."""
    if not lesions:
        return ()
    places: list[tuple[str, str, float | None]] = [("", "", None)] * len(lesions)
    if zones := find_zones(landmarks):
        points = zones.to_disc_units([(lesion.x, lesion.y) for lesion in lesions])
        rings, quadrants = np.divmod(_cells(points, zones.macula_radius_dd), len(QUADRANTS))
        places = [
            (RINGS[ring], QUADRANTS[quadrant] if zones.oriented else "", math.hypot(*point))
            for ring, quadrant, point in zip(rings, quadrants, points.tolist(), strict=True)
        ]
    disc_area = math.pi * landmarks.disc_diameter_px**2 / 4
    return tuple(
        replace(
            lesion,
            zone=zone,
            quadrant=quadrant,
            fovea_distance_dd=distance,
            area_da=lesion.area_px / disc_area,
            diameter_dd=math.sqrt(lesion.area_px / disc_area),
        )
        for lesion, (zone, quadrant, distance) in zip(lesions, places, strict=True)
    )


def _cells(points: Points, macula_radius: float) -> NDArray[np.intp]:
    nasal, superior = points.T
    ring = np.searchsorted((FOVEA_RADIUS_DD, macula_radius), np.hypot(nasal, superior))
    quadrant = np.where(abs(nasal) >= abs(superior), 2 * (nasal > 0), 1 + 2 * (superior < 0))
    return np.asarray(ring * len(QUADRANTS) + quadrant, np.intp)


@lru_cache(64)
def _cell_plane(macula_steps: int) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    points = _GRID.to_frame(np.indices(_GRID.size)[::-1].reshape(2, -1).T)
    cells = _cells(points, macula_steps / _STEPS_PER_DD).astype(np.uint8)
    cells[np.hypot(*points.T) > PERIPHERY_RADIUS_DD] = _BEYOND
    return cells.reshape(_GRID.size), _count(cells)


def _count(cells: NDArray[np.uint8]) -> NDArray[np.intp]:
    return np.bincount(cells, minlength=_BEYOND + 1)[:_BEYOND].reshape(CELLS)
