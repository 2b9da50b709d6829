import numpy as np

from mrgpu_kernels.columns import copy_columns


def test_copies_the_last_columns_and_touches_no_others(backend):
    table = np.random.default_rng(0).random((5, 8), np.float32)
    out = backend.zeros((5, 6), np.float32)
    copy_columns(backend, backend.upload(table), 5, out, 2)
    np.testing.assert_array_equal(backend.download(out), np.pad(table[:, 5:], ((0, 0), (2, 1))))
