"""The least time that a stage could take: its bytes over bandwidth, or operations over peak."""

import importlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from mrgpu_kernels.network.layers import Layer, Network, forward
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, f32, kernel, lanes, rows

_CHAINS, _LINKS = 8, 12  # of multiply-adds: enough independent ones to keep every unit busy
_WIDTH, _PASSES = 1024, 256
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
    backend: Backend, threads: int, timed: Callable[[Callable[[], object]], float]
) -> Limits:
    """What the device reaches in copying, and in multiply-adds that stay in its registers."""
    on_cpu = backend.name == "cpu"
    arrays = np if on_cpu else importlib.import_module("cupy")
    # A CPU copies a working plane on each thread. A GPU needs more to hide the launch.
    streams, size = (threads, 6 << 20) if on_cpu else (1, 1 << 28)
    pairs = [arrays.ones((2, size), np.uint8) for _ in range(streams)]
    values = backend.zeros((256 * threads if on_cpu else 1 << 14, _WIDTH), np.float32)

    def copy(stream: int) -> None:
        source, target = pairs[stream]
        for _ in range(_COPIES):
            arrays.copyto(target, source)
        target[0].item()  # Waits for a GPU.

    with ThreadPoolExecutor(streams) as pool:
        copying = timed(lambda: list(pool.map(copy, range(streams))))
    multiply = partial(backend.run, _multiply_add, values.shape[0], values)
    multiply()  # Compiles it.
    operations = 2 * _CHAINS * _LINKS * _PASSES * values.shape[0] * _WIDTH
    return Limits(2 * size * streams * _COPIES / copying, operations / timed(multiply))


@kernel
def _multiply_add(start: int, stop: int, values: Array) -> None:
    """Each chain starts from another number, or the compiler would work out only one."""
    for y in rows(start, stop):
        for _ in range(_PASSES):
            for x in lanes(values.shape[1]):
                v = values[y, x]
                a, b, c, d = f32(2), f32(3), f32(4), f32(5)
                e, f, g, h = f32(6), f32(7), f32(8), f32(9)
                for _link in range(_LINKS):
                    a, b, c, d = a * v + v, b * v + v, c * v + v, d * v + v
                    e, f, g, h = e * v + v, f * v + v, g * v + v, h * v + v
                values[y, x] = (a + b) + (c + d) + (e + f) + (g + h)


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
