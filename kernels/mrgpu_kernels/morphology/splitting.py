"""Cutting touching blots apart at their necks."""

import numpy as np

from mrgpu_kernels.morphology.labelling import label
from mrgpu_kernels.morphology.reconstruction import peaks, reconstruct
from mrgpu_kernels.morphology.watershed import watershed
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, f32, i32, kernel, lanes, log, rows, u8, u16

# Depth is logarithmic, so one height means the same pinch in blots of any size. The offset keeps
# the ragged edge of a small one from counting as a neck.
_LEVELS = 48.0
_OFFSET = 4.0
_PINCH = 8  # levels: a neck about a fifth narrower than the smaller blot


def split_touching(backend: Backend, mask: Array) -> tuple[Array, int]:
    """int32 labels from 1 for the rounded parts of a 0/1 mask, and their count."""
    depth, lowered = (backend.empty(mask.shape, np.uint8) for _ in range(2))
    relief = backend.empty(mask.shape, np.uint16)
    backend.run(_depths, mask.shape[0], backend.distance_transform(mask), depth, lowered, relief)
    # Cutting off the tops first joins two summits of one height that only a slight dip parts.
    markers, count = label(backend, peaks(backend, reconstruct(backend, lowered, depth), 1))
    return watershed(backend, relief, markers, mask), count


@kernel
def _depths(
    start: int, stop: int, distance: Array, depth: Array, lowered: Array, relief: Array
) -> None:
    for y in rows(start, stop):
        for x in lanes(distance.shape[1]):
            level = i32(0)
            if distance[y, x] > f32(0):
                height = f32(_LEVELS) * log(f32(1) + distance[y, x] / f32(_OFFSET))
                level = i32(min(height, f32(255)))
            depth[y, x], relief[y, x] = u8(level), u16(255 - level)
            lowered[y, x] = u8(max(level - _PINCH + 1, min(level, i32(1))))
