from dataclasses import replace

import numpy as np
import pytest

from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.grading.review import revise_eye
from mrgpu.eye.shapes import drawn_lesion
from tests.eye.findings import RULE, circle, decided, spot, ungradable

ALL_CLEAR = {"hemorrhages": "none"} | dict.fromkeys(
    ("whitening", "orange_vessels", "white_vessels"), "absent"
)


def graded(*lesions):
    return assess_eye([decided(lesions)], None, RULE)


def with_drawn(eye, *outlines):
    (chart,) = eye.charts
    drawn = [drawn_lesion("whitening", "", outline) for outline in outlines]
    return revise_eye(eye, [replace(chart, lesions=(*chart.lesions, *drawn))])


def test_outlines_that_overlap_count_their_union():
    lens = 2 / 3 - 3**0.5 / (2 * np.pi)  # of two equal circles, one radius apart
    eye = graded(spot(400, 280, 50, "whitening"))
    for outlines, area in (([circle(400, 280, 50)] * 2, 1), ([circle(450, 280, 50)], 2 - lens)):
        assert with_drawn(eye, *outlines).grades["whitening"].value == pytest.approx(area, abs=0.03)


def test_a_stroke_is_filled_however_it_runs():
    twice = drawn_lesion("whitening", "", circle(400, 280, 50) * 2)
    assert twice.area_px == pytest.approx(np.pi * 50**2, rel=0.01)
    eight = drawn_lesion("whitening", "", ((0, 0), (100, 60), (100, 0), (0, 60)))
    assert (eight.area_px, eight.x, eight.y) == pytest.approx((3000, 50, 30), rel=0.01)
    assert drawn_lesion("whitening", "", ((0, 0), (4, 3), (8, 6))) is None


def test_an_entered_grade_finds_its_sign_and_raises_what_contains_it():
    eye = revise_eye(clear := graded(), clear.charts, {"foveal_whitening": "over 2/3"})
    assert (eye.result, eye.signs, eye.mr_score) == ("signs_found", ("whitening",), 1)
    assert eye.grades["macular_whitening"].category == "1/3 to 1"
    assert eye.grades["whitening"].category == "present"
    assert eye.grades["nasal_whitening"] == clear.grades["nasal_whitening"]


def test_little_macular_whitening_cannot_fill_the_foveal_zone():
    marks = graded().charts[0].landmarks
    eye = graded(spot(*marks.fovea, 80, "whitening"))
    assert eye.grades["foveal_whitening"].category == "over 2/3"
    eye = revise_eye(eye, eye.charts, {"macular_whitening": "under 1/3"})
    assert eye.grades["foveal_whitening"].category == "under 1/3"


def test_a_grade_entered_as_clear_uncounts_only_the_lesions_within_it():
    eye = graded(spot(400, 280, 30, "whitening"), spot(100, 400, 20, "whitening"), spot(300, 300))
    eye = revise_eye(eye, eye.charts, {"macular_whitening": "none", "hemorrhages": "none"})
    assert eye.signs == ("whitening",)
    assert [lesion.x for lesion in eye.charts[0].lesions] == [100]


def test_papilledema_is_assessed_only_by_a_grader_and_leaves_the_result():
    eye = graded()
    assert eye.grades["papilledema"].category == "not assessed"
    eye = revise_eye(eye, eye.charts, {"papilledema": "present"})
    assert (eye.grades["papilledema"].category, eye.result) == ("present", "no_signs")
    with pytest.raises(ValueError, match="absent, present"):
        revise_eye(eye, eye.charts, {"papilledema": "mild"})


def test_an_ungradable_eye_is_cleared_only_when_every_sign_is_entered():
    bad = assess_eye([ungradable()], None, RULE)
    assert revise_eye(bad, (), {"hemorrhages": "none"}).result == "ungradable"
    assert revise_eye(bad, (), {"hemorrhages": "1 to 5"}).signs == ("hemorrhage",)
    assert revise_eye(bad, (), ALL_CLEAR).result == "no_signs"


def test_a_blind_grader_inherits_nothing_from_the_model():
    eye = graded(spot(300, 300, 30))
    empty = [replace(eye.charts[0], lesions=())]
    begun = revise_eye(eye, empty, {"whitening": "absent"}, blind=True)
    assert (begun.result, begun.grades["hemorrhages"].level) == ("ungradable", None)
    assert revise_eye(eye, empty, ALL_CLEAR, blind=True).result == "no_signs"


def test_a_corrected_disc_size_rescales_areas():
    (chart,) = (eye := graded(spot(400, 280, 50, "whitening"))).charts
    larger = replace(chart, landmarks=replace(chart.landmarks, disc_diameter_px=200.0))
    assert revise_eye(eye, [larger]).grades["whitening"].value == pytest.approx(0.25, abs=0.01)
