"""Marker-controlled watershed, as the minimum spanning forest rooted in the markers.

Edges join 4-neighbors inside the mask, and are ordered by (higher endpoint, lower endpoint,
scrambled index), which makes the forest unique (Cousty et al., IEEE TPAMI 31(8):1362, 2009). The
edge from pixel p to its right has index 2p, and the one below it 2p + 1. Scrambling keeps plateaus
from draining in raster order. Boruvka's rounds build the forest; the first is tobogganing.

A component is named by one of its pixels or, once it has reached a marker, by minus that label.
Each segment of a row lists its edges that still join two components, with their ends' names.
One worker takes the last rounds, when few edges are left, so the host never waits to count them.
"""

import numpy as np

from mrgpu_kernels.morphology.runs import SEGMENT, is_empty, segments
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.collectives import lane, lane_count, wide_rows
from mrgpu_kernels.runtime.language import (
    Array,
    any_lane,
    at,
    atomic_add,
    atomic_min,
    barrier,
    helper,
    i32,
    i64,
    items,
    kernel,
    lanes,
    leader,
    lowest_bit,
    rows,
    u8,
)

SCRAMBLE = 1327217885
"""Odd, and near 2**31 over the golden ratio: index * SCRAMBLE mod 2**31 is a permutation."""

_NO_EDGE = np.iinfo(np.int64).max
_OUTSIDE = np.iinfo(np.int32).min + 1  # the name of what the mask leaves out


def watershed(
    backend: Backend, relief: Array, markers: Array, mask: Array, rounds: int = 0
) -> Array:
    """Grow int32 `markers` over the uint16 `relief`. Pixels that no marker can reach get 0.

    All workers share the first `rounds`. That changes only the speed, and pays for a large mask.
    """
    height, width = relief.shape
    link, best = backend.empty(height * width, np.int32), backend.empty(height * width, np.int64)
    used = backend.empty((height, segments(width)), np.uint8)  # whether a segment meets the mask
    lists, taken = 2 * height * segments(width), backend.empty(1, np.int32)
    # The lists are packed together, so most of their room is never touched.
    firsts, counts = (backend.empty(lists, np.int32) for _ in range(2))
    ends = backend.empty((2 * height * width, 2), np.int32)
    edges = ends, backend.empty(2 * height * width, np.int64), firsts, counts, link, best
    backend.run(_descend, height, relief, markers, mask, used, taken, link)
    backend.run(_settle, height, width, used, link, best)
    backend.run(_list_edges, lists, relief.reshape(-1), width, used, taken, *edges)
    for _ in range(rounds):
        backend.run(_hook_all, lists, *edges)
        backend.run(_offer_all, lists, *edges)
    backend.run(_last_rounds, 1, *edges)
    labels = backend.empty(relief.shape, np.int32)
    backend.run(_finish, height, used, link, labels)
    return labels


@helper
def _rank(a: int, b: int, edge: int) -> int:
    scrambled = (i64(edge) * SCRAMBLE) & 0x7FFFFFFF
    return i64((i64(max(a, b)) << 47) | (i64(min(a, b)) << 31) | scrambled)


@helper
def _hop(link: Array, name: int) -> int:
    """The next name on the way to a component's own, with no branch to mispredict."""
    beyond = link[at(max(name, 0))]
    return i32(beyond if name >= 0 else i32(name))


@helper
def _find(link: Array, start: int) -> int:
    name = _hop(link, _hop(link, start))
    while _hop(link, name) != name:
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
    return i32(target) if mask[at(y), at(x)] != 0 else i32(_OUTSIDE)


@helper
def _span(used: Array, y: int, width: int) -> tuple[int, int]:
    """The first and the end of the columns that hold all of a row's used segments."""
    first, end = i32(width), i32(0)
    for segment in range(i32(used.shape[1])):
        if used[y, segment] != 0:
            first, end = (
                min(first, i32(segment * SEGMENT)),
                i32(min((segment + 1) * SEGMENT, width)),
            )
    return first, end


@kernel
def _descend(
    start: int,
    stop: int,
    relief: Array,
    markers: Array,
    mask: Array,
    used: Array,
    taken: Array,
    link: Array,
) -> None:
    width = i32(relief.shape[1])
    last = width - 1
    for y in rows(start, stop):
        for segment in lanes(used.shape[1]):
            used[y, segment] = u8(not is_empty(mask[y], segment))
        for x in lanes(width):
            link[at(y * width + x)] = _OUTSIDE
        barrier()
        first, end = _span(used, y, width)
        first, end = max(first, 1), min(end, last)
        for k in lanes(end - first):
            x = first + k
            link[at(y * width + x)] = _downhill(relief, markers, mask, y, x, x - 1, x + 1)
        if leader():
            taken[0] = 0
            link[y * width] = _downhill(relief, markers, mask, y, 0, 0, min(1, last))
            link[y * width + last] = _downhill(
                relief, markers, mask, y, last, max(last - 1, 0), last
            )


@kernel
def _settle(start: int, stop: int, width: int, used: Array, link: Array, best: Array) -> None:
    """Follow each pixel to a marker, or to the pair that point at each other."""
    for y in rows(start, stop):
        first, end = _span(used, y, width)
        for k in lanes(end - first):
            pixel = i32(y * width + first + k)
            name = link[at(pixel)]
            if name < 0:
                continue
            here, beyond = pixel, link[at(name)]
            while beyond != name and beyond != here:
                here, name = name, beyond
                beyond = _hop(link, name)
            name = name if beyond == name else min(here, name)
            # Shortcuts spare later pixels the walk, and break the pair's cycle at its root.
            here = pixel
            while here >= 0 and link[at(here)] != name:
                beyond = link[at(here)]
                link[at(here)] = name
                here = beyond
            if name == pixel:
                best[at(pixel)] = _NO_EDGE


@helper
def _open(a: int, b: int) -> int:
    """1 if an edge between these components could still join the forest."""
    return i32(i32(a != b) & i32(max(a, b) >= 0) & i32(min(a, b) != _OUTSIDE))


@helper
def _bid(best: Array, name: int, rank: int) -> None:
    if i32(name >= 0) & i32(rank < best[at(max(name, 0))]):
        atomic_min(best, name, rank)


@helper
def _keep(ends: Array, ranks: Array, place: int, a: int, b: int, rank: int) -> int:
    """Put an edge at the end of a list, and return the new end, which leaves a closed one out."""
    ends[at(place), 0], ends[at(place), 1], ranks[at(place)] = a, b, rank
    return i32(place + _open(a, b))


@helper
def _bid_all(ends: Array, ranks: Array, first: int, end: int, best: Array) -> None:
    """Find each unmarked component's lowest open edge."""
    for i in range(first, end):
        _bid(best, ends[at(i), 0], ranks[at(i)])
        _bid(best, ends[at(i), 1], ranks[at(i)])


@helper
def _opens(link: Array, pixel: int, step: int) -> int:
    return _open(link[at(pixel)], link[at(pixel + step)])


@kernel
def _list_edges(
    start: int,
    stop: int,
    relief: Array,
    width: int,
    used: Array,
    taken: Array,
    ends: Array,
    ranks: Array,
    firsts: Array,
    counts: Array,
    link: Array,
    best: Array,
) -> None:
    """Each segment has two lists: of the edges to the right, and of those downward."""
    per_row = i32(used.shape[1])
    for job in items(start, stop):
        down, y, segment = job & 1, (job >> 1) // per_row, (job >> 1) % per_row
        origin, step = y * width + segment * SEGMENT, 1 + down * (width - 1)
        length = min(width - 1 + down - segment * SEGMENT, i32(link.shape[0]) - origin - step)
        pending, count = i64(0), i32(0)
        if used[y, segment] != 0:
            for k in range(i64(min(length, SEGMENT))):
                opens = _opens(link, origin + k, step)
                pending, count = pending | (i64(opens) << k), i32(count + opens)
        first = atomic_add(taken, 0, count) if count > 0 else i32(0)
        firsts[job], counts[job], place = first, count, first
        while pending != 0:
            p = origin + lowest_bit(pending)
            pending &= pending - 1
            rank = _rank(relief[at(p)], relief[at(p + step)], 2 * p + down)
            place = _keep(ends, ranks, place, link[at(p)], link[at(p + step)], rank)
        _bid_all(ends, ranks, first, place, best)


@helper
def _offer(ends: Array, ranks: Array, first: int, count: int, link: Array, best: Array) -> int:
    """Rename a list's ends after a round, drop the edges that have closed, and bid again."""
    place = i32(first)
    for i in range(first, first + count):
        a, b = _find(link, ends[at(i), 0]), _find(link, ends[at(i), 1])
        place = _keep(ends, ranks, place, a, b, ranks[at(i)])
    _bid_all(ends, ranks, first, place, best)
    return i32(place - first)


@helper
def _hook(ends: Array, ranks: Array, first: int, count: int, link: Array, best: Array) -> None:
    """Join the components that chose an edge of this list to what lies across it."""
    for i in range(first, first + count):
        a, b, rank = ends[at(i), 0], ends[at(i), 1], ranks[at(i)]
        low, high = min(a, b), max(a, b)
        low_chose = i32(low >= 0) & i32(best[at(max(low, 0))] == rank)
        if best[at(high)] == rank:
            link[at(high)] = low
            if low_chose:  # Both chose this edge, and `low` lives on to bid again.
                best[at(low)] = _NO_EDGE
        elif low_chose:
            link[at(low)] = high


@kernel
def _offer_all(
    start: int,
    stop: int,
    ends: Array,
    ranks: Array,
    firsts: Array,
    counts: Array,
    link: Array,
    best: Array,
) -> None:
    for job in items(start, stop):
        counts[job] = _offer(ends, ranks, firsts[job], counts[job], link, best)


@kernel
def _hook_all(
    start: int,
    stop: int,
    ends: Array,
    ranks: Array,
    firsts: Array,
    counts: Array,
    link: Array,
    best: Array,
) -> None:
    for job in items(start, stop):
        _hook(ends, ranks, firsts[job], counts[job], link, best)


@kernel
def _last_rounds(
    start: int,
    stop: int,
    ends: Array,
    ranks: Array,
    firsts: Array,
    counts: Array,
    link: Array,
    best: Array,
) -> None:
    """Each lane keeps its lists that still hold edges at the front of its own places."""
    for _ in wide_rows(start, stop):
        end = i32(counts.shape[0])
        while any_lane(end > lane()):
            for job in lanes(end):
                _hook(ends, ranks, firsts[job], counts[job], link, best)
            barrier()
            kept = lane()
            for job in lanes(end):
                first = firsts[job]
                count = _offer(ends, ranks, first, counts[job], link, best)
                firsts[kept], counts[kept] = first, count
                kept = i32(kept + lane_count() * i32(count > 0))
            end = kept


@kernel
def _finish(start: int, stop: int, used: Array, link: Array, labels: Array) -> None:
    width = i32(labels.shape[1])
    for y in rows(start, stop):
        for x in lanes(width):
            labels[y, x] = 0
        barrier()
        first, end = _span(used, y, width)
        for k in lanes(end - first):
            basin = link[at(y * width + first + k)]
            name = _hop(link, basin)
            if name >= 0:
                name = _find(link, name)
                link[at(basin)] = name  # A shortcut for the rest of the basin.
            labels[y, at(first + k)] = max(-name, 0) if name != _OUTSIDE else i32(0)
