"""The CUDA meaning of the kernel dialect: from a kernel's Python source to CUDA C++.

`cupyx.jit` does the translating. Its public decorator needs a GPU and cannot be given new
built-ins, so this file, and no other, uses CuPy's private modules.
"""

import ast
import builtins
import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import cupy
import numpy as np
from cupy._core.core import compile_with_cache
from cupyx.jit import _compile, _cuda_types
from cupyx.jit._internal_types import BuiltinFunc, Constant, Data, Range
from numba.extending import is_jitted

from mrgpu_kernels.runtime import collectives, language
from mrgpu_kernels.runtime.language import Kernel

# Combines the values of the first `count` lanes: each sixteen among themselves, and then those.
# All of a kernel's folds of one type share their room, since a block has only 48 KiB of it.
FOLD = """
template <class T, int size>
__device__ __forceinline__ Shared<T, size>& room() {
  __shared__ Shared<T, size> kept;
  return kept;
}
template <class T, class Combine>
__device__ __forceinline__ T fold(T value, T result, int count, Combine combine) {
  auto& values = room<T, 1024>();
  auto& groups = room<T, 64>();
  const int lane = threadIdx.x;
  values[lane] = value;
  __syncthreads();
  if (lane % 16 == 0) {
    for (int i = lane + 1; i < min(lane + 16, (int)blockDim.x); ++i)
      value = combine(value, values[i]);
    groups[lane / 16] = value;
  }
  for (int i = count / 16 * 16; i < count; ++i) result = combine(result, values[i]);
  __syncthreads();
  for (int i = 0; i < count / 16; ++i) result = combine(result, groups[i]);
  return result;
}
"""
HEADERS = f"""
#include <cupy/carray.cuh>
#include <cupy/math_constants.h>
template <class T, int size> using Shared = T[size];
{FOLD}"""
OPTIONS = ("-DCUPY_JIT_MODE", "-DNDEBUG", "--std=c++17")

Parameter = tuple[np.dtype[Any], int, bool]
"""A dtype, the number of dimensions (0 for a scalar), and whether byte offsets fit in 32 bits."""

# Threads in a block. A few rows need many lanes each to fill a GPU; many rows are short ones.
_FEW_ROWS, _NARROW_BLOCK, _BLOCK_OF_FEW, _WIDEST_BLOCK = 2048, 64, 256, 1024
_INT = _cuda_types.int32
_LANE, _LANES, _BLOCK, _BLOCKS = (
    f"(int){name}.x" for name in ("threadIdx", "blockDim", "blockIdx", "gridDim")
)


@dataclass(frozen=True)
class Source:
    """`code`, which goes after `HEADERS`, defines the function `name`.

    Its parameters are the kernel's. `by_rows` tells whether it takes a block or a thread a job.
    """

    name: str
    code: str
    by_rows: bool
    lanes: int = 0  # in a block, where the kernel decides that

    def grid(self, count: int) -> tuple[int, int]:
        """The blocks, and the threads in each, for `count` jobs."""
        if not self.by_rows:
            return -(-int(count) // _NARROW_BLOCK), _NARROW_BLOCK
        usual = _BLOCK_OF_FEW if count <= _FEW_ROWS else _NARROW_BLOCK
        return int(count), self.lanes or usual


@cache
def translate(kernel: Kernel, parameters: tuple[Parameter, ...]) -> Source:
    """The kernel for these types of the parameters that follow `start, stop`."""
    types = [
        _cuda_types.CArray(dtype, ndim, True, small) if ndim else _cuda_types.Scalar(dtype)
        for dtype, ndim, small in parameters
    ]
    generated, name = _compile.Generated(), f"mrgpu{kernel.name}"
    words = kernel.function.__code__.co_names
    wide = "wide_rows" in words
    # The bound holds the compiler to the registers that so large a block leaves each thread.
    attributes = 'extern "C" __global__' + wide * f" __launch_bounds__({_WIDEST_BLOCK}, 1)"
    _define(kernel.function, name, attributes, [_INT, _INT, *types], generated)
    lanes = _WIDEST_BLOCK if wide else _BLOCK_OF_FEW * ("team_rows" in words)
    return Source(name, "\n".join(generated.codes), lanes > 0 or "rows" in words, lanes)


def load(source: Source) -> Callable[..., None]:
    """A function of (grid, block, arguments) on the current device. CuPy caches it on disk."""
    module = compile_with_cache(HEADERS + source.code, OPTIONS, prepend_cupy_headers=False)
    launch: Callable[..., None] = module.get_function(source.name)
    return launch


def _define(function: Any, name: str, attributes: str, types: list[Any], generated: Any) -> Any:
    """Add the function's C++ to `generated`, and return the type of its result."""
    text = textwrap.dedent(inspect.getsource(function))
    tree: Any = ast.parse(text).body[0]
    tree.decorator_list = []
    # A suffix keeps a variable such as `long` or `floor` from meaning something else in C++.
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.arg += "_"
        elif isinstance(node, ast.Name) and node.id in function.__code__.co_varnames:
            node.id += "_"
    known = vars(builtins) | function.__globals__
    names = {word: _meaning(known[word]) for word in function.__code__.co_names if word in known}
    code, scope = _compile._transpile_function(
        tree, name, attributes, "cuda", names | _LOOPS, types, None, generated, source=text
    )
    generated.add_code(code)
    return scope.ret_type


def _meaning(value: Any) -> Any:
    for word, meaning in _DIALECT.items():
        if value is _WORDS[word]:
            return meaning
    return _Builtin(partial(_call, value.py_func)) if is_jitted(value) else value


class _Builtin(BuiltinFunc):  # type: ignore[misc]
    def __init__(self, call: Callable[..., Any]) -> None:
        self.call = call


def _call(helper: Any, scope: Any, *arguments: Any) -> Any:
    values = [Data.init(argument, scope) for argument in arguments]
    types, defined = [value.ctype for value in values], scope.generated.device_function
    key = helper, *map(str, types)
    if key not in defined:
        name = f"{helper.__name__}_{len(defined)}"
        defined[key] = None  # reserves the number
        inline = "__device__ __forceinline__"
        defined[key] = name, _define(helper, name, inline, types, scope.generated)
    name, result = defined[key]
    return Data(f"{name}({', '.join(value.code for value in values)})", result)


def _cast(value: Any, ctype: Any, scope: Any) -> Any:
    return Data.init(_compile._astype_scalar(value, ctype, "unsafe", scope), scope)


def _range(scope: Any, *arguments: Any) -> Any:
    """Every counter has 32 bits, so that one name can serve loops with differently typed bounds."""
    bounds = [Constant(0), *arguments] if len(arguments) == 1 else [*arguments]
    start, stop, step = [*bounds, Constant(1)][:3]
    rises = bool(step.obj >= 0) if isinstance(step, Constant) else None
    return Range(*(_cast(bound, _INT, scope) for bound in (start, stop, step)), _INT, rises)


def _shared_range(first: str, step: str) -> _Builtin:
    """A range of which this block or thread takes element `first`, and then each `step`-th."""

    def call(scope: Any, *arguments: Any) -> Any:
        whole = _range(scope, *arguments)
        start = Data(f"{whole.start.code} + {first}", _INT)
        return Range(start, whole.stop, Data(step, _INT), _INT, True)

    return _Builtin(call)


def _expression(template: str, ctype: Any) -> _Builtin:
    def call(scope: Any, *arguments: Any) -> Any:
        return Data(template.format(*(Data.init(a, scope).code for a in arguments)), ctype)

    return _Builtin(call)


def _atomic(function: str) -> _Builtin:
    def call(scope: Any, array: Any, index: Any, value: Any) -> Any:
        target = _compile._indexing(array, index, scope)
        # CUDA has no signed 64-bit addition, and the unsigned one gives the same bits.
        wide = function == "atomicAdd" and target.ctype.dtype == np.int64
        word = _cuda_types.uint64 if wide else target.ctype
        operand = _cast(_cast(value, target.ctype, scope), word, scope).code
        code = f"(({target.ctype}){function}(({word}*)&{target.code}, {operand}))"
        return Data(code, target.ctype)

    return _Builtin(call)


def _fold(combined: str, start: str, count: str = _LANES) -> _Builtin:
    """`combined` joins `a` and `b`, and `start` is a value that changes no result."""

    def call(scope: Any, argument: Any) -> Any:
        value = Data.init(argument, scope)
        kind = value.ctype
        combine = f"[]({kind} a, {kind} b) {{ return ({kind})({combined}); }}"
        body = f"return fold<{kind}>(own, {start}, {count}, {combine});"
        return Data(f"[]({kind} own) {{ {body} }}({value.code})", kind)

    return _Builtin(call)


_WORDS = vars(language) | vars(collectives)
_DIALECT = {
    "lane": _expression(_LANE, _INT),
    "lane_count": _expression(_LANES, _INT),
    "lane_sum": _fold("a + b", "0"),
    "lane_min": _fold("min(a, b)", "own"),
    "lane_max": _fold("max(a, b)", "own"),
    "sum_before": _fold("a + b", "0", _LANE),
    "lane_raise": _atomic("atomicMax"),
    "at": _Builtin(lambda _scope, index: index),
    "lanes": _shared_range(_LANE, _LANES),
    "barrier": _expression("__syncthreads()", _cuda_types.void),
    "leader": _expression("(threadIdx.x == 0)", _cuda_types.bool_),
    "any_lane": _expression("(__syncthreads_or(({}) != 0) != 0)", _cuda_types.bool_),
    "workspace": _Builtin(lambda _scope, _start, row: row),
    "lowest_bit": _expression("(__ffsll({}) - 1)", _INT),
    "prefetch": _expression("(void)0", _cuda_types.void),
    "lane_add": _atomic("atomicAdd"),
    "atomic_add": _atomic("atomicAdd"),
    "atomic_min": _atomic("atomicMin"),
    "atomic_max": _atomic("atomicMax"),
    **{name: getattr(cupy, name) for name in ("floor", "sqrt", "exp", "log")},
}
# On the CPU these are one object, so only their names tell them apart.
_LOOPS = {
    "range": _Builtin(_range),
    "rows": _shared_range(_BLOCK, _BLOCKS),
    "wide_rows": _shared_range(_BLOCK, _BLOCKS),
    "team_rows": _shared_range(_BLOCK, _BLOCKS),
    "items": _shared_range(f"{_BLOCK} * {_LANES} + {_LANE}", f"{_BLOCKS} * {_LANES}"),
}
