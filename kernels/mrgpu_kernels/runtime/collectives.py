"""The words of the dialect with which the lanes of a row share one job, and their CPU meaning.

A CPU has one lane, so there they cost nothing. On CUDA, every lane of the row must reach
`lane_sum`, `lane_min`, `lane_max` and `sum_before`, and each of them is also a `barrier()`.
Give them typed values: the result has the type of the argument.
"""

from mrgpu_kernels.runtime.language import Array, helper, i32

wide_rows = range
"""As `rows`, with as many lanes as a CUDA block can have."""


@helper
def lane() -> int:
    """This lane's number, from 0."""
    return i32(0)


@helper
def lane_count() -> int:
    return i32(1)


@helper
def own_part(count: int) -> tuple[int, int]:
    """The first and the end of this lane's unbroken share of 0 to `count`. It may be empty."""
    end = i32(count)
    size = i32((end + lane_count() - 1) // lane_count())
    return i32(min(lane() * size, end)), i32(min((lane() + 1) * size, end))


@helper
def lane_sum[Number: (int, float)](value: Number) -> Number:
    """The sum over all lanes. Only for integers is it the same on every device."""
    return value


@helper
def lane_min[Number: (int, float)](value: Number) -> Number:
    return value


@helper
def lane_max[Number: (int, float)](value: Number) -> Number:
    return value


@helper
def sum_before(value: int) -> int:
    """The int32 sum over the lanes with a lower number: an exclusive scan."""
    return i32(0)


@helper
def lane_raise(array: Array, index: int, value: int) -> None:
    """Raise an integer element, which only this row's lanes touch, to `value` or more."""
    array[index] = max(array[index], value)
