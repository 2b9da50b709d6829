"""A run's own reviews as its labels, and in what is read from the run."""

import json

import pytest

import mrgpu
from mrgpu.cli import main
from mrgpu.core.identity import Identity
from mrgpu.review.store import Store
from tests.report.cases import lesion, photograph, said, screened, square


@pytest.fixture
def run(tmp_path):
    """The model finds two hemorrhages in A, B and C. Ann rejects all of A's, and redraws one of
    B's. Bo agrees on A, and finds many in B. Nobody finishes C."""
    lesions = [lesion("hemorrhage", 300 + 200 * n, 300, 40) for n in range(2)]
    a, b, c = ([photograph(tmp_path / f"{n}.jpg", Identity(n, "left"), lesions)] for n in "ABC")
    out = screened(tmp_path / "run", [*a, *b, *c])
    drawn = {"kind": "hemorrhage", "outline": square(450, 600, 50)}
    Store(out).add(
        [
            *(said(a, n, "rejected", grader=name) for n in (0, 1) for name in ("Ann", "Bo")),
            *(
                said(b, 0, "accepted"),
                said(b, 1, "rejected"),
                said(b, "drawn 1", "accepted", **drawn),
            ),
            said(c, 0, "rejected"),
            said(b, "grade hemorrhages", "6 to 20", grader="Bo"),
            *(said(eye, "finished", day=2) for eye in (a, b)),
            said(a, "finished", grader="Bo", day=2),
        ]
    )
    return out, b


def test_finished_reviews_are_the_reference_for_the_models_own_grades(run, evaluate):
    out, b = run
    Store(out).add([said(b, "finished", grader="Bo", day=2)])
    metrics = evaluate(out)
    assert metrics["eyes"]["mr"]["confusion"] == [[0, 1], [0, 1]]
    assert metrics["eyes"]["hemorrhages"]["labelled"] == 1
    (pair,) = metrics["graders"]["eyes"]["between"]
    assert pair["questions"]["hemorrhages"]["confusion"][1][2] == 1
    assert metrics["flow"]["patients"]["no_label"] == 1
    ruling = {"grader": "Cy (adjudicator)", "day": 3}
    Store(out).add(
        [said(b, "grade hemorrhages", "21 to 50", **ruling), said(b, "finished", **ruling)]
    )
    assert evaluate(out)["eyes"]["hemorrhages"]["confusion"][3][1] == 1


def test_beside_a_sheet_reviews_are_compared_but_have_no_say(run, evaluate):
    metrics = evaluate(run[0], ["patient,eye,grader,mr", "A,left,Di,yes"])
    assert metrics["eyes"]["mr"]["confusion"] == [[0, 0], [0, 1]]
    assert metrics["flow"]["eyes"]["no_label"] == 2
    assert list(metrics["graders"]["eyes"]["model"]) == ["Ann (review)", "Bo (review)", "Di"]


def test_the_tables_and_the_export_have_the_latest_decisions(run, tmp_path):
    assert main(["export", str(run[0]), "--format", "coco", "--out", str(tmp_path)]) == 0
    exported = json.loads((tmp_path / "coco.json").read_text())["annotations"]
    results = mrgpu.open_results(run[0])
    counted = results.lesions.query("counted == 'yes'")
    assert results.eyes.hemorrhage_count.tolist() == [0, 2, 1]
    assert [each["attributes"]["source"] for each in exported] == ["model", "grader", "model"]
    assert counted.source.tolist() == ["model", "grader", "model"]
    assert set(results.lesions.reason.dropna()) == {"rejected by a grader"}
    assert (results.lesions.reason.isna() == (results.lesions.counted == "yes")).all()
    assert set(results.reviews.grader) == {"Ann", "Bo"}
