"""Tables that cannot be replaced, and ledgers that cannot be locked."""

import errno
import os
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from mrgpu.archive.ledger import LEDGER, open_ledger
from mrgpu.archive.publish import catch_up, publish
from mrgpu.errors import LedgerError, MrgpuError, RunBusyError
from mrgpu.report.selection import Wanted
from tests.archive.stand_in import rows, screen, tables, write_files


def published(out):
    return {p.name: p.read_bytes() for p in out.iterdir() if not p.name.startswith("ledger")}


@pytest.mark.parametrize("name", ["images.csv", "patients.csv", "datapackage.json"])
@pytest.mark.parametrize("refused", ["open", "replace"])
def test_one_table_that_is_held_open_leaves_all_as_they_were(name, refused, folder, out):
    screen(folder, out)
    before, real = published(out), getattr(Path, refused)

    def held_open(path, *more, **options):
        if (path.name, *more) == (name, "r+b") or more == (out / name,):
            raise PermissionError(errno.EACCES, "used by another process")
        return real(path, *more, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, refused, held_open)
        with pytest.raises(MrgpuError, match=f"cannot replace .*{name}.*Close it"):
            screen(write_files(folder, {"new.jpg": "new"}), out)
    assert published(out) == before
    assert screen(folder, out).screened == 0
    assert len(rows(out)) == len(rows(out, "eyes")) == 5 and published(out).keys() == before.keys()


def test_a_ledger_that_another_program_holds_is_explained(folder, out, monkeypatch):
    screen(folder, out)
    monkeypatch.setattr("mrgpu.archive.ledger._BUSY_SECONDS", 0)
    with closing(sqlite3.connect(out / LEDGER)) as viewer:
        viewer.execute("BEGIN IMMEDIATE")
        with pytest.raises(LedgerError, match="locked by another program"):
            screen(folder, out)


@pytest.mark.skipif(os.name != "posix", reason="uses POSIX locks")
def test_a_drive_without_locks_is_explained(folder, out, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", flock)
    with pytest.raises(LedgerError, match="does not support file locks"):
        screen(folder, out)


def test_catching_up_gives_way_to_a_run_and_a_run_waits_for_it(folder, out, caplog):
    screen(folder, out)
    whole = tables(out)
    (out / "eyes.csv").unlink()
    with open_ledger(out), pytest.raises(RunBusyError):
        catch_up(out, 1)
    assert catch_up(out, 1).eyes == 4 and tables(out) == whole
    waiting = threading.Thread(target=screen, args=[write_files(folder, {"e.jpg": "e"}), out])
    with caplog.at_level("INFO", "mrgpu"), open_ledger(out, brief=True):
        waiting.start()
        while waiting.is_alive() and "waiting for" not in caplog.text:
            waiting.join(0.05)
    waiting.join()
    assert len(rows(out)) == 5


def test_parquet_tables_without_pyarrow_are_explained(folder, out, monkeypatch):
    pytest.importorskip("pyarrow")
    screen(folder, out, parquet=True)
    monkeypatch.setattr("mrgpu.archive.outputs.find_spec", lambda name: None)
    with pytest.raises(MrgpuError, match="need PyArrow"), open_ledger(out) as ledger:
        publish(ledger, Wanted(0), 1)
