import re
from itertools import product
from pathlib import Path

import pytest

from mrgpu.core.signs import SIGNS, Count, Sign
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.grading.grades import SCALES, Scale
from mrgpu.eye.grading.patient import grade_patient
from mrgpu.eye.grading.zones import QUADRANTS
from mrgpu.eye.results import Change
from mrgpu.results import codebook, rows
from tests.eye.findings import RULE, spot
from tests.results.runs import decided

ROOT = Path(__file__).parents[2]
RELEASED = {
    table: tuple(names.split(","))
    for line in (ROOT / "tests/fixtures/columns-0.1.0.txt").read_text().splitlines()
    for table, names in [line.split(": ")]
}


@pytest.mark.parametrize("table", RELEASED)
def test_released_columns_keep_their_places_even_with_a_fourth_sign(table, monkeypatch):
    before = codebook.names(table)
    monkeypatch.setitem(SIGNS, "toy", Sign("", "Toy", (1, 2, 3), (Count("toy_count"),)))
    monkeypatch.setitem(SCALES, "toy", Scale("toy", "da", ("absent", "present")))
    after = codebook.names(table)
    assert before[: len(RELEASED[table])] == after[: len(RELEASED[table])] == RELEASED[table]
    assert len(set(after)) == len(after)
    added = {"images": "toy_count", "eyes": "toy_da", "patients": "toy", "changes": "toy_new"}
    assert added.get(table, "kind") in after


def test_rows_fill_exactly_the_codebooks_columns():
    entry = decided([spot(300, 300)])
    eye = assess_eye([entry], None, RULE)
    assert set(rows.eye_row(eye)) == set(codebook.names("eyes"))
    assert set(rows.patient_row(grade_patient([eye]))) == set(codebook.names("patients"))
    assert set(rows.change_row(Change("", "", "", ""))) == set(codebook.names("changes"))
    assert set(rows.image_row(entry)) >= set(codebook.names("images"))
    assert set(next(rows.lesion_rows(eye, [entry]))) >= set(codebook.names("lesions"))


def documented(section):
    """The names in the first cells of a section's tables. `_da` is a suffix of those beside it."""
    for cell in re.findall(r"^\| (.*?) \|", section, re.MULTILINE):
        words = re.findall(r"`([\w<>]+)`", cell)
        stems = [word for word in words if not word.startswith("_")]
        suffixes = ["", *(word for word in words if word.startswith("_"))]
        for stem, suffix, sign, quadrant in product(stems, suffixes, SIGNS, QUADRANTS):
            if "<sign>" not in stem or SIGNS[sign].outlined:
                yield stem.replace("<sign>", sign).replace("<quadrant>", quadrant) + suffix


def test_the_manual_has_every_column_and_no_other():
    manual, seen = (ROOT / "docs/outputs.md").read_text("utf-8"), []
    for section in manual.split("\n## ")[1:]:
        if tables := re.findall(r"(\w+)\.csv", section.partition("\n")[0]):
            assert set(documented(section)) == {n for t in tables for n in codebook.names(t)}
            seen += tables
    assert sorted(seen) == sorted(codebook.TABLES)
