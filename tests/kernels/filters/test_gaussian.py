import numpy as np
import pytest
from scipy import ndimage

from mrgpu_kernels.filters.gaussian import (
    GRADIENT_STEPS,
    blur,
    blur_radius,
    multiscale_gradient,
    wide_blur,
)

SHAPES = [(1, 1), (1, 9), (9, 1), (2, 2), (23, 37), (6, 300)]


def noise(shape):
    return np.random.default_rng(0).uniform(0, 255, shape).astype(np.float32)


def scipy_blur(image, sigma):
    radius = blur_radius(sigma)
    return ndimage.gaussian_filter(image.astype(float), sigma, mode="nearest", radius=radius)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("sigma", [1.0, 1.5, 10.0])
def test_blur_is_scipys(backend, shape, sigma):
    image = noise(shape)
    expected = scipy_blur(image, sigma)
    blurred = backend.download(blur(backend, backend.upload(image), sigma))
    np.testing.assert_allclose(blurred, expected, atol=2e-4)


@pytest.mark.parametrize("sigma", [0.3, 1.0, 1.5, 4.0, 10.0])
def test_blur_reaches_three_sigmas(sigma):
    assert 3 * sigma <= blur_radius(sigma) < 3 * sigma + 4


@pytest.mark.parametrize("shape", SHAPES)
def test_gradient_is_the_largest_scaled_central_difference(backend, shape):
    image, sigmas = noise(shape), (1.0, 2.0, 4.0)
    magnitudes = []
    for sigma in sigmas:
        smooth = scipy_blur(image, sigma)
        slopes = [ndimage.correlate1d(smooth, [-0.5, 0, 0.5], a, mode="nearest") for a in (0, 1)]
        magnitudes.append(sigma * np.hypot(*slopes))
    found = backend.download(multiscale_gradient(backend, backend.upload(image), sigmas))
    assert found.dtype == np.uint16
    np.testing.assert_allclose(found, np.max(magnitudes, axis=0) * GRADIENT_STEPS, atol=0.6)


def test_a_step_edge_answers_alike_at_every_scale(backend):
    step = backend.upload(np.repeat(np.float32([[0, 100]] * 3), 40, axis=1))
    peaks = [backend.download(multiscale_gradient(backend, step, [s])).max() for s in (3, 6, 9)]
    np.testing.assert_allclose(peaks, 100 * GRADIENT_STEPS / np.sqrt(2 * np.pi), rtol=0.04)


def test_a_steep_gradient_saturates_and_does_not_wrap(backend):
    step = backend.upload(np.repeat(np.float32([[0, 1e6]] * 3), 4, axis=1))
    assert (backend.download(multiscale_gradient(backend, step, [1.0]))[:, 3:5] == 65535).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_is_close_to_a_gaussian_at_full_size(backend, dtype):
    plane = np.zeros((200, 264), dtype)
    plane[:75, 101:] = plane[130:170, 30:90] = 1
    found = backend.download(wide_blur(backend, backend.upload(plane), 24))
    expected = ndimage.gaussian_filter(plane.astype(float), 24, mode="nearest")
    np.testing.assert_allclose(found[4:-4, 4:-4], expected[4:-4, 4:-4], atol=0.02)


def test_sides_must_hold_whole_blocks(backend):
    with pytest.raises(ValueError, match="20x16"):
        wide_blur(backend, backend.zeros((16, 20), np.float32), 16)
