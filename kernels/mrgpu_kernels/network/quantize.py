"""Turning a float network into an 8-bit one."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mrgpu_kernels.network.integers import convolution, input_steps
from mrgpu_kernels.network.layers import INPUT, Grid, Network, sources
from mrgpu_kernels.network.onnx_float import float_graph
from mrgpu_kernels.network.onnx_graph import open_session

_Statistics = NDArray[np.float32]  # (3, channels): the least, the greatest and the mean value


def quantize(network: Network, calibration_inputs: Iterable[NDArray[np.float32]]) -> Network:
    """The network with 8-bit activations and 7-bit weights. Its output stays float32.

    Each grid covers every value that its tensor takes on the inputs, (channels, height, width).
    Larger values are clipped later, so the inputs should hold the strongest lesions of each kind.
    The weights stay float32, rounded to the values that the integers stand for.
    """
    first, last, reads = network.layers[0], network.layers[-1], sources(network.layers)
    if first.pool or not last.pointwise or last.pool or last.relu or last.add or last.upsample:
        raise ValueError("an 8-bit network must start with a convolution and end with a plain 1x1")
    outputs, convolutions = _measure(network, calibration_inputs)
    grids: dict[str, Grid] = {}
    for layer in network.layers[:-1]:
        grids[layer.name] = grids[reads[layer.name]] if layer.pool else _grid(outputs[layer.name])
    gridded = replace(
        network,
        input_grids=tuple(_grid(channel) for channel in outputs[INPUT].T),
        output_grids=grids,
        convolution_grids={name: _grid(found) for name, found in convolutions.items()},
    )
    weights, biases = {}, {}
    for name, exact in network.weights.items():
        own = convolution(gridded, name)
        weights[name] = own.weights * own.steps[:, None, None, None] / input_steps(gridded, name)
        # Rounded weights shift each channel's mean, and the bias takes that shift back.
        shift = (weights[name] - exact).sum(axis=(2, 3)) @ outputs[reads[name]][2]
        biases[name] = network.biases[name] - shift
    return replace(gridded, weights=weights, biases=biases)


def _grid(found: _Statistics) -> Grid:
    """The finest grid that covers the values and holds 0, which padding and ReLU need."""
    low, high = min(float(found[0].min()), 0.0), max(float(found[1].max()), 0.0)
    step = float(np.float32((high - low) / 255)) or 1.0
    return Grid(step, round(-low / step))


def _measure(
    network: Network, images: Iterable[NDArray[np.float32]]
) -> tuple[dict[str, _Statistics], dict[str, _Statistics]]:
    """Of the input and each layer's output, and of each convolution that is added to."""
    graph, outputs, convolutions = float_graph(network)
    outputs[INPUT] = INPUT
    added = {layer.name: convolutions[layer.name] for layer in network.layers if layer.add}
    tensors = [*outputs.values(), *added.values()]
    reduced = [
        graph.add(operation, tensor, axes=[0, 2, 3], keepdims=0)
        for tensor in tensors
        for operation in ("ReduceMin", "ReduceMax", "ReduceMean")
    ]
    session = open_session(graph.model(reduced), threads=1)
    runs = [session.run(None, {INPUT: image[None]}) for image in images]
    if not runs:
        raise ValueError("quantizing needs at least one calibration input")
    columns = list(zip(*runs, strict=True))
    found = {
        tensor: np.stack([np.min(lows, 0), np.max(highs, 0), np.mean(means, 0)])
        for tensor, lows, highs, means in zip(
            tensors, columns[::3], columns[1::3], columns[2::3], strict=True
        )
    }
    return {n: found[t] for n, t in outputs.items()}, {n: found[t] for n, t in added.items()}
