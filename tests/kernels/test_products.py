import numpy as np
import pytest

from mrgpu_kernels.products import Ramp, multiply


@pytest.mark.parametrize("roots", [0, 3])
def test_rising_and_falling_ramps_agree_with_interpolation(backend, roots):
    rng = np.random.default_rng(0)
    floats = rng.uniform(-0.2, 1.2, (2, 9, 70)).astype(np.float32)
    levels = rng.integers(0, 256, (9, 70), np.uint8)
    first, second, third = map(backend.upload, (*floats, levels))
    product = multiply(backend, [Ramp(first), Ramp(second, 1, 0), Ramp(third, 40, 140)], roots)
    expected = floats[0].clip(0, 1) * (1 - floats[1]).clip(0, 1)
    expected *= np.interp(levels, (40, 140), (0, 1))
    np.testing.assert_allclose(backend.download(product), expected ** (0.5**roots), atol=1e-6)
