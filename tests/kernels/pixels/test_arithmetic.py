import numpy as np
import pytest
from scipy.special import expit

from mrgpu_kernels.pixels.arithmetic import (
    Ramp,
    any_at_least,
    at_least,
    by_sign,
    logistic,
    maximum,
    multiply,
    standardize,
    weighted_sum,
)


@pytest.mark.parametrize("count", [1, 3, 4, 5, 9])
def test_weighted_sum_adds_the_bias_once(backend, count):
    planes = np.random.default_rng(0).normal(size=(count, 5, 40)).astype(np.float32)
    weights = np.linspace(-2, 3, count).tolist()
    found = weighted_sum(backend, [backend.upload(plane) for plane in planes], weights, 7)
    expected = np.tensordot(weights, planes, 1) + 7
    np.testing.assert_allclose(backend.download(found), expected, atol=1e-5)


def test_standardize_centers_each_plane(backend):
    planes = np.random.default_rng(0).integers(0, 256, (3, 5, 40), np.uint8)
    centers = np.array([160.0, 96, 56])
    found = backend.download(standardize(backend, backend.upload(planes), list(centers), 30))
    np.testing.assert_allclose(found, (planes - centers[:, None, None]) / 30, atol=1e-5)


def test_logistic_is_scipys_inside_the_mask_even_at_extremes(backend):
    logits = np.float32([[-1e4, -90, *np.linspace(-85, 85, 999), 90, 1e4]] * 2)
    mask = np.uint8([[1], [0]]).repeat(logits.shape[1], axis=1)
    found = backend.download(logistic(backend, backend.upload(logits), backend.upload(mask)))
    np.testing.assert_allclose(found, expit(logits) * mask, rtol=1e-5, atol=1e-30)


def test_at_least_includes_the_threshold(backend):
    level = np.float32(0.7)
    plane = np.float32([[0, np.nextafter(level, np.float32(0)), level, 1]])
    found = backend.download(at_least(backend, backend.upload(plane), 0.7))
    assert found.tolist() == [[0, 0, 1, 1]]


def test_choices_agree_with_numpy(backend):
    sign, first, second = planes = np.random.default_rng(0).normal(size=(3, 9, 70)).astype("f4")
    on_device = list(map(backend.upload, planes))
    found = backend.download(maximum(backend, *on_device[1:]))
    np.testing.assert_array_equal(found, np.maximum(first, second))
    found = backend.download(by_sign(backend, *on_device))
    np.testing.assert_array_equal(found, np.where(sign < 0, second, first))


@pytest.mark.parametrize("roots", [0, 3])
def test_rising_and_falling_ramps_agree_with_interpolation(backend, roots):
    rng = np.random.default_rng(0)
    floats = rng.uniform(-0.2, 1.2, (2, 9, 70)).astype(np.float32)
    levels = rng.integers(0, 256, (9, 70), np.uint8)
    first, second, third = map(backend.upload, (*floats, levels))
    product = multiply(backend, [Ramp(first), Ramp(second, 1, 0), Ramp(third, 40, 140)], roots)
    expected = floats[0].clip(0, 1) * (1 - floats[1]).clip(0, 1)
    expected *= np.interp(levels, (40, 140), (0, 1))
    np.testing.assert_allclose(backend.download(product), expected ** (0.5**roots), atol=1e-6)


@pytest.mark.parametrize("count", [1, 4, 5, 8])
def test_any_number_of_ramps_are_multiplied_before_the_root_is_taken(backend, count):
    planes = np.random.default_rng(0).random((count, 3, 70), np.float32)
    product = multiply(backend, [Ramp(backend.upload(plane)) for plane in planes], 1)
    np.testing.assert_allclose(backend.download(product), planes.prod(axis=0) ** 0.5, rtol=1e-5)


@pytest.mark.parametrize("count", [2, 4, 5])
def test_each_plane_is_held_to_its_own_threshold(backend, count):
    planes = np.random.default_rng(0).random((count, 3, 70), np.float32)
    thresholds = np.linspace(0.7, 0.95, count, dtype=np.float32)
    found = any_at_least(backend, list(map(backend.upload, planes)), thresholds.tolist())
    expected = (planes >= thresholds[:, None, None]).any(axis=0)
    np.testing.assert_array_equal(backend.download(found), expected)
