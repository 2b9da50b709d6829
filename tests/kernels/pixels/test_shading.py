import cv2
import numpy as np

from mrgpu_kernels.pixels.shading import flatten


def test_flatten_applies_enlarged_maps_inside_the_mask_and_fills_outside(backend):
    rng = np.random.default_rng(0)
    planes = rng.integers(0, 256, (3, 16, 40), np.uint8)
    mask = (rng.random((16, 40)) < 0.8).astype(np.uint8)
    gain = rng.uniform(0.5, 3, (3, 2, 5)).astype(np.float32)
    offset = rng.uniform(-150, 20, (3, 2, 5)).astype(np.float32)
    fill = np.float32([160, 96, 56])

    arrays = map(backend.upload, (planes.transpose(1, 2, 0), mask, np.stack([gain, offset]), fill))
    found = backend.download(flatten(backend, *arrays))

    gain, offset = (np.stack([cv2.resize(m, (40, 16)) for m in maps]) for maps in (gain, offset))
    exact = planes * gain + offset
    assert exact.min() < 0 and exact.max() > 255
    assert found.dtype == np.uint8
    expected = np.where(mask, exact.clip(0, 255), fill[:, None, None])
    np.testing.assert_allclose(found, expected, atol=0.501)
