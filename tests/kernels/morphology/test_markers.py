import numpy as np
import pytest
from scipy import ndimage
from skimage import measure, morphology

from mrgpu_kernels.morphology.markers import find_markers


def library_kinds(image, mask, height, level, spacing):
    """1 at foreground markers, and 2 at background ones."""
    disc = morphology.disk(1)
    opened = morphology.reconstruction(morphology.erosion(image, disc), image)
    smooth = morphology.reconstruction(morphology.dilation(opened, disc), opened, "erosion")
    foreground = morphology.h_maxima(smooth.astype(np.uint8), height).astype(bool)
    distance = ndimage.distance_transform_edt(mask & ~foreground & (smooth <= level))
    farthest = distance == ndimage.maximum_filter(distance, 2 * spacing + 1, mode="nearest")
    return (foreground & mask) + 2 * (farthest & (distance >= spacing / 2))


@pytest.mark.parametrize(("height", "level", "spacing"), [(2, 136, 4), (6, 130, 5), (1, 255, 1)])
def test_markers_are_those_that_the_libraries_find(backend, height, level, spacing):
    smooth = ndimage.gaussian_filter(np.random.default_rng(height).normal(size=(48, 72)), 1.5)
    image = (128 + 50 * smooth).astype(np.uint8)
    mask = np.hypot(*np.ogrid[-24:24, -36:36]) < 33
    kinds = library_kinds(image, mask, height, level, spacing)
    assert set(kinds.ravel()) == {0, 1, 2}

    planes = backend.upload(image), backend.upload(mask.astype(np.uint8))
    markers, count = find_markers(backend, *planes, height, level, spacing)

    expected = measure.label(kinds, connectivity=2)
    assert count == expected.max()
    np.testing.assert_array_equal(backend.download(markers), expected)


def test_an_empty_mask_has_no_markers(backend):
    image = backend.upload(np.random.default_rng(0).integers(0, 256, (16, 16), np.uint8))
    markers, count = find_markers(backend, image, backend.zeros((16, 16), np.uint8), 2, 136, 4)
    assert count == 0
    assert not backend.download(markers).any()
