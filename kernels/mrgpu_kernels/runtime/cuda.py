"""The CUDA target: one GPU, with a stream for each thread that uses it."""

import importlib.util
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import cupy
import numpy as np
from numpy.typing import DTypeLike, NDArray

from mrgpu_kernels.network.activations import Runner
from mrgpu_kernels.network.layers import Network
from mrgpu_kernels.network.matrices import matrix_runner
from mrgpu_kernels.runtime.backend import Backend, Shape
from mrgpu_kernels.runtime.cuda_admission import Admission
from mrgpu_kernels.runtime.cuda_source import Parameter, Source, load, translate
from mrgpu_kernels.runtime.language import Array, Kernel

MEMORY_SHARE = 0.85
"""Of the memory that no other process holds. Compiled code and cuBLAS need some of the rest."""

# Allocations that bypass CuPy's pool fail with these statuses, not with a MemoryError.
_OUT_OF_MEMORY = ("cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY", "ALLOC_FAILED")


class _Lease:
    """A thread's hold on a stream, which goes back to `idle` when the thread ends."""

    def __init__(self, stream: Any, idle: list[Any]) -> None:
        self.stream = stream
        weakref.finalize(self, idle.append, stream)


class CudaBackend(Backend):
    """GPU number `index`, which becomes the current device of each thread that uses it."""

    _arrays = cupy

    def __init__(self, index: int = 0) -> None:
        self.name = f"cuda:{index}"
        self._index = index
        self._threads = threading.local()
        # The pool keeps freed memory for the stream that used it, so streams must be used again.
        self._idle_streams: list[Any] = []
        self._compiling = threading.Lock()
        self._loaded: dict[tuple[Kernel, tuple[Parameter, ...]], tuple[Any, Source]] = {}
        self._pool = self._arrays.cuda.MemoryPool()
        self._renew_budget()
        self._admission = Admission(self.release_memory)

    def run(self, kernel: Kernel, count: int, *arguments: Any) -> None:
        if count <= 0:
            return
        values = [_as_argument(argument) for argument in arguments]
        key = kernel, tuple(map(self._parameter, values))
        with self._current():
            if key not in self._loaded:
                with self._compiling:
                    if key not in self._loaded:
                        source = translate(*key)
                        self._loaded[key] = self._load(source), source
            launch, source = self._loaded[key]
            blocks, threads = source.grid(count)
            launch((blocks,), (threads,), (np.int32(0), np.int32(count), *values))

    def upload(self, array: NDArray[Any]) -> Array:
        # CuPy copies through pinned memory. Host synchronization, because weights and tables are
        # read from other threads' streams.
        with self._current():
            return self._arrays.asarray(array, order="C", blocking=True)

    def send(self, array: NDArray[Any]) -> Array:
        # CuPy has copied the array to pinned memory when this returns, so it may change at once.
        with self._current():
            return self._arrays.asarray(array, order="C", blocking=False)

    def download_all(self, *arrays: Array) -> list[NDArray[Any]]:
        if not any(array.size for array in arrays):
            return [np.empty(array.shape, array.dtype) for array in arrays]
        with self._current():
            staged = [self._start_download(array) for array in arrays]
            self._stream().synchronize()  # Host synchronization, with this stream alone.
        # Results may be kept for long, and pinned memory is scarce.
        return [array.copy() for array in staged]

    def _start_download(self, array: Array) -> NDArray[Any]:
        if array.size == 0:
            return np.empty(array.shape, array.dtype)
        pinned = self._arrays.cuda.alloc_pinned_memory(array.nbytes)
        staged = np.frombuffer(pinned, array.dtype, array.size).reshape(array.shape)
        array.get(out=staged, blocking=False)
        return staged

    def admit[Result](self, work: Callable[[], Result]) -> Result:
        def finish() -> Result:
            self._renew_budget()
            result = work()
            with self._current():
                # Host synchronization: the result's arrays may go to another thread's stream.
                self._stream().synchronize()
            return result

        return self._admission.run(finish)

    def release_memory(self) -> None:
        with self._current():
            self._pool.free_all_blocks()

    def empty(self, shape: Shape, dtype: DTypeLike) -> Array:
        with self._current():
            return super().empty(shape, dtype)

    def zeros(self, shape: Shape, dtype: DTypeLike) -> Array:
        with self._current():
            return super().zeros(shape, dtype)

    def cumsum(self, array: Array) -> Array:
        with self._current():
            return super().cumsum(array)

    def distance_transform(self, mask: Array) -> Array:
        with self._current():
            return self._distance_transform()(mask, float64_distances=False)

    def load_network(self, network: Network, taps: Sequence[str] = ()) -> Runner:
        def multiply(left: Array, right: Array) -> Array:
            with self._current():
                return self._arrays.dot(left, right)

        return matrix_runner(self, network, taps, multiply)

    _load: Callable[[Source], Any] = staticmethod(load)

    @staticmethod
    @cache
    def _distance_transform() -> Any:
        """cuCIM's, or CuPy's port of it: cuCIM has no wheels for Windows."""
        # Importing cuCIM can hang in cuFile once PyTorch's CUDA build has loaded that library.
        found = "torch" not in sys.modules and importlib.util.find_spec("cucim")
        module = "cucim.core.operations.morphology" if found else "cupyx.scipy.ndimage"
        return importlib.import_module(module).distance_transform_edt

    def _renew_budget(self) -> None:
        """Other processes come and go, and what they hold now is not ours to count on."""
        with self._current():
            ours = self._arrays.cuda.runtime.memGetInfo()[0] + self._pool.total_bytes()
            self.memory_budget = max(1, int(MEMORY_SHARE * ours))  # 0 would mean no limit.
            self._pool.set_limit(size=self.memory_budget)

    def _stream(self) -> Any:
        if not hasattr(self._threads, "lease"):
            try:
                stream = self._idle_streams.pop()
            except IndexError:
                stream = self._arrays.cuda.Stream(non_blocking=True)
            self._threads.lease = _Lease(stream, self._idle_streams)
        return self._threads.lease.stream

    def _parameter(self, value: Any) -> Parameter:
        if isinstance(value, np.generic):
            return value.dtype, 0, True
        if not isinstance(value, self._arrays.ndarray):
            raise TypeError(f"kernels take numbers and device arrays, got {type(value)}")
        if not (value.ndim and value.flags.c_contiguous):
            raise ValueError(f"kernels take contiguous arrays, got a view of shape {value.shape}")
        return value.dtype, value.ndim, value.nbytes < 1 << 31

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Make this GPU, this thread's stream and our memory pool current for CuPy's calls."""
        cuda = self._arrays.cuda
        try:
            # Switching back afterwards would open a context on GPU 0 in every GPU's process.
            cuda.Device(self._index).use()
            with self._stream(), cuda.using_allocator(self._pool.malloc):
                yield
        except RuntimeError as error:
            if any(status in str(error) for status in _OUT_OF_MEMORY):
                raise MemoryError(f"{self.name} is out of memory: {error}") from error
            raise


def _as_argument(value: Any) -> Any:
    """Python's integers take 32 bits, as literals do. Its floats keep their 64."""
    if type(value) is int:
        return np.int32(value)
    return np.array(value)[()] if type(value) in (bool, float) else value
