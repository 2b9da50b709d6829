import numpy as np
import pytest

from mrgpu_kernels.runtime.aligned import CACHE_LINE, aligned


@pytest.mark.parametrize("shape", [1, 1000, (3, 5), (2, 0, 7)], ids=str)
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_an_array_is_like_numpys_and_starts_on_a_cache_line(shape, dtype):
    array, usual = aligned(shape, dtype), np.empty(shape, dtype)
    assert (array.shape, array.dtype) == (usual.shape, usual.dtype)
    assert array.flags.carray
    assert array.size == 0 or array.ctypes.data % CACHE_LINE == 0
