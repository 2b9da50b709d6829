import numpy as np
import pytest
from scipy import ndimage
from skimage import color

from mrgpu.model.architecture import LIGHT
from mrgpu.signs.whitening.reflex import channel_product, minimize_reflex

Y, X = np.mgrid[:256, :320]

BACKGROUND = np.array(LIGHT.background, np.float32)


def added_green(backend, light):
    """What is left of white `light` added to plain retina with a camera's noise."""
    noise = np.random.default_rng(0).normal(0, 1.5, (3, *light.shape))
    planes = np.rint(BACKGROUND[:, None, None] + light + noise).astype(np.uint8)
    return backend.download(minimize_reflex(backend, backend.upload(planes)))[1] - BACKGROUND[1]


def test_the_channel_product_agrees_with_scikit_image(backend):
    planes = np.random.default_rng(0).integers(0, 256, (3, 20, 30), np.uint8)
    rgb = np.moveaxis(planes, 0, -1) / 255
    xyz, value = color.rgb2xyz(rgb).clip(0, 1), rgb.max(axis=-1)
    product = rgb[..., 1] * value * xyz[..., 0] * xyz[..., 2] * (value + rgb.min(axis=-1)) / 2
    found = backend.download(channel_product(backend, backend.upload(planes)))
    np.testing.assert_allclose(found, 255 * product ** (1 / 8), atol=0.51)


def test_a_sharp_streak_goes_and_a_fuzzy_patch_as_bright_stays(backend):
    streak = (abs(X - 60 - Y / 4) < 2.5) & (abs(Y - 128) < 80)
    patch = (X - 220) ** 2 + (Y - 128) ** 2 < 32**2
    left = added_green(backend, 50 * streak + ndimage.gaussian_filter(50.0 * patch, 6))
    assert left[streak].mean() < 0.2 * 50
    assert left[118:138, 210:230].mean() == pytest.approx(50, abs=3)
    assert left.min() > -5  # No moat is dug around either.


def test_plain_retina_keeps_its_level_and_loses_its_noise_and_specks(backend):
    left = added_green(backend, 80.0 * ((X % 40 == 20) & (Y % 40 == 20)))
    assert abs(left.mean()) < 0.3
    assert left.std() < 1 and abs(left).max() <= 3
