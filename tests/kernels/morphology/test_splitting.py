import cv2
import numpy as np
import pytest

from mrgpu_kernels.morphology.splitting import split_touching


def discs(*circles):
    mask = np.zeros((64, 96), np.uint8)
    for x, y, radius in circles:
        cv2.circle(mask, (x, y), radius, 1, cv2.FILLED)
    return mask


def split(backend, mask):
    labels, count = backend.download_all(*split_touching(backend, backend.upload(mask)))
    return labels, count.item()


@pytest.mark.parametrize(
    ("circles", "parts"),
    [
        ([], 0),
        ([(40, 30, 20)], 1),
        ([(30, 30, 14), (36, 30, 14)], 1),
        ([(30, 30, 14), (54, 30, 14)], 2),
        ([(25, 30, 20), (50, 30, 9)], 2),
        ([(15, 20, 10), (33, 22, 10), (50, 28, 10), (85, 55, 2)], 4),
    ],
)
def test_blots_part_at_their_necks(backend, circles, parts):
    mask = discs(*circles)
    labels, count = split(backend, mask)
    assert count == parts
    assert np.array_equal(labels > 0, mask > 0)
    assert len({labels[y, x] for x, y, _ in circles}) == parts


def test_a_long_blot_stays_whole(backend):
    mask = cv2.ellipse(discs(), (48, 32), (40, 8), 20, 0, 360, 1, cv2.FILLED)
    assert split(backend, mask)[1] == 1


def test_twin_summits_with_a_slight_dip_stay_one_blot(backend):
    assert split(backend, discs((30, 30, 16), (42, 30, 16)))[1] == 1
