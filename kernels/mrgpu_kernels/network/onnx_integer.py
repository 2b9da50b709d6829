"""Runs an 8-bit network on the CPU with ONNX Runtime's integer operators.

Tensors stay uint8 with channels last from end to end, which is what those operators compute in.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrgpu_kernels.network.activations import Activations, Runner, Tap, to_planes
from mrgpu_kernels.network.integers import (
    convolution,
    convolution_grid,
    input_rounding,
    nearest_level,
)
from mrgpu_kernels.network.layers import INPUT, Grid, Layer, Network, forward, sources
from mrgpu_kernels.network.onnx_graph import EXTENSIONS, Graph, open_session
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, at, f32, i32, kernel, lanes, rows, u8


def integer_runner(backend: Backend, network: Network, taps: Sequence[str], threads: int) -> Runner:
    first, last = network.layers[0], convolution(network, network.layers[-1].name)
    graph, tensors = _integer_graph(network)
    source = sources(network.layers)[network.layers[-1].name]
    zero = np.uint8(network.output_grids[source].zero)
    sums = graph.add("MatMulInteger", tensors[source], last.weights[:, :, 0, 0].T, zero)
    model = graph.model([sums, *(tensors[name] for name in taps)])
    session = open_session(model, threads, optimize=False)
    rounding, biases = input_rounding(network), last.biases.astype(np.float32)
    grids = [network.output_grids[name] for name in taps]

    def run(image: Array) -> Activations:
        blocks = to_blocks(backend, image, first, rounding)
        output, *inner = (batch[0] for batch in session.run(None, {INPUT: blocks[None]}))
        planes = to_planes(backend, output, biases, last.steps)
        return Activations(backend, image.shape[1:], planes, tuple(map(Tap, inner, grids)))

    return run


def _integer_graph(network: Network) -> tuple[Graph, dict[str, str]]:
    """All layers but the last, and the name of each one's output. The input is `to_blocks`'s."""
    first, reads = network.layers[0], sources(network.layers)
    graph = Graph(np.uint8, [1, "h", "w", len(network.input_grids) * first.stride**2])
    outputs = {}

    def convolve(layer: Layer, tensor: str) -> str:
        own, grid = convolution(network, layer.name), convolution_grid(network, layer.name)
        weights, biases = own.weights, own.biases
        geometry = {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4}
        if layer is first:  # Its input is padded already, and each channel has its own zero.
            zeros = np.array([grid.zero for grid in network.input_grids], np.int32)
            biases = biases - weights.sum(axis=(2, 3), dtype=np.int32) @ zeros
            weights, geometry, zero = _block_weights(weights, layer.stride), {}, 0
        else:
            zero = network.output_grids[reads[layer.name]].zero
        factors = own.steps / np.float32(grid.step)
        inputs = tensor, *_on(Grid(1, zero)), weights, factors, np.int8(0), *_on(Grid(1, grid.zero))
        options = {"domain": EXTENSIONS, "channels_last": 1, **geometry}
        return graph.add("QLinearConv", *inputs, biases, **options)

    def apply(layer: Layer, tensor: str, addend: str | None) -> str:
        if layer.pool:
            geometry = {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4}
            window = {"kernel_shape": [layer.size] * 2, **geometry}
            tensor = graph.add("NhwcMaxPool", tensor, domain=EXTENSIONS, **window)
        else:
            tensor = convolve(layer, tensor)
            if layer.upsample:
                tensor = _doubled(graph, tensor, layer.channels)
            if addend and layer.add:
                own, grids = network.convolution_grids[layer.name], network.output_grids
                terms = tensor, *_on(own), addend, *_on(grids[layer.add]), *_on(grids[layer.name])
                tensor = graph.add("QLinearAdd", *terms, domain=EXTENSIONS)
        outputs[layer.name] = tensor
        return tensor

    forward(network.layers[:-1], INPUT, apply)
    return graph, outputs


def _on(grid: Grid) -> tuple[Any, Any]:
    return np.float32(grid.step), np.uint8(grid.zero)


def _doubled(graph: Graph, tensor: str, channels: int) -> str:
    """Nearest upsampling as two block copies: of each pixel, and then of each row."""
    wide = graph.add("Concat", tensor, tensor, axis=3)
    wide = graph.add("Reshape", wide, np.array([0, 0, -1, channels], np.int64))
    shape = graph.add("Mul", graph.add("Shape", wide), np.array([1, 2, 1, 1], np.int64))
    return graph.add("Reshape", graph.add("Concat", wide, wide, axis=2), shape)


def _block_weights(weights: NDArray[np.int8], stride: int) -> NDArray[np.int8]:
    """The weights that give the same sums over `to_blocks`, with a stride of 1."""
    count, channels, size, _ = weights.shape
    blocks = -(-size // stride)
    padded = np.pad(weights, [(0, 0), (0, 0), *[(0, blocks * stride - size)] * 2])
    split = padded.reshape(count, channels, blocks, stride, blocks, stride)
    return split.transpose(0, 3, 5, 1, 2, 4).reshape(count, -1, blocks, blocks)


def to_blocks(backend: Backend, image: Array, layer: Layer, rounding: Array) -> Array:
    """The image, padded for `layer`, as uint8 (rows, columns, stride * stride * channels).

    Integer convolutions are slow on few channels, so each square of pixels becomes one pixel.
    """
    channels, *sides = image.shape
    height, width = (layer.windows(side) + (layer.size - 1) // layer.stride for side in sides)
    out = backend.empty((height, width, layer.stride**2 * channels), np.uint8)
    backend.run(_to_blocks, height, image, layer.stride, layer.padding, rounding, out)
    return out


@kernel
def _to_blocks(
    start: int, stop: int, image: Array, stride: int, padding: int, rounding: Array, out: Array
) -> None:
    channels, height, width = i32(image.shape[0]), i32(image.shape[1]), i32(image.shape[2])
    for y in rows(start, stop):
        for place in range(out.shape[2]):
            channel, pixel = place % channels, place // channels
            v, left = y * stride + pixel // stride - padding, pixel % stride - padding
            line, result = image[channel, min(max(v, 0), height - 1)], out[y]
            factor = rounding[0, channel] if v >= 0 and v < height else f32(0)
            zero = rounding[1, channel]
            for x in lanes(out.shape[1]):
                u = x * stride + left
                value = line[at(u)] if u >= 0 and u < width else f32(0)
                result[x, at(place)] = u8(i32(nearest_level(value * factor, zero) + zero))
