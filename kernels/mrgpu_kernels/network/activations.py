"""What a run of a network gives: its output, and the means of inner layers over regions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mrgpu_kernels.measure.regions import STEPS, Regions, in_steps
from mrgpu_kernels.network.layers import Grid
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, at, f32, i32, i64, kernel, lanes, rows

_PARTS = 32  # A GPU sums this many parts of a region at the same time.
_PART_PIXELS = 64  # A region has only as many parts as it can fill with this many pixels.


@dataclass(frozen=True)
class Tap:
    """An inner layer's output: `values`, (height, width, channels), on `grid`."""

    values: Array
    grid: Grid


@dataclass(frozen=True)
class Activations:
    """`output` is float32 (channels, height, width). `size` is the input's (height, width)."""

    backend: Backend
    size: tuple[int, int]
    output: Array
    taps: tuple[Tap, ...]

    def pool(self, regions: Regions, shape: tuple[int, int]) -> Array:
        """The mean of each tapped channel over each region, as float32 (regions, channels).

        The regions lie in a plane of `shape`, the input's size divided by a power of two. Each
        pixel takes the value at its top left corner.
        """
        backend, count = self.backend, regions.count
        if self.size[0] * shape[1] != self.size[1] * shape[0]:
            raise ValueError(f"a plane of {shape} does not cover an input of {self.size}")
        channels = sum(tap.values.shape[2] for tap in self.taps)
        means = backend.empty((count, channels), np.float32)
        sums = backend.empty((count * _PARTS, channels), np.int64)
        first = 0
        for tap in self.taps:
            scale = np.float32(tap.values.shape[1] / shape[1])
            grid = np.float32(tap.grid.step), np.float32(tap.grid.zero)
            where = regions.ends, regions.pixels, int(shape[1]), scale
            backend.run(_sum_parts, count * _PARTS, *where, tap.values, *grid, first, sums)
            first += tap.values.shape[2]
        backend.run(_mean_of_parts, count, regions.ends, sums, means)
        return means


Runner = Callable[[Array], Activations]
"""A loaded network. It takes float32 (channels, height, width)."""


def to_planes(backend: Backend, sums: Array, biases: Array, steps: Array) -> Array:
    """`(sums + biases) * steps`, from (height, width, channels) to float32 planes."""
    height, width, _ = sums.shape
    out = backend.empty((len(biases), height, width), np.float32)
    backend.run(_to_planes, height * len(biases), sums, biases, steps, out)
    return out


@kernel
def _to_planes(start: int, stop: int, sums: Array, biases: Array, steps: Array, out: Array) -> None:
    channels = i32(out.shape[0])
    for row in rows(start, stop):
        y, channel = row // channels, row % channels
        line, result, bias, step = sums[y], out[channel, y], biases[channel], steps[channel]
        for x in lanes(out.shape[2]):
            result[x] = (f32(line[x, at(channel)]) + bias) * step


@kernel
def _sum_parts(
    start: int,
    stop: int,
    ends: Array,
    pixels: Array,
    width: int,
    scale: float,
    values: Array,
    step: float,
    zero: float,
    first: int,
    sums: Array,
) -> None:
    for row in rows(start, stop):
        begin, end = ends[row // _PARTS], ends[row // _PARTS + 1]
        length = max(_PART_PIXELS, (end - begin + _PARTS - 1) // _PARTS)
        totals = sums[row]
        for channel in lanes(values.shape[2]):
            totals[at(first + channel)] = i64(0)
        for k in range(
            begin + row % _PARTS * length, min(begin + (row % _PARTS + 1) * length, end)
        ):
            y, x = i32(pixels[k]) // i32(width), i32(pixels[k]) % i32(width)
            here = values[i32(f32(y) * scale), i32(f32(x) * scale)]
            for channel in lanes(values.shape[2]):
                totals[at(first + channel)] += in_steps((f32(here[channel]) - zero) * step)


@kernel
def _mean_of_parts(start: int, stop: int, ends: Array, sums: Array, means: Array) -> None:
    for region in rows(start, stop):
        size = max(ends[region + 1] - ends[region], 1)
        for channel in lanes(means.shape[1]):
            total = i64(0)
            for part in range(min(_PARTS, (size + _PART_PIXELS - 1) // _PART_PIXELS)):
                total += sums[region * _PARTS + part, channel]
            means[region, channel] = f32(total) / (f32(STEPS) * f32(size))
