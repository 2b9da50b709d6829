import numpy as np

from mrgpu_kernels.greater import greater


def test_greater_agrees_with_numpy(backend):
    planes = np.random.default_rng(0).normal(size=(2, 9, 70)).astype(np.float32)
    found = greater(backend, *map(backend.upload, planes))
    np.testing.assert_array_equal(backend.download(found), planes.max(axis=0))
