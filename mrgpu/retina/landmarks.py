"""The optic disc, the fovea and the side of the eye. What is out of view is absent, not guessed."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.retina.retina import Retina

Point = tuple[float, float]

USUAL_DISC_DIAMETER = 170.0
"""In working pixels."""

_SHRINK = 4
_MIN_DISC_DIAMETER = 0.4 * USUAL_DISC_DIAMETER
_FOVEA_DISTANCE = 2.55  # disc diameters from the disc's center
_MIN_FOVEA_EVIDENCE = 0.2


@dataclass(frozen=True)
class Landmarks:
    """x, y centers in working pixels. Without a disc, `disc_diameter` is the usual one."""

    disc: Point | None
    disc_diameter: float
    fovea: Point | None
    laterality: Literal["left", "right"] | None


def find_landmarks(retina: Retina) -> Landmarks:
    disc, diameter = _find_disc(_coarse(retina, "disc"))
    fovea = _find_fovea(_coarse(retina, "fovea"), disc, diameter)
    return Landmarks(disc, diameter, fovea, _laterality(disc, fovea))


def _coarse(retina: Retina, head: str) -> NDArray[Any]:
    plane = retina.backend.download(retina.probability(head))
    return cv2.resize(plane, None, fx=1 / _SHRINK, fy=1 / _SHRINK, interpolation=cv2.INTER_AREA)


def _to_working(point: NDArray[Any]) -> Point:
    x, y = (point + 0.5) * _SHRINK - 0.5
    return float(x), float(y)


def _find_disc(likelihood: NDArray[Any]) -> tuple[Point | None, float]:
    found = (likelihood > 0.5).astype(np.uint8)
    count, labels, stats, centers = cv2.connectedComponentsWithStats(found)
    if count > 1:
        best = 1 + np.argmax(np.bincount(labels.ravel(), likelihood.ravel())[1:])
        diameter = 2 * _SHRINK * math.sqrt(stats[best, cv2.CC_STAT_AREA] / math.pi)
        if diameter >= _MIN_DISC_DIAMETER:
            return _to_working(centers[best]), diameter
    return None, USUAL_DISC_DIAMETER


def _find_fovea(likelihood: NDArray[Any], disc: Point | None, diameter: float) -> Point | None:
    evidence = cv2.GaussianBlur(likelihood, (0, 0), 4)
    if disc:
        y, x = np.ogrid[: evidence.shape[0], : evidence.shape[1]]
        distance = np.hypot(x * _SHRINK - disc[0], y * _SHRINK - disc[1]) / diameter
        evidence = evidence * np.exp(-0.5 * (distance - _FOVEA_DISTANCE) ** 4)
    _, peak, _, place = cv2.minMaxLoc(evidence)
    return _to_working(np.array(place)) if peak >= _MIN_FOVEA_EVIDENCE else None


def _laterality(disc: Point | None, fovea: Point | None) -> Literal["left", "right"] | None:
    """The disc is nasal to the fovea. A photograph turned on its side does not tell."""
    if disc is None or fovea is None or abs(disc[0] - fovea[0]) < abs(disc[1] - fovea[1]):
        return None
    return "right" if disc[0] > fovea[0] else "left"
