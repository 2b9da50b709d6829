import cv2
import numpy as np
import pytest

from mrgpu.core.samples import RETINA
from mrgpu.errors import UngradableError
from mrgpu.io.images import read_photograph
from mrgpu.retina.field import find_field
from tests.retina.scenes import in_a_lens, in_a_viewer, in_shadow

SHAPE = (1200, 1600)


def circles(centers, radius):
    mask = np.zeros(SHAPE, np.uint8)
    for center in centers:
        cv2.circle(mask, center, radius, 1, cv2.FILLED)
    return mask


def photograph(mask, level=0):
    pixels = np.where(mask[..., None], [170, 80, 40], level).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", pixels)[1], cv2.IMREAD_COLOR)


def overlap(field, mask):
    found = cv2.resize(field.mask, mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return (found & mask).sum() / (found | mask).sum()


@pytest.mark.parametrize("level", [0, 20, 128, 255])
@pytest.mark.parametrize("radius", [200, 550, 750])
def test_the_true_field_is_found_in_any_surround(level, radius):
    mask = circles([(800, 600)], radius)
    field = find_field(photograph(mask, level))
    assert overlap(field, mask) > 0.985
    assert field.diameter * SHAPE[1] == pytest.approx(2 * radius, rel=0.015)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_frame_has_no_field(level):
    with pytest.raises(UngradableError, match="blank"):
        find_field(np.full((*SHAPE, 3), level, np.uint8))


def test_retina_may_fill_the_frame():
    assert find_field(photograph(np.ones(SHAPE, np.uint8))).mask.all()


@pytest.mark.parametrize("level", [0, 255])
def test_a_ragged_mosaic_keeps_its_gap_and_its_separate_piece(level):
    ring = [(300, 350), (680, 350), (300, 730), (680, 730)]
    mask = circles([*ring, (1320, 800)], 230)
    field = find_field(photograph(mask, level))
    assert overlap(field, mask) > 0.985
    height, width = field.mask.shape
    assert not field.mask[540 * height // SHAPE[0], 490 * width // SHAPE[1]]


def test_a_very_dark_lesion_is_no_gap_and_a_label_is_no_retina():
    mask = circles([(800, 600)], 550)
    pixels = photograph(mask)
    cv2.circle(pixels, (700, 500), 90, (14, 3, 2), cv2.FILLED)
    cv2.rectangle(pixels, (60, 60), (330, 190), (255, 255, 255), cv2.FILLED)
    assert overlap(find_field(pixels), mask) > 0.985


FUNDUS = read_photograph(RETINA, enough=700).pixels
FIELD = cv2.circle(np.zeros(FUNDUS.shape[:2], np.uint8), (353, 353), 340, 1, cv2.FILLED)
ROUND = FUNDUS * FIELD[..., None]
SCENES = {
    "a lens on dark skin": lambda *eye: in_a_lens(*eye, (75, 45, 35), (15, 15, 15)),
    "a silver lens": lambda *eye: in_a_lens(*eye, (225, 175, 145), (180, 180, 185), 600),
    "a lit face at night": lambda *eye: in_a_lens(*eye, (170, 115, 85), (9, 9, 9), vignette=1.1),
    "a fiftieth of the frame": lambda *eye: in_a_lens(*eye, (0, 0, 0), None, 230),
    "a light viewer": lambda *eye: in_a_viewer(*eye, (240, 240, 240), (0, 90, 200)),
    "a dark viewer": lambda *eye: in_a_viewer(*eye, (0, 0, 0), (200, 200, 200)),
    "a blue viewer": lambda *eye: in_a_viewer(*eye, (40, 70, 130), (200, 200, 200), (60, 60, 60)),
}


@pytest.mark.parametrize("name", SCENES)
def test_a_field_is_found_among_other_things(name):
    pixels, truth = SCENES[name](FUNDUS, FIELD)
    field = find_field(pixels)
    assert overlap(field, truth) > 0.97
    assert field.diameter * pixels.shape[1] == pytest.approx(cv2.boundingRect(truth)[2], rel=0.02)


@pytest.mark.parametrize(
    ("direction", "reach"), [((0.9, 0), 0.4), ((0, 2), 1.4), ((0.7, 0.7), 0.7)]
)
def test_a_shadow_stays_in_the_field(direction, reach):
    assert overlap(find_field(in_shadow(ROUND, direction, reach)), FIELD) > 0.98


def test_what_a_camera_clips_is_no_shadow():
    clipped = FIELD.copy()
    clipped[:90] = clipped[-90:] = 0
    pixels = in_shadow(FUNDUS * clipped[..., None], (1, 0), 0.1)
    assert overlap(find_field(pixels), clipped) > 0.98


def test_a_disc_or_a_round_hemorrhage_is_no_field():
    assert find_field(np.ascontiguousarray(FUNDUS[200:460, 60:360])).mask.all()
    pale = np.full((600, 800, 3), (220, 170, 130), np.uint8)
    assert find_field(cv2.circle(pale, (400, 300), 90, (120, 30, 20), cv2.FILLED)).mask.all()


def with_parallax(pixels):
    return np.roll(pixels, 10, axis=1) // 10 * 9


PAIRS = {
    "two eyes": np.hstack([ROUND, ROUND[::-1, ::-1]]),
    "touching": np.hstack([ROUND[:, 15:-15], ROUND[::-1, 15:-15]]),
    "one above the other": np.vstack([ROUND, with_parallax(ROUND)]),
    "cut at the sides": np.hstack([ROUND[:, 120:-120], with_parallax(ROUND)[:, 120:-120]]),
    "no surround": np.hstack([p[150:-150, 170:-170] for p in (ROUND, with_parallax(ROUND))]),
}


@pytest.mark.parametrize("name", PAIRS)
def test_two_views_are_not_one_retina(name):
    with pytest.raises(UngradableError, match="stereo pair"):
        find_field(PAIRS[name])


def test_two_fields_that_overlap_are_a_mosaic():
    mask = circles([(550, 600), (1050, 600)], 400)
    assert overlap(find_field(photograph(mask)), mask) > 0.985
