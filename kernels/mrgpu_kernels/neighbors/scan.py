"""Finding the rows near a query: first groups, then a group's leaves, then a leaf's rows.

Each step tests all its candidates before the next step starts. A CPU then has no branch to guess,
and works on several leaves at once. `reach` is a squared distance. All lanes call these together.
"""

from mrgpu_kernels.neighbors.kdtree import BOXED, ERROR, GROUP, LEAF, SKETCH, STEP
from mrgpu_kernels.neighbors.shortlist import MASK_BITS, TALLY, hold, own_mask
from mrgpu_kernels.runtime.aligned import CACHE_LINE
from mrgpu_kernels.runtime.language import (
    Array,
    any_lane,
    at,
    barrier,
    f32,
    helper,
    i32,
    i64,
    lane_add,
    lanes,
    lowest_bit,
    prefetch,
    unordered_helper,
)
from mrgpu_kernels.runtime.teams import team, team_count, team_size, teammate

_WORDS = SKETCH // 4  # in the code of a row
_LINE = CACHE_LINE // 4  # words


@unordered_helper
def to_box(boxes: Array, count: int, box: int, sketch: Array) -> float:
    """The squared distance to one of `count` boxes, which are flat so that strides are known."""
    total = f32(0)
    for d in range(BOXED):
        low, high, own = boxes[at(d * count + box)], boxes[at((BOXED + d) * count + box)], sketch[d]
        gap = max(low - own, own - high, f32(0))
        total += gap * gap
    return f32(total)


@helper
def measure_leaves(boxes: Array, sketch: Array, to_leaves: Array) -> None:
    barrier()
    for j in lanes(GROUP):
        to_leaves[j] = to_box(boxes, GROUP, j, sketch)
    barrier()


@helper
def fetch_group(boxes: Array, grids: Array, group: int) -> None:
    for leaf in range(GROUP):
        prefetch(grids[at(group * GROUP + leaf)], 0)
    for line in range(2 * BOXED * GROUP // _LINE):
        prefetch(boxes[at(group)], line * _LINE)


@helper
def _flipped(mask: int, home: int) -> int:
    """The mask with bit `j ^ home` at place j."""
    evens = i64(0xFFFFFFFF)
    for level in range(6):
        width = i64(32 >> level)
        swapped = ((mask & evens) << width) | ((mask >> width) & evens)
        mask = swapped if (home & width) != 0 else mask
        evens ^= evens << (width >> 1)
    return mask


@helper
def near_boxes(
    squared: Array,
    first: int,
    count: int,
    width: int,
    home: int,
    reach: float,
    near: Array,
    state: Array,
) -> int:
    """List those within `reach` of the `count` boxes from `first`, and return their number.

    They go outward from box `first + home`, as the tree branches. `width` is as in `own_mask`.
    """
    before, span = state[TALLY], i32(1)
    while span < count:
        span = i32(2 * span)
    barrier()
    for step in range(0, span, MASK_BITS):
        start = i32((home ^ step) & -MASK_BITS)
        if start >= count:
            continue
        pending = _flipped(own_mask(squared, first + start, width, count - start, reach), home)
        while pending != 0:
            box = i32(home ^ (step + lowest_bit(pending)))
            near[at(lane_add(state, TALLY, 1) - before)] = first + box
            pending &= pending - 1
    barrier()
    return i32(state[TALLY] - before)


@helper
def _to_row(codes: Array, position: int, shifts: Array, step: float, half: int) -> float:
    """The squared distance in one half of the sketch."""
    total = f32(0)
    for pair in range(_WORDS // 2):
        word = half * (_WORDS // 2) + pair
        code = codes[at(word * LEAF + position)]
        for byte in range(4):
            gap = f32(i32((code >> (8 * byte)) & 255)) * step + shifts[at(4 * word + byte)]
            total += gap * gap
    return f32(total)


@helper
def _fetch_half(codes: Array, half: int) -> None:
    for word in range(0, _WORDS * LEAF // 2, _LINE):
        prefetch(codes, half * (_WORDS * LEAF // 2) + word)


@helper
def _add_half(
    half: int,
    grids: Array,
    codes: Array,
    first: int,
    near: Array,
    count: int,
    bound: float,
    shifts: Array,
    to_rows: Array,
) -> int:
    """Add a half of the sketch to `to_rows`, and keep the leaves that still have a near row."""
    kept = i32(0)
    for turn in range(0, count, team_count()):
        place, found = i32(0), i32(0)
        if turn + team() < count:
            place = near[at(turn + team())]
            grid, own = grids[at(first + place)], codes[at(first + place)]
            step, radius = grid[STEP], bound + grid[ERROR]
            squared, offsets = to_rows[at(place)], shifts[at(place)]
            for j in range(teammate(), i64(LEAF), team_size()):
                total = _to_row(own, j, offsets, step, half)
                if half != 0:
                    total += squared[at(j)]
                squared[at(j)], found = total, i32(found | i32(total <= radius * radius))
        for each in range(team_count()):
            keep = i32(any_lane(found if each == team() else i32(0)))
            if each == team() and teammate() == 0:
                near[at(kept)] = place
            kept = i32(kept + keep)
            if half == 0:
                _fetch_half(codes[at(first + place)], keep)
    barrier()
    return kept


@helper
def measure_rows(
    grids: Array,
    codes: Array,
    first: int,
    near: Array,
    count: int,
    sketch: Array,
    bound: float,
    shifts: Array,
    to_rows: Array,
) -> int:
    """Of the `count` leaves `first + near[i]`, keep those with a row that may be within `bound`.

    `to_rows[near[i]]` then holds the squared distances to their rows. Returns how many are kept.
    """
    for i in range(team(), count, team_count()):
        place = near[at(i)]
        _fetch_half(codes[at(first + place)], 0)
        for d in range(teammate(), shifts.shape[1], team_size()):
            shifts[at(place), at(d)] = grids[at(first + place), at(d)] - sketch[at(d)]
    barrier()
    kept = _add_half(0, grids, codes, first, near, count, bound, shifts, to_rows)
    return _add_half(1, grids, codes, first, near, kept, bound, shifts, to_rows)


@helper
def enlist(
    slots: Array,
    limits: Array,
    state: Array,
    grid: Array,
    codes: Array,
    first_slot: int,
    end: int,
    squared: Array,
    rest: float,
    bound: float,
) -> None:
    """Add a leaf's rows within `bound` to the shortlist. `rest` is the query sketch's last."""
    step, error = grid[STEP], grid[ERROR]
    least_rest = grid[SKETCH - 1] + error
    pending = own_mask(squared, 0, LEAF, end - first_slot, (bound + error) * (bound + error))
    barrier()
    while pending != 0:
        row = lowest_bit(pending)
        pending &= pending - 1
        level = f32(i32((codes[at((_WORDS - 1) * LEAF + row)] >> 24) & 255))
        rests = f32(4) * rest * (least_rest + level * step)
        hold(slots, limits, state, first_slot + row, squared[at(row)], rests, error)
    barrier()
