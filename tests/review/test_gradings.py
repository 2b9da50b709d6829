from dataclasses import replace
from itertools import permutations

import pytest

from mrgpu.core.identity import Identity
from mrgpu.review.decision import ADJUDICATOR
from mrgpu.review.decisions import Decisions
from tests.report.cases import RUN, assess, lesion, photograph, said


@pytest.fixture
def eye(tmp_path):
    blots = [lesion("hemorrhage", 200 + 100 * n, 300, 30) for n in range(2)]
    landmarks = {"disc_x": 125.0, "disc_y": 450.0, "fovea_x": 550.0, "fovea_y": 450.0}
    return (photograph(tmp_path / "a.jpg", Identity("1", "left"), blots, **landmarks),)


def work(out, entries, *batches):
    out.mkdir(exist_ok=True)
    decisions = Decisions(out, RUN)
    for batch in batches:
        decisions.store.add(decisions.with_grades(batch, assess(entries), entries))
    return decisions.gradings(assess(entries), entries)


def finishing(entries, grader, day=1, blind=False, **grades):
    answers = {f"grade {name}": category for name, category in grades.items()} | {"finished": "yes"}
    return [said(entries, *each, grader=grader, day=day, blind=blind) for each in answers.items()]


def test_one_decision_is_only_a_part_and_a_change_opens_a_finished_eye(out, eye):
    assert work(out, eye).eye.review == "no"
    assert work(out, eye, [said(eye, 0, "rejected")]).eye.review == "partly"
    done = work(out, eye, [said(eye, 1, "undecided", day=2), *finishing(eye, "Ann", 2)])
    assert (done.eye.review, done.states) == ("yes", {"Ann": "finished"})
    assert done.settled.grades["hemorrhages"].value == 1
    again = work(out, eye, [said(eye, 1, "rejected", day=3)])
    assert (again.eye.review, again.eye.result, again.settled) == ("partly", "no_signs", None)


def test_a_further_photograph_opens_a_finished_eye(out, eye, tmp_path):
    work(out, eye, finishing(eye, "Ann", hemorrhages="over 50"))
    more = work(out, (*eye, photograph(tmp_path / "b.jpg", eye[0].identity)))
    assert (more.eye.review, more.eye.grades["hemorrhages"].category) == ("partly", "over 50")


def test_unfinished_blind_work_leaves_the_models_result(out, eye):
    started = work(out, eye, [said(eye, "grade papilledema", "absent", blind=True)])
    assert (started.eye.result, started.eye.review) == ("signs_found", "partly")
    done = work(out, eye, finishing(eye, "Ann", 2, blind=True))
    assert (done.eye.result, done.eye.mr_score, done.eye.review) == ("no_signs", 0, "yes")


@pytest.mark.parametrize("days", list(permutations((1, 2))))
def test_the_later_grader_does_not_overrule_the_earlier(out, eye, days):
    clear = finishing(eye, "Ann", days[0], blind=True)
    sick = finishing(eye, "Bo", days[1], blind=True, hemorrhages="6 to 20")
    both = work(out, eye, clear, sick)
    results = {name: each.result for name, each in both.finished.items()}
    assert results == {"Ann": "no_signs", "Bo": "signs_found"}
    assert (both.eye.review, both.eye.result, both.settled) == ("disputed", "signs_found", None)
    assert "disagree" in both.eye.reason


def test_an_adjudicator_settles_the_dispute_and_keeps_what_was_agreed(out, eye):
    agreed = {"blind": True, "macular_whitening": "over 1"}
    work(
        out,
        eye,
        finishing(eye, "Ann", **agreed),
        finishing(eye, "Bo", hemorrhages="6 to 20", **agreed),
    )
    done = work(out, eye, finishing(eye, "Ann" + ADJUDICATOR, 2, hemorrhages="none"))
    assert (done.eye.review, done.settled.signs) == ("yes", ("whitening",))
    assert done.settled.grades["macular_whitening"].category == "over 1"
    assert done.finished["Bo"].grades["hemorrhages"].category == "6 to 20"
    assert list(done.finished) == ["Ann", "Bo"]


def test_graders_who_agree_settle_it_and_an_unentered_grade_is_no_dispute(out, eye):
    both = work(
        out,
        eye,
        finishing(eye, "Ann", blind=True),
        finishing(eye, "Bo", blind=True, papilledema="absent"),
    )
    assert (both.eye.review, both.settled.grades["papilledema"].category) == ("yes", "absent")


def test_unfinished_graders_decide_only_what_they_do_not_dispute(out, eye):
    ann = [said(eye, 0, "rejected"), said(eye, 1, "rejected"), said(eye, "complete hemorrhage")]
    both = work(out, eye, ann, [said(eye, 1, "accepted", grader="Bo", day=2)])
    assert (both.eye.review, both.eye.grades["hemorrhages"].value) == ("disputed", 1)
    assert [each.answer for each in both.labels.on("lesion")] == ["rejected", "undecided"]


def test_finished_grades_outlive_other_outlines_and_landmarks(out, eye):
    before = work(out, eye, [said(eye, n, "undecided") for n in (0, 1)], finishing(eye, "Ann")).eye
    others = (lesion("whitening", 550, 450, 200),)
    finding = replace(eye[0].finding, lesions=others, signs=("whitening",), disc_diameter_px=90)
    after = work(out, (replace(eye[0], finding=finding),)).eye
    assert (after.signs, after.review) == (("hemorrhage",), "yes")
    assert [g.category for g in after.grades.values() if g.level] == ["1 to 5"]
    assert before.grades["hemorrhages"].category == "1 to 5"


def test_a_later_clear_grade_ends_those_entered_or_agreed_within_it(out, eye):
    work(out, eye, *(finishing(eye, n, blind=True, macular_whitening="over 1") for n in "AB"))
    ruled = work(out, eye, finishing(eye, "Cy" + ADJUDICATOR, 2, whitening="absent"))
    own = work(out, eye, finishing(eye, "A", 3, blind=True, whitening="absent"))
    assert (ruled.settled.result, own.own["A"].result) == ("no_signs", "no_signs")


@pytest.mark.parametrize("grades", [{}, {"hemorrhages": "1 to 5"}])
@pytest.mark.parametrize("others", ["A", "AB"])
def test_an_adjudicator_can_rule_that_an_eye_is_ungradable(out, eye, grades, others):
    work(out, eye, *(finishing(eye, name, blind=True, **grades) for name in others))
    for name in ["B"] * ("B" not in others) + ["Cy" + ADJUDICATOR]:
        done = work(out, eye, [said(eye, "ungradable", grader=name), *finishing(eye, name)])
    assert (done.settled.result, done.settled.grades) == ("ungradable", {})


def test_grades_entered_for_a_strangers_photograph_are_not_the_patients(out, eye):
    stranger = said(eye, f"stranger {eye[0].eye_key()}")
    done = work(out, eye, [stranger, *finishing(eye, "Ann", hemorrhages="over 50")])
    assert (done.eye.result, done.eye.signs) == ("ungradable", ())


def test_the_grading_with_more_signs_is_the_more_severe(out, eye):
    one = finishing(eye, "Ann", blind=True, hemorrhages="over 50")
    two = finishing(eye, "Bo", blind=True, hemorrhages="1 to 5", whitening="present")
    assert work(out, eye, one, two).eye.signs == ("hemorrhage", "whitening")
