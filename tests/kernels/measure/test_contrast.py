import numpy as np
import pytest
from scipy import ndimage
from skimage.segmentation import find_boundaries

from mrgpu_kernels.filters.gaussian import blur_radius
from mrgpu_kernels.measure.contrast import write_contrasts

SIGMAS = (1.0, 2.0, 4.0, 6.0, 8.0, 10.0)


@pytest.mark.parametrize(
    ("shape", "radius"), [((1, 1), 9), ((9, 45), 99), ((24, 256), 10), ((2, 700), 999)]
)
def test_contrasts_are_scipys_blur_less_the_plane_along_each_outline(backend, shape, radius):
    rng = np.random.default_rng(0)
    planes = rng.uniform(0, 255, (2, *shape)).astype(np.float32)
    y, x = np.indices(shape)
    field = np.hypot(y - shape[0] // 2, x - shape[1] // 2) < radius
    labels = ((1 + (y // 5 + x // 6) % 4) * field).astype(np.int32)
    numbers = np.arange(1, labels.max() + 1)
    out = backend.zeros((len(numbers), 1 + 2 * len(SIGMAS)), np.float32)

    write_contrasts(backend, backend.upload(labels), backend.upload(planes), SIGMAS, out, 1)

    edges = labels * find_boundaries(np.pad(labels, 1), mode="inner")[1:-1, 1:-1]
    expected = [np.zeros(len(numbers))]
    for plane in planes.astype(float):
        for sigma in SIGMAS:
            blurred = ndimage.gaussian_filter(
                plane, sigma, mode="nearest", radius=blur_radius(sigma)
            )
            expected.append(ndimage.mean(blurred - plane, edges, numbers))
    np.testing.assert_allclose(backend.download(out), np.transpose(expected), atol=1e-3)
