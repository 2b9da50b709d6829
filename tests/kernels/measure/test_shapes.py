import numpy as np
import pytest
from scipy import ndimage, spatial
from skimage import measure

from mrgpu_kernels.measure.regions import group
from mrgpu_kernels.measure.shapes import measure_shapes


def measured(backend, labels, count):
    regions = group(backend, backend.upload(labels.astype(np.int32)), count)
    return backend.download(measure_shapes(backend, regions, labels.shape[1]))


def library_row(region):
    corners = (region.coords[:, None] + [(0, 0), (0, 1), (1, 0), (1, 1)]).reshape(-1, 2)
    solidity = region.area / spatial.ConvexHull(corners).volume
    box = region.image.shape[::-1]
    return region.area, *region.centroid[::-1], *box, region.eccentricity, solidity, region.extent


@pytest.mark.parametrize("shape", [(1, 30), (30, 1), (40, 50)])
@pytest.mark.parametrize(("smoothing", "share"), [(0, 0.35), (2, 0.4), (0, 1)])
def test_shapes_are_scikit_images_with_the_hull_of_pixel_corners(backend, shape, smoothing, share):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), smoothing)
    labels, count = measure.label(noise <= np.quantile(noise, share), return_num=True)
    expected = [library_row(region) for region in measure.regionprops(labels)]
    # Near 0, eccentricity is the root of a rounding error.
    np.testing.assert_allclose(measured(backend, labels, count), expected, atol=2e-3)


def test_a_label_without_pixels_measures_zero(backend):
    shapes = measured(backend, np.array([[0, 2], [0, 0]]), 2)
    assert shapes.tolist() == [[0] * 8, [1, 1, 0, 1, 1, 0, 1, 1]]
