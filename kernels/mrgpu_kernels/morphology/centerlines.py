"""Thinning a mask to centerlines, cutting those into pieces, and sharing the mask out among them.

Masks are sparse, so the kernels visit a list of their `pixels`, flat indices in any order.
"""

from functools import lru_cache

import numpy as np

from mrgpu_kernels.measure.regions import group
from mrgpu_kernels.morphology.labelling import label
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, at, f32, helper, i32, items, kernel, sqrt, u8

REACH = 20
"""Pixels from a centerline to the furthest that it can claim."""

_KEPT = 255
_PASSES_PER_CHECK = 8


def list_pixels(backend: Backend, mask: Array) -> Array:
    """The flat indices of the ones in a uint8 0/1 mask."""
    regions = group(backend, mask, 1)
    return regions.pixels[: int(backend.download(regions.ends)[1])]  # Host synchronization.


def thin(backend: Backend, pixels: Array, shape: tuple[int, int]) -> Array:
    """The uint8 0/1 skeleton (Guo and Hall, Commun ACM 32:359, 1989, algorithm A1).

    Peeling stops after 124 layers, so a region over twice as thick keeps a solid core.
    """
    count, width = pixels.shape[0], shape[1]
    # Each pixel holds the pass that removed it, so a pass can write where others still read.
    lives = backend.zeros(shape[0] * width, np.uint8)
    removed = backend.zeros(_KEPT, np.uint8)
    backend.run(_fill, count, pixels, lives)
    for turn in range(1, _KEPT - _KEPT % _PASSES_PER_CHECK + 1):
        backend.run(
            _peel, count, pixels, width, _removable(backend, turn % 2), turn, lives, removed
        )
        if turn % _PASSES_PER_CHECK == 0 and not backend.download(removed)[turn - 1 :].any():
            break  # Host synchronization.
    backend.run(_keep_survivors, count, pixels, lives)
    return lives.reshape(shape)


def cut(
    backend: Backend, pixels: Array, skeleton: Array, shortest: int, usual: int
) -> tuple[Array, int]:
    """int32 labels of the skeleton's pieces, and their count.

    Pixels with three or more neighbors are junctions, and belong to no piece. Each path between
    them is dropped if it has under `shortest` pixels, and otherwise cut into equal pieces of about
    `usual`. A closed ring has no end to start from, and is dropped.
    """
    count, width = pixels.shape[0], skeleton.shape[1]
    paths, pieces = (backend.zeros(skeleton.shape[0] * width, np.uint8) for _ in range(2))
    backend.run(_drop_junctions, count, pixels, width, skeleton.reshape(-1), paths)
    backend.run(_walk, count, pixels, width, paths, shortest, usual, pieces)
    return label(backend, pieces.reshape(skeleton.shape))


def claim(backend: Backend, pixels: Array, mask: Array, lines: Array) -> tuple[Array, Array]:
    """For each of `pixels`, the nearest of the labelled `lines` within `REACH`, and its distance.

    Ties go to the first in raster order. A pixel stays unclaimed if the straight way there leaves
    the `mask`. Both results are planes, int32 and float32, and 0 elsewhere.
    """
    labels, distances = (backend.zeros(lines.shape, dtype) for dtype in (np.int32, np.float32))
    steps = _by_distance(backend)
    backend.run(_claim, pixels.shape[0], pixels, mask, lines, steps, labels, distances)
    return labels, distances


def split_zones(
    backend: Backend, pixels: Array, labels: Array, distances: Array, limits: Array
) -> Array:
    """Label n becomes 2n - 1 up to a distance of `limits[n - 1]`, and 2n beyond it."""
    zones = backend.zeros(labels.shape, np.int32)
    flat = (plane.reshape(-1) for plane in (labels, distances, zones))
    backend.run(_split_zones, pixels.shape[0], pixels, limits, *flat)
    return zones


@lru_cache(maxsize=16)
def _removable(backend: Backend, odd: int) -> Array:
    """Whether a pass removes a pixel, for each `_neighbors` code."""
    x = (np.arange(256)[:, None] >> np.arange(8)) & 1 > 0
    x = x if odd else np.roll(x, 4, axis=1)
    sides, corners, next_sides = x[:, ::2], x[:, 1::2], np.roll(x, -2, axis=1)[:, ::2]
    one_run = (~sides & (corners | next_sides)).sum(axis=1) == 1
    weight = np.minimum((sides | corners).sum(axis=1), (corners | next_sides).sum(axis=1))
    facing = ~((x[:, 1] | x[:, 2] | ~x[:, 7]) & x[:, 0])
    return backend.upload((one_run & (weight >= 2) & (weight <= 3) & facing).astype(np.uint8))


@lru_cache(maxsize=8)
def _by_distance(backend: Backend) -> Array:
    """(n, 2) steps down and right, nearest first."""
    steps = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1).T
    squares = (steps**2).sum(axis=1)
    order = np.argsort(squares, kind="stable")[: (squares <= REACH**2).sum()]
    return backend.upload(steps[order].astype(np.int32))


@helper
def _bit(plane: Array, pixel: int, inside: bool, least: int, bit: int) -> int:
    return i32(bit) if inside and plane[at(pixel)] >= least else i32(0)


@helper
def _neighbors(plane: Array, pixel: int, width: int, least: int) -> int:
    """A bit for each neighbor that holds `least` or more, anticlockwise from the right."""
    x = i32(pixel) % i32(width)
    left, right = x > 0, x < width - 1
    up, down = pixel >= width, pixel + width < i32(plane.shape[0])
    return i32(
        _bit(plane, pixel + 1, right, least, 1)
        | _bit(plane, pixel - width + 1, up and right, least, 2)
        | _bit(plane, pixel - width, up, least, 4)
        | _bit(plane, pixel - width - 1, up and left, least, 8)
        | _bit(plane, pixel - 1, left, least, 16)
        | _bit(plane, pixel + width - 1, down and left, least, 32)
        | _bit(plane, pixel + width, down, least, 64)
        | _bit(plane, pixel + width + 1, down and right, least, 128)
    )


@helper
def _without_lowest(bits: int) -> int:
    return i32(bits & (bits - 1))


@helper
def _toward(pixel: int, width: int, bit: int) -> int:
    """The neighbor that one bit of a `_neighbors` code stands for."""
    right = i32((bit & 131) != 0) - i32((bit & 56) != 0)
    down = i32((bit & 224) != 0) - i32((bit & 14) != 0)
    return i32(pixel + down * width + right)


@helper
def _onward(paths: Array, pixel: int, previous: int, width: int) -> int:
    """The next pixel of a path, or -1 at its end."""
    bits = _neighbors(paths, pixel, width, 1)
    other = _without_lowest(bits)
    step = _toward(pixel, width, bits ^ other)
    step = _toward(pixel, width, other) if step == previous else step
    return i32(-1) if step == pixel else step


@helper
def _in_sight(mask: Array, y: int, x: int, down: int, right: int) -> bool:
    count = i32(max(down, -down, right, -right))
    inside = i32(1)
    for k in range(1, count):
        v = (2 * (y * count + k * down) + count) // (2 * count)
        u = (2 * (x * count + k * right) + count) // (2 * count)
        inside &= i32(mask[at(v), at(u)])
    return inside != 0


@kernel
def _fill(start: int, stop: int, pixels: Array, lives: Array) -> None:
    for k in items(start, stop):
        lives[at(pixels[k])] = u8(_KEPT)


@kernel
def _peel(
    start: int,
    stop: int,
    pixels: Array,
    width: int,
    removable: Array,
    turn: int,
    lives: Array,
    removed: Array,
) -> None:
    for k in items(start, stop):
        pixel = pixels[k]
        if lives[at(pixel)] == _KEPT and removable[_neighbors(lives, pixel, width, turn)] != 0:
            lives[at(pixel)] = u8(turn)
            removed[turn] = u8(1)


@kernel
def _keep_survivors(start: int, stop: int, pixels: Array, lives: Array) -> None:
    for k in items(start, stop):
        lives[at(pixels[k])] = u8(lives[at(pixels[k])] == _KEPT)


@kernel
def _drop_junctions(
    start: int, stop: int, pixels: Array, width: int, skeleton: Array, paths: Array
) -> None:
    for k in items(start, stop):
        pixel = pixels[k]
        if skeleton[at(pixel)] != 0:
            bits = _neighbors(skeleton, pixel, width, 1)
            paths[at(pixel)] = u8(_without_lowest(_without_lowest(bits)) == 0)


@kernel
def _walk(
    start: int,
    stop: int,
    pixels: Array,
    width: int,
    paths: Array,
    shortest: int,
    usual: int,
    pieces: Array,
) -> None:
    """From the earlier end of each path, mark its pieces 1 and 2 in turn."""
    for k in items(start, stop):
        first = i32(pixels[k])
        if paths[at(first)] == 0 or _without_lowest(_neighbors(paths, first, width, 1)) != 0:
            continue
        length, previous, pixel = i32(0), i32(-1), first
        while pixel >= 0:
            length, previous, pixel = i32(length + 1), pixel, _onward(paths, pixel, previous, width)
        if length < shortest or previous < first:
            continue
        parts = max((length + usual // 2) // usual, 1)
        previous, pixel = i32(-1), first
        for step in range(length):
            pieces[at(pixel)] = u8(1 + (step * parts // length & 1))
            previous, pixel = pixel, _onward(paths, pixel, previous, width)


@kernel
def _claim(
    start: int,
    stop: int,
    pixels: Array,
    mask: Array,
    lines: Array,
    steps: Array,
    labels: Array,
    distances: Array,
) -> None:
    height, width = i32(lines.shape[0]), i32(lines.shape[1])
    for k in items(start, stop):
        y, x = i32(pixels[k] // width), i32(pixels[k] % width)
        for s in range(i32(steps.shape[0])):
            down, right = steps[s, 0], steps[s, 1]
            v, u = y + down, x + right
            if v >= 0 and v < height and u >= 0 and u < width and lines[at(v), at(u)] != 0:
                if _in_sight(mask, y, x, down, right):
                    labels[y, x] = lines[at(v), at(u)]
                    distances[y, x] = sqrt(f32(down * down + right * right))
                break


@kernel
def _split_zones(
    start: int,
    stop: int,
    pixels: Array,
    limits: Array,
    labels: Array,
    distances: Array,
    zones: Array,
) -> None:
    for k in items(start, stop):
        pixel = at(pixels[k])
        if labels[pixel] != 0:
            zones[pixel] = 2 * labels[pixel] - i32(distances[pixel] <= limits[labels[pixel] - 1])
