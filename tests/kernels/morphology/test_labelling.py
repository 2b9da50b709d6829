import numpy as np
import pytest
from skimage import measure

from mrgpu_kernels.morphology.labelling import label


def assert_labelled_as_by_scikit_image(backend, image):
    labels, count = label(backend, backend.upload(image))
    expected, expected_count = measure.label(image, connectivity=2, return_num=True)
    assert count == expected_count
    np.testing.assert_array_equal(backend.download(labels), expected)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (31, 47), (5, 300), (9, 128)])
@pytest.mark.parametrize("density", [0, 0.2, 0.41, 0.7, 1])  # 0.41 is where regions percolate
@pytest.mark.parametrize("values", [1, 2])
def test_random_images(backend, shape, density, values):
    rng = np.random.default_rng(0)
    image = rng.integers(1, values + 1, shape, np.uint8) * (rng.random(shape) < density)
    assert_labelled_as_by_scikit_image(backend, image)


@pytest.mark.parametrize("turns", range(4))
def test_a_comb_whose_teeth_join_late(backend, turns):
    comb = np.zeros((30, 41), np.uint8)
    comb[:-1, ::2] = comb[-1, 1::2] = 1
    assert_labelled_as_by_scikit_image(backend, np.rot90(comb, turns).copy())
