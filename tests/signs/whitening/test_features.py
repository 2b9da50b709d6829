import numpy as np
from scipy import ndimage, stats
from skimage import color, measure

from mrgpu.model.architecture import LIGHT
from mrgpu.retina.splats.segment import Splats
from mrgpu.signs.whitening.features import CHANNELS, PER_CHANNEL, whitening_features
from mrgpu_kernels.measure.cooccurrence import CONTRAST, SUM_AVERAGE, TEXTURES
from mrgpu_kernels.measure.regions import group
from mrgpu_kernels.pixels.color_spaces import convert

BACKGROUND = np.array(LIGHT.background, np.float32)


def described(backend, planes, labels):
    labels, count = backend.upload(labels.astype(np.int32)), labels.max()
    channels = convert(backend, backend.upload(planes.astype(np.uint8)), CHANNELS)
    splats = Splats(labels, group(backend, labels, int(count)))
    return backend.download(whitening_features(backend, channels, splats, LIGHT))


def test_statistics_and_shapes_agree_with_scipy_and_scikit_image(backend):
    rng = np.random.default_rng(0)
    planes = rng.integers(40, 200, (3, 48, 64), np.uint8)
    labels = measure.label(ndimage.gaussian_filter(rng.normal(size=(48, 64)), 3) > 0)
    table = described(backend, planes, labels)
    assert table.shape == (labels.max(), 131)
    xyz = color.rgb2xyz(planes, channel_axis=0)
    channels = 1 - planes.max(axis=0) / 255, planes[1] / 255, xyz[0], xyz[2]
    for row, region in zip(table, measure.regionprops(labels), strict=True):
        for found, channel in zip(row[:-3].reshape(4, PER_CHANNEL), channels, strict=True):
            v = channel[labels == region.label]
            moments = v.mean(), v.std(), stats.kurtosis(v), stats.skew(v), stats.moment(v, 3)
            expected = *moments, *np.percentile(v, (10, 25, 50, 75, 95))
            np.testing.assert_allclose(found[TEXTURES:], expected, atol=1e-4)
        np.testing.assert_allclose(row[[-3, -1]], (region.eccentricity, region.extent), atol=1e-4)
        assert region.extent - 1e-6 <= row[-2] <= 1


def test_every_channel_tells_faint_whitening_and_texture_from_plain_retina(backend):
    labels = np.repeat([[1, 2, 3]], 8, axis=1).repeat(8, axis=0)
    stripes = 30 * (np.arange(24) % 2)
    light = np.select([labels == 2, labels == 3], [30, stripes])
    table = described(backend, BACKGROUND[:, None, None] + light, labels)
    plain, white, striped = table[:, :-3].reshape(3, 4, PER_CHANNEL)
    assert (white[:, SUM_AVERAGE] > plain[:, SUM_AVERAGE]).all()
    assert (striped[:, CONTRAST] > 0).all() and not white[:, CONTRAST].any()
