"""Arithmetic that treats each pixel on its own."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array, f32, helper, i32, kernel, lanes, rows, sqrt, u8

_TERMS = 4  # that one launch combines


def weighted_sum(
    backend: Backend, planes: Sequence[Array], weights: Sequence[float], bias: float = 0
) -> Array:
    """The float32 plane `bias + sum(weight * plane)`."""
    terms = list(zip(planes, map(np.float32, weights), strict=True))
    out = backend.empty(planes[0].shape, np.float32)
    backend.run(_weighted_sum, out.shape[0], *_first_terms(terms), np.float32(bias), out)
    if len(terms) <= _TERMS:
        return out
    return weighted_sum(backend, [out, *planes[_TERMS:]], [1, *weights[_TERMS:]])


def _first_terms[Term](terms: Sequence[tuple[Term, ...]]) -> list[int | Term]:
    """A kernel's arguments: the number of terms, then `_TERMS` of them, with the last repeated."""
    filled = [*terms, *[terms[-1]] * _TERMS][:_TERMS]
    return [len(terms), *(value for term in filled for value in term)]


def standardize(backend: Backend, planes: Array, centers: Sequence[float], spread: float) -> Array:
    """float32 `(planes[c] - centers[c]) / spread` for each plane. The centers are constants."""
    out = backend.empty(planes.shape, np.float32)
    shifts = constants(backend, tuple(-center / spread for center in centers))
    backend.run(_standardize, planes.shape[1], planes, np.float32(1 / spread), shifts, out)
    return out


@lru_cache(maxsize=64)
def constants(backend: Backend, values: tuple[float, ...]) -> Array:
    """A float32 array that is uploaded only once."""
    return backend.upload(np.array(values, np.float32))


def logistic(backend: Backend, logits: Array, mask: Array) -> Array:
    """The logistic function of a float32 plane inside the mask, and 0 outside it."""
    out = backend.empty(logits.shape, np.float32)
    backend.run(_logistic, logits.shape[0], logits, mask, out)
    return out


def at_least(backend: Backend, plane: Array, threshold: float) -> Array:
    """The uint8 0/1 mask of `plane >= threshold`."""
    return any_at_least(backend, [plane], [threshold])


def any_at_least(backend: Backend, planes: Sequence[Array], thresholds: Sequence[float]) -> Array:
    """The uint8 0/1 mask of where any of the planes reaches its own threshold."""
    terms = list(zip(planes, map(np.float32, thresholds), strict=True))
    out = backend.empty(planes[0].shape, np.uint8)
    backend.run(_any_at_least, out.shape[0], *_first_terms(terms), out)
    if len(terms) <= _TERMS:
        return out
    return any_at_least(backend, [out, *planes[_TERMS:]], [1, *thresholds[_TERMS:]])


def maximum(backend: Backend, first: Array, second: Array) -> Array:
    out = backend.empty(first.shape, np.float32)
    backend.run(_maximum, first.shape[0], first, second, out)
    return out


def by_sign(backend: Backend, sign: Array, first: Array, second: Array) -> Array:
    """`first`, except `second` where `sign` is negative."""
    out = backend.empty(sign.shape, np.float32)
    backend.run(_by_sign, sign.shape[0], sign, first, second, out)
    return out


class Ramp(NamedTuple):
    """A factor that is 0 where `plane` is `zero` and 1 where it is `one`, and level beyond them."""

    plane: Array
    zero: float = 0
    one: float = 1


def multiply(backend: Backend, ramps: Sequence[Ramp], square_roots: int = 0) -> Array:
    """The float32 product of `ramps`, with its square root taken `square_roots` times."""
    out = backend.empty(ramps[0].plane.shape, np.float32)
    terms = [(plane, np.float32(zero), np.float32(1 / (one - zero))) for plane, zero, one in ramps]
    rest = ramps[_TERMS:]
    backend.run(_multiply, out.shape[0], *_first_terms(terms), 0 if rest else square_roots, out)
    return multiply(backend, [Ramp(out), *rest], square_roots) if rest else out


@helper
def _add_term(line: Array, weight: float, total: Array) -> None:
    for x in lanes(total.shape[0]):
        total[x] += f32(line[x]) * weight


@kernel
def _weighted_sum(
    start: int,
    stop: int,
    count: int,
    first: Array,
    first_weight: float,
    second: Array,
    second_weight: float,
    third: Array,
    third_weight: float,
    fourth: Array,
    fourth_weight: float,
    bias: float,
    out: Array,
) -> None:
    for y in rows(start, stop):
        for x in lanes(out.shape[1]):
            out[y, x] = f32(first[y, x]) * first_weight + bias
        if count > 1:
            _add_term(second[y], second_weight, out[y])
        if count > 2:
            _add_term(third[y], third_weight, out[y])
        if count > 3:
            _add_term(fourth[y], fourth_weight, out[y])


@kernel
def _standardize(
    start: int, stop: int, planes: Array, scale: float, shifts: Array, out: Array
) -> None:
    for y in rows(start, stop):
        for c in range(i32(planes.shape[0])):
            shift = shifts[c]
            for x in lanes(planes.shape[2]):
                out[c, y, x] = f32(planes[c, y, x]) * scale + shift


@helper
def probability(logit: float) -> float:
    """The logistic function, to float32's precision. A library's `exp` would not vectorize."""
    size = min(max(logit, -logit), f32(80))
    # exp(size) is a whole power of two times the exp of a small rest, for which a series will do.
    twos = i32(size * f32(1.442695) + f32(0.5))
    rest = size - f32(twos) * f32(0.693359375) + f32(twos) * f32(2.1219444e-4)
    tail = f32(1 / 6) + rest * (f32(1 / 24) + rest * (f32(1 / 120) + rest * f32(1 / 720)))
    series = f32(1) + rest * (f32(1) + rest * (f32(0.5) + rest * tail))
    root = f32(i32(i32(1) << (twos >> 2)))
    odds = series * f32(i32(i32(1) << (twos & 3))) * ((root * root) * (root * root))
    return f32((odds if logit > f32(0) else f32(1)) / (f32(1) + odds))


@kernel
def _logistic(start: int, stop: int, logits: Array, mask: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(logits.shape[1]):
            out[y, x] = probability(logits[y, x]) * f32(mask[y, x] != 0)


@helper
def _mark_at_least(line: Array, threshold: float, marks: Array) -> None:
    for x in lanes(marks.shape[0]):
        marks[x] = u8(marks[x] | u8(line[x] >= threshold))


@kernel
def _any_at_least(
    start: int,
    stop: int,
    count: int,
    first: Array,
    first_threshold: float,
    second: Array,
    second_threshold: float,
    third: Array,
    third_threshold: float,
    fourth: Array,
    fourth_threshold: float,
    out: Array,
) -> None:
    for y in rows(start, stop):
        for x in lanes(out.shape[1]):
            out[y, x] = u8(first[y, x] >= first_threshold)
        if count > 1:
            _mark_at_least(second[y], second_threshold, out[y])
        if count > 2:
            _mark_at_least(third[y], third_threshold, out[y])
        if count > 3:
            _mark_at_least(fourth[y], fourth_threshold, out[y])


@kernel
def _maximum(start: int, stop: int, first: Array, second: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(out.shape[1]):
            out[y, x] = max(first[y, x], second[y, x])


@kernel
def _by_sign(start: int, stop: int, sign: Array, first: Array, second: Array, out: Array) -> None:
    for y in rows(start, stop):
        for x in lanes(out.shape[1]):
            usual, other = first[y, x], second[y, x]
            out[y, x] = other if sign[y, x] < f32(0) else usual


@helper
def _ramp(value: float, zero: float, slope: float) -> float:
    return f32(min(max((f32(value) - zero) * slope, f32(0)), f32(1)))


@helper
def _apply_ramp(line: Array, zero: float, slope: float, product: Array) -> None:
    for x in lanes(product.shape[0]):
        product[x] *= _ramp(line[x], zero, slope)


@kernel
def _multiply(
    start: int,
    stop: int,
    count: int,
    first: Array,
    first_zero: float,
    first_slope: float,
    second: Array,
    second_zero: float,
    second_slope: float,
    third: Array,
    third_zero: float,
    third_slope: float,
    fourth: Array,
    fourth_zero: float,
    fourth_slope: float,
    roots: int,
    out: Array,
) -> None:
    for y in rows(start, stop):
        for x in lanes(out.shape[1]):
            out[y, x] = _ramp(first[y, x], first_zero, first_slope)
        if count > 1:
            _apply_ramp(second[y], second_zero, second_slope, out[y])
        if count > 2:
            _apply_ramp(third[y], third_zero, third_slope, out[y])
        if count > 3:
            _apply_ramp(fourth[y], fourth_zero, fourth_slope, out[y])
        for _ in range(roots):
            for x in lanes(out.shape[1]):
                out[y, x] = sqrt(out[y, x])
