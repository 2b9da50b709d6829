"""The 43 splat features of Joshi et al. 2012, Table 1."""

import numpy as np

from mrgpu.retina.splats.segment import Splats
from mrgpu_kernels.measure.contrast import write_contrasts
from mrgpu_kernels.measure.regions import write_each_mean, write_means
from mrgpu_kernels.pixels.color import to_bytes
from mrgpu_kernels.pixels.equalize import equalize
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

CHANNELS = 6
GREY = 6
SIGMAS = (1.0, 2.0, 4.0, 6.0, 8.0, 10.0)
EQUALIZE_CLIP = 4.0
FEATURE_COUNT = CHANNELS * (1 + len(SIGMAS)) + 1


def hemorrhage_features(backend: Backend, colors: Array, splats: Splats) -> Array:
    """float32 (splats, 43) from the planes of `rgb_hsv_grey`.

    Columns 0 to 5 are the splat's mean RGB and HSV. Then, for each of those channels and each of
    `SIGMAS`, the mean along the splat's boundary of the blurred channel minus the channel. The last
    is the splat's mean of the adaptively equalized grey image.
    """
    features = backend.empty((splats.count, FEATURE_COUNT), np.float32)
    write_each_mean(backend, splats.regions, [colors[c] for c in range(CHANNELS)], features, 0)
    write_contrasts(backend, splats.labels, colors[:CHANNELS], SIGMAS, features, CHANNELS)
    equalized = equalize(backend, to_bytes(backend, colors[GREY]), EQUALIZE_CLIP)
    write_means(backend, splats.regions, equalized, features, FEATURE_COUNT - 1)
    return features
