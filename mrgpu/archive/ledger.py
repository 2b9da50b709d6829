"""The ledger: one SQLite file that holds every result, and from which all outputs are written."""

import json
import os
import sqlite3
import time
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override
from cattrs.preconf.json import make_converter
from filelock import FileLock, Timeout

from mrgpu.core.finding import Finding, Outline
from mrgpu.core.identity import Entry, Identity
from mrgpu.core.record import RunRecord
from mrgpu.core.signs import SIGNS
from mrgpu.errors import LedgerError

FORMAT_VERSION = 1
LEDGER = "ledger.sqlite"

_APPLICATION_ID = int.from_bytes(b"MRGP")
_COMMIT_SECONDS = 1.0  # the most work that a power cut can cost
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE runs (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
-- Findings are filed by the photograph's content, so they outlive a move or a new time stamp.
CREATE TABLE findings (
    digest TEXT PRIMARY KEY, run INTEGER, status TEXT, laterality TEXT, finding BLOB
);
-- `status` is NULL until the file with this `stamp` has been screened.
CREATE TABLE photographs (
    file BLOB PRIMARY KEY, path TEXT, size INTEGER, stamp TEXT,
    patient TEXT, eye TEXT, visit TEXT, camera TEXT,
    dicom_patient TEXT, dicom_eye TEXT, dicom_camera TEXT, dicom_day INTEGER,
    status TEXT, error TEXT DEFAULT '', digest TEXT DEFAULT '', pictures TEXT DEFAULT ''
);
CREATE VIEW identified AS SELECT
    file, path, status, error, pictures,
    CASE status WHEN 'error' THEN '' ELSE digest END AS digest,
    coalesce(nullif(patient, ''), dicom_patient) AS patient,
    coalesce(
        nullif(eye, ''),
        nullif(dicom_eye, ''),
        CASE WHEN status = 'ok' AND patient || dicom_patient != '' THEN
            (SELECT laterality FROM findings WHERE findings.digest = photographs.digest)
        END,
        ''
    ) AS eye,
    coalesce(
        nullif(visit, ''),
        'day ' || (dicom_day - min(dicom_day) OVER (PARTITION BY dicom_patient)),
        ''
    ) AS visit,
    coalesce(nullif(camera, ''), dicom_camera) AS camera
FROM photographs;
-- What was worked out from the findings, by a digest of its inputs.
CREATE TABLE derived (key TEXT PRIMARY KEY, value BLOB);
-- Every version of every table written here, to tell ours from one that somebody edited.
CREATE TABLE outputs (name TEXT, digest TEXT, PRIMARY KEY (name, digest));
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
COMMIT;
"""

_Value = TypeVar("_Value")

_converter = make_converter(detailed_validation=False)
_converter.register_structure_hook_func(lambda t: t == Outline, lambda v, _: tuple(map(tuple, v)))
_converter.register_unstructure_hook_func(lambda t: t == Outline, lambda v: v)
_NO_MAPS: dict[str, Any] = {"maps": override(omit=True)}
_structure_finding = make_dict_structure_fn(Finding, _converter, **_NO_MAPS)


def _with_scores(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept each sign's score in a field of its own."""
    scores = {s: stored[f"{s}_score"] for s in SIGNS if stored.get(f"{s}_score") is not None}
    return {"scores": scores, **stored}


_converter.register_structure_hook(Finding, lambda v, t: _structure_finding(_with_scores(v), t))
_converter.register_unstructure_hook(
    Finding, make_dict_unstructure_fn(Finding, _converter, **_NO_MAPS)
)


def pack(value: object) -> bytes:
    """Dataclasses as compressed JSON, whose checksum shows damage that SQLite would not notice."""
    text = json.dumps(_converter.unstructure(value), default=lambda scalar: scalar.item())
    return zlib.compress(text.encode(), 1)


def unpack(packed: bytes, kind: type[_Value]) -> _Value:
    return _converter.structure(json.loads(zlib.decompress(packed)), kind)


class Ledger:
    """The results in the folder `out`. Readers stream, so memory does not grow with the archive."""

    def __init__(self, out: Path, database: sqlite3.Connection) -> None:
        self.out = out
        self.database = database
        self._committed = time.monotonic()

    @property
    def runs(self) -> list[RunRecord]:
        rows = self.database.execute("SELECT record FROM runs ORDER BY id")
        return [_converter.structure(json.loads(text), RunRecord) for (text,) in rows]

    @property
    def record(self) -> RunRecord:
        """The last run that screened anything, with the devices of all."""
        runs = self.runs
        devices = sorted({name for run in runs for name in run.device.split(", ") if name})
        last = next((run for run in reversed(runs) if run.device), runs[-1])
        return replace(last, device=", ".join(devices))

    def counts(self) -> Counter[str]:
        """Photographs by status. Those not yet screened are "pending"."""
        query = "SELECT coalesce(status, 'pending'), count(*) FROM photographs GROUP BY status"
        return Counter(dict(self.database.execute(query)))

    def entries(self) -> Iterator[Entry]:
        """Every screened photograph, by path."""
        return self._entries("true", "path")

    def eyes(self, among: str = "true") -> Iterator[tuple[Entry, ...]]:
        """The photographs of each eye at each visit, by patient, visit and eye.

        A photograph whose patient or eye is unknown is an eye of its own. `among` is a condition
        on the view `identified`.
        """
        entries = self._entries(among, "patient, visit, eye, path")
        return (tuple(own) for _, own in groupby(entries, Entry.eye_key))

    def fact(self, name: str) -> str | None:
        row = self.database.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return str(row[0]) if row else None

    def set_fact(self, name: str, value: str) -> None:
        self.database.execute("REPLACE INTO facts VALUES (?, ?)", [name, value])

    def commit_now_and_then(self) -> None:
        """Waiting for the disk after each photograph would hold back a fast device."""
        if time.monotonic() - self._committed >= _COMMIT_SECONDS:
            self.database.commit()
            self._committed = time.monotonic()

    def _entries(self, among: str, order: str) -> Iterator[Entry]:
        rows = self.database.execute(
            "SELECT file, path, error, digest, pictures, patient, eye, visit, camera "
            f"FROM identified WHERE status IS NOT NULL AND {among} ORDER BY {order}"
        )
        for file, path, error, digest, pictures, *identity in rows:
            finding = self._finding(digest, path) if digest else Finding(path, "error", error)
            yield Entry(Path(os.fsdecode(file)), Identity(*identity), finding, digest, pictures)

    def _finding(self, digest: str, path: str) -> Finding:
        # Looked up apart, because sorting the joined rows would copy the whole ledger.
        query = "SELECT finding FROM findings WHERE digest = ?"
        (packed,) = self.database.execute(query, [digest]).fetchone()
        return replace(unpack(packed, Finding), path=path)


def has_ledger(folder: Path) -> bool:
    return (folder / LEDGER).is_file() and (folder / LEDGER).stat().st_size > 0


@contextmanager
def open_ledger(out: Path, create: bool = False) -> Iterator[Ledger]:
    """The ledger in `out`, locked against other runs. Unless `create`, its run must be finished."""
    path = out / LEDGER
    if create:
        out.mkdir(parents=True, exist_ok=True)
    elif not has_ledger(out):
        raise LedgerError(f"{out} holds no results of `mrgpu screen`")
    with (
        _explained(path),
        FileLock(path.with_suffix(".lock"), timeout=0),
        closing(sqlite3.connect(path)) as database,
    ):
        database.execute("PRAGMA page_count")  # The first read undoes an interrupted write.
        if not has_ledger(out):
            database.executescript(_SCHEMA)
        _check(path, database)
        ledger = Ledger(out, database)
        if not create and (not ledger.counts() or ledger.counts()["pending"]):
            raise LedgerError(f"the run in {out} is unfinished: repeat its `mrgpu screen` command")
        try:
            yield ledger
        finally:
            database.commit()


def _check(path: Path, database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
        raise LedgerError(f"{path} is not an mrgpu ledger: choose another --out")
    if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
        raise LedgerError(
            f"{path} is in ledger format {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade mrgpu"
        )
    if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("its pages are inconsistent")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except Timeout as error:
        raise LedgerError(f"another mrgpu run is using {path.parent}") from error
    except sqlite3.OperationalError as error:
        raise LedgerError(
            f"cannot update {path} ({error}). If the disk is full, make room and repeat the "
            "command: finished photographs are kept"
        ) from error
    except (sqlite3.DatabaseError, zlib.error) as error:
        raise LedgerError(
            f"{path} is damaged ({error}): restore it from a backup, or choose another --out"
        ) from error
