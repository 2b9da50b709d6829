from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mrgpu.core.signs import SIGNS
from mrgpu.datasets.records import Record
from mrgpu.model.store import load_model
from mrgpu.signs.fusion import fuse
from mrgpu.training.thresholds import Scores, fit_decision, joint_thresholds


@pytest.mark.parametrize("rate", [0.04, 0.2])
def test_thresholds_together_keep_the_rate_on_new_eyes(rate):
    rng, rates, floors = np.random.default_rng(0), [], dict.fromkeys(SIGNS, 0)
    for _ in range(40):
        seen, new = rng.random((3, 300)), rng.random((3, 2000))
        everyone = dict.fromkeys(SIGNS, np.ones(300, bool))
        fitted = joint_thresholds(dict(zip(SIGNS, seen, strict=True)), everyone, floors, rate)
        rates.append(([fitted[sign] for sign in SIGNS] < new.T).any(axis=1).mean())
    assert 0.8 * rate < np.mean(rates) < 1.1 * rate


def scored(values, diseased):
    row = dict(zip(SIGNS, values, strict=True))
    by_method = {"default": row, "2017": row, "2012": {"hemorrhage": row["hemorrhage"]}}
    return Record(Path(), "", "", diseased=diseased), Scores(by_method, np.zeros(3))


def test_image_labels_alone_adapt_to_a_camera_that_scores_high():
    rng = np.random.default_rng(1)
    cases = [scored(rng.uniform(0.7, 0.9, 3), False) for _ in range(100)]
    cases += [scored(rng.uniform(0.93, 1, 3), True) for _ in range(20)]
    model = fit_decision(load_model(), cases)
    flagged = [
        bool(fuse(model.rules["default"]["specific"], s.by_method["default"]).signs)
        for _, s in cases
    ]
    assert sum(flagged[:100]) <= 5
    assert all(flagged[100:])


def test_unlabelled_eyes_are_not_taken_for_healthy():
    base = load_model()
    model = fit_decision(base, [scored([0.99] * 3, None) for _ in range(50)])
    assert model.thresholds == base.thresholds


def test_a_few_healthy_eyes_cannot_lower_a_threshold():
    base = load_model()
    model = fit_decision(base, [scored([0, 0, 0], False) for _ in range(4)])
    for sign in SIGNS:
        assert (
            model.thresholds["default"]["specific"][sign]
            == base.thresholds["default"]["specific"][sign]
        )


def test_a_speck_is_no_finding_however_clean_the_healthy_eyes():
    cases = [scored([0, 0, 0], False)] * 200 + [scored([0.9, 0.8, 0.7], True)] * 20
    model, speck = fit_decision(load_model(), cases), dict(zip(SIGNS, (0.03, 0, 0), strict=True))
    assert fuse(model.rules["default"]["sensitive"], speck).signs == ()


def test_marked_hemorrhages_without_malaria_raise_no_threshold():
    record, scores = scored([0.99, 0, 0], False)
    cases = [scored([0.1, 0, 0], False)] * 30
    cases.append((replace(record, masks={"hemorrhage": Path("mask.png")}), scores))
    assert fit_decision(load_model(), cases).thresholds["default"]["specific"]["hemorrhage"] == 0.1
