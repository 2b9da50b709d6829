"""Visits with painted blots and findings made by hand, so that no model is involved."""

import json
from dataclasses import replace

import cattrs
import cv2
import numpy as np
import pytest

from mrgpu.core.signs import SIGNS
from mrgpu.eye.change.compare import compare_eyes
from mrgpu.eye.change.picture import draw_change
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.registration.layout import lay_out
from mrgpu.eye.registration.synthetic import random_field
from mrgpu.eye.results import Change
from mrgpu.results import codebook
from mrgpu.results.rows import change_row, lesion_change_rows
from tests.eye.fields import save
from tests.eye.findings import RULE, circle, entry, spot, ungradable

STAYS, SHRINKS, MISSED, HEALS, COMES = (600, 450), (520, 760), (680, 700), (480, 420), (640, 560)
ONLY_BEFORE = (170, 500)


def visit(view, folder, centers, blots, missed=()):
    rng, shade = np.random.default_rng(len(centers)), np.ones(view.mask.shape, np.float32)
    for place, radius in blots.items():
        cv2.circle(shade, place, radius, 0.6, -1)
    source = (view.pixels * shade[..., None]).astype(np.uint8)
    fields = [random_field(rng, center, 384, bend=0.01) for center in centers]
    files = save(folder, [field.photograph(source, rng) for field in fields])
    entries = []
    for field, file in zip(fields, files, strict=True):
        found = [place for place in blots if place not in missed]
        places = field.from_source(np.array([ONLY_BEFORE, *found], float))[1:]
        zoom, shown = 384 / field.radius, field.shows(places)
        lesions = [spot(*places[i], blots[found[i]] * zoom) for i in np.flatnonzero(shown)]
        entries.append(entry(lesions, str(file), field_outline=circle(400, 400, 380)))
    return assess_eye(entries, lay_out(entries), RULE)


@pytest.fixture(scope="module")
def eyes(view, tmp_path_factory):
    earlier = {STAYS: 12, SHRINKS: 20, MISSED: 9, HEALS: 14, ONLY_BEFORE: 13}
    later = {STAYS: 12, SHRINKS: 10, MISSED: 9, COMES: 16}
    return (
        visit(view, tmp_path_factory.mktemp("before"), [(450, 600)], earlier),
        visit(view, tmp_path_factory.mktemp("after"), [(720, 520), (700, 700)], later, [MISSED]),
    )


@pytest.fixture(scope="module")
def change(eyes):
    return compare_eyes(*eyes)


def test_each_lesion_has_its_status_and_areas(change):
    def radius(disc_areas):
        return None if disc_areas is None else round(50 * disc_areas**0.5)

    found = {(c.status, radius(c.area_before_da), radius(c.area_after_da)) for c in change.lesions}
    assert found == {
        ("persisting", 12, 12),
        ("persisting", 20, 10),
        ("persisting", 9, None),  # missed by the later screening, yet plain in the photograph
        ("resolved", 14, 0),
        ("new", 0, 16),
        ("not_compared", 13, None),
    }


def test_rows_sum_the_change_over_shared_retina(change):
    row = change_row(change)
    assert [row[f"hemorrhage_{s}"] for s in ("new", "persisting", "resolved")] == [1, 3, 1]
    expected = (16**2 - 14**2 + 10**2 - 20**2) / 50**2
    assert row["hemorrhage_change_da"] == pytest.approx(expected, abs=0.015)
    assert 0.5 < change.shared_da / (380 / 50) ** 2 < 0.75
    assert {tuple(row) for row in lesion_change_rows(change)} == {codebook.names("lesion_changes")}
    assert cattrs.structure(json.loads(json.dumps(cattrs.unstructure(change))), Change) == change


def test_the_picture_marks_new_and_resolved_lesions_on_both_visits(change):
    for panel in np.hsplit(draw_change(change)[50:-100], 2):
        marks = (panel == SIGNS["hemorrhage"].color).all(2).astype(np.uint8)
        assert sum(cv2.connectedComponentsWithStats(marks)[2][1:, cv2.CC_STAT_AREA] > 300) == 2


def with_chart(eye, **fields):
    return replace(eye, charts=(replace(eye.charts[0], **fields),))


def test_a_lesion_does_not_persist_into_an_eye_without_its_sign(eyes):
    cleared = with_chart(eyes[0], lesions=(), candidates=eyes[0].charts[0].lesions)
    assert {each.status for each in compare_eyes(eyes[0], cleared).lesions} == {"not_compared"}


@pytest.mark.parametrize("hidden_at", [0, 1])
def test_nothing_changes_on_retina_that_one_visit_did_not_see(eyes, hidden_at):
    visits = list(eyes)
    fields = [replace(f, lit=(circle(0, 0, 5),)) for f in eyes[hidden_at].charts[0].fields]
    visits[hidden_at] = with_chart(eyes[hidden_at], fields=tuple(fields))
    counts = compare_eyes(*visits).counts()
    assert counts["new"] == counts["resolved"] == 0


def test_eyes_without_lesions_have_no_change(eyes):
    clear = replace(eyes[0], charts=(replace(eyes[0].charts[0], lesions=()),))
    assert change_row(compare_eyes(clear, clear))["hemorrhage_new"] == 0


def test_visits_that_cannot_be_compared_say_why_and_count_nothing(view, eyes, tmp_path):
    other = visit(replace(view, pixels=view.pixels[::-1]), tmp_path, [(450, 600)], {})
    for later, reason in (
        (other, "different eyes"),
        (assess_eye([ungradable()], None, RULE), "later visit is ungradable: too dark"),
        (assess_eye([entry(name="gone.jpg")], None, RULE), "gone.jpg"),
    ):
        row = change_row(compare_eyes(eyes[0], later))
        assert reason in row["reason"]
        assert row["hemorrhage_resolved"] is None


def test_a_sign_that_was_entered_without_outlines_is_not_compared(eyes):
    before, after = eyes
    entered = replace(with_chart(after, lesions=()), reviewed=True)
    assert "hemorrhage" in entered.signs
    row = change_row(compare_eyes(before, entered))
    assert (row["hemorrhage_resolved"], row["whitening_resolved"]) == (None, 0)
