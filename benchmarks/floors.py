"""The least time that a stage could take: its bytes over bandwidth, or operations over peak."""

import importlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from mrgpu_kernels.network import Layer, Network, forward

_SIDE = 2048  # of the matrices
_COPIES = 16


@dataclass(frozen=True)
class Limits:
    """Bytes a second, read plus written, and float32 operations a second."""

    bandwidth: float
    peak: float

    def floor(self, moved: float, operations: float = 0) -> float:
        return max(moved / self.bandwidth, operations / self.peak)

    def __str__(self) -> str:
        return f"{self.bandwidth / 1e9:.0f} GB/s and {self.peak / 1e9:.0f} GFLOP/s"


def measure_limits(
    device: str, threads: int, timed: Callable[[Callable[[], object]], float]
) -> Limits:
    """What the device reaches in copying, and in a matrix product. BLAS must have its threads."""
    arrays = np if device == "cpu" else importlib.import_module("cupy")
    # A CPU copies a working plane on each thread. A GPU needs more to hide the launch.
    streams, size = (threads, 6 << 20) if device == "cpu" else (1, 1 << 28)
    pairs = [arrays.ones((2, size), np.uint8) for _ in range(streams)]
    matrix = arrays.ones((_SIDE, _SIDE), np.float32)

    def copy(stream: int) -> None:
        source, target = pairs[stream]
        for _ in range(_COPIES):
            arrays.copyto(target, source)
        target[0].item()  # Waits for a GPU.

    with ThreadPoolExecutor(streams) as pool:
        copying = timed(lambda: list(pool.map(copy, range(streams))))
    multiplying = timed(lambda: (matrix @ matrix)[0, 0].item())
    return Limits(2 * size * streams * _COPIES / copying, 2 * _SIDE**3 / multiplying)


def blur_operations(sigmas: Iterable[float]) -> float:
    """For each pixel: two passes, each an add and a multiply-add for every pair of taps."""
    return sum(2 * (3 * np.ceil(3 * sigma) + 1) for sigma in sigmas)


def network_operations(network: Network) -> float:
    """For each pixel of the input."""
    operations = []

    def count(layer: Layer, share: float, _addend: float | None) -> float:
        share /= layer.stride**2
        operations.append(0 if layer.pool else 2 * network.weights[layer.name].size * share)
        return share * (4 if layer.upsample else 1)

    forward(network.layers, 1.0, count)
    return sum(operations)
