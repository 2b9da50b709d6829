"""Color planes from uint8 RGB planes. Libraries define these differently, so they are ours."""

import numpy as np

from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, f32, helper, i32, kernel, lanes, rows, u8


def rgb_hsv_grey(backend: Backend, planes: Array) -> Array:
    """Seven float32 planes from 0 to 255: red, green, blue, hue, saturation, value and grey.

    Hue is turned by half a circle, which puts red at 127.5, far from the seam. Grey is BT.601 luma.
    """
    out = backend.empty((7, *planes.shape[1:]), np.float32)
    backend.run(_rgb_hsv_grey, planes.shape[1], planes, out)
    return out


def to_bytes(backend: Backend, plane: Array, gain: float = 1, offset: float = 0) -> Array:
    """`plane * gain + offset`, rounded and clipped to uint8."""
    out = backend.empty(plane.shape, np.uint8)
    backend.run(_to_bytes, plane.shape[0], plane, np.float32(gain), np.float32(offset), out)
    return out


@helper
def to_byte(value: float) -> int:
    return u8(i32(min(max(value, f32(0)), f32(255)) + f32(0.5)))


@helper
def turned_hue(red: float, green: float, blue: float) -> float:
    """From 0 to 1, with red, and grey, at a half."""
    high = max(red, green, blue)
    span = max(high - min(red, green, blue), f32(1e-6))
    sixths = (red - green) / span + f32(1)
    sixths = (blue - red) / span + f32(5) if high == green else sixths
    sixths = (green - blue) / span + f32(3) if high == red else sixths
    return f32((sixths - f32(6) if sixths >= f32(6) else sixths) / f32(6))


@kernel
def _rgb_hsv_grey(start: int, stop: int, planes: Array, out: Array) -> None:
    for y in rows(start, stop):
        for c in range(3):
            for x in lanes(planes.shape[2]):
                out[c, y, x] = f32(planes[c, y, x])
        for x in lanes(planes.shape[2]):
            red, green, blue = f32(planes[0, y, x]), f32(planes[1, y, x]), f32(planes[2, y, x])
            high = max(red, green, blue)
            out[3, y, x] = f32(255) * turned_hue(red, green, blue)
            out[4, y, x] = f32(255) * (high - min(red, green, blue)) / max(high, f32(1))
            out[5, y, x] = high
            out[6, y, x] = f32(0.299) * red + f32(0.587) * green + f32(0.114) * blue


@kernel
def _to_bytes(start: int, stop: int, plane: Array, gain: float, offset: float, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(plane.shape[1]):
            out[y, x] = to_byte(plane[y, x] * gain + offset)
