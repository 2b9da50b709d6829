import os
import zlib
from pathlib import Path

import numpy as np
import pytest

from mrgpu.archive.ledger import open_ledger
from mrgpu.archive.publish import publish
from mrgpu.archive.reader import Run
from mrgpu.errors import LedgerError
from mrgpu.report.selection import Wanted
from mrgpu.results.tables import cell
from mrgpu.review.carry import take_in
from tests.archive.stand_in import (
    by_name,
    columns,
    finding_of,
    rows,
    screen,
    screen_manifest,
    tables,
    write_files,
)
from tests.io.dicoms import SECRETS, write_dicom
from tests.report.cases import export, review


def test_photographs_become_eyes_and_eyes_patients(folder, out, registrations):
    write_files(folder, {"b.jpg": "photograph a", "e.jpg": "right", "f.jpg": "blurred"})
    lines = ["a.jpg,1,L,", "b.jpg,1,L,", "e.jpg,1,,", "f.jpg,2,,", "c.jpg,,L,", "d.jpg,,L,"]
    screen_manifest(folder, out, *lines)
    assert columns(out, "eyes", "patient", "eye") == [
        *[("", "left")] * 2,
        *[("1", "left"), ("1", "right"), ("2", "")],
    ]
    once = finding_of("photograph a").hemorrhage_count
    assert once and rows(out, "eyes")[2]["hemorrhage_count"] == str(once)
    assert columns(out, "patients", "patient", "eyes") == [("1", "left;right"), ("2", "unknown")]
    assert rows(out, "patients")[1]["result"] == "ungradable"
    assert len(rows(out, "lesions")) == sum(int(r["hemorrhage_count"] or 0) for r in rows(out))


def test_registration_is_done_once(folder, out, registrations):
    lines = ["a.jpg,1,L,day 10", "b.jpg,1,L,day 10", "c.jpg,1,L,day 2"]
    screen_manifest(folder, out, *lines)
    screen_manifest(folder, out, *lines, "d.jpg,1,L,day 11")
    assert registrations == [["a.jpg", "b.jpg"], ["day 2", "day 10"], ["day 10", "day 11"]]
    assert columns(out, "changes", "visit_before", "visit_after", "reason") == [
        ("day 2", "day 10", ""),
        ("day 10", "day 11", ""),
    ]


def test_visits_in_no_known_order_are_not_compared(folder, out, registrations):
    screen_manifest(folder, out, "a.jpg,1,L,before", "b.jpg,1,L,after")
    assert "order of the visits is unknown" in rows(out, "changes")[0]["reason"]
    assert not registrations


def test_a_failed_registration_is_said_and_tried_again(folder, out, registrations):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mrgpu.eye.registration.layout.lay_out", lambda *_: 1 / 0)
        screen_manifest(folder, out, "a.jpg,1,L,", "b.jpg,1,L,")
    assert "registration crashed" in rows(out, "eyes")[0]["not_placed"]
    screen_manifest(folder, out, "a.jpg,1,L,", "b.jpg,1,L,")
    assert columns(out, "eyes", "not_placed") == [("",)]


@pytest.mark.skipif(os.name != "posix", reason="Windows forbids such names")
def test_text_stays_text_and_inside_the_folder(tmp_path, out, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path / "in", {"=1+1.jpg": "a", "<img src=x>.jpg": "b"}))
    screen_manifest(Path(), out, "=1+1.jpg,../../x,L,@SUM(A1)", "<img src=x>.jpg,-2+3,R,")
    assert columns(out, "images", "path", "patient", "visit") == [
        ("<img src=x>.jpg", "'-2+3", ""),
        ("'=1+1.jpg", "../../x", "'@SUM(A1)"),
    ]
    assert columns(out, "eyes", "photographs")[1] == ("'=1+1.jpg",)
    assert "<img src=x>" not in (out / "index.html").read_text(encoding="utf-8")
    assert {path.name for path in tmp_path.iterdir()} == {"in", "out"}


def test_a_formula_after_a_semicolon_stays_text():
    assert cell(("a.jpg", "=1+1.jpg", "b;@c")) == "a.jpg;'=1+1.jpg;b;'@c"


def test_an_edited_training_manifest_is_kept(folder, out):
    screen(folder, out)
    with open_ledger(out) as ledger:
        entries = list(ledger.entries())
        for entry in entries[:3]:
            every = tuple(range(len(entry.finding.lesions)))
            clear = review(entry, complete=("hemorrhage",), rejected=every)
            take_in(Run(ledger), [export(folder / "d.json", clear)])
            if entry is entries[2]:
                write_files(out, {"training/manifest.csv": "my labels"})
            publish(ledger, Wanted(0), 1)
    (edited,) = (out / "training").glob("manifest-edited-*.csv")
    assert edited.read_text() == "my labels"
    assert len(rows(out, "training/manifest")) == 3


def test_parquet_has_types_plain_text_and_stays_current(folder, out):
    parquet = pytest.importorskip("pyarrow.parquet")
    screen_manifest(folder, out, "a.jpg,007,L,", "b.jpg,=1,L,", parquet=True)
    screen_manifest(folder, out, "a.jpg,007,L,", "b.jpg,=1;=2,L,", "gone.jpg,'=2,,")
    images = parquet.read_table(out / "images.parquet").to_pydict()
    a, b = (finding_of(f"photograph {name}") for name in "ab")
    assert images["patient"] == ["'=2", "007", "=1;=2"]
    assert images["hemorrhage_count"] == [None, a.hemorrhage_count, b.hemorrhage_count]
    assert images["mr_score"][1] == pytest.approx(a.mr_score, rel=1e-5)
    for name in tables(out):
        table = parquet.read_table((out / name).with_suffix(".parquet"))
        assert table.num_rows == len(rows(out, Path(name).stem))


@pytest.fixture
def dicoms(tmp_path):
    (folder := tmp_path / "dicom").mkdir()
    pixels = np.zeros((4, 4, 3), np.uint8)
    write_dicom(folder / "1", pixels, ImageLaterality="R")
    write_dicom(folder / "2", pixels, Laterality="L", StudyDate="20240128")
    write_dicom(folder / "3", pixels, ImageLaterality="L", PatientID="another")
    return folder


def test_dicom_is_grouped_by_pseudonym_and_names_nobody(dicoms, out, config):
    screen(dicoms, out)
    first, second, other = (by_name(out)[name] for name in "123")
    assert first["patient"] == second["patient"] != other["patient"]
    assert [(r["eye"], r["visit"]) for r in (first, second)] == [
        ("right", "day 0"),
        ("left", "day 3"),
    ]
    written = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    with open_ledger(out) as ledger:
        for (packed,) in ledger.database.execute("SELECT finding FROM findings"):
            written += zlib.decompress(packed)
    for secret in (*SECRETS.values(), "Examplename", "2024-01-25", "738910"):
        assert secret.encode() not in written
    assert (config / "pseudonym.key").read_bytes() not in written
    assert os.name != "posix" or (config / "pseudonym.key").stat().st_mode & 0o077 == 0


def test_anonymized_dicom_files_are_not_one_patient(dicoms, out):
    write_dicom(dicoms / "4", np.zeros((4, 4, 3), np.uint8), PatientID="Anonymous", Laterality="L")
    screen(dicoms, out)
    assert (by_name(out)["4"]["patient"], by_name(out)["4"]["eye"]) == ("", "left")


def test_pseudonyms_follow_the_key_and_keys_never_mix(dicoms, tmp_path):
    key = write_files(tmp_path, {"site.key": "a long shared secret\n"}) / "site.key"
    for name, key_file in (("a", None), ("b", None), ("c", key)):
        screen(dicoms, tmp_path / name, key_file=key_file)
    a, b, c = (by_name(tmp_path / name)["1"]["patient"] for name in "abc")
    assert a == b != c
    write_dicom(dicoms / "4", np.zeros((4, 4, 3), np.uint8))
    with pytest.raises(LedgerError, match="another key"):
        screen(dicoms, tmp_path / "a", key_file=key)
