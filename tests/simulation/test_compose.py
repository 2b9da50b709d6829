from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage.filters import sato

from mrgpu.core.samples import RETINA
from mrgpu.errors import MrgpuError
from mrgpu.retina.frame import read_view
from mrgpu.simulation import Scene, add_blots, simulate

SIGNS = ("hemorrhage", "whitening", "discoloration")


@pytest.fixture(scope="module")
def scene():
    view = read_view(RETINA)
    ridges = sato(view.pixels[..., 1].astype(np.float32), sigmas=[2.5])
    inside = ndimage.distance_transform_edt(view.mask) > 15
    vessels = inside & (ridges > np.quantile(ridges[inside], 0.92))
    disc, fovea = map(tuple, view.frame.to_working(np.array([[225, 640], [705, 700]])))
    return Scene(view, vessels.astype(np.uint8), disc, fovea)


def run(scene, signs, seed):
    return simulate(scene, signs, np.random.default_rng(seed))


def change(scene, simulation, head):
    """The mean RGB gain under a cover, less the camera's gain in a ring around it."""
    cover = simulation.covers[head] > 127
    ring = (cv2.dilate(cover.astype(np.uint8), np.ones((41, 41))) > cover) & (scene.view.mask > 0)
    inside, outside = (
        simulation.pixels[where].mean(axis=0) / scene.view.pixels[where].mean(axis=0)
        for where in (cover, ring)
    )
    return inside / outside


def distance(scene, point):
    rows, columns = np.indices(scene.view.mask.shape)
    return np.hypot(columns - point[0], rows - point[1])


def test_a_seed_fixes_the_result_and_the_scene_is_left_alone(scene):
    before = scene.view.pixels.copy()
    first, again, other = (run(scene, SIGNS, seed) for seed in (1, 1, 2))
    assert np.array_equal(first.pixels, again.pixels)
    np.testing.assert_equal(first.covers, again.covers)
    assert not np.array_equal(first.pixels, other.pixels)
    assert np.array_equal(scene.view.pixels, before)


def test_a_negative_is_edited_but_has_no_covers(scene):
    simulation = run(scene, (), 0)
    assert simulation.covers == {}
    assert (simulation.pixels != scene.view.pixels).any(axis=2)[scene.view.mask > 0].mean() > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_blots_are_dark_red_and_contain_their_white_centers(scene, seed):
    simulation = run(scene, ["hemorrhage"], seed)
    covers = simulation.covers
    assert covers.keys() <= {"hemorrhage", "white_center"}
    red, green, _ = change(scene, simulation, "hemorrhage")
    assert green < min(red, 0.95)
    assert (covers.get("white_center", 0) <= covers["hemorrhage"]).all()
    assert not covers["hemorrhage"][scene.view.mask == 0].any()


@pytest.mark.parametrize("seed", range(3))
def test_whitening_is_pale_and_spares_the_disc_and_foveola(scene, seed):
    simulation = run(scene, ["whitening"], seed)
    assert simulation.covers.keys() == {"whitening"}
    assert change(scene, simulation, "whitening")[1] > 1.05
    spared = (distance(scene, scene.disc) < 80) | (distance(scene, scene.fovea) < 18)
    assert not simulation.covers["whitening"][spared].any()


def test_discolored_vessels_follow_real_ones_and_have_their_color(scene):
    gains = {"orange_vessel": [], "white_vessel": []}
    for seed in range(6):
        simulation = run(scene, ["discoloration"], seed)
        assert simulation.covers
        for head, cover in simulation.covers.items():
            assert scene.near_vessels[cover > 127].mean() > 0.5
            gains[head].append(change(scene, simulation, head))
    orange, white = (np.mean(values, axis=0) for values in gains.values())
    assert min(orange[1], white[1]) > 1.1
    assert white[2] > orange[2]


@pytest.mark.parametrize("seed", range(3))
def test_anatomy_may_be_missing(scene, seed):
    bare = replace(scene, vessels=np.zeros_like(scene.vessels), disc=None, fovea=None)
    assert run(bare, SIGNS, seed).covers.keys() - {"white_center"} == {"hemorrhage", "whitening"}


@pytest.mark.parametrize(("count", "centered"), [(0, 0), (1, 1), (7, 3), (60, 20)])
def test_separate_blots_are_as_many_as_asked_and_nothing_else_changes(scene, count, centered):
    simulation = add_blots(scene, count, np.random.default_rng(count), centered)
    empty = np.zeros_like(scene.vessels)
    blots, centers = (simulation.covers.get(h, empty) > 127 for h in ("hemorrhage", "white_center"))
    assert (ndimage.label(blots)[1], ndimage.label(centers)[1]) == (count, centered)
    far = cv2.dilate(blots.astype(np.uint8), np.ones((21, 21))) == 0
    assert np.array_equal(simulation.pixels[far], scene.view.pixels[far])


def test_a_blot_keeps_the_cameras_noise(scene):
    rng = np.random.default_rng(0)
    pixels = np.clip(rng.normal([170, 90, 50], 5, scene.view.pixels.shape), 0, 255).astype(np.uint8)
    simulation = add_blots(replace(scene, view=replace(scene.view, pixels=pixels)), 20, rng)
    core = ndimage.binary_erosion(simulation.covers["hemorrhage"] > 127, iterations=4)
    green = simulation.pixels[..., 1].astype(float)
    assert (green - ndimage.gaussian_filter(green, 2))[core].std() == pytest.approx(5, rel=0.35)


def test_impossible_requests_are_refused(scene):
    rng = np.random.default_rng(0)
    with pytest.raises(MrgpuError, match="cannot simulate edema"):
        simulate(scene, ["edema"], rng)
    with pytest.raises(MrgpuError, match="3 of 2"):
        add_blots(scene, 2, rng, 3)
    with pytest.raises(MrgpuError, match="room for"):
        add_blots(scene, 1000, rng)
