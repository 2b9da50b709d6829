"""Result, signs, score, counts and grades agree, whatever the views and the graders say."""

from dataclasses import replace

import numpy as np
import pytest

from mrgpu.core.record import Rule
from mrgpu.core.signs import SIGNS, Sign
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.grading.grades import SCALES, Scale
from mrgpu.eye.grading.macula import decide_photograph
from mrgpu.eye.grading.patient import grade_patient
from mrgpu.eye.grading.review import revise_eye
from mrgpu.eye.results import APART, Layout
from mrgpu.eye.shapes import drawn_lesion
from mrgpu.eye.warp import Warp
from mrgpu.signs.fusion import decide
from tests.eye.findings import RULE, circle, decided, entry, shift, spot, ungradable

TRAITS = {"hemorrhage": ["", "white_centered"], "discoloration": ["orange", "white"]}


def random_kind(rng):
    kind = str(rng.choice([name for name, sign in SIGNS.items() if sign.outlined]))
    return kind, str(rng.choice(TRAITS.get(kind, [""])))


def random_eye(rng, rule):
    """Views of one retina, each of which misses some lesions and has shadows of its own."""
    truth = [
        (*rng.uniform(50, 750, 2), rng.choice([3, 10, 60]), *random_kind(rng))
        for _ in range(rng.integers(6))
    ]
    entries, groups = [], [[], []]
    for number in range(rng.integers(1, 5)):
        if rng.random() < 0.1:
            entries.append(ungradable(f"{number}.jpg"))
            continue
        left = rng.choice([0, 0, 200])
        lesions = [
            replace(spot(x - left, *rest, odds=odds), faint=odds < 0.3)
            for (x, *rest), odds in zip(truth, rng.lognormal(-1, 1.2, len(truth)), strict=True)
            if rng.random() < 0.7
        ]
        fields = {"fovea_x": rng.choice([400 - left, None]), "disc_x": 650 - left}
        if rng.random() < 0.3:
            fields["lit_outlines"] = circle(400, 400, 400), circle(*rng.uniform(300, 500, 2), 90)
        entries.append(decided(lesions, f"{number}.jpg", rule=rule, **fields))
        groups[int(rng.random() < 0.2)].append((number, shift(left)))
    groups = tuple(map(tuple, filter(None, groups)))
    reasons = tuple((number, APART) for group in groups[1:] for number, _ in group)
    return assess_eye(entries, Layout(groups, reasons), rule)


def random_review(rng, eye):
    charts = []
    for chart in eye.charts:
        counted, others = [], []
        for lesion in (*chart.lesions, *chart.candidates):
            if lesion.counted != (rng.random() < 0.3):
                counted.append(lesion)
            else:
                others.append(replace(lesion, reason=lesion.reason or "rejected"))
        if rng.random() < 0.2:
            counted.append(drawn_lesion(*random_kind(rng), circle(*rng.uniform(50, 750, 2), 40)))
        charts.append(replace(chart, lesions=tuple(counted), candidates=tuple(others)))
    entered = {
        name: SCALES[name].categories[0 if rng.random() < 0.7 else -1]
        for name in rng.choice(list(SCALES), rng.choice([0, 2, 12]))
    }
    return revise_eye(eye, charts, entered, blind=rng.random() < 0.2)


def assert_consistent(subject):
    graded = {SCALES[name].sign for name, grade in subject.grades.items() if grade.level}
    assert graded & SIGNS.keys() == set(subject.signs)
    assert (
        (subject.result == "signs_found") == bool(subject.signs) == ((subject.mr_score or 0) > 0.5)
    )
    assert subject.reason or subject.result != "ungradable"
    for name, grade in subject.grades.items():
        assert grade.value is None or bool(grade.value) == bool(grade.level)
        if grade.level:
            wider = [other for other in SCALES if SCALES[other].contains(SCALES[name])]
            assert all(subject.grades[other].level for other in wider)
    if subject.result == "no_signs":
        assert subject.grades["hemorrhages"].level == 0 and subject.mr_score is not None
    for chart in getattr(subject, "charts", ()):
        assert all(x.counted and x.kind in subject.signs for x in chart.lesions)
        assert not any(x.counted for x in chart.candidates)


@pytest.mark.parametrize("seed", range(4))
def test_nothing_contradicts_after_merging_or_review(seed):
    rng = np.random.default_rng(seed)
    rule = Rule(RULE.thresholds, dict.fromkeys(SIGNS, 1.5 * (seed % 2)))
    results = set()
    for _ in range(25):
        eyes = [random_eye(rng, rule) for _ in range(2)]
        reviewed = [random_review(rng, eye) for eye in eyes]
        for subject in (*eyes, *reviewed, grade_patient(eyes), grade_patient(reviewed)):
            assert_consistent(subject)
            results.add(subject.result)
    assert len(results) == 3


def test_a_run_that_counted_every_lesion_keeps_its_own_counts_and_scores():
    old = entry([spot(300, 300, 3), spot(500, 300, 3)], mr_score=0.123)
    twice = Layout((((0, Warp()), (1, Warp())),))
    for eye in (assess_eye([old], None, RULE), assess_eye([old, old], twice, RULE)):
        assert (eye.result, eye.mr_score, eye.grades["hemorrhages"].value) == ("no_signs", 0.123, 2)


def test_a_hidden_macula_is_decided_again_under_another_rule():
    shadow = (circle(400, 400, 400), circle(400, 400, 90))
    finding = entry([spot(200, 200, 7)], lit_outlines=shadow).finding
    held = decide_photograph(finding, RULE)
    assert (held.status, held.result, held.mr_score) == ("ungradable", None, None)
    sensitive = Rule(dict.fromkeys(SIGNS, 0.2))
    assert decide_photograph(held, sensitive) == decide(finding, sensitive)


def test_a_fourth_sign_needs_only_its_row_and_may_have_no_lesions(monkeypatch):
    monkeypatch.setitem(SIGNS, "pallor", Sign("", "Pallor", (1, 2, 3), outlined=False))
    monkeypatch.setitem(SCALES, "pallor", Scale("pallor", "", ("absent", "present")))
    rule = Rule({"pallor": 0.5})
    for score, category in ((0.9, "present"), (0.1, "absent")):
        eye = assess_eye([decided(rule=rule, scores={"pallor": score})], None, rule)
        assert eye.grades["pallor"].category == grade_patient([eye]).grades["pallor"].category
        assert (eye.grades["pallor"].category, bool(eye.signs)) == (category, score > 0.5)
        assert revise_eye(eye, eye.charts).signs == eye.signs
        assert revise_eye(eye, eye.charts, {"pallor": "absent"}).result == "no_signs"
