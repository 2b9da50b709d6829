import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from mrgpu.archive.ledger import LEDGER, open_ledger
from mrgpu.archive.ledger.schema import FORMAT_VERSION
from mrgpu.archive.publish import publish
from mrgpu.archive.reader import open_run
from mrgpu.errors import LedgerError, MrgpuError
from mrgpu.report.selection import Wanted
from tests.archive.stand_in import finding_of, rows, screen, tables, write_files

FINDINGS = "SELECT rowid, run, status, finding FROM findings"


def test_findings_come_back_as_they_were(folder, out):
    screen(folder, out)
    with open_ledger(out) as ledger:
        entries = list(ledger.entries())
    assert [entry.file for entry in entries] == sorted(folder.iterdir())
    for entry in entries:
        assert replace(entry.finding, path="") == finding_of(entry.file.read_text())


@pytest.fixture
def format_1(out):
    """Never write this fixture anew: it stands for the ledgers that users already have."""
    out.mkdir()
    return shutil.copy(Path(__file__).with_name("format-1.sqlite"), out / LEDGER)


def stored(path, query):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


def test_format_1_is_read_as_it_is_and_migrated_whole(format_1, out):
    before, findings = format_1.read_bytes(), stored(format_1, FINDINGS)
    with open_run(out) as run:
        eyes = list(run.eyes())
        (comparison,) = run.comparisons(run.patient("007"))
    assert format_1.read_bytes() == before and list(out.iterdir()) == [format_1]
    assert comparison.change.reason == "" and comparison.change.lesions
    with open_ledger(out):
        pass
    assert stored(format_1, "PRAGMA user_version") == [(FORMAT_VERSION,)]
    assert stored(format_1, FINDINGS) == findings
    with open_run(out) as run:
        assert list(run.eyes()) == eyes


def test_format_1_is_never_screened_into(format_1, folder, out):
    before = format_1.read_bytes()
    with pytest.raises(LedgerError, match=r"0\.1\.0.*--decisions-from"):
        screen(folder, out)
    assert format_1.read_bytes() == before


def test_a_ledger_of_format_1_still_opens(format_1, out):
    with open_ledger(out) as ledger:
        assert ledger.counts() == {"ok": 3, "ungradable": 1, "error": 1}
        assert (ledger.record.versions["mrgpu"], ledger.record.device) == ("0.1.0", "cpu")
        first = next(ledger.entries())
        publish(ledger, Wanted(0), 1)
    assert (first.finding.path, first.identity.patient) == ("a.jpg", "007")
    assert [len(lesion.outline) for lesion in first.finding.lesions] == [12] * 5
    # The photographs are gone, so joining a.jpg and b.jpg takes the ledger's own layout.
    eye = rows(out, "eyes")[0]
    assert (eye["photographs"], eye["not_placed"]) == ("a.jpg;b.jpg", "")
    assert eye["hemorrhage_count"] == "5"


def execute(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(statement)

    return change


def overwrite(start, stop, filling=b"\xa5" * 9000):
    def change(path):
        content = bytearray(path.read_bytes())
        content[start:stop] = filling[: stop - start]
        path.write_bytes(content)

    return change


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}"), "upgrade mrgpu"),
        (execute("PRAGMA application_id = 0"), "not an mrgpu ledger"),
        (overwrite(0, 100), "damaged"),
        (overwrite(8192, 16384), "damaged"),
        (overwrite(10000, 10**6, b""), "damaged"),
        (overwrite(1, 10**6, b""), "not an mrgpu ledger"),
    ],
)
def test_a_damaged_or_newer_ledger_is_named_and_left_alone(damage, message, folder, out):
    screen(folder, out)
    damage(out / LEDGER)
    before = (out / LEDGER).read_bytes(), tables(out)
    with pytest.raises(LedgerError, match=message):
        screen(folder, out)
    assert ((out / LEDGER).read_bytes(), tables(out)) == before


def test_damage_inside_a_finding_is_noticed(folder, out):
    screen(folder, out)
    execute("UPDATE findings SET finding = substr(finding, 1, 40)")(out / LEDGER)
    with pytest.raises(LedgerError, match="damaged"), open_ledger(out) as ledger:
        list(ledger.entries())


def test_a_missing_or_unfinished_run_cannot_be_read(folder, out):
    with pytest.raises(LedgerError, match="no results"), open_ledger(out):
        pass
    screen(folder, out)
    with pytest.raises(MrgpuError, match="unplugged"):
        screen(write_files(folder, {"e.jpg": "stop"}), out)
    with pytest.raises(LedgerError, match="unfinished"), open_ledger(out):
        pass


def test_a_new_run_takes_over_the_decisions_of_a_run_of_format_1(tmp_path, out, registrations):
    project = shutil.copytree(Path(__file__).parents[1] / "review/format-1", tmp_path / "project")
    old = project / "results"
    before = {path: path.read_bytes() for path in old.rglob("*") if path.is_file()}
    with pytest.raises(LedgerError, match="holds no results"):
        screen(project, out, decisions_from=project)
    assert not out.exists()
    summary = screen([], out, manifest=project / "manifest.csv", decisions_from=old)
    assert "photographs are kept with the run" in str(summary)
    assert [row["reviewed"] != "no" for row in rows(out, "eyes")] == [
        row["reviewed"] != "no" for row in rows(old, "eyes")
    ]
    assert any(row["reviewed"] != "no" for row in rows(out, "eyes"))
    assert {path: path.read_bytes() for path in old.rglob("*") if path.is_file()} == before
