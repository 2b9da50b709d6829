"""Arithmetic on tables with a row for each region."""

import numpy as np

from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, f32, i32, items, kernel, lanes, rows


def standardize_columns(backend: Backend, table: Array, center: Array, spread: Array) -> Array:
    """float32 `(table - center) / spread`."""
    out = backend.empty(table.shape, np.float32)
    backend.run(_standardize_columns, table.shape[0], table, center, spread, out)
    return out


def predict_linear(backend: Backend, table: Array, weights: Array, bias: float = 0) -> Array:
    """float32 `table @ weights + bias`, clipped to the range from 0 to 1."""
    out = backend.empty(table.shape[0], np.float32)
    backend.run(_predict_linear, table.shape[0], table, weights, np.float32(bias), out)
    return out


def project(backend: Backend, table: Array, center: Array, projection: Array) -> Array:
    """float32 `(table - center) @ projection`."""
    out = backend.empty((table.shape[0], projection.shape[1]), np.float32)
    backend.run(_project, table.shape[0], table, center, projection, out)
    return out


def copy_columns(backend: Backend, table: Array, first: int, out: Array, column: int) -> None:
    """Copy `table[:, first:]` into `out`, from `column` on."""
    backend.run(_copy_columns, table.shape[0], table, first, out, column)


@kernel
def _standardize_columns(
    start: int, stop: int, table: Array, center: Array, spread: Array, out: Array
) -> None:
    for r in rows(start, stop):
        for c in lanes(table.shape[1]):
            out[r, c] = (table[r, c] - center[c]) / spread[c]


@kernel
def _project(
    start: int, stop: int, table: Array, center: Array, projection: Array, out: Array
) -> None:
    for r in rows(start, stop):
        for c in lanes(out.shape[1]):
            total = f32(0)
            for k in range(i32(table.shape[1])):
                total += (table[r, k] - center[k]) * projection[k, c]
            out[r, c] = total


@kernel
def _predict_linear(
    start: int, stop: int, table: Array, weights: Array, bias: float, out: Array
) -> None:
    for r in items(start, stop):
        total = f32(bias)
        for c in range(i32(table.shape[1])):
            total += f32(table[r, c]) * weights[c]
        out[r] = min(max(total, f32(0)), f32(1))


@kernel
def _copy_columns(start: int, stop: int, table: Array, first: int, out: Array, column: int) -> None:
    for r in items(start, stop):
        for c in range(i32(table.shape[1]) - first):
            out[r, column + c] = table[r, first + c]
