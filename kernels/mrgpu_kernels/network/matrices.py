"""Runs a network as matrix products, which is how a GPU runs it with no library beyond CuPy.

A layer is one product and at most one launch. The launch finishes the product's sums, and lays
them out as the windows that the next product reads. Tensors are float32 with channels last. In an
8-bit network they hold whole numbers, `byte - zero`, so the products are exact, even in TF32.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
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
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, f32, helper, i32, items, kernel

_POINT = Layer("", 0, size=1)
# The rows of a layer's table, which has a column for each channel.
_BIAS, _FACTOR, _ZERO = range(3)


@dataclass
class _Tensor:
    """`values`, (height, width, channels). With a `table`, they are sums that it has to finish.

    `windows` are (rows, columns, size, size, channels), for the reader that they are listed by.
    """

    values: Array
    table: Array | None = None
    windows: dict[str, Array] = field(default_factory=dict)


def matrix_runner(
    backend: Backend,
    network: Network,
    taps: Sequence[str],
    multiply: Callable[[Array, Array], Array],
) -> Runner:
    layers, last, reads = network.layers, network.layers[-1], sources(network.layers)
    constants = {name: _constants(network, name) for name in (INPUT, *network.weights)}
    tables = {name: backend.upload(table) for name, (_, table) in constants.items()}
    weights = {name: backend.upload(constants[name][0]) for name in network.weights}
    wide = [layer for layer in layers if not (layer.pool or layer.pointwise)]
    widest_reader = {reads[layer.name]: layer for layer in sorted(wide, key=lambda at: at.size)}
    needed = {*reads.values(), *taps}

    def finish(layer: Layer, source: _Tensor, addend: _Tensor | None, reader: Layer) -> _Tensor:
        planar, window = layer.name == INPUT, layer if layer.pool else _POINT
        shape = source.values.shape
        *sides, channels = (*shape[1:], shape[0]) if planar else shape
        height, width = (window.windows(side) << layer.upsample for side in sides)
        out = backend.empty((height, width, channels), np.float32)
        if addend is not None and addend.values.shape != out.shape:
            raise ValueError(f"{layer.name} cannot add {addend.values.shape} to {out.shape}")
        size = 0 if reader is _POINT else reader.size
        counts = reader.windows(height), reader.windows(width)
        windows = backend.empty((*counts, size, size, channels), np.float32)
        backend.run(
            _finish,
            (height + 2 * reader.padding) * (width + 2 * reader.padding) * channels,
            *_operand(source, tables[INPUT]),
            *(int(planar), window.size, window.stride, int(layer.upsample)),
            int(addend is not None),
            *_operand(addend or source, tables[INPUT]),
            *_addition(network, layer),
            *(int(network.quantized), int(layer.relu and not layer.pool), reader.stride),
            *(out, windows),
        )
        return _Tensor(out, windows={reader.name: windows})

    def convolve(layer: Layer, tensor: _Tensor) -> _Tensor:
        if layer.pointwise:
            windows = tensor.values
        elif layer.name in tensor.windows:
            windows = tensor.windows.pop(layer.name)
        else:
            windows = finish(replace(_POINT, relu=False), tensor, None, layer).windows[layer.name]
        height, width = windows.shape[:2]
        sums = multiply(windows.reshape(height * width, -1), weights[layer.name])
        return _Tensor(sums.reshape(height, width, -1), tables[layer.name])

    def run(image: Array) -> Activations:
        tapped = {}

        def apply(layer: Layer, tensor: _Tensor, addend: _Tensor | None) -> _Tensor:
            tensor = _Tensor(tensor.values) if layer.pool else convolve(layer, tensor)
            plain = not (layer.pool or layer.relu or layer.upsample or layer.add)
            if plain and layer.name not in needed:
                return tensor  # Whatever adds it, or gives it out, finishes it too.
            tensor = finish(layer, tensor, addend, widest_reader.get(layer.name, _POINT))
            if layer.name in taps:
                step = network.output_grids[layer.name].step if network.quantized else 1.0
                tapped[layer.name] = Tap(tensor.values, Grid(step, 0))
            return tensor

        entry, given = Layer(INPUT, 0, relu=False), _Tensor(image, tables[INPUT])
        end = forward(layers, finish(entry, given, None, widest_reader.get(INPUT, _POINT)), apply)
        table = unchanged if end.table is None else end.table
        output = to_planes(backend, end.values, table[_BIAS], table[_FACTOR])
        return Activations(backend, image.shape[1:], output, tuple(tapped[name] for name in taps))

    unchanged = backend.upload(_table(np.zeros(last.channels), 1, 0))
    return run


def _table(biases: Any, factors: Any, zeros: Any) -> NDArray[np.float32]:
    return np.array(np.broadcast_arrays(biases, factors, zeros), np.float32)


def _constants(network: Network, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """A layer's weights, as (size * size * in, out), and its table."""
    if name == INPUT:
        channels = network.weights[network.layers[0].name].shape[1]
        rounding = input_rounding(network) if network.quantized else (1, 0)
        return np.empty(0, np.float32), _table(np.zeros(channels), *rounding)
    weights: NDArray[Any] = network.weights[name]
    table = _table(network.biases[name], 1, 0)
    if network.quantized:
        own = convolution(network, name)
        grid = Grid(1, 0) if name == network.layers[-1].name else convolution_grid(network, name)
        weights = own.weights
        table = _table(own.biases, own.steps / np.float32(grid.step), grid.zero)
    return weights.transpose(2, 3, 1, 0).reshape(-1, len(weights)).astype(np.float32), table


def _operand(tensor: _Tensor, unused: Array) -> tuple[Array, int, Array]:
    raw = tensor.table is not None
    return tensor.values, int(raw), tensor.table if raw else unused


def _addition(network: Network, layer: Layer) -> NDArray[np.float32]:
    """What a layer's convolution and addend are multiplied by, and the zero of their sum."""
    if not (network.quantized and layer.add):
        return np.array([1, 1, 0], np.float32)
    grid = network.output_grids[layer.name]
    terms = network.convolution_grids[layer.name], network.output_grids[layer.add]
    return np.array([*(term.step / grid.step for term in terms), grid.zero], np.float32)


@helper
def _finished(value: float, raw: int, table: Array, channel: int, rounding: int) -> float:
    if raw != 0:
        value = (value + table[_BIAS, channel]) * table[_FACTOR, channel]
        if rounding != 0:
            value = nearest_level(value, table[_ZERO, channel])
    return value


@helper
def _greatest(source: Array, y: int, x: int, channel: int, size: int, stride: int) -> float:
    most = f32(-3e38)
    for tap in range(size * size):
        # Repeating the edge leaves a maximum as it is.
        v = min(max(y * stride + tap // size - (size - 1) // 2, 0), i32(source.shape[0]) - 1)
        u = min(max(x * stride + tap % size - (size - 1) // 2, 0), i32(source.shape[1]) - 1)
        most = max(most, source[v, u, channel])
    return most


@kernel
def _finish(
    start: int,
    stop: int,
    source: Array,
    raw: int,
    table: Array,
    planar: int,
    pool_size: int,
    pool_stride: int,
    shift: int,
    adding: int,
    addend: Array,
    addend_raw: int,
    addend_table: Array,
    factor: float,
    addend_factor: float,
    zero: float,
    rounding: int,
    relu: int,
    stride: int,
    out: Array,
    windows: Array,
) -> None:
    """An item is one value of `out`, or one zero of the padding around it."""
    height, width, channels = i32(out.shape[0]), i32(out.shape[1]), i32(out.shape[2])
    size = i32(windows.shape[2])
    padding = max(size - 1, 0) // 2
    for item in items(start, stop):
        channel, pixel = item % channels, item // channels
        v, u = pixel // (width + 2 * padding), pixel % (width + 2 * padding)
        y, x = v - padding, u - padding
        value = f32(0)
        if y >= 0 and y < height and x >= 0 and x < width:
            if planar != 0:
                value = source[channel, y, x]
            else:
                value = _greatest(source, y >> shift, x >> shift, channel, pool_size, pool_stride)
            value = _finished(value, raw, table, channel, rounding)
            if adding != 0:
                other = addend[y, x, channel]
                other = _finished(other, addend_raw, addend_table, channel, rounding)
                value = value * factor + other * addend_factor
                if rounding != 0:
                    value = nearest_level(value, zero)
            if relu != 0 and value < f32(0):
                value = f32(0)
            out[y, x, channel] = value
        for down in range(v % stride, min(size, v + 1), stride):
            for across in range(u % stride, min(size, u + 1), stride):
                row, column = (v - down) // stride, (u - across) // stride
                if row < i32(windows.shape[0]) and column < i32(windows.shape[1]):
                    windows[row, column, down, across, channel] = value
