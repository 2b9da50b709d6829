from dataclasses import replace

import pytest

from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.results import EyeLesion, Layout
from mrgpu.eye.warp import Warp
from mrgpu.results import rows
from tests.eye.findings import RULE, circle, shift, spot
from tests.results.runs import decided


def two_fields(*views):
    """The second shows what lies 500 px to the right of the first's origin, at half the size."""
    entries = [decided(lesions, f"{n}.jpg") for n, lesions in enumerate(views)]
    return assess_eye(entries, Layout((((0, Warp()), (1, shift(500, -400, 2))),)), RULE), entries


def test_sightings_share_a_number_and_an_outvoted_one_has_a_reason():
    views = [spot(300, 300, 30), spot(500, 500, 20)], [spot(301, 300, 30)], [spot(300, 301, 30)]
    entries = [decided(lesions, f"{n}.jpg") for n, lesions in enumerate(views)]
    eye = assess_eye(entries, Layout((tuple((n, Warp()) for n in range(3)),)), RULE)
    first, alone, *others = rows.lesion_rows(eye, entries)
    assert {(r["eye_lesion"], r["counted"], r["reason"]) for r in (first, *others)} == {
        (first["eye_lesion"], "yes", "")
    }
    assert (alone["counted"], alone["zone"]) == ("no", "macula")
    assert "outvoted" in alone["reason"]


def test_a_graders_lesion_is_in_the_pixels_of_a_photograph_that_shows_it():
    eye, entries = two_fields([], [])
    drawn = EyeLesion("hemorrhage", 1300, 400, 1200, 1.0, outline=circle(1300, 400, 20))
    eye = replace(eye, charts=(replace(eye.charts[0], lesions=(drawn,)),))
    (row,) = rows.lesion_rows(eye, entries)
    assert (row["path"], row["source"], row["counted"]) == ("1.jpg", "grader", "yes")
    assert (row["x"], row["y"], row["area_px"]) == pytest.approx((400, 400, 300))


def test_an_eye_keeps_the_cells_on_which_its_photographs_agree():
    cells = [{"age": "3", "site": "a", "sex": ""}, {"age": "3", "site": "b", "sex": "f"}]
    assert rows.shared_cells(cells) == {"age": "3", "sex": "f"}
