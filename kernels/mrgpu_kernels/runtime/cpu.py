"""The CPU target: serial Numba kernels over chunks on one thread pool."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numba.core import event
from numpy.typing import DTypeLike, NDArray

from mrgpu_kernels.morphology.distance import distance_transform
from mrgpu_kernels.network.activations import Runner
from mrgpu_kernels.network.layers import Network
from mrgpu_kernels.runtime.aligned import aligned
from mrgpu_kernels.runtime.backend import Backend, Shape
from mrgpu_kernels.runtime.language import Array, Kernel

# Several chunks a thread even out rows of unequal cost.
_CHUNKS_PER_THREAD = 4


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the first run's pause, once. Numba sends no event for code from its cache."""

    def __init__(self) -> None:
        self._unsaid = ["compiling for this CPU, which takes about a minute; later runs reuse it"]

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("mrgpu") and self._unsaid:
            logging.getLogger(__name__).warning(self._unsaid.pop())

    def on_end(self, _ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


class CpuBackend(Backend):
    """Runs kernels on `threads` threads, the caller's among them."""

    name = "cpu"
    _arrays = np

    def __init__(self, threads: int = 1) -> None:
        if threads < 1:
            raise ValueError(f"threads must be at least 1, got {threads}")
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="mrgpu-kernel")

    def run(self, kernel: Kernel, count: int, *arguments: Any) -> None:
        if self.threads == 1 or count <= 1:
            kernel.cpu(0, count, *arguments)
            return
        size = -(-count // (self.threads * _CHUNKS_PER_THREAD))

        def drain(starts: Iterator[int]) -> None:
            for start in starts:
                kernel.cpu(start, min(start + size, count), *arguments)

        shared = iter(range(0, count, size))
        others = [self._pool.submit(drain, shared) for _ in range(min(self.threads, count) - 1)]
        drain(shared)
        for other in others:
            if not other.cancel():
                other.result()

    def upload(self, array: NDArray[Any]) -> Array:
        # A read-only array would make Numba compile each kernel a second time.
        return np.require(array, requirements=["C", "W"])

    def download_all(self, *arrays: Array) -> list[NDArray[Any]]:
        return [np.asarray(array) for array in arrays]

    def empty(self, shape: Shape, dtype: DTypeLike) -> Array:
        return aligned(shape, dtype)

    def distance_transform(self, mask: Array) -> Array:
        return distance_transform(self, mask)

    def load_network(self, network: Network, taps: Sequence[str] = ()) -> Runner:
        from mrgpu_kernels.network.onnx_float import float_runner
        from mrgpu_kernels.network.onnx_integer import integer_runner

        runner = integer_runner if network.quantized else float_runner
        return runner(self, network, taps, self.threads)
