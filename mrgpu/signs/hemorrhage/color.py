"""The unsupervised hemorrhage path of 2017: redness alone, averaged over its own splats."""

import numpy as np

from mrgpu.retina.retina import Retina
from mrgpu.retina.splats.segment import find_splats
from mrgpu_kernels.measure.regions import paint, write_means
from mrgpu_kernels.measure.tables import predict_linear
from mrgpu_kernels.pixels.arithmetic import Ramp, multiply, weighted_sum
from mrgpu_kernels.pixels.color_spaces import convert
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

# The paper gives no scaling, and Q changes sign at the color of a retina. So each channel is
# brought to the range from 0 to 1 between levels that no retina reaches.
_RANGES = {"lab.a": (-20, 80), "luv.u": (-60, 180), "yiq.q": (-0.2, 0.25), "lch.c": (-60, 140)}
_PLAIN_LEVEL = 40.0  # the grey level of plain retina, which gives splats of the usual size
_SURE_LEVEL = 2.5 * _PLAIN_LEVEL


def redness_map(retina: Retina) -> Array:
    """For each splat, from 0 at the product of plain retina to 1 at that of fresh blood."""
    backend = retina.backend
    plain = _product(backend, backend.upload(retina.background.astype(np.uint8).reshape(3, 1, 1)))
    gain = _PLAIN_LEVEL / backend.download(plain).item()
    redness = weighted_sum(backend, [_product(backend, retina.planes)], [gain])
    splats = find_splats(backend, redness, retina.mask, _PLAIN_LEVEL, dark=False)
    means = backend.empty((splats.count, 1), np.float32)
    write_means(backend, splats.regions, redness, means, 0)
    slope = 1 / (_SURE_LEVEL - _PLAIN_LEVEL)
    weights = backend.upload(np.array([slope], np.float32))
    likelihoods = predict_linear(backend, means, weights, -slope * _PLAIN_LEVEL)
    return paint(backend, splats.labels, likelihoods)


def _product(backend: Backend, planes: Array) -> Array:
    channels = convert(backend, planes, list(_RANGES))
    return multiply(backend, [Ramp(channels[i], *ends) for i, ends in enumerate(_RANGES.values())])
