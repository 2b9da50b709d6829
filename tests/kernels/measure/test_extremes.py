import numpy as np
import pytest

from mrgpu_kernels.measure.extremes import row_maxima


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 3, 300), (3, 20, 70)])
def test_row_maxima_are_numpys(backend, shape):
    planes = np.random.default_rng(0).normal(-9, 1, shape).astype(np.float32)
    found = backend.download(row_maxima(backend, backend.upload(planes)))
    np.testing.assert_array_equal(found, planes.max(axis=2))
