import json
from dataclasses import replace

import cattrs
import numpy as np
import pytest

from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.grading.macula import unless_macula_hidden
from mrgpu.eye.grading.patient import grade_patient
from mrgpu.eye.results import Eye
from mrgpu.results import codebook, rows
from tests.eye.findings import RULE, circle, decided, entry, spot, ungradable

NO_DISC = {"disc_x": None, "disc_y": None}


def graded(*lesions, **fields):
    return assess_eye([entry(lesions, **fields)], None, RULE)


def white(x, y, disc_areas):
    return spot(x, y, 50 * disc_areas**0.5, "whitening")


@pytest.mark.parametrize(
    ("counts", "category"),
    [
        ((0,), "none"),
        ((1, 5), "1 to 5"),
        ((6, 20), "6 to 20"),
        ((21, 50), "21 to 50"),
        ((51,), "over 50"),
    ],
)
def test_hemorrhage_categories(counts, category):
    for count in counts:
        grade = graded(*(spot(100 + 9 * i, 300, 3) for i in range(count))).grades["hemorrhages"]
        assert (grade.category, grade.value) == (category, count)


def test_white_centered_share():
    eye = graded(spot(300, 300, trait="white_centered"), *(spot(x, 500) for x in (300, 400, 500)))
    assert eye.grades["white_centered"].value == 0.25


@pytest.mark.parametrize(
    ("area", "category"), [(0.3, "under 1/3"), (0.4, "1/3 to 1"), (1.1, "over 1")]
)
def test_macular_whitening_is_in_disc_areas(area, category):
    grades = graded(white(400, 280, area)).grades
    assert grades["macular_whitening"].category == category
    assert grades["macular_whitening"].value == pytest.approx(area, abs=0.01)
    assert grades["foveal_whitening"].category == "none"


def test_a_patch_across_the_foveal_border_is_shared_by_area():
    lens = 2 / 3 - 3**0.5 / (2 * np.pi)  # of two equal circles, one radius apart
    grade = graded(white(450, 400, 1)).grades["foveal_whitening"]
    assert (grade.category, grade.value) == ("1/3 to 2/3", pytest.approx(lens, abs=0.02))


@pytest.mark.parametrize(("disc_x", "on_the_left"), [(650.0, "temporal"), (150.0, "nasal")])
def test_quadrants_follow_the_disc_in_either_eye(disc_x, on_the_left):
    vessel = spot(400, 700, 10, "discoloration", "orange")
    eye = graded(white(80, 400, 0.5), white(400, 100, 2), vessel, disc_x=disc_x)
    assert [each.quadrant for each in eye.charts[0].lesions] == [
        on_the_left,
        "superior",
        "inferior",
    ]
    names = (on_the_left, "superior", "inferior")
    assert [eye.grades[f"{name}_whitening"].category for name in names] == ["1", "2", "0"]
    assert eye.grades["inferior_orange_vessels"].category == "present"
    assert eye.grades["inferior_white_vessels"].category == "absent"


def test_the_macula_reaches_the_temporal_disc_margin():
    lesions = graded(spot(410, 400), spot(595, 400), spot(400, 195, 25)).charts[0].lesions
    assert [lesion.zone for lesion in lesions] == ["fovea", "macula", "periphery"]
    assert lesions[2].fovea_distance_dd == pytest.approx(2.05)
    assert lesions[2].diameter_dd == pytest.approx(0.5, abs=0.01)


def test_share_seen_agrees_with_geometry():
    grades = graded().grades
    assert grades["macular_whitening"].seen == 1
    assert grades["nasal_whitening"].seen == pytest.approx((16 - 4) / (36 - 4), abs=0.02)


def test_a_zone_out_of_view_is_not_seen_unless_it_shows_a_lesion():
    outline = circle(800, 400, 300)
    grades = graded(field_outline=outline).grades
    for name in ("foveal_whitening", "macular_whitening", "temporal_whitening"):
        assert (grades[name].category, grades[name].value) == ("not seen", None)
    assert grades["nasal_whitening"].category == "0"
    grades = graded(white(550, 400, 0.1), field_outline=outline).grades
    assert grades["macular_whitening"].category == "under 1/3"


def test_without_a_fovea_whitening_is_still_reported():
    grades = graded(white(400, 400, 1), fovea_x=None, fovea_y=None).grades
    assert grades["whitening"].category == "present"
    assert grades["macular_whitening"].category == "not seen"


def test_without_a_disc_quadrants_need_the_side():
    assert graded(spot(100, 400), eye="left", **NO_DISC).charts[0].lesions[0].quadrant == "nasal"
    assert graded(eye="", **NO_DISC).grades["nasal_whitening"].category == "not seen"


def test_what_was_not_looked_for_is_not_assessed():
    grades = graded(scores={"hemorrhage": 0, "discoloration": 0}).grades
    assert grades["macular_whitening"].category == grades["papilledema"].category == "not assessed"


def test_a_patient_has_the_grades_of_the_worse_eye():
    left = graded(*(spot(100 + 30 * i, 300) for i in range(7)), eye="left")
    row = rows.patient_row(grade_patient([left, graded(spot(300, 300), white(400, 280, 0.5))]))
    assert (row["hemorrhages"], row["hemorrhage_count"]) == ("6 to 20", 7)
    assert (row["result"], row["macular_whitening"]) == ("signs_found", "1/3 to 1")
    assert set(row) == set(codebook.names("patients"))


def test_an_ungradable_eye_is_never_clear():
    bad = assess_eye([ungradable(eye="left")], None, RULE)
    row = rows.eye_row(bad)
    assert (row["result"], row["reason"], row["hemorrhage_count"]) == (
        "ungradable",
        "too dark",
        None,
    )
    assert grade_patient([bad, graded()]).result == "ungradable"
    assert grade_patient([bad, graded(spot(300, 300))]).result == "signs_found"


@pytest.mark.parametrize("away", [{"fovea_x": None}, {"field_outline": circle(800, 400, 300)}])
def test_one_clear_photograph_among_failed_ones_clears_an_eye_only_if_it_shows_the_macula(away):
    def among_failed(*lesions, **fields):
        return assess_eye([entry(lesions, **fields), ungradable(), ungradable()], None, RULE)

    retaken = among_failed()
    assert (retaken.result, retaken.reason) == (
        "no_signs",
        "only 1 of 3 photographs could be graded",
    )
    assert "only 1 of 3" in grade_patient([retaken]).reason
    row = rows.eye_row(missed := among_failed(**away))
    assert (row["result"], row["hemorrhage_count"]) == ("ungradable", None)
    assert "macula was not seen" in row["reason"]
    assert grade_patient([missed, graded(eye="left")]).result == "ungradable"
    assert among_failed(spot(700, 400), **away).result == "signs_found"


def test_a_stated_side_that_the_photograph_contradicts_is_kept_and_flagged():
    row = rows.eye_row(eye := graded(laterality="left"))
    assert (row["eye"], row["side_conflicts"]) == ("right", ("a.jpg",))
    assert "looks like the other eye" in grade_patient([eye]).reason
    assert graded(laterality="right").side_conflicts == graded().side_conflicts == ()


def test_a_patient_is_not_clear_where_one_eye_was_not_seen():
    clear, bad = graded(), assess_eye([ungradable(eye="left")], None, RULE)
    row = rows.patient_row(grade_patient([bad, clear]))
    assert (row["hemorrhages"], row["hemorrhage_count"]) == ("not seen", None)
    assert row["papilledema"] == "not assessed"
    assert grade_patient([bad, graded(spot(300, 300))]).grades["hemorrhages"].value == 1
    grades = grade_patient([graded(eye="left", field_outline=circle(800, 400, 300)), clear]).grades
    assert grades["macular_whitening"].category == "not seen"
    assert grades["hemorrhages"].category == "none"


def test_photographs_of_an_unknown_side_make_a_patients_count_a_lower_bound():
    known, unknown = graded(spot(300, 300)), graded(spot(500, 300), eye="")
    assert grade_patient([known, unknown]).lower_bound
    assert not grade_patient([unknown]).lower_bound


def test_an_eye_survives_json():
    eye = graded(spot(300, 300), white(400, 280, 0.5))
    assert cattrs.structure(json.loads(json.dumps(cattrs.unstructure(eye))), Eye) == eye


def test_a_macula_lost_in_glare_is_not_seen():
    clear = entry(()).finding
    glare = circle(clear.fovea_x, clear.fovea_y, 1.8 * clear.disc_diameter_px)
    assert graded().grades["macular_whitening"].category == "none"
    grades = graded(lit_outlines=(clear.field_outline, glare)).grades
    assert grades["macular_whitening"].category == "not seen"
    assert grades["foveal_whitening"].seen == 0


@pytest.mark.parametrize(
    ("shadow", "found"),
    [
        ((400, 400), {}),
        ((400, 400), {"fovea_x": None}),
        ((400, 400), {"fovea_x": None, **NO_DISC}),
        ((150, 400), {"fovea_x": None, "disc_x": 400.0}),
    ],
)
def test_a_hidden_macula_clears_no_photograph_and_no_eye(shadow, found):
    def shaded(place, *lesions):
        return decided(lesions, lit_outlines=(circle(400, 400, 400), circle(*place, 80)), **found)

    assert unless_macula_hidden(shaded(shadow).finding).status == "ungradable"
    eye = assess_eye([shaded(shadow)], None, RULE)
    assert (eye.result, eye.grades["hemorrhages"].category) == ("ungradable", "not seen")
    assert "macula is hidden" in eye.reason
    assert unless_macula_hidden(shaded(shadow, spot(600, 600)).finding).result == "signs_found"
    assert unless_macula_hidden(shaded((400, 150)).finding).result == "no_signs"


def test_a_macula_outside_the_frame_is_not_hidden():
    edge = circle(900, 400, 300)
    assert graded(field_outline=edge, lit_outlines=(edge,)).result == "no_signs"


def test_a_sheet_is_measured_by_zone_and_its_spared_fovea_is_clear():
    sheet = replace(spot(400, 400, 250, "whitening"), holes=(circle(400, 400, 60),))
    grades = graded(replace(sheet, area_px=np.pi * (250**2 - 60**2))).grades
    assert grades["foveal_whitening"].category == "none"
    assert grades["macular_whitening"].value == pytest.approx(16 - 1.44, rel=0.02)
    assert grades["superior_whitening"].value == pytest.approx(9 / 4, rel=0.05)


@pytest.mark.parametrize("disc", [{"disc_x": 150.0}, NO_DISC])
def test_an_inverted_picture_has_its_quadrants_turned(disc):
    turned = replace(entry([spot(400, 700), spot(700, 400)], **disc), inverted=True)
    lesions = assess_eye([turned], None, RULE).charts[0].lesions
    assert [lesion.quadrant for lesion in lesions] == ["superior", "temporal"]
