"""OpenCV's INTER_AREA for RGB, faster, where a picture shrinks by less than half."""

from contextlib import suppress
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray


def can_shrink(image: NDArray[Any], box: tuple[int, int, int, int], size: tuple[int, int]) -> bool:
    is_rgb = image.dtype == np.uint8 and image.shape[2:] == (3,)
    is_inside = box[0] + box[2] <= image.shape[1] and box[1] + box[3] <= image.shape[0]
    return (
        is_rgb
        and is_inside
        and all(3 <= new <= old < 2 * new for old, new in zip(box[2:], size, strict=True))
    )


def shrink(
    image: NDArray[np.uint8],
    box: tuple[int, int, int, int],
    size: tuple[int, int],
    shape: tuple[int, int],
) -> NDArray[np.uint8]:
    """The `box` (left, top, width, height) of an RGB `image`, averaged down to `size` (width,
    height), at the top left of a black picture of `shape` (height, width)."""
    left, top, width, height = box
    rows = np.ascontiguousarray(image).reshape(len(image), -1)[top:]
    rows.flags.writeable = False  # so that one compiled version takes every array
    out = np.zeros((*shape, 3), np.uint8)
    down, across = _taps(height, size[1]), _taps(width, size[0])
    _average(rows, 3 * left, 3 * width, *down, *across, out.reshape(shape[0], -1))
    return out


def _taps(old: int, new: int) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    """For each new pixel, the first of three old ones, and how much of it each covers."""
    edges = np.arange(new + 1) * (old / new)
    first = np.minimum(edges[:-1].astype(np.uint32), old - 3)
    starts = first[:, None] + np.arange(3)
    covered = np.minimum(starts + 1, edges[1:, None]) - np.maximum(starts, edges[:-1, None])
    return first, (np.maximum(covered, 0) * (new / old)).astype(np.float32)


@numba.njit(nogil=True, fastmath={"contract"})  # type: ignore[untyped-decorator]
def _average(
    rows: Any, start: int, length: int, ys: Any, down: Any, xs: Any, across: Any, out: Any
) -> None:
    # Separate passes let the first and last be vectorized. Unsigned indices need no wraparound.
    f32, u64 = np.float32, np.uint64
    row, line = np.empty(length, f32), np.empty(3 * len(xs), f32)
    for y in range(len(ys)):
        a, b, c = rows[ys[y], start:], rows[ys[y] + 1, start:], rows[ys[y] + 2, start:]
        u, v, w = down[y, 0], down[y, 1], down[y, 2]
        for i in range(length):
            row[i] = u * f32(a[i]) + v * f32(b[i]) + w * f32(c[i])
        for x in range(len(xs)):
            u, v, w = across[x, 0], across[x, 1], across[x, 2]
            for channel in range(3):
                j = u64(3) * u64(xs[x]) + u64(channel)
                line[3 * x + channel] = u * row[j] + v * row[j + u64(3)] + w * row[j + u64(6)]
        result = out[y]
        for i in range(len(line)):
            result[i] = np.int32(np.rint(line[i]))


with suppress(RuntimeError):  # With nowhere to write, it is compiled in each run.
    _average.enable_caching()
