"""The real `CudaBackend` on a stand-in for the few CuPy calls that it makes.

Each call must fit the signature of the real function. Arrays refuse whatever `Backend` does not
promise, and refuse to be used from one stream while another may still be writing them.
"""

import inspect
import re
import threading
import time
from collections import Counter
from contextlib import contextmanager
from functools import wraps
from types import SimpleNamespace

import cupy
import numpy as np
from scipy import ndimage

from mrgpu_kernels.runtime.cuda import CudaBackend
from tests.cuda.emulator import launcher

CURRENT = threading.local()
# Every lane repeats a row's serial code, so large launches get few. Kernels work with any number.
MOST_THREADS, FEW_LANES = 4096, 3


def signature(real):
    """Compiled functions give theirs only in the first line of the docstring, with C types."""
    try:
        return inspect.signature(real)
    except ValueError:
        listed = re.match(r"[\w.]+\((.*)\)", real.__doc__)[1]
        untyped = re.sub(r"\w+ (?=\w)", "", listed)
        return inspect.signature(eval(f"lambda {untyped}: None"))


def like(real):
    expected = signature(real)

    def decorate(function):
        @wraps(function)
        def checked(*args, **kwargs):
            expected.bind(*args, **kwargs)
            return function(*args, **kwargs)

        return checked

    return decorate


class Stream:
    def __init__(self, gpu):
        self.gpu = gpu
        self.waits = 0
        self.arriving = []  # Copies to the host show only after the next wait.

    def __enter__(self):
        CURRENT.stream = self

    def __exit__(self, *_):
        del CURRENT.stream

    def synchronize(self):
        while self.arriving:
            np.copyto(*self.arriving.pop())
        self.waits += 1
        self.gpu.counts["synchronizations"] += 1


class Allocation:
    """Device memory. `ready` is the number of waits after which its stream has filled it."""

    size = 0

    def __init__(self, size):
        self.stream = CURRENT.stream
        self.ready = self.stream.waits + 1
        gpu = self.stream.gpu
        assert CURRENT.allocator == gpu.malloc, "allocated outside the backend's pool"
        gpu.malloc(size)
        self.size = size

    def __del__(self):
        self.stream.gpu.malloc(-self.size)


class DeviceArray:
    def __init__(self, values, allocation=None):
        self._values = values
        self._allocation = allocation or Allocation(values.nbytes)
        for name in ("shape", "dtype", "ndim", "size", "nbytes", "flags"):
            setattr(self, name, getattr(values, name))

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __bool__(self):
        raise TypeError("a device array's values are known only after download")

    def __len__(self):
        return self.shape[0]

    def __getitem__(self, index):
        if not isinstance(index, int | np.integer | slice):
            raise TypeError(f"device arrays are indexed along their first axis only, got {index!r}")
        return DeviceArray(self._values[index, ...], self._allocation)

    def reshape(self, *shape):
        assert self.flags.c_contiguous, "reshaping would copy, outside the backend's stream"
        return DeviceArray(self._values.reshape(*shape), self._allocation)

    @like(cupy.ndarray.get)
    def get(self, out, blocking=True):
        assert (out.shape, out.dtype) == (self.shape, self.dtype)
        CURRENT.stream.arriving.append((out, self.on_device().copy()))
        CURRENT.stream.gpu.counts.update(downloads=1, bytes_down=self.nbytes)
        if blocking:
            CURRENT.stream.synchronize()

    def on_device(self):
        owner = self._allocation.stream
        finished = owner.waits >= self._allocation.ready
        assert owner is CURRENT.stream or finished, "another stream may still be writing this array"
        return self._values


class Gpu:
    """Stands in for the module `cupy` and its memory pool, and counts what is asked of it."""

    ndarray = DeviceArray

    def __init__(self, memory):
        self.counts = Counter()
        self.limit, self.used, self.peak = memory, 0, 0
        self.not_held_by_others = memory
        self._lock = threading.RLock()
        real = cupy.cuda
        self.cuda = SimpleNamespace(
            Device=like(real.Device)(lambda _: SimpleNamespace(use=lambda: None)),
            Stream=like(real.Stream)(lambda non_blocking: Stream(self)),
            MemoryPool=like(real.MemoryPool)(lambda: self),
            alloc_pinned_memory=like(real.alloc_pinned_memory)(bytearray),
            using_allocator=like(real.using_allocator)(using_allocator),
            runtime=SimpleNamespace(
                memGetInfo=like(real.runtime.memGetInfo)(lambda: (self.free(), memory))
            ),
        )
        self.asarray = like(cupy.asarray)(self._upload)
        self.empty = like(cupy.empty)(garbage)
        self.zeros = like(cupy.zeros)(self.library("fills", np.zeros))
        self.cumsum = like(cupy.cumsum)(self.library("library_calls", np.cumsum))
        self.dot = like(cupy.dot)(self.library("library_calls", np.dot))

    @like(cupy.cuda.MemoryPool.set_limit)
    def set_limit(self, size):
        self.limit = size

    @like(cupy.cuda.MemoryPool.free_all_blocks)
    def free_all_blocks(self):
        self.counts["releases"] += 1

    @like(cupy.cuda.MemoryPool.total_bytes)
    def total_bytes(self):
        return self.used

    def free(self):
        return self.not_held_by_others - self.used

    def malloc(self, size):
        with self._lock:
            if size > 0 and self.used + size > self.limit:
                raise cupy.cuda.memory.OutOfMemoryError(size, self.used, self.limit)
            self.used += size
            self.peak = max(self.peak, self.used)

    def library(self, kind, function):
        def call(*args, **kwargs):
            self.counts[kind] += 1
            return DeviceArray(function(*map(unwrap, args), **kwargs))

        return call

    def _upload(self, array, order, blocking):
        if not isinstance(array, np.ndarray):
            raise TypeError(f"upload takes a NumPy array, got {type(array)}")
        result = DeviceArray(array.copy(order))
        self.counts.update(uploads=1, bytes_up=array.nbytes)
        if blocking:
            CURRENT.stream.synchronize()
        return result


@contextmanager
def using_allocator(allocator):
    CURRENT.allocator = allocator
    try:
        yield
    finally:
        del CURRENT.allocator


def garbage(shape, dtype):
    values = np.empty(shape, dtype)
    values.reshape(-1).view(np.uint8).fill(0xFB)
    return DeviceArray(values)


def unwrap(value):
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    return value.on_device() if isinstance(value, DeviceArray) else value


def distances(mask, float64_distances):
    assert not mask.all(), "the libraries' answer is undefined"
    return ndimage.distance_transform_edt(mask).astype("f8" if float64_distances else "f4")


class EmulatedBackend(CudaBackend):
    """`gpu.counts` tells what it did, and `launches` how often it ran each translated kernel.

    With `all_lanes`, which is slower, every launch has the lanes that it would have on a GPU, and
    `depths` adds up each kernel's serial depth.
    """

    all_lanes = False

    def __init__(self, index=0, memory=1 << 34):
        self.gpu = self._arrays = Gpu(memory)
        self.launches, self.depths = Counter(), Counter()
        super().__init__(index)

    @contextmanager
    def _current(self):
        started = time.thread_time()
        with super()._current():
            yield
        self.gpu.counts["emulating_seconds"] += time.thread_time() - started

    def _load(self, source):
        run = launcher(source)

        def launch(grid, block, arguments):
            self.gpu.counts["launches"] += 1
            self.launches[source] += 1
            (blocks,), (threads,) = grid, block
            if source.by_rows and blocks * threads > MOST_THREADS and not self.all_lanes:
                threads = FEW_LANES
            depth = run(blocks, threads, list(map(unwrap, arguments)))
            if self.all_lanes:
                self.gpu.counts["serial_depth"] += depth
                self.depths[source] += depth

        return launch

    def _distance_transform(self):
        return like(CudaBackend._distance_transform())(self.gpu.library("library_calls", distances))
