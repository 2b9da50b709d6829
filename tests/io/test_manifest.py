import csv
import datetime
import zipfile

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


def with_columns(headings, cells):
    first, second, third = CLEAN.splitlines()
    return f"{first},{headings}\n{second},{cells}\n{third}\n"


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
    "full-width letters": CLEAN.replace("left", "\uff2c"),
    "a zero-width space": CLEAN.replace("007", "\u200b007"),
    "an ID guarded for Excel": CLEAN.replace("007", '="007"'),
    "a note that ends in a new line": with_columns("notes", '"hazy, repeat\n"'),
    "a note of several lines": with_columns("notes", '"hazy\nso, repeat, it, at, 2 pm\nb.jpg too"'),
    "quotes in a note": with_columns("notes", '"big" lesion of 5"'),
    "a note in another encoding": with_columns("café", "45°")
    .encode()
    .replace(b"\xc2\xb0", b"\xb0"),
    "a very long note": with_columns("notes", "x" * 200_000),
    "a repeated heading": with_columns("Complete?,Complete?", "yes,no"),
    "a row with no image": CLEAN + ",007,both,\n",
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


def test_an_id_has_the_prefix_that_excel_shows(tmp_path):
    sheet = openpyxl.Workbook().active
    for row in (["image", "patient"], ["a.jpg", 7], ["b.jpg", 7]):
        sheet.append(row)
    sheet["B2"].number_format, sheet["B3"].number_format = '"MP-"000', r"\B\T00"
    sheet.parent.save(tmp_path / "m.xlsx")
    assert [patient for _, patient, *_ in read(tmp_path / "m.xlsx")] == ["MP-007", "BT07"]


def test_a_time_is_read_or_said_to_be_unused(tmp_path, caplog):
    times = ("9.05", "2024-01-25 21:05:00", "00:00", "morning")
    content = "image,date,time\n" + "".join(f"a,2024-01-25,{time}\n" for time in times)
    assert [visit[11:] for *_, visit in read(tmp_path / "m.csv", content)] == [
        *("09:05", "21:05", "", "")
    ]
    assert "line 5: the time is not used" in caplog.text and "(1 such" in caplog.text


def test_our_own_tables_can_come_back_as_labels(tmp_path):
    (tmp_path / "m.csv").write_text("patient,visit\n'+12,'-1\n")
    (row,) = read_manifest(tmp_path / "m.csv", needs_image=False)
    assert (row.patient, row.visit) == ("+12", "-1")


@pytest.mark.parametrize("nobody", ["not stated", "No data", "TBC", "pending"])
def test_a_note_in_place_of_an_id_groups_nothing(nobody, tmp_path):
    assert read(tmp_path / "m.csv", f"image,patient\na,{nobody}\n") == [("a", "", "", "")]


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
    nobody = ["Unknown", "?", "-", ".", ".a", "0", "0000", "N/A", "n.a.", "REMOVED", "-99", "XXX"]
    nobody += ["De-identified", "Anonymous Patient", "[redacted]", "not available"]
    somebody = ["007", "7", "10", "999", "ANON-12", "X", "NA01", "語"]
    text = "image,patient\n" + "".join(f"a.jpg,{each}\n" for each in nobody + somebody)
    patients = [patient for _, patient, *_ in read(tmp_path / "m.csv", text)]
    assert patients == [""] * len(nobody) + somebody


def test_a_visit_has_one_spelling_and_may_be_zero(tmp_path):
    rows = read(tmp_path / "m.csv", "image,visit\na,Day 1\nb,day 1\nc,0\n")
    assert [visit for *_, visit in rows] == ["Day 1", "Day 1", "0"]


STUDY = (
    "File,Study ID,Patient,Side,Date,Time,Lens,Inverted,Age (years),Name\n"
    'a.jpg,007,Zed,nasal,25/01/2024,2:05 PM,"47,5°",yes,3.5,Zed\n'
    "b.jpg,008,Ann,nasal,26/01/2024,,,,NA,Ann\n"
)
COLUMNS = {"image": "file", "patient": "Study ID", "field_degrees": "LENS", "eye": ""}


def test_any_heading_can_have_a_role_or_be_kept(tmp_path):
    (tmp_path / "m.csv").write_text(STUDY, encoding="utf-8")
    rows = read_manifest(tmp_path / "m.csv", columns=COLUMNS, keep=["Age (years)"])
    assert [(r.patient, r.eye, r.visit, r.field_degrees, r.inverted, r.kept) for r in rows] == [
        ("007", "", "2024-01-25 14:05", 47.5, True, {"age_(years)": "3.5"}),
        ("008", "", "2024-01-26", None, None, {"age_(years)": ""}),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {**COLUMNS, "child": "Name"}}, "role 'child': the roles are image, patient"),
        ({"columns": {**COLUMNS, "visit": "Day"}}, "no column named 'Day': it has file, study_id"),
        ({"columns": COLUMNS, "keep": ["sex"]}, "no column named 'sex'"),
        ({"columns": {**COLUMNS, "field_degrees": ""}, "keep": ["lens"]}, "line 2: the encoding"),
    ],
)
def test_a_wrong_role_or_heading_is_named(options, message, tmp_path):
    (tmp_path / "m.csv").write_text(STUDY, encoding="cp1252")
    with pytest.raises(ManifestError, match=message):
        read_manifest(tmp_path / "m.csv", **options)


def test_a_table_of_eyes_needs_no_images_and_can_hand_back_its_problems(tmp_path):
    (tmp_path / "m.csv").write_text("Subject,eye,mr\n007,OU,1\n008,x,0\n")
    problems = []
    (row,) = read_manifest(tmp_path / "m.csv", ["mr"], needs_image=False, problems=problems)
    assert (row.file, row.patient, row.eye, row.cells["mr"]) == (None, "007", "", "1")
    assert len(problems) == 1 and "line 3: the eye 'x'" in str(problems[0])


def workbook_with(path, row, old, new):
    """A workbook whose XML is edited, as another program would write it."""
    sheet = openpyxl.Workbook().active
    sheet.append(["image", "patient", "notes"])
    sheet.append(row)
    sheet.parent.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).replace(b" />", b"/>") for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))
    return path


@pytest.mark.parametrize("result", [b"<v/>", b"<v>0</v>"])
def test_a_formula_that_was_never_calculated_matters_only_if_used(result, tmp_path):
    unused = workbook_with(tmp_path / "a.xlsx", ["a.jpg", 1, "=1+1"], b"<v/>", result)
    assert read(unused) == [("a.jpg", "1", "", "")]
    with pytest.raises(ManifestError, match="line 2: a formula was never calculated"):
        read(workbook_with(tmp_path / "b.xlsx", ["a.jpg", "=1+1"], b"<v/>", result))


def test_a_calculated_formula_gives_its_result(tmp_path):
    path = workbook_with(tmp_path / "m.xlsx", ["a.jpg", "=1+1"], b"<v/>", b"<v>2</v>")
    assert read(path) == [("a.jpg", "2", "", "")]


def test_styles_that_cannot_be_read_are_named(tmp_path):
    path = workbook_with(tmp_path / "m.xlsx", ["a.jpg"], b"<fill><patternFill/></fill>", b"<fill/>")
    with pytest.raises(ManifestError, match=r"styles.*save it again"):
        read(path)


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
        ('image,notes\na.jpg,"5 mm\nb.jpg,ok\nc.jpg,"fine"\n', "line 2: a quote is never closed"),
        ('image,notes\na.jpg,ok\nb.jpg,"\nc.jpg,"\n', "line 3: a quote is never closed"),
        ('notes;image\n"5 mm;IM1\n6 mm";IM2\n', "line 2: a quote is never closed"),
        ("image,eye\na.jpg,1\n", "line 2: the eye '1' is neither"),
        ("image,patient\na,MP01\nb,mp01\n", "line 3: the patient 'mp01' .* 'MP01' on line 2"),
        ("image,patient\na,7\nb,7.0\n", "line 3: the patient '7.0' .* '7' on line 2"),
        ("image,visit\na,45316.584\n", "line 2: .*Excel's number for a time"),
        ("image,field_degrees\na,450\n", "line 2: field_degrees must be from 10 to 200"),
        ("image,inverted\na,maybe\n", "line 2: inverted is 'maybe'"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an old Excel workbook"),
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
