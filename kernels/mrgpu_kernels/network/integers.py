"""The integer arithmetic of an 8-bit network, which every target follows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mrgpu_kernels.network.layers import INPUT, Grid, Network, sources
from mrgpu_kernels.runtime.language import f32, helper

LARGEST_WEIGHT = 64
"""AVX2 without VNNI adds two products in 16 bits, and 2 * 255 * 64 still fits in them."""


@dataclass(frozen=True)
class Convolution:
    """A layer's output is `(weights * (bytes - zero) + biases) * steps`, summed over a window.

    `weights` are (out, in, size, size). `biases` and `steps` have a value for each output channel.
    """

    weights: NDArray[np.int8]
    biases: NDArray[np.int32]
    steps: NDArray[np.float32]


def input_steps(network: Network, name: str) -> NDArray[np.float32]:
    """The step of each channel that layer `name` reads, shaped to multiply its weights."""
    source = sources(network.layers)[name]
    grids = network.input_grids if source == INPUT else [network.output_grids[source]]
    return np.array([grid.step for grid in grids], np.float32)[:, None, None]


def convolution(network: Network, name: str) -> Convolution:
    """Layer `name` in integers."""
    weights, biases = network.weights[name] * input_steps(network, name), network.biases[name]
    # The floor keeps the bias of a channel with tiny weights exact in float32.
    floor = np.maximum(np.abs(biases) / 2**22, 1e-20)
    steps = np.maximum(np.abs(weights).max(axis=(1, 2, 3)) / LARGEST_WEIGHT, floor)
    whole = np.rint(weights / steps[:, None, None, None]).astype(np.int8)
    return Convolution(whole, np.rint(biases / steps).astype(np.int32), steps)


def convolution_grid(network: Network, name: str) -> Grid:
    """What the sums of layer `name` are rounded to. A grid whose zero is 0 also applies ReLU."""
    return network.convolution_grids.get(name) or network.output_grids[name]


def input_rounding(network: Network) -> NDArray[np.float32]:
    """(2, channels): the levels in a unit of each input channel, and the level of its zero."""
    return np.array([(1 / grid.step, grid.zero) for grid in network.input_grids], "f4").T.copy()


@helper
def nearest_level(value: float, zero: float) -> float:
    """The nearest whole number from `-zero` to `255 - zero`. A tie goes to the even one."""
    clipped = min(max(value, -zero), f32(255) - zero)
    return (clipped + f32(12582912)) - f32(12582912)  # Near 1.5 * 2**23, float32 has no fractions.
