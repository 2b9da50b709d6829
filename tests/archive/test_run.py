import logging
import os
import re
import shutil
import sys
import tracemalloc
from pathlib import Path

import pytest

from mrgpu.archive.ledger import open_ledger
from mrgpu.core import progress
from mrgpu.errors import LedgerError
from tests.archive.stand_in import RECORD, by_name, finding_of, rows, screen, tables, write_files


def test_resuming_redoes_only_errors_and_changed_files(folder, out, tmp_path):
    write_files(folder, {"empty.jpg": "", "blurred.jpg": "blurred"})
    assert screen(folder, out).counts == {"ok": 4, "ungradable": 1, "error": 1}
    written = (out / "images.csv").stat().st_ino
    assert screen(folder, out).screened == 1
    assert (out / "images.csv").stat().st_ino == written

    write_files(folder, {"a.jpg": "retaken", "empty.jpg": "copied at last", "new.jpg": "new"})
    os.utime(folder / "b.jpg", (0, 0))
    assert screen(folder, out).screened == 3
    screen(folder, tmp_path / "fresh")
    assert tables(out) == tables(tmp_path / "fresh")


@pytest.mark.skipif(os.name != "posix", reason="Windows keeps no time of last change")
def test_a_change_that_keeps_size_and_time_is_noticed(folder, out):
    screen(folder, out)
    before = (folder / "a.jpg").stat()
    write_files(folder, {"a.jpg": "blurred 4567"})
    os.utime(folder / "a.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    screen(folder, out)
    assert by_name(out)["a.jpg"]["status"] == "ungradable"


def test_a_moved_archive_is_neither_screened_nor_counted_twice(folder, out, tmp_path):
    screen(folder, out)
    moved = folder.rename(tmp_path / "moved")
    assert screen(moved, out).screened == 0
    assert [Path(row["path"]).parent for row in rows(out)] == [moved] * 4


def test_earlier_results_stay_but_errors_of_deleted_files_go(folder, out):
    write_files(folder, {"empty.jpg": ""})
    screen(folder, out)
    shutil.rmtree(folder)
    summary = screen(write_files(folder, {"next.jpg": "the next card"}), out)
    assert (summary.counts, summary.kept) == ({"ok": 1}, 4)
    assert set(by_name(out)) == {"a.jpg", "b.jpg", "c.jpg", "d.jpg", "next.jpg"}


def test_two_files_never_share_a_path(tmp_path, out, monkeypatch):
    for name in "xy":
        monkeypatch.chdir(write_files(tmp_path / name, {"a.jpg": name}))
        screen(Path("a.jpg"), out)
    assert {row["path"] for row in rows(out)} == {"a.jpg", (tmp_path / "x/a.jpg").as_posix()}


def test_a_file_that_vanishes_or_changes_mid_run_is_an_error_of_its_own(folder, out):
    write_files(folder, {"a.jpg": "delete c.jpg", "b.jpg": "grow"})
    screen(folder, out)
    assert [row["status"] for row in rows(out)] == ["ok", "error", "error", "ok"]
    assert [row["result"] == "" for row in rows(out)] == [False, True, True, False]
    assert by_name(out)["d.jpg"]["hemorrhage_count"] == str(
        finding_of("photograph d").hemorrhage_count
    )


def test_a_fault_is_tried_again_before_it_becomes_an_error(folder, out):
    write_files(folder, {"a.jpg": "raise", "b.jpg": "out-of-memory-once marker"})
    assert screen(folder, out).counts == {"ok": 3, "error": 1}
    assert by_name(out)["a.jpg"]["reason"] == "unexpected ZeroDivisionError: oops"


def test_asking_for_maps_later_draws_them(folder, out):
    screen(folder, out)
    assert [screen(folder, out, maps=True).screened for _ in range(2)] == [4, 0]
    assert by_name(out)["a.jpg"]["pictures"] == "maps/a.jpg"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_sha256": "1" * 64}, "model 0+, not 1+"),
        ({"settings": {**RECORD.settings, "method": "2012"}}, "method default, not 2012"),
        ({"versions": {"mrgpu": "99"}}, "mrgpu .*, not 99"),
    ],
)
def test_another_model_or_setting_is_refused(change, message, folder, out):
    screen(folder, out)
    before = {path: path.read_bytes() for path in out.iterdir() if path.is_file()}
    with pytest.raises(LedgerError, match=message):
        screen(folder, out, record=change)
    assert {path: path.read_bytes() for path in before} == before


def test_each_run_is_recorded(folder, out):
    screen(folder, out)
    screen(folder, out, record={"started": "later"})
    with open_ledger(out) as ledger:
        assert [(run.started, run.device) for run in ledger.runs][1:] == [("later", "")]
        assert vars(ledger.record) == {**vars(RECORD), "device": "cpu"}
    assert RECORD.model_sha256 in (out / "runs.json").read_text()


@pytest.mark.parametrize("name", ["images.csv", "index.html", "report/mine.txt"])
def test_a_folder_with_somebody_elses_results_is_refused(name, folder, out):
    write_files(out, {name: "mine"})
    with pytest.raises(LedgerError, match="has no ledger"):
        screen(folder, out)
    assert [path.read_text() for path in out.rglob("*") if path.is_file()] == ["mine"]


def test_other_files_and_edited_tables_are_kept(folder, out):
    write_files(out, {"notes.txt": "mine"})
    screen(folder, out)
    ours = tables(out)
    write_files(out, {"eyes.csv": "my remarks"})
    (out / "lesions.csv").unlink()
    screen(folder, out)
    (edited,) = out.glob("eyes-edited-*.csv")
    assert tables(out) == {**ours, edited.name: b"my remarks"}
    assert (out / "notes.txt").read_text() == "mine"


def test_memory_does_not_grow_with_the_archive(folder, out, tmp_path):
    def peak(count):
        files = write_files(tmp_path / f"{count}", {f"{n}.jpg": f"{n}" for n in range(count)})
        # pathlib interns names, and Python's table of them must not grow while it is watched.
        names = [sys.intern(file.name) for file in files.iterdir()]
        tracemalloc.start()
        try:
            assert screen(files, tmp_path / f"out{count}").screened == len(names)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    screen(folder, out)  # Imports are not the run's.
    # Keeping the findings would add over 10 MB to every run. One run may also see Python rebuild
    # a table of its own, so there is a second try.
    limit = peak(200) + 1_000_000
    assert any(peak(count) < limit for count in (2000, 2001))


def test_a_log_gets_plain_lines_with_rate_and_time_left(folder, out, caplog, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0)
    with caplog.at_level(logging.INFO, "mrgpu"):
        screen(folder, out)
    assert re.search(r"2 of 4 photographs, [\d.]+ a second, \d\d:\d\d left\n", caplog.text)


def test_a_terminal_gets_a_bar(folder, out, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    screen(folder, out)
    assert re.search(r"\r100%.*4/4 \[00:\d\d<00:00, .*photograph", capsys.readouterr().err)
