"""The quality check, without the model. Spoilt files are in tests/io/test_inputs.py."""

import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest

from mrgpu.core.samples import RETINA
from mrgpu.errors import UngradableError
from mrgpu.retina.frame import read_view
from mrgpu.retina.quality import check_quality, lit_outlines
from tests.retina.measure_quality import OnHost, reason_for

FOVEA = (600, 600)


@pytest.fixture(scope="module")
def view():
    return read_view(RETINA)


def painted(view, paint, radius=2000):
    """With `paint(pixels)` within `radius` working pixels of the fovea."""
    spot = cv2.circle(np.zeros(view.mask.shape, np.float32), FOVEA, radius, 1, -1)
    weight, pixels = cv2.blur(spot, (21, 21))[..., None], view.pixels.astype(np.float32)
    pixels += weight * (paint(pixels) - pixels)
    return OnHost(replace(view, pixels=pixels.clip(0, 255).astype(np.uint8)))


def hazy(pixels):
    return 0.3 * cv2.blur(pixels, (31, 31)) + (140, 125, 115)


@pytest.mark.parametrize(
    ("paint", "radius", "seen"),
    [
        pytest.param(lambda p: 0.03 * p, 110, False, id="black shadow"),
        pytest.param(lambda p: 0.15 * p + 15, 200, False, id="grey shadow"),
        pytest.param(lambda p: p + 255, 110, False, id="glare"),
        pytest.param(hazy, 250, False, id="haze"),
        pytest.param(lambda p: p * (0.65, 0.5, 0.6), 70, True, id="dark fovea"),
        pytest.param(lambda _: np.array([105, 15, 15]), 200, True, id="pool of blood"),
        pytest.param(lambda p: p * (1.1, 1.7, 2), 350, True, id="sheet of whitening"),
    ],
)
def test_shadow_glare_and_haze_hide_the_fovea_and_lesions_do_not(view, paint, radius, seen):
    retina = painted(view, paint, radius)
    edges = [edge.astype(np.float32) for edge in lit_outlines(retina)]
    assert sum(cv2.pointPolygonTest(edge, FOVEA, False) > 0 for edge in edges) % 2 == seen
    assert (check_quality(retina) > 0.99) == seen


def bloody(pixels):
    noise = np.random.default_rng(0).normal(size=(50, 50))
    blots = cv2.resize(noise, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC) > 0
    return pixels * (1 - cv2.blur(blots * 1.0, (11, 11))[..., None] * (0.3, 0.62, 0.5))


@pytest.mark.parametrize(
    "paint",
    [bloody, lambda p: 0.2 * p, lambda p: 0.65 * p + 90, lambda p: p * (0.5, 1.7, 1.3)],
    ids=["covered in blood", "dark", "pale", "greenish"],
)
def test_unusual_color_photographs_pass(view, paint):
    assert check_quality(painted(view, paint)) > 0.9


def test_a_tinted_grey_picture_is_refused(view):
    with pytest.raises(UngradableError, match="red-free"):
        check_quality(painted(view, lambda p: p[..., 1:2] * (0.9, 1.6, 0.9)))


def rows(data, name):
    with (data / name / "index.csv").open(newline="") as index:
        return [row | {"file": data / name / row["image"]} for row in csv.DictReader(index)]


def test_few_are_refused_and_the_diseased_no_more_often(data):
    healthy, diseased = [], []
    for name in ("idrid-lesions", "idrid-grades", "hrf", "chase"):
        for row in rows(data, name):
            well = name == "chase" or row.get("dr_grade") == "0" or row.get("group") == "healthy"
            (healthy if well else diseased).append(bool(reason_for(row["file"])))
    assert np.mean(healthy + diseased) < 0.05
    assert np.mean(diseased) <= np.mean(healthy)


def test_infants_pass_at_their_field_of_view(data):
    assert not any(reason_for(row["file"], 130) for row in rows(data, "infant-normal")[::9])
