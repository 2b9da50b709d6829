import numpy as np
import pytest
from scipy import ndimage

from mrgpu.signs.blobs import find_blobs, measure_blobs, no_blobs
from mrgpu_kernels.measure.shapes import AREA
from mrgpu_kernels.morphology.labelling import label_on_device
from mrgpu_kernels.runtime.cpu import CpuBackend

BACKEND = CpuBackend(1)


@pytest.mark.parametrize("most", [3, 1000])
def test_blobs_are_scipys_however_few_were_expected(most):
    planes = np.random.default_rng(0).random((3, 30, 90), np.float32)
    mask = (planes[0] > 0.8).view(np.uint8)
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    numbers = np.arange(1, count + 1)
    assert 3 < count < 1000

    blobs = measure_blobs(BACKEND, list(planes), *label_on_device(BACKEND, mask), most)

    assert blobs.regions.count == count
    assert blobs.shapes[:, AREA].tolist() == ndimage.sum(mask, labels, numbers).tolist()
    means = [ndimage.mean(plane, labels, numbers) for plane in planes]
    np.testing.assert_allclose([blobs.scores, *blobs.averages.T], means, atol=1e-3)
    last = blobs.keep([-1])
    assert sorted(last.regions.pixels[slice(*last.spans[0])]) == [*np.flatnonzero(labels == count)]
    np.testing.assert_allclose(last.means(BACKEND, planes[2]), [means[2][-1:]], atol=1e-3)


def test_no_blobs_are_what_an_empty_plane_gives():
    found = find_blobs(BACKEND, np.zeros((4, 9), np.float32), 0.5)
    spared = no_blobs(BACKEND, (4, 9))
    assert spared.regions.count == found.regions.count == 0
    for name in ("labels", "numbers", "spans", "shapes", "scores", "averages", "traits"):
        np.testing.assert_array_equal(getattr(spared, name), getattr(found, name), strict=True)
