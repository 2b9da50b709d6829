import numpy as np
import pytest
from scipy import ndimage
from skimage import morphology

from mrgpu_kernels.morphology.reconstruction import open_and_invert, peaks, reconstruct

# Sides of one, and sides on and around the kernels' tiles.
SHAPES = [
    (1, 1),
    (1, 70),
    (70, 1),
    (2, 2),
    (9, 64),
    (9, 65),
    (9, 130),
    (131, 12),
    (257, 3),
    (52, 96),
]


def terrain(shape):
    smooth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 1)
    return (128 + 40 * smooth).astype(np.uint8)


@pytest.mark.parametrize("shape", SHAPES)
def test_reconstruct_is_scikit_images(backend, shape):
    rng = np.random.default_rng(0)
    limit = rng.integers(0, 256, shape, np.uint8)
    seed = limit * (rng.random(shape) < 0.03)
    found = reconstruct(backend, backend.upload(seed.copy()), backend.upload(limit))
    np.testing.assert_array_equal(backend.download(found), morphology.reconstruction(seed, limit))


@pytest.mark.parametrize("turns", range(4))
def test_a_level_reaches_the_end_of_a_winding_path(backend, turns):
    limit = np.zeros((135, 15), np.uint8)
    limit[1:-1, ::2] = limit[0, 1::4] = limit[-1, 3::4] = 200  # joined only at corners
    seed = np.zeros_like(limit)
    seed[-2, 0] = 150
    seed, limit = (np.rot90(plane, turns).copy() for plane in (seed, limit))
    found = reconstruct(backend, backend.upload(seed), backend.upload(limit))
    np.testing.assert_array_equal(backend.download(found), np.minimum(limit, 150))


@pytest.mark.parametrize("shape", SHAPES)
def test_opening_twice_inverted_is_opening_then_closing(backend, shape):
    image, disc = terrain(shape), morphology.disk(1)
    opened = morphology.reconstruction(morphology.erosion(image, disc), image)
    closed = morphology.reconstruction(morphology.dilation(opened, disc), opened, "erosion")
    once = open_and_invert(backend, backend.upload(image))
    np.testing.assert_array_equal(backend.download(once), 255 - opened)
    np.testing.assert_array_equal(backend.download(open_and_invert(backend, once)), closed)


@pytest.mark.parametrize("height", [1, 2, 9])
def test_peaks_are_scikit_images_h_maxima(backend, height):
    image = terrain((40, 70))
    found = backend.download(peaks(backend, backend.upload(image), height))
    assert found.any()
    np.testing.assert_array_equal(found, morphology.h_maxima(image, height))
