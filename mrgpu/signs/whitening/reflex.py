"""Reflex minimization, as in Joshi et al. 2017.

Light that the inner limiting membrane reflects is narrow and sharp, where whitening is broad and
fuzzy. So what is both narrow and sharp is taken out before whitening is looked for.
"""

import numpy as np

from mrgpu_kernels.filters.gaussian import blur, wide_blur
from mrgpu_kernels.filters.windows import local_texture, median, white_top_hat
from mrgpu_kernels.pixels.arithmetic import Ramp, multiply, weighted_sum
from mrgpu_kernels.pixels.color import to_bytes
from mrgpu_kernels.pixels.color_spaces import convert
from mrgpu_kernels.pixels.equalize import equalize
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

TOP_HAT_RADIUS = 10
"""Working pixels. A patch that holds a square of this radius, an eighth of a disc wide, is kept."""

_ENTROPY_BIN_SHIFT = 2  # bins of four grey levels
# Entropy, range and deviation each reach about a third of 255 on the edge of a plain reflex.
_TEXTURE_WEIGHTS = (12.0, 1.5, 5.0)
_EQUALIZE_CLIP = 2.0
_FUZZY, _SHARP = 40, 140  # equalized texture at which none, and all, of the top-hat is reflex
_ILLUMINATION_SIGMA = 64.0
_SMOOTHING_SIGMA = 1.0


def minimize_reflex(backend: Backend, planes: Array) -> Array:
    """Normalized uint8 RGB planes with their reflex subtracted, smoothed and rid of specks."""
    reflex = find_reflex(backend, planes)
    # Giving back the local mean of what is taken keeps the illumination even.
    illumination = wide_blur(backend, reflex, _ILLUMINATION_SIGMA)
    change = weighted_sum(backend, [reflex, illumination], [-255, 255])
    out = backend.empty(planes.shape, np.uint8)
    for channel in range(3):
        dimmed = weighted_sum(backend, [planes[channel], change], [1, 1])
        median(backend, to_bytes(backend, blur(backend, dimmed, _SMOOTHING_SIGMA)), out[channel])
    return out


def find_reflex(backend: Backend, planes: Array) -> Array:
    """A float32 plane: the white light that reflex adds, as a share of 255 grey levels.

    The paper subtracts the equalized texture itself. That digs a dark moat around each reflex, so
    here the texture says how much of the top-hat to subtract.
    """
    narrow = white_top_hat(backend, channel_product(backend, planes), TOP_HAT_RADIUS)
    filtered = local_texture(backend, narrow, _ENTROPY_BIN_SHIFT)
    texture = weighted_sum(backend, [filtered[k] for k in range(3)], _TEXTURE_WEIGHTS)
    sharpness = equalize(backend, to_bytes(backend, texture), _EQUALIZE_CLIP)
    return multiply(backend, [Ramp(narrow, 0, 255), Ramp(sharpness, _FUZZY, _SHARP)])


def channel_product(backend: Backend, planes: Array) -> Array:
    """uint8: the product of green, K, X, Z and L, which white light raises most.

    K is black ink, so it is inverted, or the brightest reflex would give 0. The product goes with
    about the eighth power of the grey level, and its eighth root is in grey levels again.
    """
    channels = convert(backend, planes, ("cmyk.k", "rgb.g", "xyz.x", "xyz.z", "hsl.l"))
    ramps = [Ramp(channels[0], 1, 0), *(Ramp(channels[k]) for k in range(1, 5))]
    return to_bytes(backend, multiply(backend, ramps, square_roots=3), 255)
