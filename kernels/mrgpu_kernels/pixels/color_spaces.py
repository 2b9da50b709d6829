"""The channels of eight color spaces from uint8 sRGB, as scikit-image defines them."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mrgpu_kernels.pixels.color import turned_hue
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import (
    Array,
    at,
    f32,
    helper,
    i32,
    kernel,
    lanes,
    rows,
    sqrt,
    workspace,
)

SPACES = ("rgb", "hsl", "cmyk", "yiq", "xyz", "lab", "luv", "lch")
CHANNELS = tuple(f"{space}.{letter}" for space in SPACES for letter in space)
"""Every name that `convert` accepts."""

# Pixels are converted a block at a time, into a line that has room for each channel of the block.
_BLOCK = 256
_ROW = 16 * _BLOCK
_RGB, _HSL, _CMYK, _YIQ, _XYZ, _LAB, _LUV, _LCH = (
    _BLOCK * CHANNELS.index(f"{space}.{space[0]}") for space in SPACES
)
_SECOND, _THIRD, _FOURTH = _BLOCK, 2 * _BLOCK, 3 * _BLOCK
_MADE_FROM = {
    "hsl": ("rgb",),
    "cmyk": ("rgb",),
    "yiq": ("rgb",),
    "lab": ("xyz",),
    "luv": ("xyz", "lab"),
    "lch": ("xyz", "lab"),
}

# The D65 white point.
_WHITE_X, _WHITE_Z = 0.95047, 1.08883
_WHITE_U = 4 * _WHITE_X / (_WHITE_X + 15 + 3 * _WHITE_Z)
_WHITE_V = 9 / (_WHITE_X + 15 + 3 * _WHITE_Z)
_PI = math.pi


def convert(backend: Backend, pixels: Array, names: Sequence[str]) -> Array:
    """float32 (len(names), ...) from uint8 (3, ...), for names such as "lab.a".

    RGB, HSL and CMYK run from 0 to 1, the lightness of Lab, Luv and LCh from 0 to 100, and the hue
    of LCh from 0 to 2 pi. Both hues are turned by half a circle, which keeps red from the seam.
    """
    if unknown := [name for name in names if name not in CHANNELS]:
        raise ValueError(f"unknown color channels {unknown}: choose from {', '.join(CHANNELS)}")
    size = math.prod(pixels.shape[1:])
    out = backend.empty((len(names), size), np.float32)
    if size and names:
        count = -(-size // _ROW)
        lines = backend.empty((count, len(CHANNELS) * _BLOCK), np.float32)
        plan = _plan(backend, tuple(names))
        backend.run(_convert, count, pixels.reshape(3, size), *plan, lines, out)
    return out.reshape(len(names), *pixels.shape[1:])


@lru_cache(maxsize=64)
def _plan(backend: Backend, names: tuple[str, ...]) -> tuple[Array, Array, Array]:
    """The light of each sRGB level, a flag for each space to work out, and where each name lies."""
    levels = np.arange(256) / 255
    light = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    asked = {name.partition(".")[0] for name in names}
    needed = asked.union(*(_MADE_FROM.get(space, ()) for space in asked))
    return (
        backend.upload(light.astype(np.float32)),
        backend.upload(np.array([space in needed for space in SPACES], np.int32)),
        backend.upload(np.array([_BLOCK * CHANNELS.index(name) for name in names], np.int32)),
    )


@helper
def _put(line: Array, place: int, first: float, second: float, third: float) -> None:
    line[at(place)] = first
    line[at(place + _SECOND)] = second
    line[at(place + _THIRD)] = third


@helper
def _hsl(line: Array, x: int) -> None:
    r, g, b = line[at(x + _RGB)], line[at(x + _RGB + _SECOND)], line[at(x + _RGB + _THIRD)]
    high, low = max(r, g, b), min(r, g, b)
    room = max(min(high + low, f32(2) - high - low), f32(1e-6))
    _put(line, x + _HSL, turned_hue(r, g, b), (high - low) / room, f32(0.5) * (high + low))


@helper
def _cmyk(line: Array, x: int) -> None:
    r, g, b = line[at(x + _RGB)], line[at(x + _RGB + _SECOND)], line[at(x + _RGB + _THIRD)]
    high = max(r, g, b)
    share = f32(1) / max(high, f32(1e-6))
    _put(line, x + _CMYK, (high - r) * share, (high - g) * share, (high - b) * share)
    line[at(x + _CMYK + _FOURTH)] = f32(1) - high


@helper
def _yiq(line: Array, x: int) -> None:
    r, g, b = line[at(x + _RGB)], line[at(x + _RGB + _SECOND)], line[at(x + _RGB + _THIRD)]
    luma = f32(0.299) * r + f32(0.587) * g + f32(0.114) * b
    phase = f32(0.59590059) * r - f32(0.27455667) * g - f32(0.32134392) * b
    quadrature = f32(0.21153661) * r - f32(0.52273617) * g + f32(0.31119955) * b
    _put(line, x + _YIQ, luma, phase, quadrature)


@helper
def _xyz(line: Array, x: int) -> None:
    """In place, from linear RGB."""
    r, g, b = line[at(x + _XYZ)], line[at(x + _XYZ + _SECOND)], line[at(x + _XYZ + _THIRD)]
    first = f32(0.412453) * r + f32(0.357580) * g + f32(0.180423) * b
    second = f32(0.212671) * r + f32(0.715160) * g + f32(0.072169) * b
    third = f32(0.019334) * r + f32(0.119193) * g + f32(0.950227) * b
    _put(line, x + _XYZ, first, second, third)


@helper
def _perceived(light: float) -> float:
    """CIE's cube root with a linear toe. A library's cube root would not vectorize."""
    half = sqrt(light)
    # This guess is within 0.5%, and one step of Halley's method cubes the error.
    guess = f32(0.7479) * sqrt(half) + f32(0.305) * half - f32(0.0522)
    cube = guess * guess * guess
    root = guess * (cube + light + light) / (cube + cube + light)
    return f32(root if light > f32(0.008856) else f32(7.787) * light + f32(16 / 116))


@helper
def _lab(line: Array, x: int) -> None:
    fx = _perceived(line[at(x + _XYZ)] * f32(1 / _WHITE_X))
    fy = _perceived(line[at(x + _XYZ + _SECOND)])
    fz = _perceived(line[at(x + _XYZ + _THIRD)] * f32(1 / _WHITE_Z))
    _put(line, x + _LAB, f32(116) * fy - f32(16), f32(500) * (fx - fy), f32(200) * (fy - fz))


@helper
def _luv(line: Array, x: int) -> None:
    first, second = line[at(x + _XYZ)], line[at(x + _XYZ + _SECOND)]
    total = first + f32(15) * second + f32(3) * line[at(x + _XYZ + _THIRD)]
    share, lightness = f32(1) / max(total, f32(1e-12)), line[at(x + _LAB)]
    u = f32(13) * lightness * (f32(4) * first * share - f32(_WHITE_U))
    v = f32(13) * lightness * (f32(9) * second * share - f32(_WHITE_V))
    _put(line, x + _LUV, lightness, u, v)


@helper
def _angle(y: float, x: float) -> float:
    """atan2 to about 1e-5 (Abramowitz and Stegun, 4.4.47), in a form that vectorizes."""
    rise, run = max(y, -y), max(x, -x)
    t = min(rise, run) / max(rise, run, f32(1e-12))
    s = t * t
    tail = f32(0.1801410) + s * (f32(0.0208351) * s - f32(0.0851330))
    angle = t * (f32(0.9998660) + s * (s * tail - f32(0.3302995)))
    angle = f32(_PI / 2) - angle if rise > run else angle
    angle = f32(_PI) - angle if x < f32(0) else angle
    return f32(-angle if y < f32(0) else angle)


@helper
def _lch(line: Array, x: int) -> None:
    a, b = line[at(x + _LAB + _SECOND)], line[at(x + _LAB + _THIRD)]
    _put(line, x + _LCH, line[at(x + _LAB)], sqrt(a * a + b * b), _angle(b, a) + f32(_PI))


@kernel
def _convert(
    start: int,
    stop: int,
    pixels: Array,
    light: Array,
    needed: Array,
    places: Array,
    lines: Array,
    out: Array,
) -> None:
    """A lane reads only what it wrote itself, so no barrier is needed."""
    for row in rows(start, stop):
        line = lines[workspace(start, row)]
        end = min((row + 1) * _ROW, i32(pixels.shape[1]))
        for first in range(row * _ROW, end, _BLOCK):
            size = min(end - first, _BLOCK)
            if needed[0] != 0:
                for c in range(3):
                    for x in lanes(size):
                        line[at(x + _RGB + c * _BLOCK)] = f32(pixels[c, at(first + x)]) / f32(255)
            if needed[1] != 0:
                for x in lanes(size):
                    _hsl(line, x)
            if needed[2] != 0:
                for x in lanes(size):
                    _cmyk(line, x)
            if needed[3] != 0:
                for x in lanes(size):
                    _yiq(line, x)
            if needed[4] != 0:
                for c in range(3):
                    for x in lanes(size):
                        line[at(x + _XYZ + c * _BLOCK)] = light[pixels[c, at(first + x)]]
                for x in lanes(size):
                    _xyz(line, x)
            if needed[5] != 0:
                for x in lanes(size):
                    _lab(line, x)
            if needed[6] != 0:
                for x in lanes(size):
                    _luv(line, x)
            if needed[7] != 0:
                for x in lanes(size):
                    _lch(line, x)
            for k in range(i32(places.shape[0])):
                place = places[k]
                for x in lanes(size):
                    out[k, at(first + x)] = line[at(x + place)]
