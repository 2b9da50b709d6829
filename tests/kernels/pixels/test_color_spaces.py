import colorsys
import itertools

import numpy as np
import pytest
from skimage import color

from mrgpu_kernels.pixels.color_spaces import CHANNELS, SPACES, convert


@pytest.fixture(scope="module")
def pixels():
    """Random colors, and every mix of the levels at which a formula changes its branch."""
    edges = np.array(list(itertools.product((0, 1, 10, 11, 23, 24, 128, 254, 255), repeat=3)))
    return np.vstack([edges, np.random.default_rng(0).integers(0, 256, (5000, 3))]).astype(np.uint8)


def converted(backend, pixels, names):
    planar = np.ascontiguousarray(np.moveaxis(pixels, -1, 0))
    return np.moveaxis(backend.download(convert(backend, backend.upload(planar), names)), 0, -1)


def whole_space(backend, pixels, space):
    return converted(backend, pixels, [f"{space}.{letter}" for letter in space])


@pytest.mark.parametrize(
    ("space", "oracle", "tolerance"),
    [
        ("rgb", lambda pixels: pixels / 255, 1e-7),
        ("yiq", color.rgb2yiq, 1e-6),
        ("xyz", color.rgb2xyz, 1e-6),
        ("lab", color.rgb2lab, 1e-3),
        ("luv", color.rgb2luv, 1e-3),
    ],
)
def test_agrees_with_scikit_image(backend, pixels, space, oracle, tolerance):
    np.testing.assert_allclose(whole_space(backend, pixels, space), oracle(pixels), atol=tolerance)


def test_lch_is_scikit_images_with_the_hue_turned(backend, pixels):
    found, expected = whole_space(backend, pixels, "lch"), color.lab2lch(color.rgb2lab(pixels))
    np.testing.assert_allclose(found[:, :2], expected[:, :2], atol=1e-3)
    colored = expected[:, 1] > 0.1
    turn = np.exp(1j * (found[colored, 2] - expected[colored, 2]))
    np.testing.assert_allclose(turn, -1, atol=1e-3)
    assert found[:, 2].min() >= 0 and found[:, 2].max() <= np.float32(2 * np.pi)


def test_hsl_is_the_standard_librarys_with_the_hue_turned(backend, pixels):
    hue, lightness, saturation = np.array([colorsys.rgb_to_hls(*p) for p in pixels / 255]).T
    found = whole_space(backend, pixels, "hsl")
    np.testing.assert_allclose(np.exp(2j * np.pi * (found[:, 0] - hue)), -1, atol=1e-4)
    np.testing.assert_allclose(found[:, 1:], np.column_stack([saturation, lightness]), atol=1e-4)


def test_cmyk_worked_examples(backend):
    pixels = np.array([[0, 0, 0], [255, 255, 255], [255, 0, 0], [204, 102, 51]], np.uint8)
    expected = [[0, 0, 0, 1], [0, 0, 0, 0], [0, 1, 1, 0], [0, 0.5, 0.75, 0.2]]
    np.testing.assert_allclose(whole_space(backend, pixels, "cmyk"), expected, atol=1e-6)


def test_hues_are_continuous_through_red(backend):
    reds = np.array([[200, 40, blue] for blue in range(120)], np.uint8)
    assert np.abs(np.diff(converted(backend, reds, ["hsl.h", "lch.h"]), axis=0)).max() < 0.02


def test_a_channel_is_the_same_alone_in_any_order_and_in_any_shape(backend, pixels):
    everything = converted(backend, pixels[:600], CHANNELS[::-1])[:, ::-1]
    assert everything.shape[1] == sum(map(len, SPACES))
    for index, name in enumerate(CHANNELS):
        alone = converted(backend, pixels[:600].reshape(20, 30, 3), [name])
        np.testing.assert_array_equal(alone, everything[:, index].reshape(20, 30, 1))


def test_no_pixels_and_unknown_names(backend, pixels):
    assert converted(backend, pixels[:0], ["lab.a"]).shape == (0, 1)
    with pytest.raises(ValueError, match=r"lab\.q"):
        converted(backend, pixels, ["lab.a", "lab.q"])
