"""Finding the same places in two sketches: keypoints propose a warp, and vessels prove it."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.errors import MrgpuError
from mrgpu.eye.registration.fitting import Match, refit
from mrgpu.eye.registration.sketch import Sketch, inside
from mrgpu.eye.warp import Points, Warp, pull

# Lengths are in pixels of a sketch, whose field is about 600 across.
_PROPOSALS = 3  # dust on the lens can outvote the retina, so the best is not the only one tried
_MIN_KEYPOINTS = 4
_KEYPOINT_TOLERANCE = 7.0
_MAX_ZOOM = 4.0
_TURN_TOLERANCE = np.radians(20)
_HALF_PATCH = 14
_SEARCH = 8
_PATCHES = 160
_ROUNDS = 5
_MIN_CORRELATION = 0.4
_AGREEMENT = 1.25
_MIN_AGREEING = 16
_MIN_SHARE = 0.3


class RegistrationError(MrgpuError):
    """Photographs that cannot be shown to hold the same retina."""


def match_sketches(fixed: Sketch, moving: Sketch) -> Match:
    """The same places, in each photograph's own pixels. Raises `RegistrationError`."""
    best = (0, 0)
    for proposal in _proposals(fixed, moving):
        match, tried = _refine(fixed, moving, proposal)
        agreeing = len(match.fixed)
        if agreeing >= max(_MIN_AGREEING, _MIN_SHARE * tried):
            return Match(fixed.to_photograph(match.fixed), moving.to_photograph(match.moving))
        best = max(best, (agreeing, tried))
    detail = "no pattern of vessels is found in both"
    if best[1]:
        detail = f"at the best fit their vessels agree at only {best[0]} of {best[1]} places"
    raise RegistrationError(
        f"{detail}: they show different eyes, overlap too little, or are too blurred"
    )


def _proposals(fixed: Sketch, moving: Sketch) -> Iterator[Warp]:
    if min(len(fixed.keypoints), len(moving.keypoints)) < _MIN_KEYPOINTS:
        return
    likeness = moving.descriptors @ fixed.descriptors.T
    nearest = likeness.argmax(1)
    mutual = likeness[np.arange(len(nearest)), nearest] >= likeness.max(0)[nearest]
    source, target = moving.keypoints[mutual], fixed.keypoints[nearest[mutual]]
    # SIFT repeats a place for each of its directions, and one place is one vote.
    once = np.unique(source[:, :2], axis=0, return_index=True)[1]
    source, target = source[once], target[once]
    center, radius = moving.circle
    free = np.ones(len(source), bool)
    kin = _kinship(source, target)
    for _ in range(_PROPOSALS):
        chosen = free & kin[(kin[:, free].sum(1) * free).argmax()]
        if chosen.sum() < _MIN_KEYPOINTS:
            return
        matrix, inliers = cv2.estimateAffinePartial2D(
            source[chosen, :2], target[chosen, :2], ransacReprojThreshold=_KEYPOINT_TOLERANCE
        )
        free &= ~chosen
        if inliers.sum() >= _MIN_KEYPOINTS and 1 / _MAX_ZOOM < np.hypot(*matrix[0, :2]) < _MAX_ZOOM:
            weights = np.vstack([matrix @ (*center, 1), radius * matrix[:, :2].T])
            pairs = Match(target[chosen, :2], source[chosen, :2])
            yield refit(Warp.of(center, radius, weights), pairs, (8, 6, 4, 3))


def _kinship(source: NDArray[np.float64], target: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether two pairs of keypoints, and the line between them, tell of one turn and zoom.

    This finds a handful of true pairs among hundreds, where sampling at random would not.
    """
    start, end = ((k[:, 0] + 1j * k[:, 1]).astype(np.complex64) for k in (source, target))
    own = target[:, 3] / source[:, 3] * np.exp(1j * (target[:, 2] - source[:, 2]))
    expected = (start - start[:, None]) * own.astype(np.complex64)[:, None]
    fits = abs(end - end[:, None] - expected) <= _TURN_TOLERANCE * abs(expected)
    return np.asarray(fits & fits.T)


def _refine(fixed: Sketch, moving: Sketch, warp: Warp) -> tuple[Match, int]:
    """The patches of vessels that agree with one warp, and the number that were tried."""
    agreeing, tried = Match(np.empty((0, 2)), np.empty((0, 2))), 0
    for _ in range(_ROUNDS):
        plane, mask = pull((fixed.plane, fixed.mask), warp.apply, moving.mask.shape[::-1])
        spots = _spots(moving.plane, mask & moving.mask)
        if len(spots) < _MIN_AGREEING:
            break
        shifts = _shifts(moving.plane, plane, spots)
        found = np.isfinite(shifts[:, 0])
        match = Match(warp.apply(spots[found] + shifts[found]), spots[found].astype(float))
        zoom = max(1, abs(warp.area_scale([warp.center])[0]) ** 0.5)
        before = warp.apply(spots)
        warp = refit(warp, match, tuple(zoom * t for t in (6, 4, 3, 2, 1.5, 1.5)))
        near = np.hypot(*(warp.apply(match.moving) - match.fixed).T) < zoom * _AGREEMENT
        grew = near.sum() > len(agreeing.fixed)
        agreeing, tried = Match(match.fixed[near], match.moving[near]), len(spots)
        settled = np.abs(warp.apply(spots) - before).max() < zoom * _AGREEMENT
        if settled or not grew or near.sum() < _MIN_AGREEING / 2:
            break
    return agreeing, tried


def _spots(plane: NDArray[Any], overlap: NDArray[Any]) -> NDArray[np.intp]:
    """Bends and forks of vessels, spread over the overlap."""
    inner = inside(overlap, _HALF_PATCH // 2)
    if not (area := cv2.countNonZero(inner)):
        return np.empty((0, 2), np.intp)
    x, y, width, height = cv2.boundingRect(inner)
    box = np.s_[y : y + height, x : x + width]
    spacing = max(_HALF_PATCH, 0.7 * (area / _PATCHES) ** 0.5)
    corners = cv2.goodFeaturesToTrack(
        plane[box], _PATCHES, 0.02, spacing, mask=inner[box], blockSize=9
    )
    return np.asarray(
        np.reshape([] if corners is None else corners + np.array([x, y]), (-1, 2)), np.intp
    )


def _shifts(patches: NDArray[Any], searched: NDArray[Any], spots: NDArray[np.intp]) -> Points:
    """How far from each spot its patch is found. NaN where it is not."""
    patches = np.pad(patches, _HALF_PATCH)
    searched = np.pad(searched, _HALF_PATCH + _SEARCH)
    side, wide = 2 * _HALF_PATCH + 1, 2 * (_HALF_PATCH + _SEARCH) + 1
    shifts = np.full(spots.shape, np.nan)
    for row, (x, y) in enumerate(spots.tolist()):
        window, patch = searched[y : y + wide, x : x + wide], patches[y : y + side, x : x + side]
        scores = cv2.matchTemplate(window, patch, cv2.TM_CCORR_NORMED)
        _, peak, _, (u, v) = cv2.minMaxLoc(scores)
        if peak > _MIN_CORRELATION and 0 < u < 2 * _SEARCH and 0 < v < 2 * _SEARCH:
            shifts[row] = (
                u + _summit(scores[v, u - 1 : u + 2]),
                v + _summit(scores[v - 1 : v + 2, u]),
            )
    return np.asarray(shifts - _SEARCH, np.float64)


def _summit(three: NDArray[Any]) -> float:
    """Where the parabola through three values peaks, from the middle one."""
    left, middle, right = three.tolist()
    return float((right - left) / (2 * (2 * middle - left - right) + 1e-9))
