"""The disc and fovea from heads that see only their surroundings, as in models of format 1.

Such heads have many look-alikes, so brightness, vessels and geometry choose among their spots.
"""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.retina.anatomy.geometry import USUAL_DISC_DIAMETER, Landmarks, Point, fovea_doubt
from mrgpu.retina.anatomy.peaks import peak_scale
from mrgpu.retina.retina import Retina
from mrgpu_kernels.pixels.resample import quarter

# Landmarks are sought in planes this much smaller than the working frame. Lengths below are theirs.
_SHRINK = 4
_RADII = np.geomspace(6, 46, 24)
_WANDER = 18  # how far the disc's center may lie from its brightest part
_LEAST_LOGIT = -10
_MIN_DISC_EVIDENCE = 0.2
_DENSE_VESSELS = 0.15  # share of the area
_MIN_FOVEA_EVIDENCE = 0.008
_MIN_LONE_FOVEA_EVIDENCE = 0.2  # where no disc bears it out


def local_landmarks(retina: Retina) -> Landmarks:
    backend = retina.backend
    heads = map(retina.logits, ("disc", "fovea", "hemorrhage"))
    planes = retina.mask, retina.planes[1], retina.probability("vessels"), *heads
    field, green, vessels, *logits = backend.download_all(*(quarter(backend, p) for p in planes))
    discs, foveas, blood = (np.maximum(plane, _LEAST_LOGIT) for plane in logits)
    disc, diameter = _find_disc(discs, vessels, green, field) or (None, USUAL_DISC_DIAMETER)
    # A round, dark blot is the fovea's nearest likeness.
    spots = _likelihood(foveas, field) * (1 - _likelihood(blood, field))
    fovea = _find_fovea(spots, vessels, field, disc, diameter)
    return Landmarks(disc, diameter, fovea)


def _blur(plane: NDArray[Any], sigma: float) -> NDArray[Any]:
    return cv2.GaussianBlur(plane, (2 * round(2.5 * sigma) + 1,) * 2, sigma)


def _likelihood(logits: NDArray[Any], field: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(field / (1 + np.exp(-logits)))


def _to_working(point: Any) -> Point:
    x, y = (np.asarray(point) + 0.5) * _SHRINK - 0.5
    return float(x), float(y)


def _in_view(field: NDArray[Any], x: int, y: int, margin: int) -> bool:
    """A peak against the field's edge is the flank of something beyond it, hence the margin."""
    return (
        min(x, y) >= 0 and np.count_nonzero(_window(field, x, y, margin)) == (2 * margin + 1) ** 2
    )


def _window(plane: NDArray[Any], x: int, y: int, reach: int) -> NDArray[Any]:
    return plane[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]


def _find_disc(
    logits: NDArray[Any], vessels: NDArray[Any], green: NDArray[Any], field: NDArray[Any]
) -> tuple[Point, float] | None:
    """Sheen and exudates can mislead the network, but only the disc is also a bright spot where
    vessels crowd. A swollen or dull disc is not bright, so brightness only ranks the candidates."""
    evidence = _blur(_likelihood(logits, field), 6)
    evidence *= np.minimum(_blur(vessels, 8) / _DENSE_VESSELS, 1)
    brightness = np.clip((_blur(green, 5) - _blur(green, 20) + 10) / 50, 0.05, 1)
    _, peak, _, place = cv2.minMaxLoc(evidence * brightness * (evidence >= _MIN_DISC_EVIDENCE))
    if peak <= 0:
        return None
    (x, y), radius = _fit_circle(logits, field, place)
    return (_to_working((x, y)), 2 * _SHRINK * radius) if _in_view(field, x, y, 2) else None


def _fit_circle(
    logits: NDArray[Any], field: NDArray[Any], near: Sequence[int]
) -> tuple[NDArray[np.intp], float]:
    """The center and radius of the circle across which the logits most surely fall.

    Their level shifts with the camera and the scale, but their fall stays at the disc's rim. The
    flow across a circle is the sum of the divergence within it, which is one correlation.
    """
    reach = _WANDER + math.ceil(_RADII[-1])
    padded = np.pad(logits, reach, "edge"), np.pad(field, reach)
    logits, field = (_window(plane, near[0] + reach, near[1] + reach, reach) for plane in padded)
    dy, dx = np.gradient(_blur(logits, 1.4))
    weight = field / (np.hypot(dx, dy) + 0.7)  # Direction counts for more than steepness.
    inflow = -np.gradient(weight * dx, axis=1) - np.gradient(weight * dy, axis=0)
    scores, places = np.zeros(len(_RADII)), []
    for index, radius in enumerate(_RADII):
        steps = np.arange(-math.ceil(radius), math.ceil(radius) + 1)
        inside = np.clip(radius + 0.5 - np.hypot(steps, steps[:, None]), 0, 1).astype(np.float32)
        window = slice(reach - _WANDER + steps[0], reach + _WANDER + steps[-1] + 1)
        flow = cv2.matchTemplate(inflow[window, window], inside, cv2.TM_CCORR)
        _, most, _, place = cv2.minMaxLoc(flow)
        scores[index] = most / radius**0.8  # Short of 1, so that the rim wins over the cup.
        places.append(place)
    center = np.add(near, places[int(scores.argmax())]) - _WANDER
    return center, float(peak_scale(_RADII, scores))


def _find_fovea(
    likelihood: NDArray[Any],
    vessels: NDArray[Any],
    field: NDArray[Any],
    disc: Point | None,
    diameter: float,
) -> Point | None:
    """The likeliest spot in a clearing among the vessels, away from the field's dim rim, and at
    about the right distance from the disc in any direction."""

    def mean(plane: NDArray[Any], reach: int) -> NDArray[Any]:
        return cv2.blur(plane, (2 * reach + 1,) * 2, borderType=cv2.BORDER_CONSTANT)

    near, around = (mean(vessels, reach) / (mean(field, reach) + 1e-3) for reach in (20, 80))
    doubt = 4 * near / (around + 1e-3)
    if disc:
        doubt += fovea_doubt(field.shape, _SHRINK, disc, diameter)
    likelihood = _blur(likelihood, 4)
    evidence = likelihood * np.exp(-np.minimum(doubt, 30)) * mean(field, 30) ** 3
    _, peak, _, place = cv2.minMaxLoc(evidence)
    if peak < (_MIN_FOVEA_EVIDENCE if disc else _MIN_LONE_FOVEA_EVIDENCE):
        return None
    # Geometry chooses among the spots, but must not pull the center off the chosen one.
    spot = cv2.circle(np.zeros(field.shape, np.uint8), place, 12, 1, cv2.FILLED)
    column, row = cv2.minMaxLoc(likelihood, spot)[3]
    return _to_working((column, row)) if _in_view(field, column, row, 6) else None
