"""Runs of equal values along a row, as bit masks. Walking them skips the empty parts of a plane."""

from mrgpu_kernels.runtime.language import Array, at, helper, i32, i64, lowest_bit, u8

SEGMENT = 64
"""Pixels of a row in which one lane looks for runs, a bit for each. No run leaves its segment."""


def segments(width: int) -> int:
    return -(-width // SEGMENT)


@helper
def is_empty(line: Array, segment: int) -> bool:
    """Whether this segment of a row is all zero."""
    first, seen = i64(segment) * SEGMENT, u8(0)
    if first + SEGMENT <= line.shape[0]:  # A fixed length compiles to a few instructions.
        for k in range(SEGMENT):
            seen = u8(seen | u8(line[at(first + k)] != 0))
    else:
        for k in range(line.shape[0] - first):
            seen = u8(seen | u8(line[at(first + k)] != 0))
    return seen == 0


@helper
def ends_of_runs(line: Array, segment: int) -> int:
    """A mask of the last pixel of each run, those of zeros too. It is 0 if all are zero."""
    if is_empty(line, segment):
        return i64(0)
    first = i64(segment) * SEGMENT
    last = i64(min(line.shape[0] - first, SEGMENT) - 1)
    mask = i64(1) << last
    if first + SEGMENT < line.shape[0]:
        for k in range(SEGMENT):
            mask |= i64(line[at(first + k)] != line[at(first + k + 1)]) << k
    else:
        for k in range(last):
            mask |= i64(line[at(first + k)] != line[at(first + k + 1)]) << k
    return mask


@helper
def next_run(ends: int, segment: int) -> tuple[int, int]:
    """The column after the first run in a mask of `ends_of_runs`, and the mask of the others."""
    return i32(segment * SEGMENT + lowest_bit(ends) + 1), i64(ends & (ends - 1))
