from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from sklearn import metrics

from mrgpu.datasets.records import Record
from mrgpu.evaluation import curves, decisions
from mrgpu.evaluation.truth import Truth
from mrgpu.retina.frame import Frame, View

FRAME = Frame((400, 500), (40, 8, 384, 384), (128, 128))


@pytest.fixture
def case(tmp_path):
    rng = np.random.default_rng(0)
    field = cv2.circle(np.zeros((128, 128), np.uint8), (64, 64), 60, 1, -1)
    mask = ndimage.gaussian_filter(rng.standard_normal(FRAME.shape), 3) > 0.13
    logits = 5 * FRAME.resample(mask.astype(np.float32)) + rng.normal(-3, 1.5, field.shape)
    Image.fromarray(mask).save(tmp_path / "mask.png")
    record = Record(tmp_path / "eye.jpg", "p", "c", {"hemorrhage": tmp_path / "mask.png"})
    view = View(np.zeros((128, 128, 3), np.uint8), field, FRAME)
    return record, view, mask, (1 / (1 + np.exp(-logits))).astype(np.float32)


def inside(view):
    return np.pad(np.kron(view.mask, np.ones((3, 3))), ((8, 8), (40, 76))) > 0


def test_pixels_are_scored_at_the_photographs_size_inside_the_field(case):
    record, view, mask, likelihood = case
    tally = Truth(record, "hemorrhage", view).pixels(likelihood, 0.4)
    truth, scores = mask[inside(view)], FRAME.restore(likelihood)[inside(view)]
    assert tally.histogram.sum(axis=1).tolist() == [(~truth).sum(), truth.sum()]
    exact = metrics.average_precision_score(truth, scores)
    assert curves.average_precision(tally.histogram) == pytest.approx(exact, abs=0.005)
    dice = metrics.f1_score(truth, scores >= 0.4)
    assert decisions.dice(tally.confusion) == pytest.approx(dice, abs=1e-3)


def test_a_photograph_without_the_sign_counts_its_whole_field_as_negative(case):
    record, view, _, likelihood = case
    truth = Truth(replace(record, masks={"hemorrhage": None}), "hemorrhage", view)
    assert truth.present is False
    assert truth.pixels(likelihood, 0.5).histogram.sum(axis=1).tolist() == [inside(view).sum(), 0]


def test_a_partial_annotation_says_nothing_of_the_rest(case, tmp_path):
    record, view, mask, likelihood = case
    known = np.zeros_like(mask)
    known[:200] = True
    Image.fromarray(known).save(tmp_path / "known.png")
    record = replace(record, known={"hemorrhage": tmp_path / "known.png"})
    tally = Truth(record, "hemorrhage", view).pixels(likelihood, 0.5)
    assert tally.histogram.sum() == (inside(view) & known).sum()
    assert Truth(replace(record, masks={"hemorrhage": None}), "hemorrhage", view).present is None
