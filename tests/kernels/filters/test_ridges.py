import numpy as np
import pytest
from scipy import ndimage

from mrgpu_kernels.filters.gaussian import blur_radius
from mrgpu_kernels.filters.ridges import ridges


@pytest.mark.parametrize("seed", range(3))
def test_ridges_agree_with_the_eigenvalues_of_the_hessian(backend, seed):
    plane = np.random.default_rng(seed).normal(0, 30, (37, 45)).astype(np.float32)
    expected = np.zeros((2, *plane.shape))
    for sigma in (1, 2.5):
        smooth = ndimage.gaussian_filter(plane, sigma, radius=blur_radius(sigma), mode="nearest")
        dy, dx = np.gradient(smooth)
        yy, xx = (ndimage.correlate1d(smooth, [1, -2, 1], axis) for axis in (0, 1))
        xy = np.gradient(dy, axis=1)
        hessian = sigma**2 * np.stack([xx, xy, xy, yy], -1).reshape(*plane.shape, 2, 2)
        low, high = np.moveaxis(np.linalg.eigvalsh(hessian), -1, 0)
        slope = sigma * np.hypot(dx, dy)
        bright = np.minimum(-low - abs(high) - 0.3 * slope, smooth - 1)
        expected = np.maximum(expected, [high - abs(low) - 0.3 * slope, bright])
    found = backend.download(ridges(backend, backend.upload(plane), (1, 2.5), 1, 0.3))
    np.testing.assert_allclose(found[:, 1:-1, 1:-1], expected[:, 1:-1, 1:-1], atol=1e-3)


def test_the_gap_between_dark_lines_is_no_bright_line(backend):
    plane = np.zeros((20, 80), np.float32)
    plane[:, 14:19] = plane[:, 24:29] = -40
    plane[:, 58:63] = 40
    dark, bright = backend.download(ridges(backend, backend.upload(plane), (2,), 0, 0.3))[:, 10]
    assert min(dark[16], dark[26], bright[60]) > 10
    assert not bright[:50].any()
