"""Bringing the ledger's photographs in line with the files that one command lists."""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from mrgpu.archive.files import text_of
from mrgpu.archive.ledger import Ledger
from mrgpu.archive.ledger.grouping import identify
from mrgpu.io.subject import Subject

_LISTED = "file IN (SELECT file FROM listed)"
_LABELS = "patient, eye, visit, camera, field_degrees, inverted, kept, manifest"
_WHO = "listed JOIN photographs USING (file) JOIN identified AS who ON who.id = photographs.rowid"


@dataclass(frozen=True)
class Labels:
    """What the user says of a photograph. `kept` is JSON, and `manifest` the path of its source."""

    patient: str = ""
    eye: str = ""
    visit: str = ""
    camera: str = ""
    field_degrees: float | None = None
    inverted: bool | None = None
    kept: str = "{}"
    manifest: bytes | None = None


@dataclass(frozen=True)
class Known:
    """A file that an earlier run listed. `digest` is empty if it was never read."""

    stamp: str
    digest: str
    path: str
    delisted: bool
    labels: Labels


class Photographs:
    """One command's listing. It lasts as long as the ledger is open."""

    def __init__(self, ledger: Ledger) -> None:
        self._database = ledger.database
        self._execute = execute = ledger.database.execute
        execute("CREATE TEMP TABLE listed (file BLOB PRIMARY KEY, new, was_in) WITHOUT ROWID")
        ledger.database.create_function("is_gone", 1, lambda file: not os.path.lexists(file))
        ledger.database.create_function("name_of", 1, os.path.basename, deterministic=True)

    def known(self, file: Path) -> Known | None:
        query = f"SELECT stamp, digest, path, delisted, {_LABELS} FROM photographs WHERE file = ?"
        row = self._execute(query, [os.fsencode(file)]).fetchone()
        return Known(row[0], row[1], row[2], row[3], Labels(*row[4:])) if row else None

    def add(self, file: Path, known: Known | None) -> bool:
        """List `file`, and say whether this is the first time in this command."""
        key, was_in = os.fsencode(file), known and known.labels.manifest
        if not known:
            self._execute("INSERT INTO photographs (file) VALUES (?)", [key])
        values = [key, not known, was_in]
        return bool(self._execute("INSERT OR IGNORE INTO listed VALUES (?, ?, ?)", values).rowcount)

    def describe(self, file: Path, path: str, labels: Labels) -> None:
        """Another field of view calls for another finding."""
        key = os.fsencode(file)
        self._execute(
            "UPDATE photographs SET status = NULL, pictures = '' "
            "WHERE file = ? AND field_degrees IS NOT ?",
            [key, labels.field_degrees],
        )
        self._execute(
            f"UPDATE photographs SET (path, delisted, {_LABELS}) = (?, 0, ?, ?, ?, ?, ?, ?, ?, ?) "
            "WHERE file = ?",
            [path, *vars(labels).values(), key],
        )

    def restamp(self, file: Path, size: int, stamp: str, subject: Subject | None) -> None:
        """The file is new, or was written to."""
        header = (json.dumps(vars(subject)), subject.number) if subject else ("", "")
        self._execute(
            "UPDATE photographs SET (status, size, stamp, subject, dicom_number) = "
            "(NULL, ?, ?, ?, ?) WHERE file = ?",
            [size, stamp, *header, os.fsencode(file)],
        )

    def delist(self, manifest: bytes) -> None:
        """Withdraw what `manifest`, whose rows are all that is listed so far, no longer says.

        It overrules its own earlier state, any other manifest of whose files it lists half or
        more, and whatever another said of the eyes that it names.
        """
        self._execute(
            "UPDATE photographs SET (patient, eye, visit, camera, kept, manifest, delisted) = "
            f"('', '', '', '', '{{}}', NULL, 1) WHERE manifest IS NOT NULL AND NOT {_LISTED} AND ("
            "manifest = ? OR manifest IN ("
            "SELECT was_in FROM listed GROUP BY was_in HAVING count(*) >= "
            f"(SELECT count(*) FROM photographs WHERE manifest = was_in AND NOT {_LISTED})"
            ") OR patient != '' AND (patient, eye, visit) IN "
            f"(SELECT patient, eye, visit FROM photographs WHERE {_LISTED}))",
            [manifest],
        )

    def retry_errors(self) -> None:
        self._execute(f"UPDATE photographs SET status = NULL WHERE status = 'error' AND {_LISTED}")

    def maybe_known(self) -> Iterator[tuple[Path, str]]:
        """Pending files that may have been only touched, moved or copied, with any last digest."""
        rows = self._execute(
            f"SELECT file, digest FROM photographs WHERE status IS NULL AND {_LISTED} AND "
            "(digest != '' OR size IN "
            f"(SELECT size FROM photographs WHERE digest != '' AND NOT {_LISTED})) ORDER BY path"
        )
        return ((Path(os.fsdecode(file)), digest) for file, digest in rows)

    def set_digest(self, file: Path, digest: str) -> None:
        self._execute(
            "UPDATE photographs SET pictures = iif(digest = :digest, pictures, ''), "
            "digest = :digest, error = '' WHERE file = :file",
            {"digest": digest, "file": os.fsencode(file)},
        )

    def recognize(self, inherit: bool) -> None:
        """Give files the findings of their digests, and forget the places that they left.

        A file of the same name and content, for the same patient, has taken the place of one that
        is no longer listed. If `inherit`, it also takes what was said of that one.
        """
        execute = self._execute
        execute(
            f"CREATE TEMP TABLE unlisted AS SELECT file, digest, status, is_gone(file) AS gone, "
            f"name_of(file) AS name, {_LABELS} FROM photographs WHERE NOT {_LISTED}"
        )
        execute("CREATE INDEX unlisted_by_digest ON unlisted (digest, name)")
        execute(
            "CREATE TEMP TABLE heirs AS SELECT heir.file AS heir, old.file AS old "
            "FROM listed JOIN photographs AS heir USING (file) JOIN unlisted AS old "
            "ON (old.digest, old.name) = (heir.digest, name_of(heir.file)) "
            "WHERE new AND old.digest != '' AND (heir.patient = old.patient OR old.patient = '' "
            "OR heir.patient = '' AND ?) AND (heir.visit IN ('', old.visit) OR old.visit = '')",
            [inherit],
        )
        if inherit:
            execute("CREATE INDEX heirs_by_heir ON heirs (heir)")
            execute(
                f"UPDATE photographs SET ({_LABELS}) = (SELECT {_LABELS} FROM heirs JOIN "
                "photographs AS earlier ON earlier.file = old WHERE heir = photographs.file) "
                "WHERE file IN (SELECT heir FROM heirs GROUP BY heir HAVING count(*) = 1)"
            )
        execute(
            "UPDATE photographs SET status = (SELECT status FROM findings "
            f"WHERE key = photographs.finding) WHERE status IS NULL AND error = '' AND {_LISTED}"
        )
        execute(
            "DELETE FROM photographs WHERE file IN (SELECT old FROM heirs) OR file IN "
            "(SELECT file FROM unlisted WHERE status IS NULL AND digest = '' OR gone AND "
            f"(status = 'error' OR digest IN (SELECT digest FROM photographs WHERE {_LISTED})))"
        )

    def tell_paths_apart(self) -> None:
        """Runs from two working folders can give two files one path, which keys the tables."""
        for (key,) in self._execute(
            f"SELECT file FROM photographs WHERE NOT {_LISTED} "
            f"AND path IN (SELECT path FROM photographs WHERE {_LISTED})"
        ).fetchall():
            path = text_of(Path(os.fsdecode(key)).as_posix())
            self._execute("UPDATE photographs SET path = ? WHERE file = ?", [path, key])

    def visits(self) -> Iterator[tuple[str, str, int]]:
        """Each listed patient and visit, with the number of photographs."""
        identify(self._database)
        query = f"SELECT who.patient, who.visit, count(*) FROM {_WHO} GROUP BY 1, 2"
        return iter(self._execute(query))

    def delist_deleted(self, folders: Collection[Path]) -> None:
        """A file that is gone from one of the listed `folders` was taken from its patient if its
        eye has another there, or if that patient's earlier files are still beside its place.
        Otherwise a memory card was changed, and it goes on counting."""
        gone = "SELECT file FROM unlisted WHERE gone AND manifest IS NULL"
        if not self._execute(f"SELECT 1 FROM photographs WHERE file IN ({gone})").fetchone():
            return
        identify(self._database)
        self._execute("CREATE INDEX identified_by_patient ON identified (patient)")
        rows = (
            "SELECT file, who.patient, who.visit, coalesce(nullif(who.eye, ''), laterality), new "
            "FROM identified AS who JOIN photographs ON photographs.rowid = who.id "
            "LEFT JOIN listed USING (file) LEFT JOIN findings ON findings.key = photographs.finding"
        )
        query = f"{rows} WHERE who.patient != '' AND file IN ({gone})"
        for file, patient, visit, eye, _ in self._execute(query).fetchall():
            others = self._execute(f"{rows} WHERE who.patient = ? AND new IS NOT NULL", [patient])
            folder = Path(os.fsdecode(file)).parent
            if any(map(folder.is_relative_to, folders)) and any(
                (when, side) == (visit, eye)
                or (not new and Path(os.fsdecode(other)).parent == folder)
                for other, _, when, side, new in others.fetchall()
            ):
                self._execute("UPDATE photographs SET delisted = 1 WHERE file = ?", [file])

    def delisted(self) -> list[str]:
        query = "SELECT path FROM photographs WHERE delisted ORDER BY path"
        return [path for (path,) in self._execute(query)]

    def counts(self) -> Counter[str]:
        """The listed photographs by status."""
        query = f"SELECT status, count(*) FROM photographs WHERE {_LISTED} GROUP BY status"
        return Counter(dict(self._execute(query)))
