import shutil
from pathlib import Path

import pytest

from mrgpu.archive.ledger import open_ledger
from mrgpu.archive.moves import Moves
from mrgpu.archive.publish import publish
from mrgpu.archive.reader import open_run
from mrgpu.core.files import digest_of
from mrgpu.report.selection import Wanted
from tests.archive.stand_in import columns, rows, screen, screen_manifest, tables, write_files

LINES = ("a.jpg,1,L,day 1", "b.jpg,1,L,day 1", "c.jpg,1,L,day 2")


@pytest.fixture
def project(tmp_path, monkeypatch, registrations):
    """Screened from inside, with relative paths."""
    project = write_files(tmp_path / "project", {f"photos/{name}.jpg": name for name in "abc"})
    monkeypatch.chdir(project)
    screen_manifest(Path("photos"), Path("results/run"), *LINES)
    monkeypatch.chdir(tmp_path)
    registrations.clear()
    return project


def folders(out):
    with open_run(out) as run:
        return {entry.file.parent for entry in run.entries()}


@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_a_project_works_in_its_new_place(carry, project, tmp_path, monkeypatch, registrations):
    before = tables(project / "results/run")
    carry(project, new := tmp_path / "disk" / "renamed")
    out = new / "results/run"
    assert folders(out) == {new / "photos"}
    with open_ledger(out) as ledger:
        assert publish(ledger, Wanted(0), 1).gone == 0
    monkeypatch.chdir(new)
    summary = screen_manifest(Path("photos"), Path("results/run"), *LINES)
    assert (summary.screened, summary.kept, tables(out), registrations) == (0, 0, before, [])
    screen_manifest(Path("photos"), Path("results/run"), *LINES[:1])
    assert len(rows(out, "patients")) == 1  # The manifest is known in its new place too.


def test_a_photograph_replaced_in_the_copy_has_one_row(project, tmp_path):
    shutil.copytree(project, new := tmp_path / "copy")
    write_files(new, {"photos/a.jpg": "retaken"})
    summary = screen_manifest(new / "photos", new / "results/run", *LINES)
    assert (summary.screened, len(rows(new / "results/run"))) == (1, 3)


def test_results_that_move_alone_keep_their_photographs(project, tmp_path):
    other = write_files(tmp_path / "other", {f"photos/{name}.jpg": "x" for name in "abc"})
    shutil.move(project / "results", other / "results")
    assert folders(other / "results/run") == {project / "photos"}


def test_photographs_copied_elsewhere_keep_their_rows_and_patients(project, tmp_path):
    shutil.copytree(project / "photos", tmp_path / "elsewhere")
    out = project / "results/run"
    assert screen(tmp_path / "elsewhere", out).screened == 0
    assert columns(out, "images", "patient") == [("1",)] * 3


def test_photographs_that_are_gone_are_named_and_no_result_is_lost(project, caplog):
    before = tables(out := project / "results/run")
    shutil.rmtree(project / "photos")
    with open_ledger(out) as ledger:
        assert publish(ledger, Wanted(0), 1).gone == 3
    assert "gone: 3, such as" in caplog.text and tables(out) == before


def test_a_project_from_windows_is_found(project):
    file, stored = project / "photos/a.jpg", rb"C:\Users\ann\study\photos\a.jpg"
    moves = Moves(project / "results", [(stored, 1, digest_of(file))], moved=True)
    assert moves.locate(stored.replace(b"a.jpg", b"b.jpg")) == file.with_name("b.jpg")
