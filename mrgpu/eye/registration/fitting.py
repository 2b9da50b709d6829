"""Fitting warps to pairs of points.

The curved retina makes the map between two photographs quadratic (Can et al., 2002), and lenses
add a little of the third degree. Each term is drawn toward zero by its usual size, so that it
bends only as far as the points demand, and a narrow overlap cannot fling the far side away.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from mrgpu.eye.warp import DEGREES, Points, Warp, terms

_NOISE = 0.002  # of a point, in field radii, as are the terms' sizes
_USUAL_SIZE = np.array([1e3, 1e3, 0.1, 0.005])[DEGREES]
_PENALTY = np.diag((_NOISE / _USUAL_SIZE) ** 2)
_STAY = np.diag((DEGREES <= 1) * (_NOISE / 0.05) ** 2)  # holds a fit to few points near its start


@dataclass(frozen=True)
class Match:
    """The same places in two pictures."""

    fixed: Points
    moving: Points


def refit(warp: Warp, match: Match, tolerances: tuple[float, ...]) -> Warp:
    """Improve a warp, ignoring pairs that miss by much more than each tolerance in turn."""
    design = terms((match.moving - warp.center) / warp.radius)
    start = weights = _padded(warp)
    for tolerance in tolerances:
        miss = np.hypot(*(design @ weights - match.fixed).T) / tolerance
        weighted = design.T / (1 + miss**2) ** 2 / max(1, tolerance / (2 * _NOISE * warp.radius))
        weights = np.linalg.solve(
            weighted @ design + _PENALTY + _STAY, weighted @ match.fixed + _STAY @ start
        )
    return Warp.of(warp.center, warp.radius, weights)


def align(
    unmoved: Mapping[int, Warp], matches: Mapping[tuple[int, int], Match], anchor: int
) -> dict[int, Warp]:
    """Warps into the anchor's pixels that satisfy all matches at once, by least squares.

    `matches` are keyed by (fixed, moving), and must connect every photograph of `unmoved`.
    """
    size = len(DEGREES)
    others = [number for number in unmoved if number != anchor]
    columns = {n: size * place + np.arange(size) for place, n in enumerate([anchor, *others])}
    values, places = [], []
    for (fixed, moving), match in matches.items():
        first, second = (
            terms((points - unmoved[n].center) / unmoved[n].radius)
            for n, points in ((fixed, match.fixed), (moving, match.moving))
        )
        design, both = np.hstack([first, -second]), np.r_[columns[fixed], columns[moving]]
        values.append((design.T @ design).ravel())
        places.append(np.reshape(np.meshgrid(both, both), (2, -1)))
    normal = sparse.csc_array((np.concatenate(values), tuple(np.hstack(places))))
    normal += sparse.diags_array(np.tile(_PENALTY.diagonal(), len(unmoved)))
    known = -normal[size:, :size] @ _padded(unmoved[anchor])
    solved = spsolve(normal[size:, size:], known).reshape(-1, size, 2)
    return {anchor: Warp()} | {
        n: Warp.of(unmoved[n].center, unmoved[n].radius, weights)
        for n, weights in zip(others, solved, strict=True)
    }


def _padded(warp: Warp) -> Points:
    return np.pad(warp.weights, ((0, len(DEGREES) - len(warp.weights)), (0, 0)))
