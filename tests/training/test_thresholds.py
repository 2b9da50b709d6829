from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mrgpu.core.record import Rule
from mrgpu.core.signs import SIGNS
from mrgpu.datasets.records import Record
from mrgpu.signs.fusion import fuse
from mrgpu.training.thresholds import Case, adapt_rules, fit_rule, joint_thresholds

BASE = {"specific": Rule(dict.fromkeys(SIGNS, 0.5)), "sensitive": Rule(dict.fromkeys(SIGNS, 0.2))}


@pytest.mark.parametrize("rate", [0.04, 0.2])
def test_thresholds_together_keep_the_rate_on_new_eyes(rate):
    rng, rates, floors = np.random.default_rng(0), [], dict.fromkeys(SIGNS, 0)
    for _ in range(40):
        seen, new = rng.random((3, 300)), rng.random((3, 2000))
        everyone = dict.fromkeys(SIGNS, np.ones(300, bool))
        fitted = joint_thresholds(dict(zip(SIGNS, seen, strict=True)), everyone, floors, rate)
        rates.append(([fitted[sign] for sign in SIGNS] < new.T).any(axis=1).mean())
    assert 0.8 * rate < np.mean(rates) < 1.1 * rate


def case(values, diseased):
    return Case(Record(Path(), "", "", diseased=diseased), dict(zip(SIGNS, values, strict=True)))


@pytest.mark.parametrize("weights", [{}, dict.fromkeys(SIGNS, 1.0)], ids=["alone", "fused"])
def test_image_labels_alone_adapt_to_a_camera_that_scores_high(weights):
    rng = np.random.default_rng(1)
    cases = [case(rng.uniform(0.7, 0.9, 3), False) for _ in range(100)]
    cases += [case(rng.uniform(0.93, 1, 3), True) for _ in range(20)]
    rules = adapt_rules({p: replace(rule, weights=weights) for p, rule in BASE.items()}, cases)
    flagged = [bool(fuse(rules["specific"], each.scores).signs) for each in cases]
    assert sum(flagged[:100]) <= 5
    assert all(flagged[100:])


def test_unlabelled_eyes_are_not_taken_for_healthy():
    assert adapt_rules(BASE, [case([0.99] * 3, None)] * 50) == BASE


def test_a_threshold_falls_only_as_far_as_the_healthy_eyes_support():
    missed = [case([0.15, 0, 0], True)] * 10
    levels = [
        adapt_rules(BASE, [case([0, 0, 0], False)] * count + missed)["specific"].thresholds
        for count in (0, 4, 40, 400)
    ]
    none, few, some, many = (own["hemorrhage"] for own in levels)
    assert 0.5 == none > few > 0.4 > some > 0.15 > many > 0.05
    assert adapt_rules(BASE, [case([0, 0, 0], False)] * 400) == BASE


def test_one_false_alarm_in_twenty_raises_nothing():
    assert adapt_rules(BASE, [case([0, 0, 0], False)] * 19 + [case([0.9, 0, 0], False)]) == BASE


def test_the_sensitive_point_stays_more_sensitive():
    rules = adapt_rules(BASE, [case([0.9, 0.9, 0.9], False)] * 10)
    for sign in SIGNS:
        assert rules["sensitive"].thresholds[sign] < 0.9 < rules["specific"].thresholds[sign]


def test_a_speck_is_no_finding_however_clean_the_healthy_eyes():
    cases = [case([0, 0, 0], False)] * 200 + [case([0.9, 0.8, 0.7], True)] * 20
    rule = fit_rule(replace(BASE["sensitive"], weights=dict.fromkeys(SIGNS, 1.0)), cases, 0.2)
    assert fuse(rule, case([0.03, 0, 0], None).scores).signs == ()


def test_marked_hemorrhages_without_malaria_raise_no_threshold():
    marked = case([0.99, 0, 0], False)
    marked = replace(marked, record=replace(marked.record, masks={"hemorrhage": Path("mask.png")}))
    rule = fit_rule(BASE["specific"], [case([0.1, 0, 0], False)] * 30 + [marked], 0.05)
    assert rule.thresholds["hemorrhage"] == pytest.approx(0.1, abs=1e-5)
