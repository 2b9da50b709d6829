import cv2
import numpy as np
import pytest

from mrgpu.errors import UngradableError
from mrgpu.retina.frame import BLOCK, FIELD_DEGREES, FIELD_PIXELS, read_view
from tests.retina.drawn import GROUND, WHITE, circle


def photograph(radius, margin=(37, 120)):
    """A field with one spot, and the spot's x, y."""
    shape = (2 * (radius + margin[0]), 2 * (radius + margin[1]))
    center = (shape[1] // 2, shape[0] // 2)
    spot = (center[0] + radius // 2, center[1] - radius // 3)
    pixels = np.zeros((*shape, 3), np.uint8)
    pixels[circle(shape, center, radius)] = GROUND
    pixels[circle(shape, spot, radius // 20)] = WHITE
    return pixels, spot


@pytest.mark.parametrize(("radius", "degrees"), [(200, FIELD_DEGREES), (900, 30), (500, 60)])
def test_the_field_gets_its_width_and_points_map_both_ways(radius, degrees):
    pixels, spot = photograph(radius)
    view = read_view(pixels, degrees)
    assert not np.mod(view.mask.shape, BLOCK).any()
    width = cv2.boundingRect(view.mask)[2]
    assert width == pytest.approx(FIELD_PIXELS * degrees / FIELD_DEGREES, rel=0.03)
    assert view.pixels[view.mask > 0, 0].min() > 0.9 * GROUND[0]
    pale = (view.pixels[..., 1] > 120).astype(np.float32)
    working = np.argwhere(pale).mean(axis=0)[::-1]
    np.testing.assert_allclose(view.frame.to_working(np.array(spot)), working, atol=0.3)
    np.testing.assert_allclose(view.frame.to_photograph(working), spot, atol=0.5)
    restored = np.argwhere(view.frame.restore(pale) > 0.5).mean(axis=0)[::-1]
    np.testing.assert_allclose(restored, spot, atol=0.5)


@pytest.mark.filterwarnings("error")
def test_retina_may_fill_the_frame():
    view = read_view(np.full((400, 500, 3), GROUND, np.uint8))
    assert view.mask.sum() == np.prod(view.frame.size)


def test_a_tiny_field_is_refused():
    with pytest.raises(UngradableError, match="too few pixels"):
        read_view(photograph(90)[0])
