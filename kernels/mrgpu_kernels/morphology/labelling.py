"""Connected components by a lock-free union-find (Komura, Comput Phys Commun 194:54, 2015)."""

import numpy as np

from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import (
    Array,
    at,
    atomic_min,
    helper,
    i32,
    items,
    kernel,
    lane_add,
    lanes,
    leader,
    rows,
)


def label(backend: Backend, image: Array) -> tuple[Array, int]:
    """Number the 8-connected regions of equal nonzero value, and count them.

    Numbers are int32, from 1, in the raster order of each region's first pixel.
    """
    height, width = image.shape
    parent = backend.empty(height * width, np.int32)
    roots = backend.empty(height, np.int32)
    labels = backend.zeros(image.shape, np.int32)
    backend.run(_start, height, image, parent, roots)
    backend.run(_join, height, image, parent)
    backend.run(_count_roots, height, image, parent, roots)
    totals = backend.cumsum(roots)
    backend.run(_number_roots, height, image, parent, roots, totals, labels)
    backend.run(_copy_from_roots, height, image, parent, labels.reshape(-1))
    return labels, int(backend.download(totals)[-1])  # Host synchronization.


@helper
def _root(parent: Array, pixel: int) -> int:
    root = i32(pixel)
    while parent[at(root)] != root:
        root = parent[at(root)]
    return root


@helper
def _unite(parent: Array, first: int, second: int) -> None:
    a, b = _root(parent, first), _root(parent, second)
    while a != b:
        low, high = min(a, b), max(a, b)
        # If another thread hooked `high` first, what it was hooked to must be joined too.
        previous = atomic_min(parent, high, low)
        if previous == high:
            break
        a, b = _root(parent, previous), _root(parent, low)
    atomic_min(parent, first, min(a, b))


@kernel
def _start(start: int, stop: int, image: Array, parent: Array, roots: Array) -> None:
    width = i32(image.shape[1])
    for y in rows(start, stop):
        if leader():
            roots[y] = 0
        for x in lanes(width):
            parent[at(y * width + x)] = y * width + x


@kernel
def _join(start: int, stop: int, image: Array, parent: Array) -> None:
    width = i32(image.shape[1])
    for y in rows(start, stop):
        for x in lanes(width):
            value = image[y, x]
            if value != 0:
                pixel = y * width + x
                # A pixel above already touches the other three earlier neighbors.
                if y > 0 and image[y - 1, x] == value:
                    _unite(parent, pixel, pixel - width)
                    continue
                if x > 0 and image[y, x - 1] == value:
                    _unite(parent, pixel, pixel - 1)
                elif x > 0 and y > 0 and image[y - 1, x - 1] == value:
                    _unite(parent, pixel, pixel - width - 1)
                if x + 1 < width and y > 0 and image[y - 1, x + 1] == value:
                    _unite(parent, pixel, pixel - width + 1)


@helper
def _is_root(image: Array, parent: Array, y: int, x: int) -> int:
    pixel = y * i32(image.shape[1]) + x
    return i32(i32(image[y, x] != 0) & i32(parent[at(pixel)] == pixel))


@kernel
def _count_roots(start: int, stop: int, image: Array, parent: Array, roots: Array) -> None:
    for y in rows(start, stop):
        found = i32(0)
        for x in lanes(image.shape[1]):
            found += _is_root(image, parent, y, x)
        lane_add(roots, y, found)


@kernel
def _number_roots(
    start: int, stop: int, image: Array, parent: Array, roots: Array, totals: Array, labels: Array
) -> None:
    for y in items(start, stop):
        number = totals[y] - roots[y]
        x = i32(0)
        while number < totals[y]:
            if _is_root(image, parent, y, x):
                number += 1
                labels[y, x] = number
            x += 1


@kernel
def _copy_from_roots(start: int, stop: int, image: Array, parent: Array, labels: Array) -> None:
    width = i32(image.shape[1])
    for y in rows(start, stop):
        for x in lanes(width):
            if image[y, x] != 0:
                labels[at(y * width + x)] = labels[at(_root(parent, y * width + x))]
