import numpy as np

from mrgpu_kernels.planes import copy_planes


def test_copying_overwrites_only_the_given_planes(backend):
    source, expected = np.random.default_rng(0).random((2, 5, 3, 7), np.float32)
    out = backend.upload(expected.copy())
    copy_planes(backend, backend.upload(source)[1:3], out[2:4])
    expected[2:4] = source[1:3]
    assert np.array_equal(backend.download(out), expected)
