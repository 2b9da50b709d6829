import cv2
import numpy as np
import pytest

from mrgpu_kernels.pixels.equalize import TILES, equalize


@pytest.mark.parametrize("shape", [(8, 8), (64, 96), (160, 136)])
@pytest.mark.parametrize(("clip", "spread"), [(4.0, 10), (4.0, 80), (40.0, 3), (1.0, 0)])
def test_equalize_is_opencvs_clahe(backend, shape, clip, spread):
    ramp = np.linspace(60, 140, shape[1]) if spread else 100
    image = np.random.default_rng(0).normal(ramp, spread, shape).clip(0, 255).astype(np.uint8)
    found = backend.download(equalize(backend, backend.upload(image), clip))
    # OpenCV rounds its tables, and then its result.
    np.testing.assert_allclose(found, cv2.createCLAHE(clip, (TILES, TILES)).apply(image), atol=1)


def test_sides_that_tiles_do_not_divide_are_refused(backend):
    with pytest.raises(ValueError, match="12x16"):
        equalize(backend, backend.zeros((16, 12), np.uint8), 4.0)
