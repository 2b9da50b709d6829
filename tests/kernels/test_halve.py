import numpy as np
import pytest
from skimage.transform import downscale_local_mean

from mrgpu_kernels.halve import halve


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_halving_agrees_with_scikit_image(backend, dtype):
    plane = np.random.default_rng(0).uniform(0, 255, (11, 70)).astype(dtype)
    found = backend.download(halve(backend, backend.upload(plane)))
    np.testing.assert_allclose(found, downscale_local_mean(plane[:10], 2), rtol=1e-6)
