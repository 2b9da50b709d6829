"""Cutting touching blots apart at their necks."""

import numpy as np

from mrgpu_kernels.morphology.labelling import label_on_device
from mrgpu_kernels.morphology.reconstruction import peaks, reconstruct
from mrgpu_kernels.morphology.runs import SEGMENT, is_empty
from mrgpu_kernels.morphology.watershed import watershed
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import (
    Array,
    at,
    barrier,
    f32,
    i32,
    kernel,
    lanes,
    log,
    rows,
    u8,
    u16,
)

# Depth is logarithmic, so one height means the same pinch in blots of any size. The offset keeps
# the ragged edge of a small one from counting as a neck.
_LEVELS = 48.0
_OFFSET = 4.0
_PINCH = 8  # levels: a neck about a fifth narrower than the smaller blot
_REACH = 32  # pixels across a usual blot's flattened top


def split_touching(backend: Backend, mask: Array) -> tuple[Array, Array]:
    """The rounded parts of a 0/1 mask, numbered and counted as by `label_on_device`."""
    depth, lowered = (backend.empty(mask.shape, np.uint8) for _ in range(2))
    relief = backend.empty(mask.shape, np.uint16)
    distance = backend.distance_transform(mask)
    backend.run(_depths, mask.shape[0], mask, distance, depth, lowered, relief)
    # Cutting off the tops first joins two summits of one height that only a slight dip parts.
    summits = peaks(backend, reconstruct(backend, lowered, depth, _REACH), 1, _REACH)
    markers, count = label_on_device(backend, summits)
    return watershed(backend, relief, markers, mask), count


@kernel
def _depths(
    start: int, stop: int, mask: Array, distance: Array, depth: Array, lowered: Array, relief: Array
) -> None:
    width = i32(mask.shape[1])
    for y in rows(start, stop):
        for x in lanes(width):
            depth[y, x], lowered[y, x], relief[y, x] = u8(0), u8(0), u16(255)
        barrier()
        for segment in lanes((width + SEGMENT - 1) // SEGMENT):
            if not is_empty(mask[y], segment):
                for x in range(segment * SEGMENT, min((segment + 1) * SEGMENT, width)):
                    height = f32(_LEVELS) * log(f32(1) + distance[y, at(x)] / f32(_OFFSET))
                    level = i32(min(height, f32(255)))
                    depth[y, at(x)], relief[y, at(x)] = u8(level), u16(255 - level)
                    lowered[y, at(x)] = u8(max(level - _PINCH + 1, min(level, i32(1))))
