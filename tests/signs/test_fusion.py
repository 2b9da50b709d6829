from dataclasses import replace

import numpy as np
import pytest

from mrgpu.model.parts import Linear
from mrgpu.model.store import load_model
from mrgpu.signs.fusion import SIGNS, fuse


@pytest.fixture(scope="module")
def model():
    points = {
        "specific": {**dict.fromkeys(SIGNS, 0.5), "mr": 0.5},
        "sensitive": {**dict.fromkeys(SIGNS, 0.2), "mr": 0.5},
    }
    linear = {"fusion/default": Linear(np.float32([0.6, 0.6, 0.6]), 0)}
    return replace(load_model(), linear=linear, thresholds={"default": points})


def verdict(model, scores, point="specific"):
    return fuse(model, "default", point, dict(zip(SIGNS, scores, strict=True)))


@pytest.mark.parametrize("index", range(3))
def test_any_one_sign_is_enough(model, index):
    assert verdict(model, np.eye(3)[index] * 0.6).signs == (SIGNS[index],)


def test_faint_signs_add_up_and_are_named(model):
    assert verdict(model, [0.45, 0.05, 0.4]).signs == ("hemorrhage", "discoloration")


def test_the_sensitive_point_flags_more(model):
    assert verdict(model, [0.3, 0, 0]).signs == ()
    assert verdict(model, [0.3, 0, 0], "sensitive").signs == ("hemorrhage",)


def test_severe_cases_are_still_ranked(model):
    assert 0 < verdict(model, [0.9] * 3).score < verdict(model, [1] * 3).score < 1
