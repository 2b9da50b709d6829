"""A convolutional network as plain data, so that any target can run it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

INPUT = "input"
_Tensor = TypeVar("_Tensor")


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


@dataclass(frozen=True)
class Network:
    """Layers with their weights, (out, in, size, size), and biases, by layer name."""

    layers: tuple[Layer, ...]
    weights: Mapping[str, NDArray[np.float32]]
    biases: Mapping[str, NDArray[np.float32]]


def forward(
    layers: tuple[Layer, ...],
    tensor: _Tensor,
    apply: Callable[[Layer, _Tensor, _Tensor | None], _Tensor],
) -> _Tensor:
    """Pass `tensor` through `apply(layer, input, addend)` for each layer."""
    last_reader = {name: layer for layer in layers for name in (layer.source, layer.add)}
    kept: dict[str, _Tensor] = {}
    for layer in layers:
        tensor = kept[layer.source] if layer.source else tensor
        tensor = kept[layer.name] = apply(layer, tensor, kept[layer.add] if layer.add else None)
        kept = {name: kept[name] for name in kept if last_reader.get(name, layer) is not layer}
    return tensor
