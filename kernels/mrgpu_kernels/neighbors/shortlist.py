"""A query's shortlist: the reference rows that could still be among its k nearest.

Each has a lower and an upper limit on its squared distance, from the sketches. The k-th upper
limit bounds the search, and only rows whose place the limits leave open are measured exactly.

A shortlist is three arrays: `slots`, `limits` (lower, upper) and the counters in `state`. All
lanes call these helpers together.
"""

from mrgpu_kernels.runtime.language import (
    Array,
    at,
    barrier,
    f32,
    f64,
    helper,
    i32,
    i64,
    lane_add,
    lanes,
    leader,
    sqrt,
    unordered_helper,
)

HELD, _SURE, _TALLY = 0, 1, 2
COUNTERS = 3
UNBOUNDED = 1e37
"""Beyond every row, yet short of the infinitely far boxes of unused leaves."""

_MARGIN = 8e-6  # relative; each of two limits errs by under 1e-6, from float32 sketches and sums
_HALVINGS = 7


@helper
def clear(state: Array) -> None:
    if leader():
        state[HELD], state[_TALLY] = 0, 0
    barrier()


@helper
def widen(squared: float, length: float) -> float:
    """Allow for the rounding of limits, for a query whose sketch is `length` long."""
    radius = f32(sqrt(squared))
    radius += f32(_MARGIN) * (radius + length) + f32(1e-18)
    return f32(radius * radius)


@helper
def _count(values: Array, state: Array, level: float) -> int:
    """How many of the held rows' `values` are at most `level`."""
    before, own = state[_TALLY], i32(0)
    for i in lanes(state[HELD]):
        own = i32(own + i32(values[i] <= level))
    barrier()
    lane_add(state, _TALLY, own)
    barrier()
    return i32(state[_TALLY] - before)


@helper
def _bracket(values: Array, state: Array, rank: int, ceiling: float) -> tuple[float, float]:
    """Two close levels: under `rank` values are at most the first, and no fewer at most the second.

    That need not hold for a first that is still 0, or a second that is still `ceiling`.
    """
    low, high = f32(0), f32(ceiling)
    for _ in range(_HALVINGS):
        middle = f32(0.5) * (low + high)
        enough = _count(values, state, middle) >= rank
        low, high = (low if enough else middle), (middle if enough else high)
    return low, high


@helper
def tighten(limits: Array, state: Array, k: int, bound: float, length: float) -> float:
    """`bound`, brought down to about the k-th upper limit. Needs k rows if it is `UNBOUNDED`."""
    ceiling = f32(bound)
    if ceiling == f32(UNBOUNDED):
        ceiling = f32(0)
        for i in range(state[HELD]):
            ceiling = max(ceiling, limits[1, at(i)])
    return f32(min(bound, widen(_bracket(limits[1], state, k, ceiling)[1], length)))


@helper
def up_to_last(
    slots: Array, limits: Array, state: Array, first_slot: int, bound: float, length: float
) -> float:
    """`bound`, brought down to the farthest row in the slots from `first_slot` on; -1 if none."""
    farthest = f32(-1)
    for i in range(state[HELD]):
        counts = i32(slots[at(i)] >= first_slot) & i32(limits[0, at(i)] <= bound)
        upper = limits[1, at(i)]
        farthest = max(farthest, upper if counts != 0 else f32(-1))
    return f32(min(bound, widen(farthest, length)) if farthest >= 0 else farthest)


@helper
def drop_beyond(slots: Array, limits: Array, state: Array, bound: float) -> int:
    """Returns how many rows are left."""
    barrier()
    if leader():
        kept = i32(0)
        for i in range(state[HELD]):
            lower = limits[0, at(i)]
            slots[at(kept)], limits[0, at(kept)] = slots[at(i)], lower
            limits[1, at(kept)] = limits[1, at(i)]
            kept += i32(lower <= bound)
        state[HELD] = kept
    barrier()
    return i32(state[HELD])


@helper
def _swap(array: Array, a: int, b: int) -> None:
    first, second = array[at(a)], array[at(b)]
    array[at(a)], array[at(b)] = second, first


@helper
def _exchange(slots: Array, limits: Array, exact: Array, a: int, b: int) -> None:
    _swap(slots, a, b)
    _swap(limits[0], a, b)
    _swap(limits[1], a, b)
    _swap(exact, a, b)


@unordered_helper
def _distance(point: Array, query: Array) -> float:
    total = f64(0)
    for d in range(i64(point.shape[0])):
        gap = f64(point[d]) - f64(query[d])
        total += gap * gap
    return f64(total)


@helper
def _select(
    slots: Array, limits: Array, exact: Array, row_of: Array, first: int, end: int, place: int
) -> None:
    """Quickselect: among `first` to `end`, put the right row at `place`, after all nearer ones."""
    low, high = i32(first), i32(end - 1)
    while low < high:
        _exchange(slots, limits, exact, (low + high) >> 1, high)
        pivot, pivot_row, border = exact[at(high)], row_of[at(slots[at(high)])], low
        for i in range(low, high):
            nearer = exact[at(i)] < pivot
            if exact[at(i)] == pivot:
                nearer = row_of[at(slots[at(i)])] < pivot_row
            _exchange(slots, limits, exact, i, border)
            border = i32(border + i32(nearer))
        _exchange(slots, limits, exact, border, high)
        low = i32(border + 1) if border <= place else low
        high = i32(border - 1) if border >= place else high


@helper
def settle(
    slots: Array,
    limits: Array,
    state: Array,
    exact: Array,
    points: Array,
    row_of: Array,
    query: Array,
    k: int,
    bound: float,
    length: float,
) -> None:
    """Keep just the k nearest of more than k rows. The last has its squared distance in `exact`."""
    held = state[HELD]
    # Fewer than k rows can be as near as `level`, so a row that must be is among the k nearest.
    level = _bracket(limits[0], state, k, bound)[0]
    if leader():
        sure = i32(0)
        for i in range(held):
            is_sure = widen(limits[1, at(i)], length) < level
            _exchange(slots, limits, exact, i, sure)
            sure = i32(sure + i32(is_sure))
        state[_SURE] = sure
    barrier()
    first = state[_SURE]
    for i in lanes(held - first):
        exact[at(first + i)] = _distance(points[at(row_of[at(slots[at(first + i)])])], query)
    barrier()
    if leader():
        _select(slots, limits, exact, row_of, first, held, k - 1)
        state[HELD] = k
    barrier()
