import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage.segmentation import find_boundaries

from mrgpu.core.samples import RETINA
from mrgpu.retina.splats.features import SIGMAS
from mrgpu.signs.detector import unit_shares
from mrgpu.signs.hemorrhage.detector import grey_splats, units


@pytest.fixture(scope="module")
def retina(screener):
    return screener.batch_pipeline.read(RETINA)


def test_splats_tile_the_field(retina):
    splats = retina.shared(grey_splats)
    assert 1000 < splats.count < 8000
    assert np.array_equal(splats.labels > 0, retina.view.mask > 0)


def test_noise_and_compression_add_few_splats(screener, retina):
    pixels = np.asarray(Image.open(RETINA))
    noisy = np.clip(pixels + np.random.default_rng(0).normal(0, 2, pixels.shape), 0, 255)
    Image.fromarray(noisy.astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=75)
    count = grey_splats(screener.batch_pipeline.read(np.asarray(Image.open(file)))).count
    assert count == pytest.approx(retina.shared(grey_splats).count, rel=0.3)


def test_features_agree_with_scipy(retina):
    found = retina.shared(units)
    assert found.features.shape[1] == 43
    numbers = np.arange(1, len(found.features) + 1)
    green = retina.planes[1].astype(np.float64)
    means = ndimage.mean(green, found.labels, numbers)
    np.testing.assert_allclose(found.features[:, 1], means, atol=0.01)
    edges = found.labels * find_boundaries(found.labels)
    difference = ndimage.gaussian_filter(green, SIGMAS[2], truncate=3) - green
    error = found.features[:, 6 + len(SIGMAS) + 2] - ndimage.mean(difference, edges, numbers)
    assert np.quantile(np.abs(error), 0.98) < 0.02  # The rest touch the frame's own edge.


def test_cover_is_the_share_of_each_splat(retina):
    found, cover = retina.shared(units), np.zeros_like(retina.view.mask)
    cover[300:600, 400:900] = 255
    expected = ndimage.mean(cover > 0, found.labels, np.arange(1, len(found.features) + 1))
    np.testing.assert_allclose(unit_shares(retina.backend, found, cover), expected, atol=1e-3)
