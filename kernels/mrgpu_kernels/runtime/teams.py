"""The words of the dialect with which a row works on several small jobs at once.

On CUDA, a row's lanes form teams of `TEAM`, and each team takes a job. A CPU has one team.
"""

from mrgpu_kernels.runtime.collectives import lane, lane_count
from mrgpu_kernels.runtime.language import helper, i32

TEAM = 64

team_rows = range
"""As `rows`, with several teams in a CUDA block however many rows there are."""


@helper
def team() -> int:
    """This lane's team, from 0."""
    return i32(lane() // TEAM)


@helper
def team_count() -> int:
    return i32(max(lane_count() // TEAM, 1))


@helper
def teammate() -> int:
    """This lane's number in its team. With `team_size`, it strides over a job."""
    return i32(lane() % TEAM)


@helper
def team_size() -> int:
    return i32(min(lane_count(), TEAM))
