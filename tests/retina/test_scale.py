import math
from unittest import mock

import cv2
import numpy as np
import pytest

from mrgpu.core.samples import RETINA
from mrgpu.io.images import read_photograph
from mrgpu.retina import scale
from mrgpu.retina.anatomy.landmarks import find_landmarks
from mrgpu.retina.frame import FIELD_DEGREES, read_view
from tests.retina.drawn import circle

DISC = (225, 640)


@pytest.fixture(scope="module")
def sample():
    return read_photograph(RETINA).pixels


@pytest.fixture(scope="module")
def usual(sample):
    return read_view(sample).frame.scale


@pytest.fixture(scope="module")
def read(screener):
    """Gives a photograph's retina, and how often it was read on the way."""
    pipeline = screener.batch_pipeline

    def read(source, degrees=None):
        with mock.patch.object(scale, "read_view", wraps=scale.read_view) as reads:
            return scale.read_retina(source, pipeline.networks, degrees), reads.call_count

    return read


def within(pixels, *circles):
    seen = np.any([circle(pixels.shape[:2], (x, y), radius) for x, y, radius in circles], axis=0)
    return pixels * seen[..., None]


def widened(sample, margin):
    """The posterior pole, amid mirror images of the temporal retina."""
    side = len(sample) + 2 * margin
    wide = np.pad(sample[330:1080, 850:1230], ((0, side - 750), (0, side - 380), (0, 0)), "reflect")
    pole = cv2.blur(circle(sample.shape[:2], (705, 705), 640).astype(np.float32), (71, 71))
    middle = wide[margin:-margin, margin:-margin]
    middle[:] = cv2.blendLinear(sample, middle, pole, 1 - pole)
    return wide


def test_an_ordinary_photograph_is_read_once(read, sample, usual):
    retina, passes = read(sample)
    assert (retina.view.frame.scale, passes) == (usual, 1)


def test_a_large_disc_changes_nothing(read, sample, usual):
    grown = cv2.warpAffine(sample, cv2.getRotationMatrix2D(DISC, 0, 1.5), sample.shape[1::-1])
    disc = cv2.blur(circle(sample.shape[:2], DISC, 150).astype(np.float32), (25, 25))
    retina, _ = read(cv2.blendLinear(grown, sample, disc, 1 - disc))
    assert retina.view.frame.scale == pytest.approx(usual, rel=0.01)


def test_blur_is_not_taken_for_a_narrow_field(read, sample):
    blurred = cv2.GaussianBlur(sample, (0, 0), 7)
    assert read(blurred)[0].view.frame == read_view(blurred).frame


def test_stated_degrees_decide(read, sample, usual):
    retina, passes = read(sample, 25)
    assert retina.view.frame.scale == pytest.approx(usual * 25 / FIELD_DEGREES, rel=0.01)
    assert passes == 1


def test_a_narrow_field_keeps_its_scale_at_any_resolution_mirrored_or_padded(read, sample, usual):
    narrow = within(sample, (440, 670, 400))[250:1090, 20:860]
    plain = read(narrow)[0].view.frame.scale
    assert plain == pytest.approx(usual, rel=0.2)
    for factor, other in ((0.5, narrow[:, ::-1]), (2, np.pad(narrow, ((90, 0), (0, 300), (0, 0))))):
        resized = cv2.resize(other, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        assert factor * read(resized)[0].view.frame.scale == pytest.approx(plain, rel=0.08)


@pytest.mark.parametrize(
    "fields",
    [[(700, 1200, 690), (1750, 1000, 690), (1300, 1500, 690)], [(1255, 1255, 1240)]],
    ids=["mosaic", "wide"],
)
def test_a_large_field_is_scaled_by_its_anatomy(read, sample, usual, fields):
    retina, _ = read(within(widened(sample, 550), *fields))
    assert retina.view.frame.scale == pytest.approx(usual, rel=0.2)
    disc = retina.view.frame.to_photograph(np.array(retina.shared(find_landmarks).disc))
    assert math.dist(disc - 550, DISC) < 50


def test_the_working_frame_is_bounded(read, sample, monkeypatch):
    monkeypatch.setattr(scale, "MAX_WORKING_PIXELS", 1_500_000)
    retina, _ = read(within(widened(sample, 550), (700, 1200, 690), (1750, 1000, 690)))
    assert retina.view.mask.size == pytest.approx(1_500_000, rel=0.06)


def test_a_thirty_degree_camera_is_recognized(read, data):
    path = data / "chase" / "images" / "Image_01L.jpg"
    assert read(path)[0].view.frame.scale == pytest.approx(read_view(path, 30).frame.scale, rel=0.2)


def test_a_swollen_disc_beside_a_hidden_fovea_is_no_narrow_field(read, data):
    path = data / "idrid-lesions" / "images" / "IDRiD_09.jpg"
    assert read(path)[0].view.frame == read_view(path).frame
