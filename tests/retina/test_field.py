import cv2
import numpy as np
import pytest

from mrgpu.errors import UngradableError
from mrgpu.retina.field import find_field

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
    found = cv2.resize(field.mask, SHAPE[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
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
