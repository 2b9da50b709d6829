import numpy as np
import pytest
from scipy import ndimage

from mrgpu_kernels.pixels.gather import gather, gather_gradient


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_gathered_values_and_gradients_agree_with_scipy(backend, dtype):
    rng = np.random.default_rng(0)
    planes = rng.uniform(0, 255, (3, 13, 17)).astype(dtype)
    pixels = rng.permutation(13 * 17).astype(np.int32)
    on_device, places = backend.upload(planes), backend.upload(pixels)
    values = backend.download(gather(backend, on_device, places))
    np.testing.assert_array_equal(values, planes.reshape(3, -1)[:, pixels])
    slopes = [ndimage.sobel(planes[1].astype(float), axis, mode="nearest") / 8 for axis in (0, 1)]
    gradient = backend.download(gather_gradient(backend, on_device[1], places))
    np.testing.assert_allclose(gradient, np.hypot(*slopes).ravel()[pixels], atol=1e-4)
