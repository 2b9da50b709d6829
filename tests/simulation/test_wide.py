import numpy as np
import pytest

from mrgpu.simulation import wide
from tests.retina.drawn import GROUND, RED, band, circle

SHAPE = (160, 160)
VESSELS = band(SHAPE, (30, 80), (130, 40), 3) | band(SHAPE, (30, 80), (130, 120), 3)
FIELD = circle(SHAPE, (80, 80), 75)


def scene(seed):
    pixels = np.where(VESSELS[..., None], RED, GROUND).astype(np.float32)
    planes = (plane.astype(np.float32) for plane in (FIELD, VESSELS))
    points = np.array([30.0, 80]), np.array([82.0, 80])
    return wide.SmallScene(pixels, *planes, *points, 20, np.random.default_rng(seed))


@pytest.mark.parametrize("seed", range(8))
def test_a_sheet_is_paler_than_the_retina_and_spares_the_fovea_and_disc(seed):
    wide.paint_sheet(painted := scene(seed))
    mask = painted.masks["sheet"]
    assert mask[80, 82] == mask[80, 30] == 0
    assert painted.pixels[(mask > 0.9) & ~VESSELS & FIELD, 1].mean() > 1.08 * GROUND[1]


@pytest.mark.parametrize("seed", range(4))
def test_shams_and_optics_mark_nothing_and_a_pool_is_dark(seed):
    wide.paint_sheet(painted := scene(seed), sham=True)
    assert painted.pixels[~VESSELS & FIELD, 1].mean() == pytest.approx(GROUND[1], rel=0.05)
    wide.swell_disc(painted)
    wide.paint_optics(painted)
    assert not painted.masks and np.isfinite(painted.pixels).all()
    wide.paint_pool(painted := scene(seed))
    assert painted.pixels[(painted.masks["pool"] > 0.9) & FIELD, 1].mean() < 0.75 * GROUND[1]


@pytest.mark.parametrize("seed", range(4))
def test_atrophy_pales_the_retina_beside_the_disc_and_marks_nothing(seed):
    wide.paint_atrophy(painted := scene(seed))
    beside = circle(SHAPE, (30, 80), 14) & ~circle(SHAPE, (30, 80), 11) & ~VESSELS
    assert painted.pixels[beside, 1].mean() > 1.05 * GROUND[1]
    np.testing.assert_allclose(painted.pixels[80, 150], GROUND)
    wide.paint_small_blots(painted)
    assert not painted.masks
