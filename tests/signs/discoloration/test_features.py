import colorsys
from types import SimpleNamespace

import numpy as np
from scipy import ndimage, stats
from skimage import color

from mrgpu.retina.anatomy.geometry import Landmarks
from mrgpu.retina.anatomy.segments import find_segments
from mrgpu.signs.discoloration.features import FEATURES, normal_vessels, segment_features
from tests.retina.drawn import RED, WHITE, band, circle, drawn_retina

SHAPE = (160, 160)


def images_of(pixels):
    """The 22 images, from libraries. Hues are turned by half a circle."""
    rgb, lab = pixels / 255, color.rgb2lab(pixels)
    hue, lightness, saturation = np.vectorize(colorsys.rgb_to_hls)(*rgb.transpose(2, 0, 1))
    high = rgb.max(axis=2, keepdims=True)
    lch = color.lab2lch(lab)
    lch[..., 2] = (lch[..., 2] + np.pi) % (2 * np.pi)
    gradients = [
        np.hypot(*(ndimage.sobel(plane, axis, float, "nearest") / 8 for axis in (0, 1)))
        for plane in (pixels[..., 0], pixels[..., 1], lab[..., 1])
    ]
    spaces = [rgb, (hue + 0.5) % 1, saturation, lightness, color.rgb2xyz(rgb)]
    return np.dstack([*spaces, 1 - rgb / high, 1 - high, color.rgb2luv(rgb), lch, *gradients])


def statistics_of(values):
    moments = [stats.kurtosis(values), stats.skew(values), stats.moment(values, 3)]
    percentiles = np.percentile(values, [10, 25, 50, 75, 95], axis=0)
    return np.nan_to_num([values.mean(axis=0), values.std(axis=0), *moments, *percentiles]).T


def test_all_440_features_agree_with_scipy_and_scikit_image(backend):
    red, white = (band(SHAPE, (x, 60), (x + 8, 96), 9) for x in (50, 100))
    retina = drawn_retina(backend, circle(SHAPE, (80, 80), 78), [(red, RED), (white, WHITE)])
    segments = find_segments(backend, backend.upload((red | white).astype(np.float32)))
    zones = backend.download(segments.zones)
    images = images_of(backend.download(retina.planes).transpose(1, 2, 0))
    images -= images[red].mean(axis=0)
    expected = np.array([statistics_of(images[zones == zone]) for zone in range(1, 5)])
    found = backend.download(segment_features(retina, segments))
    assert found.shape == (2, FEATURES) == (2, 440)
    np.testing.assert_allclose(found.reshape(expected.shape), expected, rtol=0.01, atol=0.01)


def test_normal_color_comes_from_wide_dark_vessels_near_the_disc_or_else_anywhere():
    class Segments(SimpleNamespace):
        def __len__(self):
            return len(self.calibers)

    # Four each, near the disc: wide and dark, narrow and dark, then pale. Further off: wider still.
    calibers = np.repeat([10, 4, 12, 12, 14], 4) + np.arange(20) / 100
    green = np.repeat([0.2, 0.2, 0.6, 0.6, 0.1], 4)
    segments = Segments(positions=np.repeat([[50, 0]] * 4 + [[600, 0]], 4, 0), calibers=calibers)

    def normal(disc):
        return set(normal_vessels(segments, green, Landmarks(disc, 160, None)).tolist())

    assert normal((0, 0)) == {0, 1, 2, 3}
    assert normal(None) == normal((0, 900)) == {18, 19}
