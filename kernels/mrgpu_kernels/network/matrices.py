"""Runs a network as matrix products, which is how a GPU runs it with no library beyond CuPy."""

from collections.abc import Callable

import numpy as np

from mrgpu_kernels.network.layers import Layer, Network, forward
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, at, f32, i32, kernel, lanes, rows

BAND_VALUES = 1 << 26
"""A convolution unfolds at most about this many input values (256 MB) at a time."""


def matrix_runner(
    backend: Backend, network: Network, multiply: Callable[[Array, Array], Array]
) -> Callable[[Array], Array]:
    """A function from float32 (channels, height, width) to the network's output."""
    weights = {name: backend.upload(w.reshape(len(w), -1)) for name, w in network.weights.items()}
    biases = {name: backend.upload(bias) for name, bias in network.biases.items()}

    def apply(layer: Layer, tensor: Array, addend: Array | None) -> Array:
        margin = 2 * layer.padding - layer.size
        height, width = ((side + margin) // layer.stride + 1 for side in tensor.shape[1:])
        channels, shift = layer.channels, int(layer.upsample)
        out = backend.empty((channels, height << shift, width << shift), np.float32)
        if layer.pool:
            window = layer.size, layer.stride, layer.padding
            backend.run(_pool, channels * height, tensor, *window, out)
            return out
        weight, bias = weights[layer.name], biases[layer.name]
        depth = weight.shape[1]
        if addend is not None and addend.shape != out.shape:
            raise ValueError(f"{layer.name} cannot add {addend.shape} to {out.shape}")
        ending = shift, int(addend is not None), int(layer.relu), out if addend is None else addend
        pointwise = layer.size == layer.stride == 1
        band = height if pointwise else max(1, BAND_VALUES // (depth * width))
        for top in range(0, height, band):
            lines = min(band, height - top)
            patches = tensor if pointwise else _patches(backend, layer, tensor, top, lines, width)
            sums = multiply(weight, patches.reshape(depth, -1)).reshape(channels, lines, width)
            backend.run(_finish_layer, channels * lines, sums, bias, top, *ending, out)
        return out

    return lambda image: forward(network.layers, image, apply)


def _patches(
    backend: Backend, layer: Layer, tensor: Array, top: int, lines: int, width: int
) -> Array:
    """(channels, size * size, lines, width): what each weight meets in output rows from `top`."""
    out = backend.empty((tensor.shape[0], layer.size**2, lines, width), np.float32)
    geometry = layer.size, layer.stride, layer.padding
    backend.run(_unfold, tensor.shape[0] * lines, tensor, *geometry, top, out)
    return out


@kernel
def _unfold(
    start: int, stop: int, tensor: Array, size: int, stride: int, padding: int, top: int, out: Array
) -> None:
    height, width, lines = i32(tensor.shape[1]), i32(tensor.shape[2]), i32(out.shape[2])
    for row in rows(start, stop):
        channel, y = row // lines, row % lines
        for tap in range(size * size):
            v, left = (top + y) * stride + tap // size - padding, tap % size - padding
            line, result = tensor[channel, min(max(v, 0), height - 1)], out[channel, tap, y]
            for x in lanes(out.shape[3]):
                u = x * stride + left
                inside = v >= 0 and v < height and u >= 0 and u < width
                result[x] = line[at(u)] if inside else f32(0)


@kernel
def _pool(
    start: int, stop: int, tensor: Array, size: int, stride: int, padding: int, out: Array
) -> None:
    height, width, lines = i32(tensor.shape[1]), i32(tensor.shape[2]), i32(out.shape[1])
    for row in rows(start, stop):
        channel, y = row // lines, row % lines
        for x in lanes(out.shape[2]):
            most = f32(-3e38)
            for tap in range(size * size):
                # Repeating the edge leaves a maximum as it is.
                v = min(max(y * stride + tap // size - padding, 0), height - 1)
                u = min(max(x * stride + tap % size - padding, 0), width - 1)
                most = max(most, tensor[channel, v, u])
            out[channel, y, x] = most


@kernel
def _finish_layer(
    start: int,
    stop: int,
    sums: Array,
    bias: Array,
    top: int,
    shift: int,
    adding: int,
    relu: int,
    addend: Array,
    out: Array,
) -> None:
    lines = i32(sums.shape[1])
    for row in rows(start, stop):
        channel, y = row // lines, row % lines
        line, offset = sums[channel, y], bias[channel]
        for v in range((top + y) << shift, (top + y + 1) << shift):
            other, result = addend[channel, v], out[channel, v]
            for x in lanes(out.shape[2]):
                value = line[at(x >> shift)] + offset + (other[x] if adding != 0 else f32(0))
                result[x] = f32(0) if relu != 0 and value < f32(0) else value
