"""Division of an image by its smooth background."""

import numpy as np

from mrgpu_kernels.pixels.color import to_byte
from mrgpu_kernels.pixels.resample import between, mix, widen
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, at, f32, i32, kernel, lanes, rows


def flatten(backend: Backend, pixels: Array, mask: Array, maps: Array, fill: Array) -> Array:
    """uint8 (3, height, width): `pixels * gain + offset` inside the mask and `fill` outside it.

    `pixels` is uint8 (height, width, 3). `maps` is float32 (2, 3, ...): the gains and the offsets,
    at a size smaller by a whole factor. `fill` holds one float32 for each channel.
    """
    height, width = mask.shape
    factor = height // maps.shape[2]
    wide, out = widen(backend, maps, factor, width), backend.empty((3, height, width), np.uint8)
    lines = pixels.reshape(height, 3 * width)
    backend.run(_flatten, height, lines, mask, wide[0], wide[1], np.float32(1 / factor), fill, out)
    return out


@kernel
def _flatten(
    start: int,
    stop: int,
    lines: Array,
    mask: Array,
    gains: Array,
    offsets: Array,
    step: float,
    fill: Array,
    out: Array,
) -> None:
    for y in rows(start, stop):
        above, below, down = between(y, step, i32(gains.shape[1]))
        for x in lanes(mask.shape[1]):
            red, green, blue = lines[y, at(3 * x)], lines[y, at(3 * x + 1)], lines[y, at(3 * x + 2)]
            out[0, y, x], out[1, y, x], out[2, y, x] = red, green, blue
        for c in range(3):
            outside, line = fill[c], out[c, y]
            for x in lanes(mask.shape[1]):
                gain = mix(gains[c, at(above), x], gains[c, at(below), x], down)
                offset = mix(offsets[c, at(above), x], offsets[c, at(below), x], down)
                inside = f32(line[x]) * gain + offset
                line[x] = to_byte(inside if mask[y, x] != 0 else outside)
