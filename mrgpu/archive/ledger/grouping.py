"""Who is who: from what is said of each photograph to patients, visits and eyes."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any

from mrgpu.archive.visits import join_sittings, name_by_day
from mrgpu.core.identity import OTHER_SIDE, Identity, eye_key
from mrgpu.io.subject import Subject, join_patients

if TYPE_CHECKING:
    from mrgpu.archive.ledger import Ledger

DELISTED = "no longer listed, so it counts for no patient"
CROWD = 64
"""More photographs than this of one patient at one visit suggest a mistake in who is who."""

_STATED = (
    "path, patient, eye, visit, camera, field_degrees, inverted, kept, manifest, delisted, "
    "subject, photographs.status, error, digest, pictures, run"
)
_WITH_FINDINGS = "photographs LEFT JOIN findings ON findings.key = photographs.finding"
# The pixels are hashed at the working scale, so one file has a hash for each field of view.
_PICTURE = (
    "(SELECT min(nullif(same.picture, '')) FROM findings AS same "
    "WHERE digest != '' AND same.key BETWEEN digest AND digest || '~')"
)


def identify(database: Connection) -> None:
    """Fill the temporary table `identified`. The user's word comes before the DICOM header's."""
    database.execute("DROP TABLE IF EXISTS temp.identified")
    database.execute(
        "CREATE TEMP TABLE identified AS "
        "SELECT rowid AS id, patient, eye, visit, camera FROM photographs WHERE NOT delisted"
    )
    database.execute("CREATE INDEX identified_by_id ON identified (id)")
    database.executemany(
        "UPDATE identified SET patient = coalesce(nullif(patient, ''), ?), "
        "eye = coalesce(nullif(eye, ''), ?), visit = coalesce(nullif(visit, ''), ?), "
        "camera = coalesce(nullif(camera, ''), ?) WHERE id = ?",
        _from_headers(database),
    )


def regroup(ledger: "Ledger") -> None:
    """Write the table `members` anew, unless nothing that it rests on has changed."""
    database, kept = ledger.database, ledger.kept_columns
    inverted = any(run.inverted for run in ledger.runs[-1:])
    state = hashlib.sha256(ascii((kept, inverted)).encode())
    for row in database.execute(f"SELECT file, {_STATED} FROM {_WITH_FINDINGS} ORDER BY file"):
        state.update(ascii(row).encode())
    if ledger.fact("grouped") == state.hexdigest():
        return
    identify(database)
    database.execute("DELETE FROM members")
    database.execute("DELETE FROM summaries")
    database.executemany(
        "INSERT INTO members VALUES (NULL, :key, :patient, :eye, :visit, :camera, :file, :path, "
        ":status, :error, :digest, :finding, :pictures, :field_degrees, :inverted, :kept, :note, "
        ":picture, :copy_of)",
        _members(database, kept, inverted),
    )
    _note_shared_pictures(database)
    ledger.set_fact("grouped", state.hexdigest())
    ledger.set_fact("generation", str(ledger.generation + 1))


def _from_headers(database: Connection) -> Iterator[tuple[str, str, str, str, int]]:
    rows = database.execute(
        "SELECT dicom_number, rowid, subject FROM photographs "
        "WHERE subject != '' AND NOT delisted ORDER BY dicom_number"
    )
    for _, same_number in groupby(rows, lambda row: row[0] or row[1]):
        own = [(number, Subject(**json.loads(text))) for _, number, text in same_number]
        names = join_patients([subject for _, subject in own])
        for name in set(names):
            files = [each for each, other in zip(own, names, strict=True) if other == name]
            visits = name_by_day([(subject.day, subject.time) for _, subject in files])
            for (number, subject), visit in zip(files, visits, strict=True):
                yield name, subject.eye, visit, subject.camera, number


def _members(
    database: Connection, kept: tuple[str, ...], inverted: bool
) -> Iterator[dict[str, Any]]:
    cursor = database.execute(
        "SELECT coalesce(who.patient, '') AS patient, coalesce(who.visit, '') AS visit, "
        "coalesce(who.eye, '') AS eye, path, coalesce(who.camera, '') AS camera, file, "
        "photographs.status, error, digest, photographs.finding, pictures, field_degrees, "
        "coalesce(inverted, ?) AS inverted, kept, delisted, laterality, "
        f"coalesce({_PICTURE}, digest) AS picture, "
        f"manifest IS NULL AND photographs.patient != '' AS by_pattern FROM {_WITH_FINDINGS} "
        "LEFT JOIN identified AS who ON who.id = photographs.rowid "
        "WHERE photographs.status IS NOT NULL ORDER BY 1, 2, 3, 4",
        [inverted],
    )
    names = [column[0] for column in cursor.description]
    rows = (_member(dict(zip(names, row, strict=True)), kept) for row in cursor)
    for patient, own in groupby(rows, itemgetter("patient")):
        for member in _of_patient(list(own)) if patient else own:
            who = Identity(member["patient"], member["eye"], member["visit"])
            yield member | {"key": eye_key(who, member["path"])}


def _member(row: dict[str, Any], kept: tuple[str, ...]) -> dict[str, Any]:
    if row["status"] == "error":
        row["digest"] = ""
    if row["status"] == "ok" and row["patient"] and not row["eye"]:
        row["eye"] = (OTHER_SIDE[row["laterality"]] if row["inverted"] else row["laterality"]) or ""
    cells = {} if row["delisted"] else json.loads(row["kept"])
    row["kept"] = json.dumps({name: cells.get(name, "") for name in kept})
    return row | {"note": DELISTED if row["delisted"] else "", "copy_of": ""}


def _of_patient(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    sittings = join_sittings({row["visit"] for row in rows})
    first: dict[tuple[str, str, str], str] = {}
    # Of "a.jpg" and "a - Copy.jpg", the shorter name is taken for the original.
    for row in sorted(rows, key=lambda row: (len(row["path"]), row["path"])):
        row["visit"] = sittings.get(row["visit"], row["visit"])
        if row["eye"] and row["digest"]:
            marks = [(row["visit"], row["eye"], row[name]) for name in ("digest", "picture")]
            row["copy_of"] = next(filter(None, map(first.get, marks)), "")
            first |= dict.fromkeys(marks, row["copy_of"] or row["path"])
    crowds = Counter(row["visit"] for row in rows if row["by_pattern"])
    for row in rows:
        if (count := crowds[row["visit"]]) > CROWD:
            row["note"] = (
                f"the pattern gives this patient {count} photographs at one visit: check it"
            )
    return sorted(rows, key=itemgetter("visit", "eye", "copy_of", "path"))


def _note_shared_pictures(database: Connection) -> None:
    """One picture under several patients is wrong for all of them but one."""
    database.execute(
        "CREATE TEMP TABLE shared AS SELECT picture, min(patient) AS first, max(patient) AS last "
        "FROM members WHERE status = 'ok' AND patient != '' GROUP BY picture HAVING first != last"
    )
    database.execute("CREATE INDEX shared_by_picture ON shared (picture)")
    database.execute(
        "UPDATE members SET note = (SELECT 'the same picture is also listed under patient ' || "
        "CASE first WHEN patient THEN last ELSE first END FROM shared "
        "WHERE shared.picture = members.picture) "
        "WHERE patient != '' AND picture IN (SELECT picture FROM shared)"
    )
    database.execute("DROP TABLE shared")
