"""The ledger's tables, and the migration of those that earlier releases wrote."""

import json
import sqlite3
from pathlib import Path

from mrgpu.archive.ledger.packing import unpack
from mrgpu.errors import LedgerError

FORMAT_VERSION = 2
FROM_FORMAT_1 = "findings of format 1"
"""The fact that marks findings whose `mr_score` is on the scale of release 0.1.0."""

_APPLICATION_ID = int.from_bytes(b"MRGP")
_TABLES = """
CREATE TABLE IF NOT EXISTS runs (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
-- The key is the file's digest, so that a finding outlives a move or a new time stamp, then any
-- field of view from the manifest. `run` is the one whose rule decided it. `picture` is a
-- digest of the pixels, which files that differ only in their headers share.
CREATE TABLE IF NOT EXISTS findings (
    key TEXT PRIMARY KEY, run INTEGER, status TEXT, laterality TEXT, finding BLOB,
    picture TEXT DEFAULT ''
);
-- What the user and the DICOM header say of each file. `manifest` is the one that lists it.
-- `status` is NULL until the file with this `stamp` has been screened.
CREATE TABLE photographs (
    file BLOB PRIMARY KEY, path TEXT, size INTEGER, stamp TEXT,
    patient TEXT DEFAULT '', eye TEXT DEFAULT '', visit TEXT DEFAULT '', camera TEXT DEFAULT '',
    field_degrees REAL, inverted INTEGER, kept TEXT DEFAULT '{}', manifest BLOB,
    delisted INTEGER DEFAULT 0, subject TEXT DEFAULT '', dicom_number TEXT DEFAULT '',
    status TEXT, error TEXT DEFAULT '', digest TEXT DEFAULT '', pictures TEXT DEFAULT '',
    finding TEXT AS (digest || coalesce('@' || field_degrees, ''))
);
-- The photographs as eyes, in the order of the tables. Readers use this, and it changes in one
-- step, so they never see half of a run.
CREATE TABLE members (
    id INTEGER PRIMARY KEY, key TEXT, patient TEXT, eye TEXT, visit TEXT, camera TEXT,
    file BLOB, path TEXT, status TEXT, error TEXT, digest TEXT, finding TEXT, pictures TEXT,
    field_degrees REAL, inverted INTEGER, kept TEXT, note TEXT, picture TEXT, copy_of TEXT
);
CREATE INDEX members_by_key ON members (key);
CREATE INDEX members_by_patient ON members (patient);
CREATE INDEX members_by_path ON members (path);
-- What the model said of each eye, to list them all without grading them.
CREATE TABLE summaries (key TEXT PRIMARY KEY, result TEXT, mr_score REAL, lesions INTEGER);
-- What was worked out from the findings, by a digest of its inputs.
CREATE TABLE IF NOT EXISTS derived (key TEXT PRIMARY KEY, value BLOB);
-- Every version of every table written here, to tell ours from one that somebody edited.
CREATE TABLE IF NOT EXISTS outputs (name TEXT, digest TEXT, PRIMARY KEY (name, digest));
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
"""
_CARRIED = "file, path, size, stamp, patient, eye, visit, camera, status, error, digest, pictures"
# The findings stay byte for byte. Each photograph keeps the patient, eye and visit that it had.
_FROM_FORMAT_1 = f"""
CREATE TABLE earlier AS
    SELECT identified.*, size, stamp FROM identified JOIN photographs USING (file);
DROP VIEW identified;
DROP TABLE photographs;
ALTER TABLE findings RENAME COLUMN digest TO key;
ALTER TABLE findings ADD COLUMN picture TEXT DEFAULT '';
{_TABLES}
INSERT INTO photographs ({_CARRIED}, manifest) SELECT {_CARRIED}, x'' FROM earlier;
DROP TABLE earlier;
INSERT INTO facts SELECT '{FROM_FORMAT_1}', 'yes' FROM findings LIMIT 1;
"""


def create(database: sqlite3.Connection) -> None:
    database.executescript(
        f"BEGIN; PRAGMA application_id = {_APPLICATION_ID}; "
        f"PRAGMA user_version = {FORMAT_VERSION}; {_TABLES} COMMIT;"
    )


def version_of(path: Path, database: sqlite3.Connection) -> int:
    """The format of the ledger at `path`, if this release can read it."""
    if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
        raise LedgerError(f"{path} is not an mrgpu ledger: choose another --out")
    if (version := int(database.execute("PRAGMA user_version").fetchone()[0])) > FORMAT_VERSION:
        raise LedgerError(
            f"{path} is in ledger format {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade mrgpu"
        )
    return version


def check_pages(database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("its pages are inconsistent")


def migrate(database: sqlite3.Connection) -> None:
    """From format 1, in a transaction that is left open: a refused command then changes nothing."""
    database.executescript(f"BEGIN; PRAGMA user_version = {FORMAT_VERSION}; {_FROM_FORMAT_1}")
    for (key,) in database.execute("SELECT key FROM derived ORDER BY rowid").fetchall():
        (packed,) = database.execute("SELECT value FROM derived WHERE key = ?", [key]).fetchone()
        if "visit_before" in (stored := unpack(packed, dict)):
            names = (stored[name] for name in ("patient", "eye", "visit_before", "visit_after"))
            new_key = format_1_change_key(*names)
            database.execute("UPDATE OR REPLACE derived SET key = ? WHERE key = ?", [new_key, key])


def format_1_change_key(patient: str, eye: str, before: str, after: str) -> str:
    """Format 1 filed a comparison under a digest that later releases cannot compute."""
    return json.dumps([patient, eye, before, after])
