from itertools import combinations

import cv2
import numpy as np
import pytest

import mrgpu
from mrgpu.core.samples import RETINA
from mrgpu.errors import UnreadableImageError
from mrgpu.eye.registration.pair import RegistrationError
from mrgpu.eye.registration.pairing import try_match
from mrgpu.eye.registration.sketch import make_sketch
from mrgpu.eye.registration.synthetic import random_field
from mrgpu.eye.warp import Warp, pull
from mrgpu.retina.frame import read_view
from tests.eye.fields import cut_pair, errors, save


@pytest.mark.parametrize(("overlap", "blur", "noise"), [(0.25, 0, 2), (0.25, 2, 4), (0.7, 3, 5)])
def test_curved_fields_register_within_two_pixels(view, overlap, blur, noise):
    rng = np.random.default_rng(blur)
    fixed, moving = cut_pair(view.pixels, overlap, rng)
    photographs = (
        fixed.photograph(view.pixels, rng),
        moving.photograph(view.pixels, rng, blur, noise),
    )
    warp = mrgpu.register(*photographs)
    assert errors(warp, fixed, moving).mean() < 2
    assert errors(warp, fixed, moving, overlap_only=False).max() < 120  # a tenth of a field


def test_points_are_in_each_photograph_s_own_pixels(view, tmp_path):
    rng = np.random.default_rng(0)
    fixed, moving = random_field(rng, (600, 600), 560), random_field(rng, (650, 560), 350, size=500)
    moving.turn = 2.0
    padded = np.pad(moving.photograph(view.pixels, rng), ((0, 90), (0, 300), (0, 0)))
    warp = mrgpu.register(*save(tmp_path, [fixed.photograph(view.pixels, rng), padded]))
    assert errors(warp, fixed, moving).mean() < 2


def test_dust_on_the_lens_does_not_pin_the_photographs_together(view):
    rng = np.random.default_rng(0)
    fields = cut_pair(view.pixels, 0.4, rng)
    dust = np.ones((800, 800), np.float32)
    for x, y in rng.integers(100, 700, (40, 2)).tolist():
        cv2.circle(dust, (x, y), int(rng.integers(3, 8)), 0.6, -1)
    first, second = (
        (f.photograph(view.pixels, rng) * dust[..., None]).astype("u1") for f in fields
    )
    assert errors(mrgpu.register(first, second), *fields).mean() < 2
    other = (fields[0].photograph(view.pixels[::-1], rng) * dust[..., None]).astype("u1")
    with pytest.raises(RegistrationError):
        mrgpu.register(first, other)


def test_fields_that_do_not_overlap_are_refused(view):
    rng = np.random.default_rng(0)
    fields = [random_field(rng, (x, 600), 260) for x in (300, 900)]
    with pytest.raises(mrgpu.MrgpuError, match="overlap too little"):
        mrgpu.register(*(field.photograph(view.pixels, rng) for field in fields))


def test_what_is_no_retina_is_refused_by_name(tmp_path):
    with pytest.raises(RegistrationError, match=r"the moving photograph .* no retina found"):
        mrgpu.register(RETINA, np.zeros((600, 600, 3), np.uint8))
    with pytest.raises(RegistrationError):
        mrgpu.register(np.full((600, 600, 3), (200, 90, 40), np.uint8), RETINA)
    with pytest.raises(UnreadableImageError, match=r"gone\.jpg"):
        mrgpu.register(RETINA, tmp_path / "gone.jpg")


def test_no_false_match_among_200_pairs_of_different_eyes(data):
    counts = {"idrid-grades": 8, "hrf": 7, "chase": 6}
    files = [
        f for name, n in counts.items() for f in sorted((data / name / "images").iterdir())[:n]
    ]
    pairs = list(combinations([make_sketch(read_view(file)) for file in files], 2))
    assert len(pairs) >= 200
    assert not any(try_match(*pair) for pair in pairs)


def test_real_pairs_of_fields_register(data):
    for eye in ("1_l", "23_l", "100_r"):
        mrgpu.register(*(data / "deepdrid" / "images" / f"{eye}{n}.jpg" for n in (1, 2)))


def bent_warp(rng):
    weights = np.vstack([(900, 800), 500 * np.eye(2), np.zeros((7, 2))]) + rng.normal(
        0, 12, (10, 2)
    )
    return Warp.of((400, 400), 400, weights)


@pytest.mark.parametrize("seed", range(5))
def test_a_warp_inverts_and_stays_tame_far_from_its_field(seed):
    rng = np.random.default_rng(seed)
    warp, points = bent_warp(rng), rng.uniform(-3000, 3000, (200, 2))
    np.testing.assert_allclose(warp.invert(warp.apply(points)), points, atol=0.01)
    straight = Warp(warp.center, warp.radius, warp.weights[:3])
    assert np.abs(warp.apply(points) - straight.apply(points)).max() < 150


def test_points_of_the_wrong_shape_are_an_error():
    assert Warp().apply([]).shape == (0, 2)
    with pytest.raises(ValueError, match=r"\(2, 3\)"):
        Warp().apply(np.zeros((2, 3)))


def test_pull_reads_where_the_map_points():
    warp = bent_warp(np.random.default_rng(0))
    y, x = np.indices((1200, 1700), np.float32)
    pulled = np.stack(pull((x, y), warp.apply, (301, 203)), 2)[150:, 250:]
    wanted = warp.apply(np.stack([x, y], 2)[150:203, 250:301].reshape(-1, 2))
    np.testing.assert_allclose(pulled.reshape(-1, 2), wanted, atol=0.05)
