"""Choosing the pairs of photographs to match, so that time grows with their number, not its square.

A *keyframe* shows retina that no earlier keyframe shows. Each new photograph is matched only to the
keyframes that look most like it.
"""

from collections.abc import Iterable
from contextlib import suppress

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mrgpu.eye.registration.fitting import Match
from mrgpu.eye.registration.matching import RegistrationError, match_sketches
from mrgpu.eye.registration.sketch import Sketch

_TRIES = 3  # among all keyframes, and again among those that it is not joined to
_COVERED = 0.55  # share of a field that its matched points span, if it adds little retina
_STRONGEST = 400  # keypoints that estimate how alike two sketches are
_DISTINCT = 0.7  # Lowe's ratio, of squared distances


def try_match(fixed: Sketch, moving: Sketch) -> Match | None:
    with suppress(RegistrationError):
        return match_sketches(fixed, moving)
    return None


class Keyframes:
    """The `matches` among the photographs added so far, by their (fixed, moving) numbers."""

    def __init__(self) -> None:
        self.matches: dict[tuple[int, int], Match] = {}
        self._keyframes: dict[int, Sketch] = {}
        self._groups = DisjointSet()
        self._tried: set[frozenset[int]] = set()

    def add(self, number: int, sketch: Sketch) -> bool:
        """Match a photograph. Returns whether it has become a keyframe."""
        self._groups.add(number)
        ranked = _most_alike(sketch, self._keyframes.items())
        for other in ranked[:_TRIES]:
            match = self._match(other, number, sketch)
            if match and _spanned(match, sketch) > _COVERED:
                return False
        self._join_groups(number, sketch, ranked)
        self._keyframes[number] = sketch
        return True

    def join_groups(self) -> None:
        """Give the keyframes that were added before their neighbors one more chance."""
        for number, sketch in self._keyframes.items():
            if 2 * self._groups.subset_size(number) <= len(self._groups):
                self._join_groups(number, sketch, _most_alike(sketch, self._keyframes.items()))

    def _join_groups(self, number: int, sketch: Sketch, ranked: Iterable[int]) -> None:
        failures = 0
        for other in ranked:
            if failures == _TRIES:
                return
            if not self._groups.connected(number, other):
                failures += self._match(other, number, sketch) is None

    def _match(self, keyframe: int, number: int, sketch: Sketch) -> Match | None:
        if (pair := frozenset((keyframe, number))) in self._tried:
            return None
        self._tried.add(pair)
        if match := try_match(self._keyframes[keyframe], sketch):
            self.matches[keyframe, number] = match
            self._groups.merge(keyframe, number)
        return match


def _most_alike(sketch: Sketch, others: Iterable[tuple[int, Sketch]]) -> list[int]:
    counts = {number: _shared_keypoints(sketch, other) for number, other in others}
    return sorted(counts, key=lambda number: (-counts[number], -number))


def _shared_keypoints(first: Sketch, second: Sketch) -> int:
    distances = 1 - first.descriptors[:_STRONGEST] @ second.descriptors[:_STRONGEST].T
    if min(distances.shape) < 2:
        return 0
    nearest = np.arange(len(distances)), distances.argmin(1)
    least = distances[nearest]
    distances[nearest] = 1
    return int(np.count_nonzero(least < _DISTINCT * distances.min(1)))


def _spanned(match: Match, moving: Sketch) -> float:
    hull = cv2.convexHull(moving.from_photograph(match.moving).astype(np.float32))
    return cv2.contourArea(hull) / cv2.countNonZero(moving.mask)
