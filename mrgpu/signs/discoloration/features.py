"""The 440 features of a vessel segment (Joshi et al., Sci Rep 7:42703, 2017).

A row holds the segment's center, then its wall. Each has the ten statistics of `write_statistics`
for each of `CHANNELS`, then for the gradients of red, green and Lab a.
"""

import numpy as np
from numpy.typing import NDArray

from mrgpu.retina.anatomy.geometry import Landmarks
from mrgpu.retina.anatomy.landmarks import find_landmarks
from mrgpu.retina.anatomy.segments import Segments
from mrgpu.retina.anatomy.vessels import lab_a
from mrgpu.retina.retina import Retina
from mrgpu_kernels.measure.regions import Regions, group
from mrgpu_kernels.measure.statistics import (
    MEAN,
    P10,
    P25,
    P50,
    P75,
    P95,
    STATISTICS,
    write_statistics,
)
from mrgpu_kernels.pixels.color_spaces import convert
from mrgpu_kernels.pixels.gather import gather, gather_gradient
from mrgpu_kernels.runtime.language import Array

CHANNELS = tuple(
    f"{s}.{letter}" for s in ("rgb", "hsl", "xyz", "cmyk", "luv", "lch") for letter in s
)
IMAGES = len(CHANNELS) + 3
FEATURES = 2 * IMAGES * STATISTICS

_GREEN = CHANNELS.index("rgb.g")
_LEVELS = [MEAN, P10, P25, P50, P75, P95]  # the statistics that move when a constant is subtracted
_NEAR_DISC = 1.5  # disc diameters from its center
_MIN_NEAR_DISC = 8  # segments


def segment_features(retina: Retina, segments: Segments) -> Array:
    """float32 (segments, 440), of each pixel's difference from the mean of the normal vessels."""
    table = np.zeros((0, 2, IMAGES, STATISTICS), np.float32)
    if len(segments):
        table, areas = _describe_zones(retina, segments)
        green = table[:, 0, _GREEN, MEAN]
        normal = normal_vessels(segments, green, retina.shared(find_landmarks))
        weights = areas[normal] / areas[normal].sum()
        table[..., _LEVELS] -= np.tensordot(weights, table[normal, :, :, MEAN])[:, None]
    return retina.backend.upload(table.reshape(-1, FEATURES))


def normal_vessels(
    segments: Segments, green: NDArray[np.float32], landmarks: Landmarks
) -> NDArray[np.intp]:
    """The segments that show this eye's normal color: the wide, dark ones near the disc.

    Of the segments near the disc, these are the wider half of the darker half. With the disc or its
    vessels out of view, they are the widest tenth of the darker half of the whole field, so the
    reference stays normal while no more than half of the vessels are pale.
    """
    chosen, wide_share = np.arange(len(segments)), 0.1
    if landmarks.disc:
        distances = np.linalg.norm(segments.positions - landmarks.disc, axis=1)
        near = np.flatnonzero(distances < _NEAR_DISC * landmarks.disc_diameter)
        if len(near) >= _MIN_NEAR_DISC:
            chosen, wide_share = near, 0.5
    chosen = chosen[green[chosen] <= np.median(green[chosen])]
    calibers = segments.calibers[chosen]
    return chosen[calibers >= np.quantile(calibers, 1 - wide_share)]


def _describe_zones(
    retina: Retina, segments: Segments
) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """(segments, 2, images, statistics), and the areas of the centers and walls."""
    backend = retina.backend
    zones = group(backend, segments.zones, 2 * len(segments))
    ends = backend.download(zones.ends)
    pixels = zones.pixels[: int(ends[-1])]
    colors = convert(backend, gather(backend, retina.planes, pixels), CHANNELS)
    images = [colors[c] for c in range(len(CHANNELS))] + [
        gather_gradient(backend, plane, pixels)
        for plane in (retina.planes[0], retina.planes[1], retina.shared(lab_a))
    ]
    # Gathering has put each zone's values side by side.
    packed = Regions(zones.ends, backend.upload(np.arange(ends[-1], dtype=np.int32)))
    out = backend.empty((zones.count, IMAGES * STATISTICS), np.float32)
    for index, image in enumerate(images):
        write_statistics(backend, packed, image, out, index * STATISTICS)
    table = backend.download(out).reshape(-1, 2, IMAGES, STATISTICS)
    areas = np.diff(ends).reshape(-1, 2)
    no_wall = areas[:, 1] == 0  # A vessel one pixel wide is its own wall.
    table[no_wall, 1] = table[no_wall, 0]
    return table, areas
