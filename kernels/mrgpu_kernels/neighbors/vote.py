"""The exact k-nearest-neighbor vote.

The answer is that of ranking all rows by float64 squared distance on the features as given, with
ties to the lower reference row. Sketches only decide what their rounding cannot change.

A search takes its first bound from the common class's nearest group, searches the other classes in
full, and then finishes the common class. By then, only rows nearer than one of another class can
change the vote. For a rare class there is often none, and the search ends at once.
"""

import numpy as np

from mrgpu_kernels.neighbors.kdtree import BOXED, GROUP, LEAF, SKETCH, Index
from mrgpu_kernels.neighbors.shortlist import (
    COUNTERS,
    HELD,
    UNBOUNDED,
    clear,
    drop_beyond,
    settle,
    tighten,
    up_to_last,
    widen,
)
from mrgpu_kernels.runtime.aligned import CACHE_LINE
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import (
    Array,
    any_lane,
    at,
    barrier,
    f32,
    f64,
    helper,
    i32,
    i64,
    kernel,
    lanes,
    leader,
    lowest_bit,
    prefetch,
    rows,
    sqrt,
    unordered_helper,
    workspace,
)

_BATCH = 1 << 13  # queries a launch, which bounds the scratch memory
_FRESH_ROWS = 48  # that join the shortlist before its bound is worked out anew
_HALF = SKETCH // 2
_LONGEST = 1e15  # A sketch this long rules nothing out, and a longer one could overflow.


class TreeVoter:
    """An index on a backend's device."""

    def __init__(self, backend: Backend, index: Index) -> None:
        self._backend = backend
        self._size, self._class_count = len(index.points), index.class_count
        self._scale, self._common_class = np.float64(index.scale), index.common_class
        self._trees, self._group_boxes = map(backend.upload, (index.trees, index.group_boxes))
        self._rotation = tuple(map(backend.upload, (index.center, index.axes)))
        self._leaf_boxes = backend.upload(index.leaf_boxes)
        leaves = index.sketches, index.rows, index.points, index.classes
        self._leaves = tuple(map(backend.upload, leaves))

    def votes(self, queries: Array, k: int) -> Array:
        """int32 (queries, classes): how many of each query's `k` nearest rows are of each class.

        With fewer than `k` reference rows, all of them vote.
        """
        votes = self._backend.zeros((queries.shape[0], self._class_count), np.int32)
        for first in range(0, queries.shape[0], _BATCH):
            part = slice(first, first + _BATCH)
            self._search(queries[part], min(k, self._size), votes[part])
        return votes

    def _search(self, queries: Array, k: int, votes: Array) -> None:
        backend, count = self._backend, queries.shape[0]
        sketches = backend.empty((count, SKETCH + 1), np.float32)
        to_groups = backend.empty((count, self._group_boxes.shape[2]), np.float32)
        homes = backend.empty((3, count), np.int32)
        to_leaves = backend.empty((count, GROUP), np.float32)
        located = self._trees, sketches, to_groups, homes, self._leaf_boxes, to_leaves
        backend.run(
            _project, count, queries, *self._rotation, self._scale, self._group_boxes, *located
        )
        # Neighboring queries visit the same leaves, so in this order they find them in the cache.
        order = backend.argsort(homes[2])
        room = 3 * k + 4 * LEAF
        scratch = (
            backend.empty((count, LEAF), np.float32),
            backend.empty((count, room), np.int32),
            backend.empty((count, 2, room), np.float32),
            backend.empty((count, room), np.float64),
            backend.empty((count, COUNTERS), np.int32),
        )
        constants = k, self._scale, self._common_class
        backend.run(
            _search, count, queries, order, *located, *self._leaves, *scratch, *constants, votes
        )


@unordered_helper
def _to_box(boxes: Array, box: int, sketch: Array) -> float:
    total = f32(0)
    for d in range(BOXED):
        gap = max(boxes[0, d, box] - sketch[d], sketch[d] - boxes[1, d, box], f32(0))
        total += gap * gap
    return f32(total)


@helper
def _to_leaves(boxes: Array, sketch: Array, out: Array) -> None:
    barrier()
    for j in lanes(GROUP):
        out[j] = _to_box(boxes, j, sketch)
    barrier()


@helper
def _within(values: Array, count: int, first: int, bound: float) -> int:
    """A mask in which bit j tells whether `values[first ^ j]` is at most `bound`."""
    mask = i64(0)
    for j in range(i64(count)):
        mask |= i64(values[at(first ^ j)] <= bound) << j
    return mask


@helper
def _least(values: Array, first: int, count: int) -> int:
    """Where, counted from `first`, the least of `count` values is."""
    least, place = f32(UNBOUNDED), i32(0)
    for i in range(i32(count)):
        if values[at(first + i)] < least:
            least, place = values[at(first + i)], i32(i)
    return place


@unordered_helper
def _component(axis: Array, query: Array, center: Array) -> float:
    total = f64(0)
    for feature in range(i64(query.shape[0])):
        total += axis[feature] * (f64(query[feature]) - center[feature])
    return f64(total)


@kernel
def _project(
    start: int,
    stop: int,
    queries: Array,
    center: Array,
    axes: Array,
    scale: float,
    group_boxes: Array,
    trees: Array,
    sketches: Array,
    to_groups: Array,
    homes: Array,
    leaf_boxes: Array,
    all_to_leaves: Array,
) -> None:
    """Each query's sketch and length, and its distance to each group.

    Its `homes` are each tree's nearest group, and then the nearest leaf in the first of those.
    """
    for q in rows(start, stop):
        query, sketch = queries[q], sketches[q]
        if leader():
            rest = f64(0)
            for feature in range(i32(query.shape[0])):
                offset = (f64(query[feature]) - center[feature]) * scale
                rest += offset * offset
            shrink = f64(_LONGEST) / max(sqrt(rest), f64(_LONGEST))
            sketch[SKETCH] = f32(sqrt(rest) * shrink)
            for d in range(SKETCH - 1):
                component = _component(axes[d], query, center)
                sketch[d] = f32(component * shrink)
                rest -= component * component
            sketch[SKETCH - 1] = f32(sqrt(max(rest, f64(0))) * shrink)
        barrier()
        for group in lanes(to_groups.shape[1]):
            to_groups[q, group] = _to_box(group_boxes, group, sketch)
        barrier()
        for tree in lanes(2):
            homes[tree, q] = _least(to_groups[q], trees[tree, 0], trees[tree, 1])
        barrier()
        home, to_leaves = homes[0, q], all_to_leaves[workspace(start, q)]
        _to_leaves(leaf_boxes[at(home)], sketch, to_leaves)
        if leader():
            homes[2, q] = home * GROUP + _least(to_leaves, 0, GROUP)


@helper
def _to_row(leaf: Array, position: int, sketch: Array, length: int) -> float:
    total = f32(0)
    for d in range(length):
        gap = leaf[at(d * LEAF + position)] - sketch[at(d)]
        total += gap * gap
    return f32(total)


@helper
def _fetch(leaf: Array) -> None:
    """Start on what `_any_near` reads first. Waiting for memory is most of a search."""
    for line in range(4 * _HALF * LEAF // CACHE_LINE):
        prefetch(leaf, line * (CACHE_LINE // 4))


@helper
def _any_near(leaf: Array, sketch: Array, bound: float, to_rows: Array) -> bool:
    """Write the squared distances to the leaf's sketches, unless none is within `bound`."""
    near = i32(0)
    for j in lanes(LEAF):
        near = i32(near | i32(_to_row(leaf, j, sketch, _HALF) <= bound))
    if not any_lane(near):
        return False
    near = i32(0)
    for j in lanes(LEAF):
        to_rows[j] = _to_row(leaf, j, sketch, SKETCH)
        near = i32(near | i32(to_rows[j] <= bound))
    return any_lane(near)


@helper
def _enlist(
    slots: Array,
    limits: Array,
    state: Array,
    sketches: Array,
    leaf: int,
    end: int,
    sketch: Array,
    bound: float,
    to_rows: Array,
) -> None:
    """Add the leaf's rows within `bound` to the shortlist."""
    if leader():
        held, pending = state[HELD], _within(to_rows, LEAF, 0, bound)
        while pending != 0:
            j = lowest_bit(pending)
            pending &= pending - 1
            lower = to_rows[at(j)]
            rests = sketch[SKETCH - 1] * sketches[at(leaf), at((SKETCH - 1) * LEAF + j)]
            slots[at(held)] = leaf * LEAF + j
            limits[0, at(held)], limits[1, at(held)] = lower, lower + f32(4) * rests
            held = i32(held + i32(leaf * LEAF + j < end))
        state[HELD] = held
    barrier()


@kernel
def _search(
    start: int,
    stop: int,
    queries: Array,
    order: Array,
    trees: Array,
    query_sketches: Array,
    to_groups: Array,
    homes: Array,
    leaf_boxes: Array,
    all_to_leaves: Array,
    sketches: Array,
    row_of: Array,
    points: Array,
    classes: Array,
    all_to_rows: Array,
    all_slots: Array,
    all_limits: Array,
    all_exact: Array,
    states: Array,
    k: int,
    scale: float,
    common_class: int,
    votes: Array,
) -> None:
    first_other = i32(trees[1, 0] * GROUP * LEAF)
    room = i32(all_slots.shape[1]) - LEAF
    for turn in rows(start, stop):
        q, mine = i32(order[turn]), workspace(start, turn)
        query, sketch, length = queries[q], query_sketches[q], query_sketches[q, SKETCH]
        slots, limits, exact = all_slots[mine], all_limits[mine], all_exact[mine]
        state, to_leaves, to_rows = states[mine], all_to_leaves[mine], all_to_rows[mine]
        clear(state)
        bound, due = f32(UNBOUNDED), i32(k)
        # Stage 0 is the common class's nearest group, 1 the other classes, and 2 the rest.
        for stage in range(3):
            tree, home = trees[stage & 1], homes[stage & 1, q]
            for step in range(stage >> 1, i32(1) if stage == 0 else i32(2 * tree[1])):
                if bound < 0:
                    break
                group = tree[0] + (home ^ step)  # outward from home, as the tree branches
                if (home ^ step) >= tree[1] or to_groups[q, at(group)] > bound:
                    continue
                _to_leaves(leaf_boxes[at(group)], sketch, to_leaves)
                nearest = _least(to_leaves, 0, GROUP) if step == 0 else i32(0)
                pending = _within(to_leaves, GROUP, nearest, bound)
                while pending != 0:
                    place = nearest ^ lowest_bit(pending)
                    pending &= pending - 1
                    if pending != 0:
                        _fetch(sketches[at(group * GROUP + (nearest ^ lowest_bit(pending)))])
                    if to_leaves[at(place)] > bound:
                        continue
                    leaf = group * GROUP + place
                    if not _any_near(sketches[at(leaf)], sketch, bound, to_rows):
                        continue
                    _enlist(slots, limits, state, sketches, leaf, tree[2], sketch, bound, to_rows)
                    if state[HELD] < due:
                        continue
                    bound = tighten(limits, state, k, bound, length)
                    if stage == 2:
                        bound = up_to_last(slots, limits, state, first_other, bound, length)
                    if state[HELD] > room and drop_beyond(slots, limits, state, bound) > room - k:
                        settle(slots, limits, state, exact, points, row_of, query, k, bound, length)
                        bound = min(bound, widen(f32(exact[k - 1] * scale * scale), length))
                    due = i32(min(state[HELD] + _FRESH_ROWS, room + 1))
            if bound >= 0 and state[HELD] >= k:
                bound = tighten(limits, state, k, bound, length)
            if stage > 0:
                bound = up_to_last(slots, limits, state, first_other, bound, length)
        if bound >= 0 and drop_beyond(slots, limits, state, bound) > k:
            settle(slots, limits, state, exact, points, row_of, query, k, bound, length)
        if leader():
            votes[q, common_class] = k
            for i in range(state[HELD] if bound >= 0 else i32(0)):
                if slots[i] >= first_other:
                    votes[q, classes[row_of[slots[i]]]] += 1
                    votes[q, common_class] -= 1
