import numpy as np

from mrgpu_kernels.choices import by_sign, greater


def test_choices_agree_with_numpy(backend):
    sign, first, second = planes = np.random.default_rng(0).normal(size=(3, 9, 70)).astype("f4")
    on_device = list(map(backend.upload, planes))
    found = backend.download(greater(backend, *on_device[1:]))
    np.testing.assert_array_equal(found, np.maximum(first, second))
    found = backend.download(by_sign(backend, *on_device))
    np.testing.assert_array_equal(found, np.where(sign < 0, second, first))
