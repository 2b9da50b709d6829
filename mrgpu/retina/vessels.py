"""Maps of the vessels, whether red, orange or white: the network's, and the 2017 paper's."""

from mrgpu.retina.light import BACKGROUND
from mrgpu.retina.retina import Retina
from mrgpu_kernels.color_spaces import convert
from mrgpu_kernels.greater import greater
from mrgpu_kernels.language import Array
from mrgpu_kernels.pixelwise import logistic, standardize, weighted_sum
from mrgpu_kernels.ridges import ridges

_SIGMAS = (2, 4)
_BACKGROUND_A = 22.2  # Lab a of `BACKGROUND`
_STRENGTH = 4  # green's plus a's, at which a line is as likely a vessel as not
# The ground beside every red vessel is a shoulder that would pass for a pale line.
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
    backend, ground = retina.backend, float(BACKGROUND[1])
    green = standardize(backend, retina.planes[1:2], [ground], 1)[0]
    in_green = ridges(backend, green, _SIGMAS, 0, (_RED_SLOPE_COST, _PALE_SLOPE_COST))
    in_a = ridges(
        backend, retina.shared(lab_a), _SIGMAS, _BACKGROUND_A, (_PALE_SLOPE_COST, _RED_SLOPE_COST)
    )
    lines = [greater(backend, both[0], both[1]) for both in (in_green, in_a)]
    return logistic(backend, weighted_sum(backend, lines, [1, 1], -_STRENGTH), retina.mask)


def lab_a(retina: Retina) -> Array:
    return convert(retina.backend, retina.planes, ["lab.a"])[0]
