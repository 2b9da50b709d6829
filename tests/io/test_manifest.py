import csv
import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrgpu.errors import ManifestError
from mrgpu.io.manifest import read_manifest

CLEAN = "image,patient,eye,visit\nin/Zoë.jpg,007,left,2024-01-25\nin/b.jpg,A 1,right,2024-02-03\n"
EXPECTED = [("in/Zoë.jpg", "007", "left", "2024-01-25"), ("in/b.jpg", "A 1", "right", "2024-02-03")]


def read(path, content=None):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [
        (row.image.relative_to(path.parent).as_posix(), row.patient, row.eye, row.visit)
        for row in read_manifest(path)
    ]


SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "big-endian Unicode text": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "semicolons": CLEAN.replace(",", ";"),
    "a separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "other letter case": CLEAN.replace("image,patient,eye", "Image, PATIENT ,Eye"),
    "other names": CLEAN.replace("patient,eye,visit", "Patient ID,Laterality,Visit date"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "a title": "Ward 3, January; all images\n\n" + CLEAN,
    "backslashes": CLEAN.replace("/", "\\"),
    "OS and OD": CLEAN.replace("left", "OS").replace("right", "O.D."),
    "Left and R": CLEAN.replace("left", "Left").replace("right", "R"),
    "day first": CLEAN.replace("2024-01-25", "25/01/2024").replace("2024-02-03", "03/02/2024"),
    "month first": CLEAN.replace("2024-01-25", "1/25/24").replace("2024-02-03", "2/3/24"),
    "named months": CLEAN.replace("2024-01-25", "25-Jan-24"),
    "a no-break space": CLEAN.replace("A 1", "A\xa01"),
    "padding with NUL": CLEAN.replace("007", "007\0"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_manifest_reads_the_same_however_it_was_saved(name, tmp_path):
    assert read(tmp_path / "m.csv", SAVED[name]) == EXPECTED


def test_a_workbook_reads_as_excel_shows_it(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on another sheet"])
    sheet = workbook.create_sheet()
    sheet.append(["Ward 3"])
    sheet.append(["Image", "Patient", "Eye", "Visit"])
    sheet.append(["in\\Zoë.jpg", 7, "OS", datetime.date(2024, 1, 25)])
    sheet.append([])
    sheet.append(["in/b.jpg", "A 1", "OD", datetime.datetime(2024, 2, 3)])
    sheet["B3"].number_format = "000"
    workbook.save(tmp_path / "m.XLSX")
    assert read(tmp_path / "m.XLSX") == EXPECTED


def test_a_merged_cell_counts_in_each_of_its_rows(tmp_path):
    sheet = openpyxl.Workbook().active
    for row in (["Ward 3"], ["image", "patient"], ["a.jpg", "p1"], ["b.jpg"], ["c.jpg"]):
        sheet.append(row)
    sheet.merge_cells("A1:B1")
    sheet.merge_cells("B3:B4")
    sheet.parent.save(tmp_path / "m.xlsx")
    assert [patient for _, patient, *_ in read(tmp_path / "m.xlsx")] == ["p1", "p1", ""]


def test_a_second_sheet_of_photographs_is_not_dropped_in_silence(tmp_path):
    workbook = openpyxl.Workbook()
    for month in ("January", "February"):
        sheet = workbook.create_sheet(month)
        sheet["A1"], sheet["A2"] = "image", f"{month}.jpg"
    workbook.save(tmp_path / "m.xlsx")
    with pytest.raises(ManifestError, match="sheets 'January' and 'February'"):
        read(tmp_path / "m.xlsx")


def test_a_file_is_found_in_another_letter_case_as_on_windows(tmp_path):
    (tmp_path / "In").mkdir()
    (tmp_path / "In" / "Zoe\u0308.JPG").touch()
    (tmp_path / "m.csv").write_text(CLEAN, encoding="utf-8")
    assert [row.image.exists() for row in read_manifest(tmp_path / "m.csv")] == [True, False]


def test_unknown_patients_are_not_one_patient(tmp_path):
    rows = read(tmp_path / "m.csv", "image,patient\na.jpg,Unknown\nb.jpg,?\nc.jpg,-\n")
    assert [patient for _, patient, *_ in rows] == ["", "", ""]


def test_a_cell_left_empty_for_ditto_is_pointed_out(tmp_path, caplog):
    assert read(tmp_path / "m.csv", "image,patient,visit\na,1,day 1\nb,1,\n")[1][3] == ""
    assert len(caplog.messages) == 1 and "line 3: the visit is unknown" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "line 2: the encoding is not UTF-8"),
        (CLEAN.replace("2024-01-25", "01/02/2024"), "line 2: .*'01/02/2024' is an ambiguous date"),
        (CLEAN.replace("2024-01-25", "24-01-25"), "ambiguous date, 2024-01-25 or 2025-01-24"),
        ("image,visit\na,25/01/2024\nb,24-01-25\n", "line 3: .*ambiguous date"),
        (CLEAN.replace("patient,eye", "subject,patient id"), "name one 'patient'"),
        (CLEAN.replace("left", "x").replace("right", "y"), "line 2: the eye .*\n.*line 3: the eye"),
        (CLEAN.replace("right", "both"), "line 3: the eye 'both'"),
        (CLEAN.replace("007", "1.23457E+11"), "line 2: a spreadsheet left '1.23457E"),
        (CLEAN.replace("007", "#REF!"), "line 2: a spreadsheet left '#REF!'"),
        (CLEAN.replace("007", '"007'), "line 2: a quote is never closed"),
        (CLEAN.replace("A 1", "Lee, Ann"), "line 3: there are more cells than columns"),
        (CLEAN.replace("visit", "Eye"), "two columns named 'eye'"),
        (CLEAN.replace("image", "file"), "no column named 'image'"),
        ("image\n", "lists no photographs"),
    ],
)
def test_what_cannot_be_read_in_one_way_names_its_cause(content, message, tmp_path):
    with pytest.raises(ManifestError, match=message):
        read(tmp_path / "m.csv", content)


def test_a_missing_or_damaged_file_is_named(tmp_path):
    with pytest.raises(ManifestError, match="cannot open"):
        read(tmp_path / "gone.csv")
    with pytest.raises(ManifestError, match="not an Excel workbook"):
        read(tmp_path / "m.xlsx", CLEAN)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.text("0a\"',;|=é語", max_size=8).map("1{}".format), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
)
def test_labels_survive_any_delimiter(tmp_path_factory, patients, delimiter):
    path = tmp_path_factory.getbasetemp() / "labels.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [("image", "patient"), *(("a.jpg", patient) for patient in patients)]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert [row.patient for row in read_manifest(path)] == patients
