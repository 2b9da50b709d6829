import numpy as np
from scipy.special import expit

from mrgpu_kernels.pixelwise import at_least, logistic, standardize, weighted_sum


def test_weighted_sum_adds_the_bias_once(backend):
    planes = np.random.default_rng(0).normal(size=(3, 5, 40)).astype(np.float32)
    weights = [0.5, -2, 3]
    found = weighted_sum(backend, [backend.upload(plane) for plane in planes], weights, 7)
    expected = np.tensordot(weights, planes, 1) + 7
    np.testing.assert_allclose(backend.download(found), expected, atol=1e-5)


def test_standardize_centers_each_plane(backend):
    planes = np.random.default_rng(0).integers(0, 256, (3, 5, 40), np.uint8)
    centers = np.array([160.0, 96, 56])
    found = backend.download(standardize(backend, backend.upload(planes), list(centers), 30))
    np.testing.assert_allclose(found, (planes - centers[:, None, None]) / 30, atol=1e-5)


def test_logistic_is_scipys_inside_the_mask_even_at_extremes(backend):
    logits = np.float32([[-1e4, -90, *np.linspace(-20, 20, 41), 90, 1e4]] * 2)
    mask = np.uint8([[1], [0]]).repeat(logits.shape[1], axis=1)
    found = backend.download(logistic(backend, backend.upload(logits), backend.upload(mask)))
    np.testing.assert_allclose(found, expit(logits) * mask, rtol=1e-5, atol=1e-30)


def test_at_least_includes_the_threshold(backend):
    level = np.float32(0.7)
    plane = np.float32([[0, np.nextafter(level, np.float32(0)), level, 1]])
    found = backend.download(at_least(backend, backend.upload(plane), 0.7))
    assert found.tolist() == [[0, 0, 1, 1]]
