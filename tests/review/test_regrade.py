import math
from dataclasses import replace

import numpy as np
import pytest

from mrgpu.archive.eyes import grade
from mrgpu.archive.ledger.members import Group
from mrgpu.core.identity import Identity
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.results import Layout
from mrgpu.eye.warp import Warp
from mrgpu.review.regrade import regrade
from mrgpu.review.review import reviews_from
from tests.report.cases import RUN, SECOND, assess, lesion, photograph, said, square

DISC_AREA = math.pi * 90**2


def graded(entries, *decisions, eye=None):
    (review,) = reviews_from(decisions, entries[0].eye_key(), [e.digest for e in entries]).values()
    return regrade(eye or assess(entries), entries, review.fitted_to(entries), RUN)


def drawn(entries, kind, outline, name="1", **more):
    return said(entries, f"drawn {name}", "accepted", kind=kind, outline=tuple(outline), **more)


def test_rejecting_every_lesion_clears_the_eye(entries):
    every = [
        said(entries, i, "rejected", n) for n, count in enumerate((3, 2)) for i in range(count)
    ]
    eye = graded(entries, *every)
    assert (eye.result, eye.signs, eye.reviewed) == ("no_signs", (), True)
    assert eye.grades["hemorrhages"].category == "none"


def test_an_undecided_lesion_keeps_its_sign(entries):
    eye = graded(entries, said(entries, 1, "rejected"))
    assert "hemorrhage" in eye.signs
    assert eye.grades["hemorrhages"].value == 1


def test_the_latest_answer_counts_and_an_empty_one_takes_it_back(entries):
    first, second = said(entries, 2, "accepted"), said(entries, 2, "rejected", day=2)
    assert "whitening" not in graded(entries, second, first).signs
    assert "whitening" in graded(entries, said(entries, 2, "", day=3), second).signs


def test_accepting_overrules_the_threshold_and_the_other_views(tmp_path):
    who = Identity("1", "left")
    faint = [replace(lesion("whitening", 600, 450, 90), reason="sign below threshold")]
    scores = {"hemorrhage": 0, "whitening": 0.1, "discoloration": 0}
    entries = [photograph(tmp_path / "0.jpg", who, faint, signs=(), scores=scores)]
    entries += [photograph(tmp_path / f"{n}.jpg", who) for n in (1, 2)]
    eye = assess_eye(entries, Layout((tuple((n, Warp()) for n in range(3)),)), RUN.rule)
    assert (eye.result, eye.grades["whitening"].value) == ("no_signs", 0)
    eye = graded(entries, said(entries, 0, "accepted"), eye=eye)
    assert eye.signs == ("whitening",)
    assert eye.grades["whitening"].value == pytest.approx(90**2 / DISC_AREA, rel=0.01)


def test_the_fovea_the_disc_and_the_side_can_be_corrected(entries):
    assert assess(entries).grades["foveal_whitening"].value == 0
    moved = graded(entries, said(entries, "fovea", outline=((250, 650),)))
    assert moved.grades["foveal_whitening"].value == pytest.approx(80**2 / DISC_AREA, 0.03)
    halved = graded(entries, said(entries, "diameter", outline=((80, 390), (170, 390))))
    assert halved.grades["whitening"].value == pytest.approx(4 * 80**2 / DISC_AREA, 0.02)
    assert graded(entries, said(entries, "side", "right")).eye == "right"


def test_marks_stay_on_their_retina_when_the_layout_changes(entries):
    """Drawn on a mosaic in the first photograph's frame, and graded in the second's."""
    mark = drawn(entries, "hemorrhage", square(1000, 300, 100), number=1, warp=SECOND)
    fovea = said(entries, "fovea", number=1, outline=((640, 470),), warp=SECOND)
    (chart,) = graded(entries[1:], mark, fovea).charts
    added = chart.lesions[-1]
    assert (added.x, added.y, added.area_px) == pytest.approx((350, 150, 50**2), rel=0.01)
    assert chart.landmarks.fovea == (170, 235)


def test_two_copies_of_a_file_add_a_lesion_once(tmp_path):
    entry = photograph(tmp_path / "a.jpg", Identity("1", "left"))
    copy = replace(entry.finding, path="copy.jpg")
    entries = (entry, replace(entry, finding=copy, copy_of=entry.finding.path))
    mark = drawn(entries, "hemorrhage", square(300, 300, 30), trait="white_centered")
    eye = graded(entries, mark, eye=grade(Group("", entries), None, RUN))
    assert (eye.result, eye.grades["hemorrhages"].value) == ("signs_found", 1)
    assert eye.grades["white_centered"].value == 1


_TURN = np.linspace(0, 2 * np.pi, 80, endpoint=False)
_RING = np.column_stack([600 + 50 * np.cos(_TURN), 600 + 50 * np.sin(_TURN)]).tolist()


@pytest.mark.parametrize(
    ("strokes", "added"),
    [
        ([square(250, 650, 80)], 0),  # over the model's outline
        ([square(290, 650, 80)], 40 * 80),
        ([_RING * 2], math.pi * 50**2),
        ([_RING, _RING], math.pi * 50**2),
        ([[(500, 500), (600, 600), (600, 500), (500, 600)]], 100**2 / 2),  # a figure of eight
        ([[(500, 500), (504, 500), (508, 500)]], 0),
    ],
)
def test_drawn_whitening_is_measured_as_a_filled_union(entries, strokes, added):
    marks = (drawn(entries, "whitening", map(tuple, each), n) for n, each in enumerate(strokes))
    area = graded(entries, *marks).grades["whitening"].value * DISC_AREA
    assert area == pytest.approx(80**2 + added, rel=0.03)


def test_a_hemorrhage_drawn_again_counts_once(entries):
    marks = (drawn(entries, "hemorrhage", square(202, 300, side), side) for side in (44, 50))
    assert graded(entries, *marks).grades["hemorrhages"].value == 2


def test_entered_grades_decide_the_signs(entries):
    answers = {"hemorrhages": "none", "macular_whitening": "over 1", "papilledema": "present"}
    eye = graded(entries, *(said(entries, f"grade {name}", each) for name, each in answers.items()))
    assert {name: eye.grades[name].category for name in answers} == answers
    assert eye.signs == ("whitening", "discoloration")


@pytest.mark.parametrize("subject", ["ungradable", "stranger"])
def test_a_photograph_that_is_set_aside_has_no_say(entries, subject):
    eye = graded(entries, said(entries, subject, number=1))
    assert eye.signs == ("hemorrhage", "whitening")
    assert [each.path for each in eye.unplaced] == ["second.jpg"]
    both = graded(entries, *(said(entries, subject, number=n) for n in (0, 1)))
    assert (both.result, both.signs) == ("ungradable", ())
    assert "a grader marked it" in both.reason


def test_a_strangers_photograph_counts_for_its_own_patient_without_the_others_grades(entries):
    words = [said(entries, "stranger", number=1), said(entries, "grade hemorrhages", "none", 1)]
    moved = (replace(entries[1], identity=Identity("008", "left")),)
    eye = graded(moved, *words, said(entries, 0, "accepted", 1))
    assert eye.signs == ("hemorrhage", "discoloration")


def test_grades_follow_an_eye_whose_patient_is_renamed(entries):
    renamed = [replace(entry, identity=Identity("7", "left")) for entry in entries]
    assert "hemorrhage" not in graded(renamed, said(entries, "grade hemorrhages", "none")).signs


def test_a_small_drawing_in_a_pool_of_blood_leaves_the_pool(tmp_path):
    entries = [photograph(tmp_path / "a.jpg", Identity(), [lesion("hemorrhage", 400, 400, 200)])]
    for side, sides in ((20, [200, 20]), (150, [150])):
        (chart,) = graded(entries, drawn(entries, "hemorrhage", square(400, 400, side))).charts
        assert [round(each.area_px**0.5) for each in chart.lesions] == sides
