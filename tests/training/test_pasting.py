import numpy as np
import pytest

from mrgpu.training.cutting import Cut
from mrgpu.training.pasting import paste
from tests.retina.drawn import circle


@pytest.mark.parametrize("sham", [False, True])
def test_a_paste_brings_the_lesions_contrast_and_a_sham_does_not(sham):
    blot = circle((96, 96), (48, 48), 12)
    host = np.full((96, 96, 3), 100, np.float32)
    donor = host + 30 - np.float32(50) * blot[..., None]
    masks = {"hemorrhage": blot[::2, ::2] * np.uint8(255)}
    green = paste(host, donor, masks, 1, sham, np.random.default_rng(0))[..., 1]
    assert green[48, 48] == pytest.approx(100 if sham else 50, abs=3 if sham else 15)
    assert green[~circle((96, 96), (48, 48), 16)] == pytest.approx(100, abs=2)


@pytest.mark.parametrize("seed", range(4))
def test_planes_of_any_resolution_are_cut_at_the_same_place(seed):
    y, x = np.mgrid[:256, :256].astype(np.float32)
    cut = Cut.around((120, 140), 256, 64, 0.9, 0.2, np.random.default_rng(seed))
    fine = x + 2 * y
    coarse = fine.reshape(128, 2, 128, 2).mean(axis=(1, 3))
    expected = cut.plane(fine).reshape(32, 2, 32, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(cut.plane(coarse, 2), expected, atol=0.2)
    column, row = np.rint(cut.point((120, 140))).astype(int)
    assert cut.plane(fine)[row, column] == pytest.approx(400, abs=2)
