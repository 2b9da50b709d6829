import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from skimage.filters import rank

from mrgpu_kernels.filters.windows import (
    ENTROPY_BINS,
    TEXTURE_RADIUS,
    local_texture,
    median,
    white_top_hat,
)


@pytest.fixture(params=[(41, 150), (1, 9), (9, 1), (2, 2)], ids=str)
def image(request):
    """Smooth hills with noise and both extremes."""
    rng = np.random.default_rng(0)
    hills = 900 * ndimage.gaussian_filter(rng.normal(size=request.param), 3)
    return np.clip(100 + hills + rng.normal(0, 12, request.param), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("radius", [1, 4, 10])
def test_top_hat_agrees_with_scipy(backend, image, radius):
    found = backend.download(white_top_hat(backend, backend.upload(image), radius))
    np.testing.assert_array_equal(
        found, ndimage.white_tophat(image, 2 * radius + 1, mode="nearest")
    )


def test_median_agrees_with_scipy(backend, image):
    out = backend.empty(image.shape, np.uint8)
    median(backend, backend.upload(image), out)
    expected = ndimage.median_filter(image, 3, mode="nearest")
    np.testing.assert_array_equal(backend.download(out), expected)


@pytest.mark.parametrize("shift", [4, 5])
def test_texture_agrees_with_scikit_image_and_numpy(backend, image, shift):
    entropy, span, deviation = backend.download(
        local_texture(backend, backend.upload(image), shift)
    )
    padded = np.pad(image, TEXTURE_RADIUS, "edge")
    window = np.ones((2 * TEXTURE_RADIUS + 1,) * 2, bool)
    expected = rank.entropy(np.minimum(padded >> shift, ENTROPY_BINS - 1), window)
    inner = slice(TEXTURE_RADIUS, -TEXTURE_RADIUS)
    np.testing.assert_allclose(entropy, expected[inner, inner], atol=1e-5)
    windows = sliding_window_view(padded, window.shape)
    np.testing.assert_array_equal(span, np.ptp(windows, axis=(2, 3)))
    np.testing.assert_allclose(deviation, windows.std(axis=(2, 3)), atol=1e-4)
