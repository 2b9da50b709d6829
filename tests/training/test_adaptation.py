"""Adapting to a camera from 40 labelled photographs, judged on 2,000 others of that camera."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from mrgpu.core.samples import RETINA
from mrgpu.datasets.records import Record
from mrgpu.model.store import load_model
from mrgpu.signs.fusion import fuse
from mrgpu.training.fit import fit_thresholds
from mrgpu.training.thresholds import Case
from tests.model.test_store import FORMAT_1
from tests.training.test_thresholds import BASE


@pytest.fixture(scope="module")
def base():
    model = load_model(FORMAT_1)
    return replace(model, rules={**model.rules, "default": BASE})


def camera(count, shift, seed):
    """Healthy and diseased eyes in turn. The camera adds `shift` to the logit of whitening."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        blood, pale, vessels = expit(rng.normal([-5 + 9 * (number % 2), -5 + shift, -5], 1))
        record = Record(RETINA, str(number), "", diseased=bool(number % 2))
        yield Case(record, {"hemorrhage": blood, "whitening": pale, "discoloration": vessels})


def rates(model, shift):
    rule = model.rules["default"]["specific"]
    flags = [bool(fuse(rule, case.scores).signs) for case in camera(2000, shift, 1)]
    return np.mean(flags[1::2]), np.mean(flags[::2])


def test_it_helps_on_a_camera_whose_reflex_passes_for_whitening(base):
    trained = fit_thresholds(list(camera(40, 5, 0)), base, "default", 0)
    before, after = trained.comparison.before["specific"], trained.comparison.after["specific"]
    assert trained.kept and after.flagged < before.flagged and after.found == before.found
    assert rates(base, 5)[1] > 0.4
    sensitivity, false_alarms = rates(trained.model, 5)
    assert sensitivity > 0.99 and false_alarms < 0.12


def test_it_declines_on_a_camera_that_the_base_model_suits(base):
    trained = fit_thresholds(list(camera(40, 0, 0)), base, "default", 0)
    assert not trained.kept and trained.model.rules == base.rules
    assert "and kept" in trained.model.provenance.trained_on["thresholds"]
