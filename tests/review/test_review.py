from dataclasses import replace

import pytest

from mrgpu.core.identity import Identity
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.results import Layout
from mrgpu.eye.warp import Warp
from mrgpu.review.review import Mark, regrade
from tests.report.cases import RUN, SECOND, assess, decide, lesion, photograph, review, square


def test_rejecting_every_lesion_clears_the_eye(out, entries):
    first, second = review(entries[0], rejected=(0, 1, 2)), review(entries[1], rejected=(0, 1))
    eye = decide(out, entries, first, second)
    assert (eye.result, eye.signs, eye.reviewed) == ("no_signs", (), True)
    assert eye.grades["hemorrhages"].category == "none"


def test_an_undecided_lesion_keeps_its_sign(entries):
    eye = regrade(assess(entries), {0: review(entries[0], rejected=(1,))})
    assert "hemorrhage" in eye.signs
    assert eye.grades["hemorrhages"].value == 1


def test_accepting_overrules_the_threshold_and_the_other_views(tmp_path):
    who = Identity("1", "left")
    faint = [lesion("whitening", 600, 450, 90)]
    entries = [
        photograph(
            tmp_path / "0.jpg",
            who,
            faint,
            signs=(),
            scores={"hemorrhage": 0, "whitening": 0.1, "discoloration": 0},
        )
    ]
    entries += [photograph(tmp_path / f"{n}.jpg", who) for n in (1, 2)]
    eye = assess_eye(entries, Layout((tuple((n, Warp()) for n in range(3)),)), RUN.rule)
    assert (eye.result, eye.grades["whitening"].value) == ("no_signs", 0)
    eye = regrade(eye, {0: review(entries[0], accepted=(0,))})
    assert eye.signs == ("whitening",)
    assert eye.grades["whitening"].value == pytest.approx(90**2 / (3.14159 * 90**2), rel=0.01)


def test_moving_the_fovea_moves_the_zones(entries):
    eye = assess(entries)
    assert eye.grades["foveal_whitening"].value == 0
    moved = regrade(eye, {0: review(entries[0], fovea=(250, 650))})
    assert moved.grades["foveal_whitening"].value == pytest.approx(80**2 / (3.14159 * 90**2), 0.02)


def test_marks_stay_on_their_retina_when_the_layout_changes(entries):
    """Drawn on a mosaic in the first photograph's frame, and graded in the second's."""
    mark = Mark("hemorrhage", "", square(1000, 300, 100))
    drawn = review(entries[1], warp=SECOND, added=(mark,), fovea=(640, 470))
    (chart,) = regrade(assess(entries[1:]), {0: drawn}).charts
    added = chart.lesions[-1]
    assert (added.x, added.y, added.area_px) == pytest.approx((350, 150, 50**2))
    assert chart.landmarks.fovea == (170, 235)


def test_two_copies_of_a_file_add_a_lesion_once(tmp_path):
    entry = photograph(tmp_path / "a.jpg", Identity("1", "left"))
    entries = [entry, replace(entry, finding=replace(entry.finding, path="copy.jpg"))]
    eye = assess_eye(entries, Layout((((0, Warp()), (1, Warp())),)), RUN.rule)
    shared = review(entry, added=(Mark("hemorrhage", "white_centered", square(300, 300, 30)),))
    eye = regrade(eye, {0: shared, 1: shared})
    assert (eye.result, eye.grades["hemorrhages"].value) == ("signs_found", 1)
    assert eye.grades["white_centered"].value == 1
