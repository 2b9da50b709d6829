import numpy as np
import pytest
from scipy import ndimage

from mrgpu_kernels.morphology.distance import distance_transform


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1), (5, 64), (31, 130), (3, 300)], ids=str)
@pytest.mark.parametrize("zeros", [0, 0.01, 0.5])
def test_distances_are_scipys(backend, shape, zeros):
    mask = (np.random.default_rng(shape).random(shape) >= zeros).astype(np.uint8)
    mask[0, -1] = 0
    found = backend.download(distance_transform(backend, backend.upload(mask)))
    np.testing.assert_array_equal(found, ndimage.distance_transform_edt(mask).astype(np.float32))
