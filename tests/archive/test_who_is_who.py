import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest

from mrgpu.archive.reader import open_run
from mrgpu.archive.visits import join_sittings, name_by_day, pair_visits, parse_order
from mrgpu.errors import MrgpuError
from mrgpu.eye.results import APART, Layout
from mrgpu.eye.warp import Warp
from tests.archive.stand_in import (
    CLEAR,
    SICK,
    by_name,
    columns,
    rows,
    screen,
    screen_manifest,
    tables,
    write_files,
)
from tests.io.dicoms import write_dicom

pytestmark = pytest.mark.usefixtures("registrations")
PIXELS = np.zeros((4, 4, 3), np.uint8)


@pytest.fixture
def folder(folder):
    return write_files(folder, {"wrong.jpg": SICK, "right.jpg": CLEAR})


def results(out):
    return dict(columns(out, "patients", "patient", "result"))


@pytest.mark.parametrize("name", ["m.csv", "corrected.csv"])
@pytest.mark.parametrize("with_folder", [False, True])
def test_a_corrected_manifest_takes_the_photograph_from_its_patient(
    name, with_folder, folder, out, caplog
):
    inputs = [folder] * with_folder
    write_files(folder, {"m.csv": "image,patient,eye\nwrong.jpg,007,right"})
    screen(inputs, out, manifest=folder / "m.csv")
    assert results(out) == {"007": "signs_found"}
    write_files(folder, {name: "image,patient,eye\nright.jpg,007,right"})
    screen(inputs, out, manifest=folder / name)
    assert results(out) == {"007": "no_signs"}
    assert by_name(out)["wrong.jpg"]["patient"] == ""
    assert with_folder or "no longer listed" in caplog.text
    assert screen(inputs, out, manifest=folder / "m.csv").screened == 0
    assert results(out) == {"007": "no_signs" if name == "m.csv" else "signs_found"}


@pytest.mark.parametrize(
    ("second", "patients"),
    [
        (["d.jpg,4,L"], "1234"),  # the next part of the archive
        (["a.jpg,5,L"], "235"),  # a correction of one row
        (["a.jpg,1,L", "b.jpg,2,L"], "12"),  # a new version, less one row
    ],
)
def test_another_manifest_adds_to_the_first_or_replaces_it(second, patients, folder, out):
    screen_manifest(folder, out, "a.jpg,1,L,", "b.jpg,2,L,", "c.jpg,3,L,")
    write_files(folder, {"2.csv": "\n".join(["image,patient,eye", *second])})
    screen([], out, manifest=folder / "2.csv")
    assert "".join(results(out)) == patients


@pytest.mark.parametrize(
    ("before", "after", "result"),
    [
        ({}, {"007/b_OD.jpg": CLEAR}, "no_signs"),  # replaced
        ({"007/b_OS.jpg": CLEAR}, {}, "no_signs"),  # deleted from beside the other eye
        ({}, {"007/b_OS.jpg": CLEAR}, "signs_found"),  # the next memory card
    ],
)
def test_a_file_deleted_from_a_patient_stops_counting(before, after, result, tmp_path, out):
    folder = write_files(tmp_path / "card", {"007/a_OD.jpg": SICK, **before})
    screen(folder, out, pattern="{patient}/*_{eye}")
    (folder / "007/a_OD.jpg").unlink()
    screen(write_files(folder, after), out, pattern="{patient}/*_{eye}")
    assert results(out) == {"007": result}
    assert "a_OD.jpg" in by_name(out)


def test_a_copy_has_no_vote(folder, out, tmp_path, registrations, caplog):
    lines = ["wrong.jpg,1,L,", "right.jpg,1,L,"]
    screen_manifest(folder, tmp_path / "once", *lines)
    copies = {"right - Copy.jpg": CLEAR, "right, tagged.jpg": f"{CLEAR}|with a caption"}
    screen_manifest(write_files(folder, copies), out, *lines, *(f'"{n}",1,L,' for n in copies))
    names = "result", "mr_score", "hemorrhage_count", "not_placed", "lower_bound"
    assert columns(out, "eyes", *names) == columns(tmp_path / "once", "eyes", *names)
    assert rows(out, "eyes")[0]["result"] == "signs_found"
    assert rows(out, "eyes")[0]["photographs"].count(";") == 3
    assert registrations == [["right.jpg", "wrong.jpg"]] * 2
    assert "are the same picture" in caplog.text
    with open_run(out) as run:
        assert run.tally()["copies"] == 2


def test_one_picture_under_two_patients_is_named(folder, out, caplog):
    shutil.copy(folder / "wrong.jpg", folder / "again.jpg")
    screen_manifest(folder, out, "wrong.jpg,007,L,", "again.jpg,008,L,", "a.jpg,009,L,")
    for table in ("eyes", "patients"):
        first, second, third = (row["reason"] for row in rows(out, table))
        assert "under patient 008" in first and "under patient 007" in second and not third
    assert "wrong.jpg are the same picture, under 2 patients" in caplog.text


def test_a_shared_picture_is_named_whatever_its_field_of_view(folder, out):
    shutil.copy(folder / "a.jpg", folder / "again.jpg")
    write_files(folder, {"m.csv": "image,patient,field_degrees\na.jpg,007,45\nagain.jpg,008,"})
    screen([], out, manifest=folder / "m.csv")
    assert ["under patient" in row["reason"] for row in rows(out, "patients")] == [True, True]


def test_photographs_that_do_not_match_are_logged(folder, out, caplog, monkeypatch):
    apart = Layout((((0, Warp()),), ((1, Warp()),)), ((1, APART),))
    monkeypatch.setattr("mrgpu.eye.registration.layout.lay_out", lambda *_: apart)
    screen_manifest(folder, out, "right.jpg,007,L,", "wrong.jpg,007,L,")
    assert "wrong.jpg does not match" in caplog.text
    assert rows(out, "eyes")[0]["reason"] and rows(out, "patients")[0]["reason"]


def test_a_pattern_that_makes_one_patient_of_all_is_questioned(tmp_path, out, caplog):
    folder = write_files(tmp_path / "site", {f"{n}.jpg": CLEAR for n in range(70)})
    with caplog.at_level("INFO", "mrgpu"):
        screen(folder, out, pattern="{patient}/*")
    assert caplog.text.index("patient site has 70 photographs") < caplog.text.index("screening 70")
    assert "70 photographs" in rows(out, "patients")[0]["reason"]


def test_it_is_said_first_that_no_patient_is_known(folder, out, caplog):
    manifest = write_files(folder, {"m.csv": "image,Case\na.jpg,007\n"}) / "m.csv"
    with caplog.at_level("INFO", "mrgpu"):
        screen([], out, manifest=manifest)
    assert caplog.text.index("--column patient=") < caplog.text.index("screening 1")
    caplog.clear()
    assert screen([], out, manifest=manifest, columns={"patient": "Case"}).screened == 0
    assert list(results(out)) == ["007"] and "no patient" not in caplog.text


def test_a_pattern_ignores_placeholders_and_how_accents_are_stored(tmp_path, out):
    apart = unicodedata.normalize("NFD", "Zoé/été")
    names = ["Zoé/été_a.jpg", f"{apart}_b.jpg", "REMOVED/été_c.jpg", "0/été_d.jpg"]
    screen(write_files(tmp_path / "in", {n: n[-5:] for n in names}), out, pattern="{patient}/été_*")
    assert [by_name(out)[Path(n).name]["patient"] for n in names] == ["Zoé", "Zoé", "", ""]


def test_times_within_a_sitting_are_one_visit(folder, out):
    times = ["2024-01-25 10:01:00", "2024-01-25 10:02:30", "2024-01-25 16:00:00"]
    screen_manifest(folder, out, *(f"{n}.jpg,1,L,{t}" for n, t in zip("abc", times, strict=True)))
    assert columns(out, "changes", "visit_before", "visit_after") == [
        ("2024-01-25 10:01", "2024-01-25 16:00")
    ]
    assert len(rows(out, "eyes")) == 2


@pytest.mark.parametrize(
    "sittings",
    [
        [["2024-01-25 23:58", "2024-01-26 00:03"], ["2024-01-26 08:00"]],
        [["2024-01-25 10:50", "2024-01-25 11:10", "2024-01-25"], ["2024-01-26 10:50"]],
        [["2024-01-25"], ["2024-01-25 08:00"], ["2024-01-25 20:00"]],
        [["9:55", "10:05:30"], ["day 2 10:00", "day 2 10:10"], ["day 3 10:00"]],
        [["20240125235802", "20240126000302.25"], ["20240126210000"]],
        [["25.01.2024 9.58", "25.01.2024 10.03.07"], ["26.01.2024 10.03"], ["day 1.10"]],
        [["Jan 25 at 12:58 p.m.", "Jan 25 at 1:03 p.m."], ["Jan 25 at 1:03 a.m."]],
        [["Thu Jan 25 09:01:02 2024", "Thu Jan 25 09:03:02 2024"], ["Thu Jan 25 21:00:00 2024"]],
    ],
)
def test_a_sitting_is_named_by_its_first_time(sittings):
    names = join_sittings([visit for sitting in sittings for visit in sitting])
    assert all(names.get(visit, visit) == own[0] for own in sittings for visit in own)


def test_dicom_visits_count_days_from_the_first():
    hours = [(7, 8), (7, 8.5), (7, 20), (7, None), (9, 23.9), (10, 0.1), (None, None)]
    names = name_by_day([(day, hour and 3600 * hour) for day, hour in hours])
    assert names == ["day 0", "day 0", "day 0.5", "day 0", "day 2", "day 2", ""]


def test_one_dicom_patient_has_two_visits_in_a_day(tmp_path, out):
    (folder := tmp_path / "dicom").mkdir()
    write_dicom(folder / "1", PIXELS, Laterality="R", StudyTime="0800")
    write_dicom(folder / "2", PIXELS, Laterality="R", StudyTime="0805", IssuerOfPatientID="PACS")
    write_dicom(folder / "3", PIXELS, Laterality="R", StudyTime="2000")
    for name in "45":
        write_dicom(folder / name, PIXELS, Laterality="R", PatientID="REMOVED")
    screen(folder, out)
    assert len(results(out)) == 1 and len(rows(out, "eyes")) == 4
    assert [by_name(out)[name]["visit"] for name in "123"] == ["day 0", "day 0", "day 0.5"]


def test_a_stated_order_is_followed_and_remembered(folder, out, caplog):
    lines = ["a.jpg,1,L,Discharge", "b.jpg,1,L,admission", "c.jpg,1,L,day 2"]
    order = parse_order(["admission, day 2, discharge, dath"])
    screen_manifest(folder, out, *lines, visit_order=order)
    expected = [("admission", "day 2", ""), ("day 2", "Discharge", "")]
    assert columns(out, "changes", "visit_before", "visit_after", "reason") == expected
    assert "no photograph has: dath" in caplog.text
    screen_manifest(folder, out, *lines, "d.jpg,2,L,")
    assert columns(out, "changes", "visit_before", "visit_after", "reason") == expected
    with pytest.raises(MrgpuError, match="twice"):
        parse_order(["a", "A"])


def test_a_visit_outside_the_stated_order_is_not_guessed():
    pairs = pair_visits(["in", "later", "out"], ["in", "later", "out"], ["in", "out"])
    assert list(pairs) == [("in", "out", True), ("out", "later", False)]


def test_an_ungradable_visit_breaks_no_series(folder, out):
    write_files(folder, {"b.jpg": "blurred"})
    screen_manifest(folder, out, *(f"{n}.jpg,1,L,day {d}" for d, n in enumerate("abc", 1)))
    assert columns(out, "changes", "visit_before", "visit_after") == [
        ("day 1", "day 2"),
        ("day 1", "day 3"),
    ]


def test_one_picture_at_two_fields_of_view_is_two_findings(folder, out):
    def run(*degrees):
        lines = [f"{name}.jpg,{each}" for name, each in zip("ab", degrees, strict=True)]
        write_files(folder, {"m.csv": "\n".join(["image,field_degrees", *lines])})
        screened = screen([], out, manifest=folder / "m.csv").screened
        return screened, [float(row["disc_diameter_px"]) for row in rows(out)]

    shutil.copy(folder / "a.jpg", folder / "b.jpg")
    assert run("", 25) == (2, [160, 320])
    assert run(100, 25) == (1, [80, 320])
    assert run(25, "") == (0, [320, 160])


def test_inverted_pictures_show_the_other_eye(folder, out):
    write_files(folder, {"m.csv": "image,patient,inverted\na.jpg,1,yes\nb.jpg,2,no\nc.jpg,3,\n"})

    def sides(**options):
        screen([], out, manifest=folder / "m.csv", **options)
        assert all(row["eye"] == row["laterality"] for row in rows(out))
        return [row["eye"] for row in rows(out)]

    assert sides() == ["right", "left", "left"]
    assert sides(inverted=True) == sides() == ["right", "left", "right"]
    assert sides(inverted=False) == ["right", "left", "left"]


def test_only_kept_columns_leave_the_manifest(folder, out):
    manifest = write_files(folder, {"m.csv": "image,patient,Age,Name\na.jpg,1,4,Banda\n"}) / "m.csv"
    screen([], out, manifest=manifest, keep=["Age"])
    assert [rows(out, table)[0]["age"] for table in ("images", "eyes", "patients")] == ["4"] * 3
    assert not any(b"Banda" in path.read_bytes() for path in out.rglob("*") if path.is_file())
    before = tables(out)
    screen(folder / "a.jpg", out)
    assert tables(out) == before
    screen([], out, manifest=manifest)
    assert "age" not in rows(out)[0]
    assert '"age"' not in (out / "datapackage.json").read_text()
    write_files(folder, {"m.csv": "image,Result\na.jpg,good\n"})
    with pytest.raises(MrgpuError, match="cannot keep 'result'"):
        screen([], out, manifest=manifest, keep=["Result"])
