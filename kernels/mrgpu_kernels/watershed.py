"""Marker-controlled watershed, as the minimum spanning forest rooted in the markers.

Edges join 4-neighbors inside the mask, and are ordered by (higher endpoint, lower endpoint,
scrambled index), which makes the forest unique (Cousty et al., IEEE TPAMI 31(8):1362, 2009). The
edge from pixel p to its right has index 2p, and the one below it 2p + 1. Scrambling keeps plateaus
from draining in raster order. Boruvka's rounds build the forest; the first is tobogganing.

A component is named by one of its pixels or, once it has reached a marker, by minus that label.
"""

import numpy as np

from mrgpu_kernels.backend import Backend
from mrgpu_kernels.language import (
    Array,
    at,
    atomic_min,
    barrier,
    helper,
    i32,
    i64,
    kernel,
    lane_add,
    lanes,
    leader,
    rows,
)

SCRAMBLE = 1327217885
"""Odd, and near 2**31 over the golden ratio: index * SCRAMBLE mod 2**31 is a permutation."""

_NO_EDGE = np.iinfo(np.int64).max
_ROUNDS_PER_CHECK = 3  # A round with no edges left costs less than asking a GPU whether any are.


def watershed(backend: Backend, relief: Array, markers: Array, mask: Array) -> Array:
    """Grow int32 `markers` over the uint16 `relief`. Pixels that no marker can reach get 0."""
    height, width = relief.shape
    flat = relief.reshape(-1)
    link, component = (backend.empty(height * width, np.int32) for _ in range(2))
    best = backend.empty(height * width, np.int64)
    # Each row lists its edges that still join two components.
    edges, kept = (backend.empty((height, 2 * width), np.int32) for _ in range(2))
    counts, left = backend.zeros(height, np.int32), backend.empty(height, np.int32)
    backend.run(_descend, height, relief, markers, mask, link)
    backend.run(_settle, height, width, link, component, best)
    backend.run(_list_edges, height, mask, component, edges, counts)
    while backend.download(counts).any():  # Host synchronization.
        for _ in range(_ROUNDS_PER_CHECK):
            backend.run(_offer, height, flat, edges, counts, kept, left, component, link, best)
            backend.run(_hook, height, flat, kept, left, component, link, best)
            edges, kept, counts, left = kept, edges, left, counts
    backend.run(_finish, height, width, link, component)
    return component.reshape(height, width)


@helper
def _rank(a: int, b: int, edge: int) -> int:
    scrambled = (i64(edge) * SCRAMBLE) & 0x7FFFFFFF
    return i64((i64(max(a, b)) << 47) | (i64(min(a, b)) << 31) | scrambled)


@helper
def _ends(edge: int, edges: Array) -> tuple[int, int]:
    width = i32(edges.shape[1]) >> 1
    return i32(edge >> 1), i32((edge >> 1) + 1 + (edge & 1) * (width - 1))


@helper
def _find(link: Array, start: int) -> int:
    name = i32(start)
    while name >= 0 and link[at(name)] != name:
        name = link[at(name)]
    return name


@helper
def _rank_toward(relief: Array, mask: Array, y: int, x: int, v: int, u: int, edge: int) -> int:
    rank = _rank(relief[at(y), at(x)], relief[at(v), at(u)], edge)
    return rank if mask[at(v), at(u)] != 0 else i64(_NO_EDGE)


@helper
def _downhill(
    relief: Array, markers: Array, mask: Array, y: int, x: int, left: int, right: int
) -> int:
    """Where pixel (y, x) points. At the frame's edge, `left` or `right` is `x` itself."""
    width = i32(relief.shape[1])
    up, down = max(y - 1, 0), min(y + 1, i32(relief.shape[0]) - 1)
    pixel = y * width + x
    none = i64(_NO_EDGE)
    west = _rank_toward(relief, mask, y, x, y, left, 2 * pixel - 2)
    east = _rank_toward(relief, mask, y, x, y, right, 2 * pixel)
    north = _rank_toward(relief, mask, y, x, up, x, 2 * (pixel - width) + 1)
    south = _rank_toward(relief, mask, y, x, down, x, 2 * pixel + 1)
    west, east = (west if left != x else none), (east if right != x else none)
    north, south = (north if up != y else none), (south if down != y else none)
    lowest = min(west, east, north, south)
    target = pixel - 1 if lowest == west else pixel + 1
    target = pixel - width if lowest == north else target
    target = pixel + width if lowest == south else target
    target = pixel if lowest == none else target
    marker = markers[at(y), at(x)]
    target = -marker if marker != 0 else target
    return i32(target if mask[at(y), at(x)] != 0 else pixel)


@kernel
def _descend(
    start: int, stop: int, relief: Array, markers: Array, mask: Array, link: Array
) -> None:
    width = i32(relief.shape[1])
    last = width - 1
    for y in rows(start, stop):
        for x in lanes(width - 2):
            link[at(y * width + x + 1)] = _downhill(relief, markers, mask, y, x + 1, x, x + 2)
        if leader():
            link[y * width] = _downhill(relief, markers, mask, y, 0, 0, min(1, last))
            link[y * width + last] = _downhill(
                relief, markers, mask, y, last, max(last - 1, 0), last
            )


@kernel
def _settle(start: int, stop: int, width: int, link: Array, component: Array, best: Array) -> None:
    """Follow each pixel to a marker, or to the pair that point at each other."""
    for y in rows(start, stop):
        for x in lanes(width):
            pixel = i32(y * width + x)
            here, name = pixel, link[at(pixel)]
            while name >= 0:
                beyond = link[at(name)]
                if beyond == here or beyond == name:
                    name = min(here, name) if beyond == here else name
                    break
                here, name = name, beyond
            # The shortcut spares later pixels the walk, and breaks the pair's cycle at its root.
            link[at(pixel)] = name
            component[at(pixel)] = name
            if name == pixel:
                best[at(pixel)] = _NO_EDGE


@helper
def _open(a: int, b: int) -> int:
    """1 if an edge between these components could still join the forest."""
    return i32(i32(a != b) & i32(max(a, b) >= 0))


@kernel
def _list_edges(
    start: int, stop: int, mask: Array, component: Array, edges: Array, counts: Array
) -> None:
    height, width = i32(mask.shape[0]), i32(mask.shape[1])
    for y in rows(start, stop):
        for x in lanes(width):
            if mask[y, x] != 0:
                pixel = y * width + x
                name = component[at(pixel)]
                if x + 1 < width and mask[y, x + 1] != 0 and _open(name, component[at(pixel + 1)]):
                    edges[y, at(lane_add(counts, y, 1))] = 2 * pixel
                below = pixel + width
                if y + 1 < height and mask[y + 1, x] != 0 and _open(name, component[at(below)]):
                    edges[y, at(lane_add(counts, y, 1))] = 2 * pixel + 1


@helper
def _bid(best: Array, name: int, rank: int) -> None:
    if name >= 0 and rank < best[at(name)]:
        atomic_min(best, name, rank)


@kernel
def _offer(
    start: int,
    stop: int,
    relief: Array,
    edges: Array,
    counts: Array,
    kept: Array,
    left: Array,
    component: Array,
    link: Array,
    best: Array,
) -> None:
    """Drop edges that have closed, and find each unmarked component's lowest open one."""
    for y in rows(start, stop):
        if leader():
            left[y] = 0
        barrier()
        for i in lanes(counts[y]):
            edge = edges[y, i]
            p, q = _ends(edge, edges)
            a, b = _find(link, component[at(p)]), _find(link, component[at(q)])
            component[at(p)], component[at(q)] = a, b
            if _open(a, b):
                kept[y, at(lane_add(left, y, 1))] = edge
                rank = _rank(relief[at(p)], relief[at(q)], edge)
                _bid(best, a, rank)
                _bid(best, b, rank)


@kernel
def _hook(
    start: int,
    stop: int,
    relief: Array,
    edges: Array,
    counts: Array,
    component: Array,
    link: Array,
    best: Array,
) -> None:
    for y in rows(start, stop):
        for i in lanes(counts[y]):
            edge = edges[y, i]
            p, q = _ends(edge, edges)
            a, b = component[at(p)], component[at(q)]
            low, high = min(a, b), max(a, b)
            rank = _rank(relief[at(p)], relief[at(q)], edge)
            low_chose = low >= 0 and best[at(low)] == rank
            if best[at(high)] == rank:
                link[at(high)] = low
                if low_chose:  # Both chose this edge, and `low` lives on to bid again.
                    best[at(low)] = _NO_EDGE
            elif low_chose:
                link[at(low)] = high


@kernel
def _finish(start: int, stop: int, width: int, link: Array, component: Array) -> None:
    for y in rows(start, stop):
        previous, found = i32(-1), i32(-1)
        for x in lanes(width):
            name = component[at(y * width + x)]
            if name != previous:
                previous, found = name, _find(link, name)
            component[at(y * width + x)] = max(-found, 0)
