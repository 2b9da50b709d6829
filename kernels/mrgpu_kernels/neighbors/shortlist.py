"""A query's shortlist: the reference rows that could still be among its k nearest.

Each has a lower and an upper limit on its distance, from the sketches. The k-th upper limit bounds
the search, and only rows whose place the limits leave open are measured exactly.

A shortlist is three arrays: `slots[0]`, `limits[:2]` (lower, upper) and the counters in `state`.
The other rows of `slots` and `limits` are scratch. All lanes call these helpers together.
"""

from mrgpu_kernels.runtime.collectives import lane_max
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
    lowest_bit,
    prefetch,
    sqrt,
    unordered_helper,
)

HELD, TALLY, _LIMITED = 0, 1, 2
COUNTERS = 3
MASK_BITS = 64
UNBOUNDED = 1e18
"""Beyond every row, yet short of the infinitely far boxes of unused leaves."""

_MARGIN = 8e-6  # relative; each of two limits errs by under 1e-6, from float32 sketches and sums
_HALVINGS = 4
_LEVELS = 1 << 20


@helper
def clear(state: Array) -> None:
    if leader():
        state[HELD], state[TALLY], state[_LIMITED] = 0, 0, 0
    barrier()


@helper
def own_mask(values: Array, first: int, width: int, count: int, level: float) -> int:
    """Bit j, below `count`, tells whether `values[first + j]` is at most `level`.

    A lane sees only its own bits. It reads `width` values, because a fixed number vectorizes best.
    """
    mask = i64(0)
    for j in lanes(width):
        mask |= i64(values[at(first + j)] <= level) << j
    return mask & ((i64(1) << i64(count)) - 1) if count < MASK_BITS else mask


@helper
def hold(
    slots: Array, limits: Array, state: Array, slot: int, squared: float, rests: float, error: float
) -> None:
    """One lane adds a row. `rests` is the most that its squared distance can exceed its sketch's.

    Call `find_limits` before any other use of the shortlist.
    """
    place = at(lane_add(state, HELD, 1))
    slots[0, place] = slot
    limits[0, place], limits[1, place], limits[2, place] = squared, rests, error


@helper
def find_limits(limits: Array, state: Array) -> None:
    """For all new rows at once, because square roots are slow one by one."""
    first, held = state[_LIMITED], state[HELD]
    for i in lanes(held - first):
        place = at(first + i)
        distance, error = f32(sqrt(limits[0, place])), limits[2, place]
        limits[0, place] = distance - error
        limits[1, place] = sqrt((distance + error) * (distance + error) + limits[1, place])
    barrier()
    if leader():
        state[_LIMITED] = held
    barrier()


@helper
def widen(distance: float, length: float) -> float:
    """Allow for the rounding of limits, for a query whose sketch is `length` long."""
    return f32(distance + f32(_MARGIN) * (distance + length) + f32(1e-18))


@helper
def _total(state: Array, own: int) -> int:
    """The sum over the lanes, in fewer steps than `lane_sum` takes."""
    before = state[TALLY]
    barrier()
    lane_add(state, TALLY, own)
    barrier()
    return i32(state[TALLY] - before)


@helper
def _count(values: Array, state: Array, level: float) -> int:
    """How many of the held rows' `values` are at most `level`."""
    own = i32(0)
    for i in lanes(state[HELD]):
        own = i32(own + i32(values[i] <= level))
    return _total(state, own)


@helper
def _bracket(values: Array, state: Array, rank: int, ceiling: float) -> tuple[float, float]:
    """Two close levels: under `rank` values are at most the first, and no fewer at most the second.

    That need not hold for a first that is 0, or a second that is still `ceiling`.
    """
    drop, high = f32(ceiling) / f32(16), f32(ceiling)
    low = high - drop
    while low > 0 and _count(values, state, low) >= rank:
        drop += drop
        low, high = max(low - drop, f32(0)), low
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
        for i in lanes(state[HELD]):
            ceiling = max(ceiling, limits[1, i])
        ceiling = lane_max(ceiling)
    return f32(min(bound, widen(_bracket(limits[1], state, k, ceiling)[1], length)))


@helper
def up_to_last(
    slots: Array, limits: Array, state: Array, first_slot: int, bound: float, length: float
) -> float:
    """`bound`, brought down to the farthest row in the slots from `first_slot` on; -1 if none."""
    # In whole levels, because a maximum of floats does not vectorize.
    farthest, factor = i32(0), f32(_LEVELS) / bound
    for i in lanes(state[HELD]):
        counts = i32(slots[0, i] >= first_slot) & i32(limits[0, i] <= bound)
        level = i32(min(limits[1, i], bound) * factor + f32(1))
        farthest = max(farthest, i32(level * counts))
    farthest = lane_max(farthest)
    return f32(min(bound, widen(f32(farthest) / factor, length))) if farthest > 0 else f32(-1)


@helper
def _list(values: Array, state: Array, level: float, places: Array) -> int:
    """Write the places of the held rows whose `values` are at most `level`, and count them."""
    held, before = state[HELD], state[TALLY]
    barrier()
    for first in range(0, held, MASK_BITS):
        pending = own_mask(values, first, MASK_BITS, held - first, level)
        while pending != 0:
            places[at(lane_add(state, TALLY, 1) - before)] = first + lowest_bit(pending)
            pending &= pending - 1
    barrier()
    return i32(state[TALLY] - before)


@helper
def drop_beyond(slots: Array, limits: Array, state: Array, bound: float) -> int:
    """Returns how many rows are left."""
    kept = _list(limits[0], state, bound, slots[1])
    for i in lanes(kept):
        place = at(slots[1, i])
        slots[1, i], limits[2, i], limits[3, i] = (
            slots[0, place],
            limits[0, place],
            limits[1, place],
        )
    barrier()
    for i in lanes(kept):
        slots[0, i], limits[0, i], limits[1, i] = slots[1, i], limits[2, i], limits[3, i]
    if leader():
        state[HELD], state[_LIMITED] = kept, kept
    barrier()
    return kept


@unordered_helper
def _squared_distance(point: Array, query: Array) -> float:
    total = f64(0)
    for d in range(i64(point.shape[0])):
        gap = f64(point[d]) - f64(query[d])
        total += gap * gap
    return f64(total)


@helper
def _precedes(squared: float, row: int, other_squared: float, other_row: int) -> int:
    return i32(
        i32(squared < other_squared) | (i32(squared == other_squared) & i32(row < other_row))
    )


@helper
def _select(exact: Array, rows: Array, count: int, rank: int, state: Array) -> int:
    """Which of `count` rows has `rank` nearer ones. Quickselect that moves nothing."""
    low, low_row, high, high_row = f64(-1), i32(0), f64(0), i32(-1)
    while True:
        # The pivot is the open row with the largest hash, so no order of the rows is slow.
        best = i64(-1)
        for i in lanes(count):
            is_open = _precedes(low, low_row, exact[i], rows[i])
            is_open &= _precedes(exact[i], rows[i], high, high_row) | i32(high_row < 0)
            ticket = (((i64(i) * 40503) & 65535) << 32) | i64(i)
            best = max(best, ticket if is_open != 0 else i64(-1))
        pivot = i32(max(lane_max(best), i64(0)) & 2147483647)
        squared, row, own = exact[at(pivot)], rows[at(pivot)], i32(0)
        for i in lanes(count):
            own = i32(own + _precedes(exact[i], rows[i], squared, row))
        nearer = _total(state, own)
        if nearer == rank or (squared == low and row == low_row):
            return pivot
        if nearer < rank:
            low, low_row = squared, row
        else:
            high, high_row = squared, row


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
) -> float:
    """Keep the k nearest of more than k rows within `bound`, and return the k-th's distance."""
    held, places, rows = state[HELD], slots[1], slots[2]
    # Fewer than k rows can be as near as `level`, so a row that must be is among the k nearest.
    level = _bracket(limits[0], state, k, bound)[0]
    for i in lanes(held):
        limits[2, i] = -widen(limits[1, i], length)
    count = _list(limits[2], state, -level, places)
    for i in lanes(count):
        rows[i] = row_of[at(slots[0, at(places[i])])]
    for i in lanes(count):
        point = points[at(rows[i])]
        for d in range(0, point.shape[0] + 15, 16):
            prefetch(point, min(d, point.shape[0] - 1))
    for i in lanes(count):
        exact[i] = _squared_distance(points[at(rows[i])], query)
    barrier()
    last = _select(exact, rows, count, k - 1 - (held - count), state)
    squared, row = exact[at(last)], rows[at(last)]
    for i in lanes(count):
        beyond = _precedes(squared, row, exact[i], rows[i])
        limits[0, at(places[i])] += f32(beyond) * f32(4 * UNBOUNDED)
    barrier()
    drop_beyond(slots, limits, state, f32(2 * UNBOUNDED))
    return f64(sqrt(squared))
