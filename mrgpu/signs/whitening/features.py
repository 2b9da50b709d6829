"""The 131 splat features of whitening in Joshi et al. 2017."""

from functools import lru_cache

import numpy as np

from mrgpu.model.parts import Light
from mrgpu.retina.splats.segment import Splats
from mrgpu_kernels.measure.cooccurrence import TEXTURES, write_textures
from mrgpu_kernels.measure.shapes import ECCENTRICITY, measure_shapes
from mrgpu_kernels.measure.statistics import STATISTICS, write_statistics
from mrgpu_kernels.measure.tables import copy_columns
from mrgpu_kernels.pixels.color import to_bytes
from mrgpu_kernels.pixels.color_spaces import convert
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

CHANNELS = ("cmyk.k", "rgb.g", "xyz.x", "xyz.z")
PER_CHANNEL = TEXTURES + STATISTICS
FEATURE_COUNT = len(CHANNELS) * PER_CHANNEL + 3

# The co-occurrence levels span the colors from this far below the background to this far above,
# in grey levels. Over a channel's whole range, nearly every splat would lie within one level.
_SPAN = (-24, 72)


def whitening_features(backend: Backend, channels: Array, splats: Splats, light: Light) -> Array:
    """float32 (splats, 131) from the planes of `CHANNELS`.

    Each channel has 22 co-occurrence features and then 10 statistics. The last three columns are
    the splat's eccentricity, its solidity, and the share of its bounding box that it fills.
    """
    features = backend.empty((splats.count, FEATURE_COUNT), np.float32)
    for index, (dark, bright) in enumerate(_limits(backend, light)):
        plane, column, gain = channels[index], index * PER_CHANNEL, 255 / (bright - dark)
        levels = to_bytes(backend, plane, gain, -gain * dark)
        write_textures(backend, splats.labels, splats.regions, levels, features, column)
        write_statistics(backend, splats.regions, plane, features, column + TEXTURES)
    shapes = measure_shapes(backend, splats.regions, splats.labels.shape[1])
    copy_columns(backend, shapes, ECCENTRICITY, features, len(CHANNELS) * PER_CHANNEL)
    return features


@lru_cache(maxsize=8)
def _limits(backend: Backend, light: Light) -> list[list[float]]:
    colors = backend.upload(np.add.outer(light.background, _SPAN).astype(np.uint8))
    limits: list[list[float]] = backend.download(convert(backend, colors, CHANNELS)).tolist()
    return limits
