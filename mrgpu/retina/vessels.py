"""Maps of the vessels, whether red, orange or white: the network's, and the 2017 paper's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrgpu.retina.light import BACKGROUND
from mrgpu.retina.peaks import peak_scale
from mrgpu.retina.retina import Retina
from mrgpu.retina.segments import find_segments
from mrgpu_kernels.centerlines import list_pixels
from mrgpu_kernels.color_spaces import convert
from mrgpu_kernels.gather import gather
from mrgpu_kernels.greater import greater
from mrgpu_kernels.language import Array
from mrgpu_kernels.pixelwise import at_least, logistic, standardize, weighted_sum
from mrgpu_kernels.ridges import ridges

_WIDTHS = np.sqrt(2) ** np.arange(8)
_SIGMAS = (2, 4)
_BACKGROUND_A = 22.2  # Lab a of `BACKGROUND`
_STRENGTH = 4  # green's plus a's, at which a line is as likely a vessel as not
# The ground beside every red vessel is a shoulder that would pass for a pale line. The cost that
# removes it also trims a true pale vessel to the middle half or so of its width.
_RED_SLOPE_COST = 0.3
_PALE_SLOPE_COST = 1.2


def vessel_map(retina: Retina) -> Array:
    """A float32 working plane from 0 to 1, from the network's three vessel heads."""
    logits = greater(retina.backend, retina.logits("vessels"), retina.shared(discolored_logits))
    return logistic(retina.backend, logits, retina.mask)


def discolored_logits(retina: Retina) -> Array:
    """The network's evidence for a vessel that is orange or white."""
    return greater(retina.backend, retina.logits("orange_vessel"), retina.logits("white_vessel"))


def ridge_map(retina: Retina) -> Array:
    """A float32 working plane from 0 to 1, from lines in the green and Lab a channels alone.

    Both dark and bright lines count. In green, only a red vessel is darker than its ground, and in
    a, only a white one.
    """
    backend = retina.backend
    in_green = ridges(backend, _green(retina), _SIGMAS, 0, (_RED_SLOPE_COST, _PALE_SLOPE_COST))
    in_a = ridges(
        backend, retina.shared(lab_a), _SIGMAS, _BACKGROUND_A, (_PALE_SLOPE_COST, _RED_SLOPE_COST)
    )
    lines = [greater(backend, both[0], both[1]) for both in (in_green, in_a)]
    return logistic(backend, weighted_sum(backend, lines, [1, 1], -_STRENGTH), retina.mask)


def measure_widths(retina: Retina) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The x, y position, width and contrast of each centerline pixel of the network's vessels.

    The width is the sigma at which the dark line in green is strongest (Lindeberg, IJCV 30:117,
    1998): the caliber over the root of 6. Unlike the width of the network's map, which leans toward
    what it was trained on, it is in proportion at any scale.
    """
    backend, green = retina.backend, _green(retina)
    centerlines = find_segments(backend, retina.probability("vessels")).centerlines
    pixels = list_pixels(backend, at_least(backend, centerlines, 1))
    lines = (ridges(backend, green, [sigma], 0, (0, 0))[:1] for sigma in _WIDTHS.tolist())
    contrasts = np.concatenate([backend.download(gather(backend, dark, pixels)) for dark in lines])
    widths = peak_scale(_WIDTHS, contrasts / np.sqrt(_WIDTHS)[:, None])
    y, x = np.divmod(backend.download(pixels), green.shape[1])
    return np.column_stack([x, y]), widths, contrasts.max(axis=0)


def _green(retina: Retina) -> Array:
    return standardize(retina.backend, retina.planes[1:2], [float(BACKGROUND[1])], 1)[0]


def lab_a(retina: Retina) -> Array:
    return convert(retina.backend, retina.planes, ["lab.a"])[0]
