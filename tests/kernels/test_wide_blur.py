import numpy as np
import pytest
from scipy import ndimage

from mrgpu_kernels.wide_blur import wide_blur


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_is_close_to_a_gaussian_at_full_size(backend, dtype):
    plane = np.zeros((200, 264), dtype)
    plane[:75, 101:] = plane[130:170, 30:90] = 1
    found = backend.download(wide_blur(backend, backend.upload(plane), 24))
    expected = ndimage.gaussian_filter(plane.astype(float), 24, mode="nearest")
    np.testing.assert_allclose(found[4:-4, 4:-4], expected[4:-4, 4:-4], atol=0.02)


def test_sides_must_hold_whole_blocks(backend):
    with pytest.raises(ValueError, match="20x16"):
        wide_blur(backend, backend.zeros((16, 20), np.float32), 16)
