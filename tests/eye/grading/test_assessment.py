from dataclasses import replace

import numpy as np
import pytest

from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.grading.patient import grade_patient
from mrgpu.eye.results import APART, Layout
from mrgpu.eye.warp import Warp
from mrgpu.results.rows import eye_row
from tests.eye.findings import RULE, circle, decided, entry, shift, spot, ungradable


def together(*views, warps=None):
    entries = [entry(lesions, f"{n}.jpg") for n, lesions in enumerate(views)]
    layout = Layout((tuple(enumerate(warps or [Warp()] * len(views))),))
    return assess_eye(entries, layout, RULE)


def count(eye):
    return eye.grades["hemorrhages"].value


def test_a_lesion_in_three_fields_counts_once():
    views = [spot(500, 400), spot(50, 400)], [spot(302, 401)], [spot(250, 100, 5)]
    eye = together(*views, warps=[Warp(), shift(200), shift(0, 200, zoom=2)])
    assert count(eye) == 2
    assert sorted(lesion.views for lesion in eye.charts[0].lesions) == [1, 3]
    assert {(0, 0), (1, 0), (2, 0)} in [set(each.sightings) for each in eye.charts[0].lesions]


def test_neighbors_and_other_kinds_stay_apart():
    lesions = [spot(300, 300), spot(323, 300), spot(300, 300, kind="whitening")]
    assert len(together(lesions, lesions).charts[0].lesions) == 3


def sheet(x, radius, reason=""):
    return replace(spot(x, 400, radius, "whitening"), reason=reason)


def test_a_faint_speck_does_not_count_another_views_sheet_again():
    eye = together([sheet(380, 100), sheet(500, 4, "faint")], [sheet(420, 95)])
    assert eye.grades["whitening"].value == pytest.approx(4, abs=0.05)
    assert [each.x for each in eye.charts[0].candidates] == [500]


def test_a_counted_speck_does_not_swallow_another_views_faint_sheet():
    (chart,) = together([sheet(400, 15)], [sheet(380, 100, "faint")]).charts
    assert [each.sightings for each in (*chart.lesions, *chart.candidates)] == [
        ((0, 0),),
        ((1, 0),),
    ]


def test_sheets_that_are_outlined_in_different_views_count_their_overlap_once():
    eye = together([sheet(320, 100), sheet(510, 40)], [sheet(290, 40), sheet(480, 100)])
    assert eye.grades["whitening"].value == pytest.approx(7.58, abs=0.1)


def test_a_mark_that_most_views_deny_is_outvoted():
    eye = together([spot(300, 300, 30)], [], [])
    assert (eye.result, count(eye), len(eye.charts[0].candidates)) == ("no_signs", 0, 1)


def test_one_view_of_two_needs_twice_the_evidence():
    assert together([spot(300, 300, 10)], []).result == "no_signs"
    assert together([spot(300, 300, 12)], []).result == "signs_found"


def test_a_lesion_weighs_in_the_eye_what_it_weighed_in_its_photograph():
    clear, faint = spot(300, 300, 6, odds=3), spot(500, 300, 40, odds=0.1)
    assert together(*([clear, spot(500, y, 40, odds=0.1)] for y in (200, 400, 600))).signs
    assert together([clear, faint], [faint], [faint]).result == "no_signs"


def test_only_a_speck_loses_a_tied_vote():
    lesions = together([spot(300, 300, 3), spot(500, 300, 6)], []).charts[0].lesions
    assert [lesion.x for lesion in lesions] == [500]


def test_a_view_has_no_say_beyond_its_field_or_at_its_rim():
    for x in (100, 305):
        eye = together([spot(x, 400)], [], [], warps=[Warp(), shift(300), shift(300)])
        assert (eye.result, count(eye)) == ("signs_found", 1)


@pytest.mark.parametrize("views", [2, 4, 14])
def test_more_photographs_do_not_raise_false_alarms(views):
    """Each has a 10% chance of a stray mark, and a harmless spot that at times looks big enough."""
    rng = np.random.default_rng(views)

    def photograph():
        stray = [spot(*rng.uniform(150, 650, 2), 7)] if rng.random() < 0.1 else []
        return [spot(400, 100, 9 if rng.random() < 0.1 else 5), *stray]

    eyes = [[photograph() for _ in range(views)] for _ in range(40)]
    alone = np.mean([entry(view).finding.result == "signs_found" for e in eyes for view in e])
    assert np.mean([together(*eye).result == "signs_found" for eye in eyes]) <= alone


def test_a_patch_larger_than_any_field_shows_has_its_whole_area():
    def band(left, right):
        outline = ((left, 380), (right, 380), (right, 420), (left, 420))
        patch = spot((left + right) / 2, 400, kind="whitening")
        return [replace(patch, area_px=40 * (right - left), outline=outline)]

    views = band(400, 800), band(0, 800), band(0, 300)
    (patch,) = together(*views, warps=[Warp(), shift(600), shift(1200)]).charts[0].lesions
    assert patch.area_px == pytest.approx(40 * 1100, rel=0.05)


def test_a_field_that_cannot_be_placed_is_stated_and_still_heard():
    entries = [entry([spot(300, 300, 3)]), entry([spot(200, 300), spot(300, 300)], "far.jpg")]
    layout = Layout((((0, Warp()),), ((1, Warp()),)), ((1, "no overlap"),))
    row = eye_row(assess_eye([*entries, ungradable()], layout, RULE))
    assert (row["result"], row["hemorrhage_count"], row["lower_bound"]) == ("signs_found", 2, "yes")
    assert row["not_placed"] == ("far.jpg: no overlap", "bad.jpg: too dark")


def test_a_stray_fovea_has_no_pull_and_fields_add_to_what_is_seen():
    entries = [entry(fovea_x=100.0), entry(), entry(field_outline=circle(100, 400, 400))]
    eye = assess_eye(entries, Layout((tuple(enumerate([Warp()] * 3)),)), RULE)
    assert eye.charts[0].landmarks.fovea == (400, 400)
    assert eye.grades["temporal_whitening"].seen > 2 * eye.grades["nasal_whitening"].seen


@pytest.mark.parametrize("faint_views", [1, 2])
def test_a_faint_sighting_supports_a_clear_one(faint_views):
    faint = replace(spot(300, 300, 14, odds=0.01), faint=True)
    entries = [
        decided([spot(300, 300, odds=2.2 if faint_views > 1 else 1.5)]),
        *[decided([faint])] * faint_views,
    ]
    eye = assess_eye(entries, Layout((tuple(enumerate([Warp()] * len(entries))),)), RULE)
    assert (eye.result, count(eye)) == ("signs_found", 1)
    assert eye.charts[0].lesions[0].area_px == spot(0, 0).area_px


def test_photographs_that_should_overlap_and_do_not_match_are_named():
    layout = Layout((((0, Warp()),), ((1, Warp()),)), ((1, APART),))
    eye = assess_eye([decided(), decided([spot(300, 300)], "stranger.jpg")], layout, RULE)
    assert eye.mismatched == ("stranger.jpg",)
    assert "did not match" in eye.reason and eye.reason in grade_patient([eye]).reason
    eye = assess_eye([decided(), decided(name="far.jpg", disc_x=None, fovea_x=None)], layout, RULE)
    assert not eye.mismatched and "could not be joined" in eye.reason


def test_a_photograph_set_aside_after_the_layout_takes_no_part():
    layout = Layout((((0, Warp()), (1, shift(50))),))
    eye = assess_eye([ungradable(), decided([spot(300, 300)])], layout, RULE)
    assert (count(eye), eye.paths) == (1, ("a.jpg", "bad.jpg"))
