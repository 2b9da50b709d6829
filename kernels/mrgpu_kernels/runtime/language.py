"""The dialect in which a kernel is written once for both targets, and its meaning on the CPU.

A kernel's first two parameters are `start, stop`, the part of the work that one call covers::

    for y in rows(start, stop):    # CPU: a thread's chunk.   CUDA: one block a row.
        for x in lanes(width):     # CPU: a vectorized loop.  CUDA: the block's threads.

or `for i in items(start, stop)` where each CUDA thread takes one serial job. On CUDA, code between
`rows` and `lanes` runs in every lane, so it writes memory only under `if leader()`, and a lane sees
another's writes only after `barrier()`. `cuda_source` gives these names their CUDA meaning.

Type every literal and accumulator: Numba widens to 64 bits where CUDA stays at 32 or even 8.
On CUDA a variable keeps the type of its first value, both arms of `a if c else b` and all returns
of a helper need one type, and only `u8()` or `u16()` stores a signed value in an unsigned array.
Kernels allocate nothing, take no slices, chain no comparisons, and never use negative indices.
"""

import contextlib
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, is_jitted

type Array = Any
"""A C-contiguous array on a backend's device: NumPy's or CuPy's."""

type _ToInt = Callable[[Any], int]
type _ToFloat = Callable[[Any], float]

u8 = cast(_ToInt, np.uint8)
u16 = cast(_ToInt, np.uint16)
i32 = cast(_ToInt, np.int32)
i64 = cast(_ToInt, np.int64)
f32 = cast(_ToFloat, np.float32)
f64 = cast(_ToFloat, np.float64)
# Marks a computed index as non-negative. Numba's wraparound test would stop vectorization.
at = cast(_ToInt, np.uint64)

rows = items = range
floor = cast(_ToFloat, np.floor)
sqrt = cast(_ToFloat, np.sqrt)
exp = cast(_ToFloat, np.exp)
log = cast(_ToFloat, np.log)

# Without the reference-counting runtime, passing an array to a helper costs nothing.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


class Kernel:
    """A loop that `Backend.run` spreads over CPU threads or launches on a GPU."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        self.name = function.__name__
        # Numba names its cache after the function and misses edits to what other files define.
        function.__qualname__ += "_" + _digest_of_imports(function)
        self.cpu = numba.njit(nogil=True, fastmath={"contract"}, **_OPTIONS)(function)
        # Numba caches beside the source or else in the user's folder, and raises if it can write
        # to neither. Compiling in every run is better than not running.
        with contextlib.suppress(RuntimeError):
            self.cpu.enable_caching()


def _digest_of_imports(function: Callable[..., None]) -> str:
    values = function.__globals__.values()
    helpers = [value.py_func for value in values if is_jitted(value)]
    files = {__file__, *map(inspect.getfile, helpers)} - {inspect.getfile(function)}
    constants = repr([value for value in values if isinstance(value, int | float)]).encode()
    sources = b"".join(Path(file).read_bytes() for file in sorted(files))
    return hashlib.sha256(sources + constants).hexdigest()[:8]


def kernel(function: Callable[..., None]) -> Kernel:
    """Declare a kernel. Nothing compiles until it first runs."""
    return Kernel(function)


def _inlined[Function: Callable[..., Any]](function: Function, fastmath: set[str]) -> Function:
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}
    return cast(Function, numba.njit(forceinline=True, fastmath=fastmath, **options)(function))


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Declare a function that kernels call."""
    return _inlined(function, {"contract"})


def unordered_helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Declare a helper whose float sums may be added in any order, so that they vectorize."""
    return _inlined(function, {"contract", "reassoc", "nsz", "nnan"})


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def lanes(count: int) -> range:
    """0 to `count`. A 32-bit counter would stop LLVM from vectorizing the loop."""
    return range(i64(count))


@helper
def barrier() -> None:
    """Wait until every lane of this row has arrived, and see what they wrote."""


@helper
def leader() -> bool:
    """True in exactly one lane of a row."""
    return True


@helper
def any_lane(flag: int) -> bool:
    """A barrier that also tells whether `flag` is nonzero in any lane."""
    return flag != 0


@helper
def workspace(start: int, row: int) -> int:
    """A scratch row that nothing else uses meanwhile. A CPU thread keeps one, hot in its cache."""
    return start


@helper
def lane_add(array: Array, index: int, value: int) -> Any:
    """Add to an element that only this row's lanes touch, and return its old value."""
    old = array[index]
    array[index] = old + value
    return old


def _atomic(operation: str) -> Callable[[Array, int, int], Any]:
    def define(_context: Any, array: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            view = context.make_array(array)(context, builder, arguments[0])
            pointer = cgutils.get_item_pointer(context, builder, array, view, [arguments[1]])
            return builder.atomic_rmw(operation, pointer, arguments[2], "monotonic")

        return array.dtype(array, numba.intp, array.dtype), generate

    return cast(Callable[[Array, int, int], Any], intrinsic(define))


# (array, index, value) on a flat signed integer array; each returns the old value.
atomic_add = _atomic("add")
atomic_min = _atomic("min")
atomic_max = _atomic("max")


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_context: Any, _bits: Any) -> Any:
    """The place of the lowest 1 in a nonzero int64. Walking a mask so spares a branch a bit."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return numba.int64(numba.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_context: Any, array: Any, _index: Any) -> Any:
    """Start to bring an element of a flat array into the CPU's cache. CUDA has no need."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        address = builder.bitcast(builder.gep(view.data, [arguments[1]]), cgutils.voidptr_t)
        values = [address, *map(cgutils.int32_t, (0, 3, 1))]  # to read, soon, as data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, values)

    return numba.void(array, numba.intp), generate
