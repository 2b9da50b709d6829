"""Vessels as short segments of centerline, each with its caliber, its center and its wall."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mrgpu_kernels.measure.regions import Regions, group, write_means
from mrgpu_kernels.measure.shapes import AREA, X, Y, measure_shapes
from mrgpu_kernels.morphology.centerlines import claim, cut, list_pixels, split_zones, thin
from mrgpu_kernels.pixels.arithmetic import at_least
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

LENGTH = 32
"""The usual number of centerline pixels in a segment: about a fifth of a disc diameter."""

_SHORTEST = 12


@dataclass(frozen=True)
class Segments:
    """Segment n, from 1, is marked n in the int32 device planes `centerlines` and `labels`.

    In `zones`, 2n - 1 marks its center, the inner half of its width, and 2n its wall. The host
    arrays have a row for each segment: x, y `positions`, and `lengths` and `calibers` in pixels.
    """

    centerlines: Array
    labels: Array
    zones: Array
    regions: Regions
    positions: NDArray[np.float32]
    lengths: NDArray[np.float32]
    calibers: NDArray[np.float32]

    def __len__(self) -> int:
        return self.regions.count


def find_segments(backend: Backend, vessels: Array) -> Segments:
    """Cut up the vessels of a float32 map, those where it reaches 0.5."""
    mask = at_least(backend, vessels, 0.5)
    pixels = list_pixels(backend, mask)
    skeleton = thin(backend, pixels, vessels.shape)
    centerlines, count = cut(backend, pixels, skeleton, _SHORTEST, LENGTH)
    labels, distances = claim(backend, pixels, mask, centerlines)
    regions = group(backend, labels, count)
    # Across a band, the mean distance from the middle is a quarter of the width.
    quarters = backend.empty((count, 1), np.float32)
    write_means(backend, regions, distances, quarters, 0)
    zones = split_zones(backend, pixels, labels, distances, quarters.reshape(-1))
    lines = measure_shapes(backend, group(backend, centerlines, count), vessels.shape[1])
    shapes = backend.download(lines)
    calibers = np.maximum(4 * backend.download(quarters)[:, 0], np.float32(1))
    return Segments(
        centerlines, labels, zones, regions, shapes[:, [X, Y]], shapes[:, AREA], calibers
    )
