"""Finding the optic disc and the fovea. What is out of view is absent, not guessed."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.model.parts import SHRINK
from mrgpu.retina.anatomy.geometry import USUAL_DISC_DIAMETER, Landmarks, Point, fovea_doubt
from mrgpu.retina.anatomy.local_landmarks import local_landmarks
from mrgpu.retina.retina import Retina

_MIN_DISC_LIKELIHOOD = 0.5
_MIN_FOVEA_LIKELIHOOD, _MIN_LONE_FOVEA_LIKELIHOOD = 0.12, 0.6  # with a disc in view, and without
_FOVEA_MARGIN = 0.25  # disc diameters
_RIM = np.ones((5, 5), np.uint8)  # A peak this near the field's edge is the flank of one beyond it.


def find_landmarks(retina: Retina) -> Landmarks:
    """From the context network, which sees the whole photograph, if the model has one."""
    if "disc_area" not in retina.networks.segmenter_of:
        return local_landmarks(retina)
    inside = retina.thumbnail.inside
    heads = ("disc_area", "fovea_area")
    discs, foveas = (
        inside * _likelihood(plane, retina.networks.stride(head), inside.shape)
        for head, plane in zip(
            heads, retina.backend.download_all(*map(retina.coarse_logits, heads)), strict=True
        )
    )
    core = cv2.erode(inside.astype(np.uint8), _RIM, borderValue=0) > 0
    disc, diameter = _find_disc(discs, core) or (None, USUAL_DISC_DIAMETER)
    return Landmarks(disc, diameter, _find_fovea(foveas, core, disc, diameter))


def _likelihood(logits: NDArray[Any], stride: int, shape: tuple[int, ...]) -> NDArray[Any]:
    """From 0 to 1, at the size of the thumbnail."""
    factor = stride / SHRINK
    larger = cv2.resize(logits, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
    return np.asarray(0.5 + 0.5 * np.tanh(larger[: shape[0], : shape[1]] / 2))


def _spot(likelihood: NDArray[Any], ranking: NDArray[Any]) -> tuple[NDArray[Any], float]:
    """The mask of the spot where `ranking` peaks, down to half its height, and that height."""
    x, y = cv2.minMaxLoc(cv2.GaussianBlur(ranking, (0, 0), 3), (ranking > 0.02).view(np.uint8))[3]
    peak = float(likelihood[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3].max(initial=0))
    labels = cv2.connectedComponents((likelihood > peak / 2).view(np.uint8))[1]
    return labels == labels[y, x], peak * bool(labels[y, x])


def _in_view(center: Any, core: NDArray[Any]) -> Point | None:
    x, y = (np.asarray(center) + 0.5) * SHRINK - 0.5
    return (float(x), float(y)) if core[round(center[1]), round(center[0])] else None


def _find_disc(likelihood: NDArray[Any], core: NDArray[Any]) -> tuple[Point, float] | None:
    spot, peak = _spot(likelihood, likelihood)
    if peak < _MIN_DISC_LIKELIHOOD:
        return None
    points = np.argwhere(spot)[:, ::-1].astype(np.float32)
    center: Any = points.mean(axis=0)
    diameter = 2 * math.sqrt(len(points) / math.pi)
    if (spot & ~core).any():  # The field's edge cuts it, and only its length is whole.
        center, radius = cv2.minEnclosingCircle(points)
        diameter = max(diameter, 2 * radius)
    return (disc, SHRINK * diameter) if (disc := _in_view(center, core)) else None


def _find_fovea(
    likelihood: NDArray[Any], core: NDArray[Any], disc: Point | None, diameter: float
) -> Point | None:
    ranking = likelihood
    if disc:  # The network knows the geometry, so this only chooses among its spots.
        doubt = fovea_doubt(likelihood.shape, SHRINK, disc, diameter)
        ranking = likelihood * np.exp(-np.minimum(doubt / 8, 2))
    spot, peak = _spot(likelihood, ranking)
    if peak < (_MIN_FOVEA_LIKELIHOOD if disc else _MIN_LONE_FOVEA_LIKELIHOOD):
        return None
    # The network puts a fovea that is out of view at the nearest edge.
    depth = cv2.distanceTransform(np.pad(core, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    core = depth > _FOVEA_MARGIN * diameter / SHRINK
    return _in_view(np.average(np.argwhere(spot)[:, ::-1], 0, likelihood[spot] ** 2), core)
