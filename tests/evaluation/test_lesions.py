import numpy as np
import pytest
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from mrgpu.evaluation import lesions
from mrgpu.evaluation.lesions import TrueLesions, sensitivity_at_rate


def regions(mask):
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    return labels, [labels == number for number in range(1, count + 1)]


def smooth(rng):
    plane = ndimage.gaussian_filter(rng.standard_normal((96, 128)), 3)
    return plane / plane.std()


@pytest.mark.parametrize("seed", range(6))
def test_matching_agrees_with_comparing_every_pair(seed):
    rng = np.random.default_rng(seed)
    mask, neutral = smooth(rng) > 0.9, smooth(rng) > 1.8
    true, (labels, found) = regions(mask)[1], regions(smooth(rng) > 0.9)
    found = found[::2] if seed % 2 else found  # as if a shape filter had rejected the others
    numbers = np.array([labels[region][0] for region in found])
    touch = np.array([[(a & b).any() for b in found] for a in true])
    large = np.array([region.sum() >= lesions.LARGE for region in true])
    excused = np.array([(region & neutral).any() for region in found]) & ~touch.any(axis=0)
    paired = touch[linear_sum_assignment(touch, maximize=True)].sum()
    assert TrueLesions(mask, neutral).match(labels, numbers).tolist() == [
        len(true),
        touch.any(axis=1).sum(),
        large.sum(),
        touch[large].any(axis=1).sum(),
        (~touch.any(axis=0) & ~excused).sum(),
        paired,
        len(found) - excused.sum() - paired,
    ]


def test_one_blob_finds_two_lesions_by_overlap_but_one_by_pairing():
    mask, likelihood = np.zeros((40, 40), bool), np.zeros((40, 40), np.float32)
    mask[5:8, 5:8] = mask[5:8, 15:18] = True
    likelihood[4:9, 4:19] = 0.75
    likelihood[30:35, 30:35] = 0.45
    likelihood[20, 20] = 1  # under the least area
    sweep = dict(zip(lesions.THRESHOLDS, TrueLesions(mask).sweep(likelihood, 4), strict=True))
    columns = [lesions.FOUND, lesions.PAIRED, lesions.FALSE]
    assert [sweep[t][columns].tolist() for t in (0.8, 0.7, 0.4)] == [
        [0, 0, 0],
        [2, 1, 0],
        [2, 1, 1],
    ]


@pytest.mark.parametrize(
    ("false", "true", "expected"),
    [
        ([1, 2, 4], [0.2, 0.5, 0.9], 0.7),
        ([6, 9], [0.4, 0.6], 0.2),
        ([0, 1], [0.3, 0.6], 0.6),
        ([3, 3, 5], [0.4, 0.5, 0.9], 0.5),
        ([2, 4, 0], [0.2, 0.4, 1], 0.3),  # The last threshold floods the photograph.
    ],
)
def test_reading_a_froc_curve_at_three_false_positives(false, true, expected):
    assert sensitivity_at_rate(np.array(false), np.array(true), 3) == pytest.approx(expected)
