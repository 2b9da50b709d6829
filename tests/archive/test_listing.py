import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from mrgpu.archive.pattern import PathPattern
from mrgpu.core.identity import Identity
from mrgpu.errors import MrgpuError
from tests.archive.stand_in import by_name, finding_of, rows, screen, write_files
from tests.io.dicoms import write_dicom

posix = pytest.mark.skipif(os.name != "posix", reason="Windows restricts links and names")


def counts(out, folder):
    return {
        Path(row["path"]).relative_to(folder).as_posix(): int(row["hemorrhage_count"])
        for row in rows(out)
    }


def test_every_name_has_its_own_row_and_its_own_finding(tmp_path, out):
    names = ["a b.jpg", "A.B.JPEG", "глаз.jpg", "眼底.Tif", "a.1.jpg", "a.2.jpg", "a.jpg", "a.png"]
    names += ["x/a.jpg", "y/a.jpg", "folder.jpg/a.jpg"]
    texts = {name: f"photograph {number}" for number, name in enumerate(names)}
    screen(folder := write_files(tmp_path / "in", texts), out)
    assert counts(out, folder) == {n: finding_of(t).hemorrhage_count for n, t in texts.items()}


def test_other_files_are_passed_over_and_are_no_error(folder, out):
    others = ["Thumbs.db", ".DS_Store", "._a.jpg", "notes.txt", "README"]
    write_files(folder, dict.fromkeys(others, "other"))
    pixels = np.zeros((4, 4, 3), np.uint8)
    write_dicom(folder / "report.dcm", pixels, SOPClassUID=uid.EncapsulatedPDFStorage)
    write_dicom(folder / "DICOMDIR", pixels, SOPClassUID=uid.MediaStorageDirectoryStorage)
    write_dicom(folder / "1.2.840.77", pixels)
    Image.fromarray(pixels).save(folder / "scan", "JPEG")
    assert str(screen(folder, out)).startswith("6 ok, 0 ungradable, 0 error, 7 passed over\n")


@posix
def test_links_lead_nowhere_twice_and_never_upward(folder, out):
    write_files(folder, {"sub/e.jpg": "e", "../outside.jpg": "no", "../linked/f.jpg": "f"})
    links = {"sub/loop": "..", "again": "sub", "up": "..", "self": "self", "far": "../linked"}
    for name, target in {**links, "broken.jpg": "gone.jpg"}.items():
        (folder / name).symlink_to(target)
    screen([folder, folder / "sub", folder / "a.jpg"], out)
    found = {Path(row["path"]).relative_to(folder).as_posix(): row["status"] for row in rows(out)}
    good = ["a.jpg", "b.jpg", "c.jpg", "d.jpg", "sub/e.jpg", "far/f.jpg"]
    assert found == {**dict.fromkeys(good, "ok"), "broken.jpg": "error"}
    assert len(rows(out)) == len(found)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_in_an_old_encoding_is_spelled_out(folder, out):
    write_files(folder, {os.fsdecode(b"Zo\xeb.jpg"): "z"})
    screen(folder, out)
    assert by_name(out)["Zo\\xeb.jpg"]["status"] == "ok"


def test_results_inside_the_input_are_not_screened(folder):
    screen(folder, folder / "out")
    write_files(folder, {"out/maps/a/overlay.jpg": "ours"})
    assert screen(folder, folder / "out").counts == {"ok": 4}


@pytest.mark.parametrize(
    ("inputs", "message"), [([], "name files"), (["gone"], "no such"), (["."], "no photographs")]
)
def test_nothing_to_screen_is_bad_usage(inputs, message, tmp_path, out):
    with pytest.raises(MrgpuError, match=message):
        screen([tmp_path / name for name in inputs], out)


def test_a_missing_manifest_path_shifts_no_other_row(folder, out):
    lines = "image,patient,eye\na.jpg,007,OS\ngone.jpg,008,OD\nb.jpg,009,OD\n"
    screen([], out, manifest=write_files(folder, {"m.csv": lines}) / "m.csv")
    found = {name: (r["status"], r["patient"], r["eye"]) for name, r in by_name(out).items()}
    assert found == {
        "a.jpg": ("ok", "007", "left"),
        "gone.jpg": ("error", "008", "right"),
        "b.jpg": ("ok", "009", "right"),
    }


def test_one_file_cannot_be_two_patients(folder, out):
    write_files(folder, {"m.csv": "image,patient\na.jpg,1\n./a.jpg,2\n"})
    with pytest.raises(MrgpuError, match=r"line 3: a\.jpg is also on line 2"):
        screen([], out, manifest=folder / "m.csv")


def test_the_manifest_comes_before_the_pattern_and_is_not_forgotten(folder, out):
    write_files(folder, {"m.csv": "image,patient,visit\na.jpg,007,\n"})
    screen(folder, out, manifest=folder / "m.csv", pattern="{visit}/{patient}")
    before = rows(out)
    assert [(row["patient"], row["visit"]) for row in before[:2]] == [("007", "in"), ("b", "in")]
    screen(folder, out)
    assert rows(out) == before


def test_another_photograph_under_an_old_name_does_not_inherit_its_patient(folder, out, caplog):
    write_files(folder, {"m.csv": "image,patient\na.jpg,007\nb.jpg,008\n"})
    screen(folder, out, manifest=folder / "m.csv")
    write_files(folder, {"a.jpg": "from the next card"})
    os.utime(folder / "b.jpg", (0, 0))
    screen(folder, out)
    assert [by_name(out)[name]["patient"] for name in ("a.jpg", "b.jpg")] == ["", "008"]
    assert "a.jpg has changed" in caplog.text and "b.jpg" not in caplog.text


def test_columns_that_say_nothing_of_the_patient_are_named(folder, out, caplog):
    write_files(folder, {"m.csv": "image,Case,eye\na.jpg,007,L\n"})
    screen([], out, manifest=folder / "m.csv")
    assert "are not used: case" in caplog.text


@pytest.mark.parametrize(
    ("pattern", "path", "identity"),
    [
        ("{patient}/{visit}/*_{eye}", "x/007/day 2/IMG_1_od.JPG", ("007", "right", "day 2")),
        ("{patient}_{eye}*", "MR_red_1_OS (2).jpg", ("MR_red_1", "left")),
        ("Image_{patient}{eye}.jpg", "Image_01L.jpg", ("01", "left")),
        ("{camera}\\{day}-{month}-{year}\\*", "Eos/1-02-2024/a.jpg", ("", "", "2024-02-01", "Eos")),
        ("{year}-{month}-{day}/*", "24-01-25/a.jpg", ("", "", "2024-01-25")),
        ("{patient}/{eye}/*", "007/both/a.jpg", None),
    ],
)
def test_a_pattern_reads_the_end_of_a_path(pattern, path, identity):
    assert PathPattern(pattern).match(Path("/data", path)) == (identity and Identity(*identity))


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{name}", "needs one or more"),
        ("{eye}/{eye}", "each once"),
        ("{year}/*", "needs all of"),
        ("{patient}.png", "no photograph's path ends like"),
        ("{visit}/*", r"ambiguous date.*\{day\}"),
    ],
)
def test_a_pattern_that_cannot_work_says_why(pattern, message, tmp_path, out):
    with pytest.raises(MrgpuError, match=message):
        screen(write_files(tmp_path / "in", {"01-02-2024/a.jpg": "a"}), out, pattern=pattern)
