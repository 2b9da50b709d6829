"""The exact k-nearest-neighbor vote.

The trees only rule rows out, and leave a margin for their float32 rounding. Rows that remain are
ranked by float64 squared distance on the features as given; ties go to the lower reference row.

A search fills its heap from a few leaves of the common class, searches the other classes in full,
and then finishes the common class. It stops as soon as the heap holds the common class alone,
because nearer rows of that class cannot change the vote. For a rare class, that is usually at once.
"""

import numpy as np

from mrgpu_kernels.backend import Backend
from mrgpu_kernels.kdtree import DIMENSIONS, EMPTY, LEAF, Index
from mrgpu_kernels.language import (
    Array,
    any_lane,
    at,
    barrier,
    f32,
    f64,
    helper,
    i32,
    items,
    kernel,
    lane_add,
    lanes,
    leader,
    rows,
    sqrt,
    unordered_helper,
    workspace,
)

_MARGIN = 4e-6  # relative; float32 projection and a 16-term sum err by under 1e-6
_INFINITY = np.inf
_WARM_ROWS = 256  # beyond 2k, seen before the other classes: they shrink the radius cheaply
_HALF = DIMENSIONS // 2
_BATCH = 1 << 15  # queries a launch, which bounds the scratch memory
# A query's integer scratch: rows in the heap, how many are not of the common class, rows of the
# present leaf that are still in the running, and then those rows' slots.
_HELD, _OTHERS, _FOUND, _SLOTS = 0, 1, 2, 3


class TreeVoter:
    """An index on a backend's device."""

    def __init__(self, backend: Backend, index: Index) -> None:
        self._backend = backend
        self._index = index
        self._rotation = tuple(map(backend.upload, (index.center, index.axes)))
        self._trees = tuple(map(backend.upload, (index.trees, index.boxes)))
        self._leaves = tuple(
            map(backend.upload, (index.projected, index.points, index.rows, index.classes))
        )

    def votes(self, queries: Array, k: int) -> Array:
        """int32 (queries, classes): how many of each query's `k` nearest rows are of each class.

        With fewer than `k` reference rows, all of them vote.
        """
        votes = self._backend.zeros((queries.shape[0], self._index.class_count), np.int32)
        for first in range(0, queries.shape[0], _BATCH):
            part = slice(first, first + _BATCH)
            self._search(queries[part], min(k, self._index.size), votes[part])
        return votes

    def _search(self, queries: Array, k: int, votes: Array) -> None:
        backend, count = self._backend, queries.shape[0]
        turned = backend.empty((count, DIMENSIONS + 1), np.float32)
        homes = backend.empty(count, np.int32)
        backend.run(_project, count, queries, *self._rotation, *self._trees, turned, homes)
        # Neighboring queries visit the same leaves, so in this order they find them in the cache.
        order = backend.argsort(homes)
        scratch = (
            backend.empty((count, k + LEAF), np.float64),
            backend.empty((count, k), np.int32),
            backend.empty((count, _SLOTS + LEAF), np.int32),
            backend.empty((count, LEAF), np.float32),
        )
        constants = np.float64(self._index.scale), self._index.common_class
        arrays = *self._trees, *self._leaves, *scratch
        backend.run(_search, count, queries, turned, order, *arrays, *constants, votes)


@unordered_helper
def _to_box(boxes: Array, node: int, query: Array) -> float:
    total = f32(0)
    for d in range(DIMENSIONS):
        gap = max(boxes[at(node), 0, d] - query[d], query[d] - boxes[at(node), 1, d], f32(0))
        total += gap * gap
    return f32(total)


@unordered_helper
def _to_point(points: Array, slot: int, query: Array) -> float:
    total = f64(0)
    for d in range(i32(points.shape[1])):
        gap = f64(points[at(slot), d]) - f64(query[d])
        total += gap * gap
    return f64(total)


@helper
def _next_leaf(
    boxes: Array, tree: Array, query: Array, bound: float, visited: int, trail: int
) -> tuple[int, int]:
    """Depth first, nearer child first, to the next leaf within `bound`; node 0 when none is left.

    There is no stack. Bit i of `trail` says that the sibling i levels up is still to be seen. Start
    with `visited` 0.
    """
    first, leaves = tree[0], tree[2]
    node, pending = i32(max(visited, 1)), i32(trail)
    fresh = visited == 0 and leaves > 0
    while True:
        if not fresh:
            if pending == 0:
                return i32(0), i32(0)
            while (pending & 1) == 0:
                node, pending = i32(node >> 1), i32(pending >> 1)
            node, pending = i32(node ^ 1), i32(pending ^ 1)
            fresh = _to_box(boxes, first + node, query) <= bound
        elif node >= leaves:
            return node, pending
        else:
            left = _to_box(boxes, first + 2 * node, query)
            right = _to_box(boxes, first + 2 * node + 1, query)
            node = i32(2 * node + i32(right < left))
            pending = i32(2 * pending + i32(max(left, right) <= bound))
            fresh = min(left, right) <= bound


@kernel
def _project(
    start: int,
    stop: int,
    queries: Array,
    center: Array,
    axes: Array,
    trees: Array,
    boxes: Array,
    turned: Array,
    homes: Array,
) -> None:
    """Each query's components, then their length, and the leaf where its search begins."""
    for q in items(start, stop):
        length = f64(0)
        for d in range(DIMENSIONS):
            total = f64(0)
            for feature in range(i32(queries.shape[1])):
                total += axes[d, feature] * (f64(queries[q, feature]) - center[feature])
            turned[q, d] = f32(total)
            length += total * total
        turned[q, DIMENSIONS] = f32(sqrt(length))
        homes[q] = _next_leaf(boxes, trees[0], turned[q], f32(_INFINITY), i32(0), i32(0))[0]


@helper
def _ranks_after(distance: float, slot: int, other: float, other_slot: int, row_of: Array) -> bool:
    if distance == other:
        return i32(row_of[at(slot)]) > i32(row_of[at(other_slot)])
    return distance > other


@helper
def _sink(
    distances: Array, heap: Array, row_of: Array, top: int, distance: float, slot: int
) -> None:
    """Put a row into the max-heap's hole at `top`."""
    k = i32(heap.shape[0])
    hole = i32(top)
    while 2 * hole + 1 < k:
        left, right = at(2 * hole + 1), at(min(2 * hole + 2, k - 1))
        later = _ranks_after(distances[right], heap[right], distances[left], heap[left], row_of)
        child = i32(2 * hole + 1 + i32(later))
        if not _ranks_after(distances[at(child)], heap[at(child)], distance, slot, row_of):
            break
        distances[at(hole)], heap[at(hole)] = distances[at(child)], heap[at(child)]
        hole = child
    distances[at(hole)], heap[at(hole)] = distance, slot


@helper
def _admit(distances: Array, heap: Array, state: Array, row_of: Array, first_other: int) -> None:
    """Offer the present leaf's survivors, whose distances follow the heap's, to the heap."""
    k = i32(heap.shape[0])
    for i in range(state[_FOUND]):
        distance, slot = distances[at(k + i)], state[at(_SLOTS + i)]
        held = state[_HELD]
        if held < k:
            distances[held], heap[held] = distance, slot
            state[_HELD] = held + 1
            state[_OTHERS] += i32(slot >= first_other)
            if held + 1 == k:
                for top in range((k >> 1) - 1, -1, -1):
                    _sink(distances, heap, row_of, top, distances[top], heap[top])
        elif _ranks_after(distances[0], heap[0], distance, slot, row_of):
            state[_OTHERS] += i32(slot >= first_other) - i32(heap[0] >= first_other)
            _sink(distances, heap, row_of, 0, distance, slot)
    state[_FOUND] = 0


@helper
def _partial(leaf: Array, position: int, query: Array, first: int) -> float:
    total = f32(0)
    for d in range(_HALF):
        gap = leaf[at(first + d), position] - query[at(first + d)]
        total += gap * gap
    return f32(total)


@helper
def _any_near(leaf: Array, query: Array, bound: float, partial: Array) -> bool:
    """Write the leaf's squared distances in the components, unless none is within `bound`."""
    near = i32(0)
    for j in lanes(LEAF):
        partial[j] = _partial(leaf, j, query, 0)
        near = i32(near | i32(partial[j] <= bound))
    if not any_lane(near):
        return False
    near = i32(0)
    for j in lanes(LEAF):
        partial[j] += _partial(leaf, j, query, _HALF)
        near = i32(near | i32(partial[j] <= bound))
    return any_lane(near)


@kernel
def _search(
    start: int,
    stop: int,
    queries: Array,
    turned: Array,
    order: Array,
    trees: Array,
    boxes: Array,
    projected: Array,
    points: Array,
    row_of: Array,
    class_of: Array,
    all_distances: Array,
    heaps: Array,
    states: Array,
    partials: Array,
    scale: float,
    common_class: int,
    votes: Array,
) -> None:
    k = i32(heaps.shape[1])
    first_other = trees[1, 1] * LEAF
    for turn in rows(start, stop):
        q, mine = i32(order[turn]), workspace(start, turn)
        distances, heap, state = all_distances[mine], heaps[mine], states[mine]
        query, partial = turned[q], partials[mine]
        if leader():
            state[_HELD], state[_OTHERS], state[_FOUND] = 0, 0, 0
        barrier()
        bound = f32(_INFINITY)
        node, trail, paused_node, paused_trail = i32(0), i32(0), i32(0), i32(0)
        # Stage 0 fills the heap, 1 searches the other classes, and 2 takes up 0 where it paused.
        stage, budget = i32(0), i32(2 * k + _WARM_ROWS)
        while stage < 2 or state[_OTHERS] > 0:
            if stage == 0 and budget <= 0:
                paused_node, paused_trail, node, trail, stage = node, trail, i32(0), i32(0), i32(1)
            tree = trees[stage & 1]
            node, trail = _next_leaf(boxes, tree, query, bound, node, trail)
            if node == 0:
                if stage == 0:
                    budget = i32(0)
                elif stage == 1 and paused_node != 0:
                    node, trail, stage = paused_node, paused_trail, i32(2)
                else:
                    break
                continue
            budget = i32(budget - LEAF)
            leaf = tree[1] + node - tree[2]
            if _any_near(projected[leaf], query, bound, partial):
                for j in lanes(LEAF):
                    if partial[j] <= bound and row_of[at(leaf * LEAF + j)] != EMPTY:
                        state[at(_SLOTS + lane_add(state, _FOUND, 1))] = leaf * LEAF + j
                barrier()
                for j in lanes(state[_FOUND]):
                    distances[at(k + j)] = _to_point(points, state[at(_SLOTS + j)], queries[q])
                barrier()
                if leader():
                    _admit(distances, heap, state, row_of, first_other)
                barrier()
                if state[_HELD] == k:
                    radius = f32(sqrt(distances[0]) * scale)
                    radius += f32(_MARGIN) * (radius + query[DIMENSIONS]) + f32(1e-18)
                    bound = radius * radius
        if leader():
            for i in range(k):
                votes[q, class_of[heap[i]] if heap[i] >= first_other else i32(common_class)] += 1
