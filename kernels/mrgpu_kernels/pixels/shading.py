"""Division of an image by its smooth background."""

import numpy as np

from mrgpu_kernels.pixels.color import to_byte
from mrgpu_kernels.pixels.resample import enlarge
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, f32, kernel, lanes, rows


def flatten(
    backend: Backend, planes: Array, mask: Array, gain: Array, offset: Array, fill: Array
) -> Array:
    """`planes * gain + offset` inside the mask and `fill` outside it, as uint8.

    `planes` is uint8 (channels, height, width). `gain` and `offset` are float32 of a size smaller
    by a whole factor, and `fill` holds one float32 for each channel.
    """
    channels, height, _ = planes.shape
    factor = height // gain.shape[1]
    out = backend.empty(planes.shape, np.uint8)
    for c in range(channels):
        maps = enlarge(backend, gain[c], factor), enlarge(backend, offset[c], factor)
        backend.run(_flatten, height, planes[c], mask, *maps, fill, c, out[c])
    return out


@kernel
def _flatten(
    start: int,
    stop: int,
    plane: Array,
    mask: Array,
    gain: Array,
    offset: Array,
    fill: Array,
    channel: int,
    out: Array,
) -> None:
    outside = fill[channel]
    for y in rows(start, stop):
        for x in lanes(plane.shape[1]):
            inside = f32(plane[y, x]) * gain[y, x] + offset[y, x]
            value = inside if mask[y, x] != 0 else outside
            out[y, x] = to_byte(value)
