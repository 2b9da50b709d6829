import cv2
import numpy as np
import pytest
from skimage.transform import downscale_local_mean

from mrgpu_kernels.pixels.resample import enlarge, halve, interleave


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (7, 40)])
@pytest.mark.parametrize("factor", [1, 2, 3, 8])
def test_enlarge_is_opencvs_bilinear_resize(backend, shape, factor):
    plane = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    found = backend.download(enlarge(backend, backend.upload(plane), factor))
    np.testing.assert_allclose(found, cv2.resize(plane, None, fx=factor, fy=factor), atol=1e-4)


@pytest.mark.parametrize("shape", [(2, 2), (6, 70)])
def test_interleave_undoes_striding(backend, shape):
    plane = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    corners = np.stack([plane[y::2, x::2] for y in (0, 1) for x in (0, 1)])
    found = backend.download(interleave(backend, backend.upload(corners)))
    np.testing.assert_array_equal(found, plane)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_halving_agrees_with_scikit_image(backend, dtype):
    plane = np.random.default_rng(0).uniform(0, 255, (11, 70)).astype(dtype)
    found = backend.download(halve(backend, backend.upload(plane)))
    np.testing.assert_allclose(found, downscale_local_mean(plane[:10], 2), rtol=1e-6)
