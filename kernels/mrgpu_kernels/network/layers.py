"""A convolutional network as plain data, so that any target can run it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

INPUT = "input"


@dataclass(frozen=True)
class Layer:
    """A zero-padded convolution, then optionally 2x nearest upsampling, a sum, and ReLU.

    Each layer reads the one before it, or else `source`. `add` names an earlier layer whose output
    is added. With `pool`, a layer has no weights, and only takes each window's maximum.
    """

    name: str
    channels: int
    size: int = 3
    stride: int = 1
    upsample: bool = False
    add: str | None = None
    relu: bool = True
    source: str | None = None
    pool: bool = False

    @property
    def padding(self) -> int:
        return (self.size - 1) // 2

    @property
    def pointwise(self) -> bool:
        return self.size == self.stride == 1

    def windows(self, side: int) -> int:
        """How many windows fit along `side` pixels of the input."""
        return (side + 2 * self.padding - self.size) // self.stride + 1


@dataclass(frozen=True)
class Grid:
    """The 256 values that an 8-bit tensor can hold: `(byte - zero) * step`."""

    step: float
    zero: int


@dataclass(frozen=True)
class Network:
    """Layers with their weights, (out, in, size, size), and biases, by layer name.

    Only an 8-bit network has grids: one for each input channel, one for the output of each layer
    but the last, and one for the convolution of each layer that adds something to it.
    """

    layers: tuple[Layer, ...]
    weights: Mapping[str, NDArray[np.float32]]
    biases: Mapping[str, NDArray[np.float32]]
    input_grids: tuple[Grid, ...] = ()
    output_grids: Mapping[str, Grid] = field(default_factory=dict)
    convolution_grids: Mapping[str, Grid] = field(default_factory=dict)

    @property
    def quantized(self) -> bool:
        return bool(self.input_grids)


def sources(layers: tuple[Layer, ...]) -> dict[str, str]:
    """The name of what each layer reads: another layer, or `INPUT`."""
    before = [INPUT, *(layer.name for layer in layers[:-1])]
    return {layer.name: layer.source or name for layer, name in zip(layers, before, strict=True)}


def forward[Tensor](
    layers: tuple[Layer, ...],
    tensor: Tensor,
    apply: Callable[[Layer, Tensor, Tensor | None], Tensor],
) -> Tensor:
    """Pass `tensor` through `apply(layer, input, addend)` for each layer."""
    last_reader = {name: layer for layer in layers for name in (layer.source, layer.add)}
    kept: dict[str, Tensor] = {}
    for layer in layers:
        tensor = kept[layer.source] if layer.source else tensor
        tensor = kept[layer.name] = apply(layer, tensor, kept[layer.add] if layer.add else None)
        kept = {name: kept[name] for name in kept if last_reader.get(name, layer) is not layer}
    return tensor
