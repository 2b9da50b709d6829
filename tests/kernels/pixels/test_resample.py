import cv2
import numpy as np
import pytest
from scipy.special import expit
from skimage.transform import downscale_local_mean

from mrgpu_kernels.pixels.resample import (
    doubled_logistic,
    enlarge,
    halve,
    interleave,
    quarter,
    raise_to_logistic,
    widen,
)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (7, 40)])
@pytest.mark.parametrize("factor", [1, 2, 3, 8])
def test_enlarge_is_opencvs_bilinear_resize(backend, shape, factor):
    plane = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    found = backend.download(enlarge(backend, backend.upload(plane), factor))
    np.testing.assert_allclose(found, cv2.resize(plane, None, fx=factor, fy=factor), atol=1e-4)


@pytest.mark.parametrize("shape", [(2, 2), (6, 70)])
def test_interleave_undoes_striding(backend, shape):
    plane = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    corners = np.stack([plane[y::2, x::2] for y in (0, 1) for x in (0, 1)])
    found = backend.download(interleave(backend, backend.upload(corners)))
    np.testing.assert_array_equal(found, plane)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_halving_agrees_with_scikit_image(backend, dtype):
    plane = np.random.default_rng(0).uniform(0, 255, (11, 70)).astype(dtype)
    found = backend.download(halve(backend, backend.upload(plane)))
    np.testing.assert_allclose(found, downscale_local_mean(plane[:10], 2), rtol=1e-6)
    found = backend.download(quarter(backend, backend.upload(plane)))
    np.testing.assert_allclose(found, downscale_local_mean(plane[:8, :68], 4), rtol=1e-6)


@pytest.mark.parametrize(("factor", "width"), [(2, 1), (2, 37), (2, 38), (2, 40), (3, 50)])
def test_each_plane_of_a_stack_is_enlarged_into_a_smaller_one(backend, factor, width):
    planes = np.random.default_rng(0).normal(size=(3, 4, 20)).astype(np.float32)
    out = enlarge(backend, backend.upload(planes), factor, backend.empty((3, 7, width), "f4"))
    expected = [cv2.resize(plane, None, fx=factor, fy=factor)[:7, :width] for plane in planes]
    np.testing.assert_allclose(backend.download(out), expected, atol=1e-4)


def test_each_plane_of_a_stack_is_halved_into_a_larger_one(backend):
    planes = np.random.default_rng(0).random((3, 6, 20), np.float32)
    out = halve(backend, backend.upload(planes), backend.zeros((3, 5, 12), np.float32))
    expected = np.pad(downscale_local_mean(planes, (1, 2, 2)), ((0, 0), (0, 2), (0, 2)))
    np.testing.assert_allclose(backend.download(out), expected, rtol=1e-6)


def test_the_doubled_logistic_is_scipys_of_opencvs_resize(backend):
    rng = np.random.default_rng(0)
    logits, mask = rng.normal(0, 9, (5, 41)).astype("f4"), rng.integers(0, 2, (10, 82), np.uint8)
    found = doubled_logistic(backend, backend.upload(logits), backend.upload(mask))
    expected = expit(cv2.resize(logits, None, fx=2, fy=2)) * mask
    np.testing.assert_allclose(backend.download(found), expected, atol=1e-5)


def test_a_plane_is_raised_to_the_logistic_of_enlarged_logits(backend):
    rng = np.random.default_rng(0)
    logits, mask = rng.normal(0, 4, (3, 5)).astype("f4"), rng.integers(0, 2, (40, 70), np.uint8)
    plane = rng.random(mask.shape, np.float32)
    found, wide = backend.upload(plane.copy()), widen(backend, backend.upload(logits), 16, 70)
    raise_to_logistic(backend, found, wide, 16, backend.upload(mask))
    expected = np.maximum(plane, expit(cv2.resize(logits, None, fx=16, fy=16))[:40, :70] * mask)
    np.testing.assert_allclose(backend.download(found), expected, atol=1e-5)
