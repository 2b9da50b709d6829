"""The exact k-nearest-neighbor vote.

The answer is that of ranking all rows by float64 squared distance on the features as given, with
ties to the lower reference row. Sketches only decide what their rounding cannot change.

A search takes its first bound from the common class's nearest group, searches the other classes in
full, and then finishes the common class. By then, only rows nearer than one of another class can
change the vote. For a rare class there is often none, and the search ends at once.
"""

import numpy as np

from mrgpu_kernels.neighbors.kdtree import GROUP, LEAF, SKETCH, Index
from mrgpu_kernels.neighbors.scan import (
    enlist,
    fetch_group,
    measure_leaves,
    measure_rows,
    near_boxes,
    to_box,
)
from mrgpu_kernels.neighbors.shortlist import (
    COUNTERS,
    HELD,
    MASK_BITS,
    UNBOUNDED,
    clear,
    drop_beyond,
    find_limits,
    settle,
    tighten,
    up_to_last,
    widen,
)
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.collectives import lane_min, lane_sum
from mrgpu_kernels.runtime.language import (
    Array,
    at,
    barrier,
    f32,
    f64,
    helper,
    i32,
    i64,
    kernel,
    lane_add,
    lanes,
    leader,
    rows,
    sqrt,
    unordered_helper,
    workspace,
)
from mrgpu_kernels.runtime.teams import team_rows

_BATCH = 1 << 13  # queries a launch, which bounds the scratch memory
_FRESH_ROWS = 80  # that join the shortlist before its bound is worked out anew
_LONGEST = 1e15  # A sketch this long rules nothing out, and a longer one could overflow.


class TreeVoter:
    """An index on a backend's device."""

    def __init__(self, backend: Backend, index: Index) -> None:
        self._backend = backend
        self._size, self._class_count = len(index.points), index.class_count
        self._scale = np.float64(index.scale)
        self._trees, self._groups = backend.upload(index.trees), len(index.leaf_boxes)
        self._group_boxes = backend.upload(index.group_boxes.reshape(-1))
        self._rotation = tuple(map(backend.upload, (index.center, index.axes)))
        self._leaf_boxes = backend.upload(index.leaf_boxes.reshape(self._groups, -1))
        leaves = index.grids, index.codes, index.rows, index.points, index.classes
        self._leaves = tuple(map(backend.upload, leaves))

    def votes(self, queries: Array, k: int) -> Array:
        """int32 (queries, classes): how many of each query's `k` nearest rows are of each class.

        With fewer than `k` reference rows, all of them vote.
        """
        votes = self._backend.empty((queries.shape[0], self._class_count), np.int32)
        for first in range(0, queries.shape[0], _BATCH):
            part = slice(first, first + _BATCH)
            self._search(queries[part], min(k, self._size), votes[part])
        return votes

    def _search(self, queries: Array, k: int, votes: Array) -> None:
        backend, count = self._backend, queries.shape[0]
        sketches = backend.empty((count, SKETCH + 1), np.float32)
        to_groups = backend.empty((count, self._groups + MASK_BITS), np.float32)
        homes = backend.empty((3, count), np.int32)
        to_leaves = backend.empty((count, GROUP), np.float32)
        located = self._trees, sketches, to_groups, homes, self._leaf_boxes, to_leaves
        rotation = *self._rotation, self._scale, backend.empty((count, SKETCH), np.float64)
        backend.run(_project, count, queries, *rotation, self._group_boxes, *located)
        # Neighboring queries visit the same leaves, so in this order they find them in the cache.
        order = backend.empty(count, np.int32)
        backend.run(_order, count, homes[2], order)
        room = MASK_BITS * (3 * k // MASK_BITS + 5)
        scratch = (
            backend.empty(to_groups.shape, np.int32),
            backend.empty((count, GROUP), np.int32),
            backend.empty((count, GROUP, SKETCH), np.float32),
            backend.empty((count, GROUP, LEAF), np.float32),
            backend.empty((count, 3, room), np.int32),
            backend.empty((count, 4, room), np.float32),
            backend.empty((count, room), np.float64),
            backend.empty((count, COUNTERS), np.int32),
        )
        inputs = queries, order, *located, *self._leaves
        backend.run(_search, count, *inputs, *scratch, k, self._scale, votes)


@helper
def _least(values: Array, first: int, count: int) -> int:
    """Where, counted from `first`, the least of `count` values is."""
    least, place = f32(3e38), i32(0)
    for i in lanes(count):
        if values[at(first + i)] < least:
            least, place = values[at(first + i)], i32(i)
    return i32(lane_min(place if least == lane_min(least) else i32(count)))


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
    all_components: Array,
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
        query, sketch, components = queries[q], sketches[q], all_components[workspace(start, q)]
        for d in lanes(SKETCH - 1):
            components[d] = _component(axes[d], query, center)
        barrier()
        if leader():
            rest = f64(0)
            for feature in range(i32(query.shape[0])):
                offset = (f64(query[feature]) - center[feature]) * scale
                rest += offset * offset
            shrink = f64(_LONGEST) / max(sqrt(rest), f64(_LONGEST))
            sketch[SKETCH] = f32(sqrt(rest) * shrink)
            for d in range(SKETCH - 1):
                sketch[d] = f32(components[d] * shrink)
                rest -= components[d] * components[d]
            sketch[SKETCH - 1] = f32(sqrt(max(rest, f64(0))) * shrink)
        barrier()
        for group in lanes(leaf_boxes.shape[0]):
            to_groups[q, group] = to_box(group_boxes, i32(leaf_boxes.shape[0]), group, sketch)
        barrier()
        home, to_leaves = _least(to_groups[q], 0, trees[0, 1]), all_to_leaves[workspace(start, q)]
        other_home = _least(to_groups[q], trees[1, 0], trees[1, 1])
        measure_leaves(leaf_boxes[at(home)], sketch, to_leaves)
        leaf = home * GROUP + _least(to_leaves, 0, GROUP)
        if leader():
            homes[0, q], homes[1, q], homes[2, q] = home, other_home, leaf


@kernel
def _order(start: int, stop: int, keys: Array, order: Array) -> None:
    """A stable argsort by counting. A GPU's library sort would make the host wait."""
    for q in rows(start, stop):
        key, before = keys[q], i32(0)
        for other in lanes(keys.shape[0]):
            before = i32(before + i32(i32(keys[other] - i32(i32(other) < i32(q))) < key))
        before = lane_sum(before)
        if leader():
            order[at(before)] = q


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
    grids: Array,
    codes: Array,
    row_of: Array,
    points: Array,
    classes: Array,
    all_groups: Array,
    all_near: Array,
    all_shifts: Array,
    all_to_rows: Array,
    all_slots: Array,
    all_limits: Array,
    all_exact: Array,
    states: Array,
    k: int,
    scale: float,
    votes: Array,
) -> None:
    first_other = i32(trees[1, 0] * GROUP * LEAF)
    room = i32(all_slots.shape[2]) - LEAF
    for turn in team_rows(start, stop):
        q, mine = i32(order[turn]), workspace(start, turn)
        query, sketch, length = queries[q], query_sketches[q], query_sketches[q, SKETCH]
        slots, limits, exact = all_slots[mine], all_limits[mine], all_exact[mine]
        state, to_leaves, to_rows = states[mine], all_to_leaves[mine], all_to_rows[mine]
        groups, near, shifts = all_groups[mine], all_near[mine], all_shifts[mine]
        clear(state)
        bound, due = f32(UNBOUNDED), i32(k)
        # Stage 0 is the common class's nearest group, 1 the other classes, and 2 the rest.
        for stage in range(3):
            if bound < 0:
                break
            tree, home = trees[stage & 1], homes[stage & 1, q]
            first, size, end = tree[0], tree[1], tree[2]
            if stage == 0:
                first, size, home = home, i32(1), i32(0)
            listed = near_boxes(
                to_groups[q], first, size, MASK_BITS, home, bound * bound, groups, state
            )
            for g in range(listed):
                group = groups[at(g)]
                searched = stage == 2 and group == home
                if bound < 0 or searched or to_groups[q, at(group)] > bound * bound:
                    continue
                measure_leaves(leaf_boxes[at(group)], sketch, to_leaves)
                fetch_group(leaf_boxes, grids, groups[at(min(g + 1, listed - 1))])
                nearest = _least(to_leaves, 0, GROUP) if stage == 0 else i32(0)
                count = near_boxes(to_leaves, 0, GROUP, GROUP, nearest, bound * bound, near, state)
                base = i32(group * GROUP)
                count = measure_rows(
                    grids, codes, base, near, count, sketch, bound, shifts, to_rows
                )
                for i in range(count):
                    if bound < 0:
                        break
                    leaf, squared = i32(base + near[at(i)]), to_rows[at(near[at(i)])]
                    grid, own, rest = grids[at(leaf)], codes[at(leaf)], sketch[SKETCH - 1]
                    enlist(slots, limits, state, grid, own, leaf * LEAF, end, squared, rest, bound)
                    held = state[HELD]
                    if held < due:
                        continue
                    find_limits(limits, state)
                    bound = tighten(limits, state, k, bound, length)
                    if stage == 2:
                        bound = up_to_last(slots, limits, state, first_other, bound, length)
                    if held > room and drop_beyond(slots, limits, state, bound) > room - k:
                        last = settle(
                            slots, limits, state, exact, points, row_of, query, k, bound, length
                        )
                        bound = min(bound, widen(f32(min(last * scale, UNBOUNDED)), length))
                    due = i32(min(state[HELD] + _FRESH_ROWS, room + 1))
            find_limits(limits, state)
            if bound >= 0 and state[HELD] >= k:
                bound = tighten(limits, state, k, bound, length)
            if stage > 0:
                bound = up_to_last(slots, limits, state, first_other, bound, length)
        if bound >= 0 and drop_beyond(slots, limits, state, bound) > k:
            settle(slots, limits, state, exact, points, row_of, query, k, bound, length)
        _tally(slots[0], state[HELD] if bound >= 0 else i32(0), classes, first_other, k, votes[q])


@helper
def _tally(slots: Array, held: int, classes: Array, first_other: int, k: int, votes: Array) -> None:
    """Whichever of the k nearest rows are not held are of the common class."""
    for column in lanes(votes.shape[0]):
        votes[column] = i32(k - held) if column == classes[0] else i32(0)
    barrier()
    for i in lanes(held):
        lane_add(votes, classes[at(max(slots[i] - first_other + 1, 0))], 1)
