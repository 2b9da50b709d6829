"""Maps of the vessels, whether red, orange or white: the network's, and the 2017 paper's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrgpu.retina.anatomy.peaks import peak_scale
from mrgpu.retina.anatomy.segments import find_segments
from mrgpu.retina.retina import Retina
from mrgpu_kernels.filters.gaussian import wide_blur
from mrgpu_kernels.filters.ridges import ridges
from mrgpu_kernels.morphology.centerlines import list_pixels
from mrgpu_kernels.pixels.arithmetic import (
    at_least,
    by_sign,
    logistic,
    maximum,
    standardize,
    weighted_sum,
)
from mrgpu_kernels.pixels.color_spaces import convert
from mrgpu_kernels.pixels.gather import gather
from mrgpu_kernels.runtime.language import Array

# Overlap with the truth is greatest where a little less than even odds counts as vessel.
_LEAN = 0.3
_WIDTHS = np.sqrt(2) ** np.arange(8)
_SIGMAS = (2, 4)
_BACKGROUND_A = 22.2  # Lab a of plain retina after normalization
_STRENGTH = 4  # green's plus a's, at which a line is as likely a vessel as not
_PALE_WEIGHT = 0.85  # Nerve fibers and reflex make faint pale lines in healthy eyes.
_SLOPE_COST = 0.3
_NEARBY = 12


def vessel_map(retina: Retina) -> Array:
    """A float32 working plane from 0 to 1, from the network's three vessel heads."""
    logits = retina.greatest_logits(("vessels", "orange_vessel", "white_vessel"))
    return logistic(retina.backend, weighted_sum(retina.backend, [logits], [1], _LEAN), retina.mask)


def ridge_map(retina: Retina) -> Array:
    """A float32 working plane from 0 to 1, from lines in the green and Lab a channels alone.

    A red vessel is dark in green and bright in a. A pale one is bright in green, and in a it is
    bright if orange and dark if white. The ground on either side of a line curves like a line of
    the other kind, so only the kind that is stronger nearby counts.
    """
    backend = retina.backend
    green = ridges(backend, _green(retina), _SIGMAS, 0, _SLOPE_COST)
    a = ridges(backend, retina.shared(lab_a), _SIGMAS, _BACKGROUND_A, _SLOPE_COST)
    red = weighted_sum(backend, [green[0], a[1]], [1, 1], -_STRENGTH)
    in_a = maximum(backend, a[0], a[1])
    pale = weighted_sum(backend, [green[1], in_a], [_PALE_WEIGHT] * 2, -_STRENGTH)
    darker = wide_blur(backend, weighted_sum(backend, [green[0], green[1]], [1, -1]), _NEARBY)
    return logistic(backend, by_sign(backend, darker, red, pale), retina.mask)


def measure_widths(retina: Retina) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The x, y position, width and contrast of each centerline pixel of the network's vessels.

    The width is the sigma at which the dark line in green is strongest (Lindeberg, IJCV 30:117,
    1998): the caliber over the root of 6. Unlike the width of the network's map, which leans toward
    what it was trained on, it is in proportion at any scale.
    """
    backend, green = retina.backend, _green(retina)
    centerlines = find_segments(backend, retina.probability("vessels")).centerlines
    pixels = list_pixels(backend, at_least(backend, centerlines, 1))
    lines = (ridges(backend, green, [sigma], 0, 0)[:1] for sigma in _WIDTHS.tolist())
    contrasts = np.concatenate([backend.download(gather(backend, dark, pixels)) for dark in lines])
    widths = peak_scale(_WIDTHS, contrasts / np.sqrt(_WIDTHS)[:, None])
    y, x = np.divmod(backend.download(pixels), green.shape[1])
    return np.column_stack([x, y]), widths, contrasts.max(axis=0)


def _green(retina: Retina) -> Array:
    return standardize(retina.backend, retina.planes[1:2], [float(retina.background[1])], 1)[0]


def lab_a(retina: Retina) -> Array:
    return convert(retina.backend, retina.planes, ["lab.a"])[0]
