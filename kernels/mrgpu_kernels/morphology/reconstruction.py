"""Greyscale reconstruction of uint8 planes (Vincent, IEEE TIP 2(2):176, 1993), 8-connected.

Reconstruction has one fixed point, so sweeps may run in any order, and may race: a stale read
only delays a rise until the next round.
"""

import numpy as np

from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import (
    Array,
    any_lane,
    at,
    helper,
    i32,
    items,
    kernel,
    lanes,
    leader,
    rows,
    u8,
)

_BAND = 128  # rows that one worker sweeps down and up
_SPAN = 64
_ROUNDS_PER_CHECK = 4


def reconstruct(backend: Backend, seed: Array, limit: Array) -> Array:
    """Dilate `seed` under `limit` until nothing changes. `seed` is overwritten and returned."""
    height = limit.shape[0]
    # The round in which each row last rose. Rows that have come to rest cost nothing.
    changed = backend.zeros(height, np.int32)
    turn = -1
    while True:
        for _ in range(_ROUNDS_PER_CHECK):
            turn += 1
            # Across goes first: it is far cheaper, and leaves less to carry along.
            backend.run(_sweep_across, -(-height // _BAND), seed, limit, changed, turn)
            backend.run(_sweep_along, height, seed, limit, changed, turn)
        if backend.download(changed).max() < turn:  # Host synchronization.
            return seed


def open_and_invert(backend: Backend, image: Array) -> Array:
    """255 minus the opening by reconstruction with the disc of radius 1.

    Applied twice, this is the opening followed by the closing.
    """
    eroded = backend.empty(image.shape, np.uint8)
    backend.run(_erode, image.shape[0], image, eroded)
    opened = reconstruct(backend, eroded, image)
    backend.run(_invert, image.shape[0], opened)
    return opened


def peaks(backend: Backend, image: Array, height: int) -> Array:
    """0/1 mask of the regional maxima that stand `height` or more above every way to higher ground.

    A maximum lower than `height` is none.
    """
    seed = backend.empty(image.shape, np.uint8)
    backend.run(_lower, image.shape[0], image, height, seed)
    backend.run(_keep_full_domes, image.shape[0], image, height, reconstruct(backend, seed, image))
    return seed


@helper
def _carry(line: Array, ceiling: Array, first: int, count: int, step: int) -> None:
    """Carry levels along `count` pixels from `first`, to the right if `step` is 1, else left."""
    # Carrying is serial, so a vectorized look first tells whether anything would rise.
    rises = u8(0)
    for i in range(count):
        own = line[at(first + i)]
        raised = max(own, min(line[at(first + i - step)], ceiling[at(first + i)]))
        rises = u8(rises | (raised ^ own))
    if rises != 0:
        x = i32(first if step == 1 else first + count - 1)
        level = line[at(x - step)]
        for _ in range(count):
            level = min(max(level, line[at(x)]), ceiling[at(x)])
            line[at(x)] = level
            x += step


@kernel
def _sweep_along(
    start: int, stop: int, seed: Array, limit: Array, changed: Array, turn: int
) -> None:
    last = i32(seed.shape[1]) - 1
    whole = last - last % _SPAN
    for y in items(start, stop):
        if changed[y] >= turn:
            line, ceiling = seed[y], limit[y]
            for x in range(0, whole, _SPAN):
                _carry(line, ceiling, x + 1, _SPAN, 1)
            _carry(line, ceiling, whole + 1, last - whole, 1)
            _carry(line, ceiling, whole, last - whole, -1)
            for x in range(whole - _SPAN, -1, -_SPAN):
                _carry(line, ceiling, x, _SPAN, -1)


@helper
def _rise_to(line: Array, ceiling: Array, x: int, level: int) -> int:
    old = line[at(x)]
    line[at(x)] = max(old, min(level, ceiling[at(x)]))
    return u8(line[at(x)] ^ old)


@helper
def _spread(seed: Array, limit: Array, changed: Array, turn: int, source: int, y: int) -> None:
    """Raise row `y` from the row next to it, if that one rose in this round or the last."""
    if any_lane(changed[source] >= turn - 1):
        near, line, ceiling = seed[source], seed[y], limit[y]
        last = i32(seed.shape[1]) - 1
        rose = u8(0)
        for x in lanes(last - 1):
            level = max(near[x], near[at(x + 1)], near[at(x + 2)])
            rose = u8(rose | _rise_to(line, ceiling, x + 1, level))
        if leader():
            rose = u8(rose | _rise_to(line, ceiling, 0, max(near[0], near[min(1, last)])))
            rose = u8(rose | _rise_to(line, ceiling, last, max(near[last], near[max(last - 1, 0)])))
        if any_lane(rose):
            changed[y] = turn


@kernel
def _sweep_across(
    start: int, stop: int, seed: Array, limit: Array, changed: Array, turn: int
) -> None:
    height = i32(seed.shape[0])
    for band in rows(start, stop):
        top, bottom = band * _BAND, min((band + 1) * _BAND, height)
        for y in range(max(top, 1), bottom):
            _spread(seed, limit, changed, turn, y - 1, y)
        for y in range(min(bottom, height - 1) - 1, top - 1, -1):
            _spread(seed, limit, changed, turn, y + 1, y)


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
