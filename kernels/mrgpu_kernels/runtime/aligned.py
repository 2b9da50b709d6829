"""Host arrays that start on a cache line, so that no vector load straddles two."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

CACHE_LINE = 64
"""Bytes."""


def aligned(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """As `np.empty`."""
    count = math.prod(shape) if isinstance(shape, tuple) else shape
    spare = np.empty(count * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, spare, -spare.ctypes.data % CACHE_LINE)
