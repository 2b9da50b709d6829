"""Greyscale reconstruction of uint8 planes (Vincent, IEEE TIP 2(2):176, 1993), 8-connected.

Reconstruction has one fixed point, so tiles may reach theirs in any order. Each works on a copy of
itself and of the ring around it, and asks for a neighbor's next turn if a pixel of that ring rose.
After a few rounds over all tiles at once, one worker finishes what is left, so the host never has
to ask whether anything is.
"""

import numpy as np

from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.collectives import lane, lane_count, wide_rows
from mrgpu_kernels.runtime.language import (
    Array,
    any_lane,
    at,
    barrier,
    helper,
    i32,
    i64,
    kernel,
    lane_add,
    lanes,
    leader,
    rows,
    u8,
    workspace,
)

_WIDTH, _HEIGHT = 32, 26  # of a tile
# The copy is flat, so that a step is one loop. Zeros part its rows, and lie before and after it.
_STRIDE = _WIDTH + 4
_SIZE = -(-_STRIDE * (_HEIGHT + 2) // 64) * 64
_MARGIN = 64 * (_STRIDE // 64 + 1)


def reconstruct(backend: Backend, seed: Array, limit: Array, reach: int = 64) -> Array:
    """Dilate `seed` under `limit` until nothing changes. `seed` is overwritten and returned.

    `reach`, the pixels that levels commonly travel, changes only the speed on a GPU.
    """
    height, width = limit.shape
    down, across = -(-height // _HEIGHT), -(-width // _WIDTH)
    due = backend.zeros((down, across), np.int32)  # the last round that each tile is wanted in
    copies = backend.empty((down * across, 3, _SIZE + 2 * _MARGIN), np.uint8)
    rounds = 1 + reach // _WIDTH
    for turn in range(rounds):
        backend.run(_settle_tiles, down * across, seed, limit, due, turn, copies)
    queue = backend.empty(down * across + 1, np.int32)
    backend.run(_settle_rest, 1, seed, limit, due, rounds, copies[0], queue)
    return seed


def open_and_invert(backend: Backend, image: Array) -> Array:
    """255 minus the opening by reconstruction with the disc of radius 1.

    Applied twice, this is the opening followed by the closing.
    """
    eroded = backend.empty(image.shape, np.uint8)
    backend.run(_erode, image.shape[0], image, eroded)
    opened = reconstruct(backend, eroded, image, max(image.shape) // 16)
    backend.run(_invert, image.shape[0], opened)
    return opened


def peaks(backend: Backend, image: Array, height: int, reach: int = 64) -> Array:
    """0/1 mask of the regional maxima that stand `height` or more above every way to higher ground.

    A maximum lower than `height` is none. `reach` is that of `reconstruct`.
    """
    seed = backend.empty(image.shape, np.uint8)
    backend.run(_lower, image.shape[0], image, height, seed)
    reconstruct(backend, seed, image, reach)
    backend.run(_keep_full_domes, image.shape[0], image, height, seed)
    return seed


@helper
def _copy(source: Array, first: int, target: Array, place: int, count: int) -> None:
    """Copy `count` pixels of a row. Up to `_WIDTH` neighboring lanes share them."""
    for u in range(i64(lane() % _WIDTH), i64(min(count, _WIDTH)), min(lane_count(), _WIDTH)):
        target[at(place + u)] = source[at(first + u)]


@helper
def _load(plane: Array, top: int, left: int, copy: Array) -> None:
    height, width = i32(plane.shape[0]), i32(plane.shape[1])
    first, end = max(top - 1, 0), min(top + _HEIGHT + 1, height)
    for y in range(first + lane() // _WIDTH, end, max(lane_count() // _WIDTH, 1)):
        line, place = plane[at(y)], _MARGIN + (y - top + 1) * _STRIDE + 1
        _copy(line, left, copy, place, width - left)
        if lane() % _WIDTH == 0:
            if left > 0:
                copy[at(place - 1)] = line[at(left - 1)]
            if left + _WIDTH < width:
                copy[at(place + _WIDTH)] = line[at(left + _WIDTH)]


@helper
def _highest_of_three(levels: Array, middle: int) -> int:
    return u8(max(levels[at(middle - 1)], levels[at(middle)], levels[at(middle + 1)]))


@helper
def _step(levels: Array, ceiling: Array, out: Array) -> bool:
    """One dilation under the ceiling, and whether it changed anything."""
    rose = u8(0)
    for k in lanes(_SIZE):
        i = k + _MARGIN
        own = levels[at(i)]
        across = max(_highest_of_three(levels, i - _STRIDE), _highest_of_three(levels, i + _STRIDE))
        level = max(own, min(max(across, levels[at(i - 1)], levels[at(i + 1)]), ceiling[at(i)]))
        out[at(i)] = level
        rose = u8(rose | (level ^ own))
    return any_lane(rose)


@helper
def _wake(
    seed: Array, levels: Array, top: int, left: int, v: int, u: int, due: Array, turn: int
) -> None:
    """Ask for the tile that holds this pixel of the ring, if the copy is ahead of it there."""
    level, y, x = levels[at(_MARGIN + (v + 1) * _STRIDE + u + 1)], top + v, left + u
    if level != 0 and level > seed[at(y), at(x)]:  # Beyond the frame, every level is 0.
        due[at(y // _HEIGHT), at(x // _WIDTH)] = turn + 1


@helper
def _settle(seed: Array, limit: Array, due: Array, turn: int, tile: int, copies: Array) -> None:
    top, left = i32(tile // due.shape[1] * _HEIGHT), i32(tile % due.shape[1] * _WIDTH)
    levels, spare, ceiling = copies[0], copies[1], copies[2]
    for k in lanes(_SIZE + 2 * _MARGIN):
        levels[k], spare[k], ceiling[k] = u8(0), u8(0), u8(0)
    barrier()
    _load(seed, top, left, levels)
    _load(limit, top, left, ceiling)
    barrier()
    if not _step(levels, ceiling, spare):
        return
    while _step(spare, ceiling, levels):
        if not _step(levels, ceiling, spare):
            break
    end = min(top + _HEIGHT, i32(seed.shape[0]))
    for y in range(top + lane() // _WIDTH, end, max(lane_count() // _WIDTH, 1)):
        place = _MARGIN + (y - top + 1) * _STRIDE + 1
        _copy(levels, place, seed[at(y)], left, i32(seed.shape[1]) - left)
    for u in lanes(_WIDTH + 2):
        _wake(seed, levels, top, left, i32(-1), i32(u - 1), due, turn)
        _wake(seed, levels, top, left, i32(_HEIGHT), i32(u - 1), due, turn)
    for v in lanes(_HEIGHT):
        _wake(seed, levels, top, left, i32(v), i32(-1), due, turn)
        _wake(seed, levels, top, left, i32(v), i32(_WIDTH), due, turn)


@kernel
def _settle_tiles(
    start: int, stop: int, seed: Array, limit: Array, due: Array, turn: int, copies: Array
) -> None:
    across = i32(due.shape[1])
    for tile in wide_rows(start, stop):
        if any_lane(due[tile // across, tile % across] >= turn):
            _settle(seed, limit, due, turn, tile, copies[workspace(start, tile)])


@kernel
def _settle_rest(
    start: int,
    stop: int,
    seed: Array,
    limit: Array,
    due: Array,
    turn: int,
    copies: Array,
    queue: Array,
) -> None:
    """More rounds, a tile at a time, until none is due. `queue` ends with its length."""
    across, tiles = i32(due.shape[1]), i32(queue.shape[0]) - 1
    for _ in wide_rows(start, stop):
        waiting = i32(1)
        while waiting > 0:
            if leader():
                queue[tiles] = 0
            barrier()
            for tile in lanes(tiles):
                if due[tile // across, tile % across] >= turn:
                    queue[lane_add(queue, tiles, 1)] = tile
            barrier()
            waiting = queue[tiles]
            for k in range(waiting):
                _settle(seed, limit, due, turn, queue[k], copies)
                barrier()
            turn += 1


@kernel
def _erode(start: int, stop: int, image: Array, out: Array) -> None:
    last = i32(image.shape[1]) - 1
    for y in rows(start, stop):
        above, line = image[max(y - 1, 0)], image[y]
        below = image[min(y + 1, i32(image.shape[0]) - 1)]
        for x in lanes(last - 1):
            beside = min(line[x], line[at(x + 2)])
            out[y, at(x + 1)] = min(line[at(x + 1)], above[at(x + 1)], below[at(x + 1)], beside)
        if leader():
            out[y, 0] = min(line[0], above[0], below[0], line[min(1, last)])
            out[y, last] = min(line[last], above[last], below[last], line[max(last - 1, 0)])


@kernel
def _invert(start: int, stop: int, image: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(image.shape[1]):
            image[y, x] = u8(255 - i32(image[y, x]))


@kernel
def _lower(start: int, stop: int, image: Array, height: int, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(image.shape[1]):
            out[y, x] = u8(max(i32(image[y, x]) - height, 0))


@kernel
def _keep_full_domes(start: int, stop: int, image: Array, height: int, floor: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(image.shape[1]):
            floor[y, x] = u8(i32(image[y, x]) - i32(floor[y, x]) == height)
