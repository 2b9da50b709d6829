"""Moving columns between tables with a row for each region."""

from mrgpu_kernels.backend import Backend
from mrgpu_kernels.language import Array, i32, items, kernel


def copy_columns(backend: Backend, table: Array, first: int, out: Array, column: int) -> None:
    """Copy `table[:, first:]` into `out`, from `column` on."""
    backend.run(_copy_columns, table.shape[0], table, first, out, column)


@kernel
def _copy_columns(start: int, stop: int, table: Array, first: int, out: Array, column: int) -> None:
    for r in items(start, stop):
        for c in range(i32(table.shape[1]) - first):
            out[r, column + c] = table[r, first + c]
