"""Bringing the ledger up to date with the files, which leaves pending only what must be screened.

A result is never dropped because its file is not listed this time: archives arrive in parts, and
disks are unplugged.
"""

import hashlib
import logging
import os
import secrets
from collections import Counter
from contextlib import suppress
from dataclasses import astuple
from functools import cached_property
from pathlib import Path

import platformdirs
from filelock import FileLock

from mrgpu.archive.files import stamp_of, text_of
from mrgpu.archive.ledger import Ledger
from mrgpu.archive.listing import Candidate, Listing
from mrgpu.core.files import digest_of
from mrgpu.errors import LedgerError, MrgpuError
from mrgpu.io import formats
from mrgpu.io.formats import is_photograph
from mrgpu.io.subject import Subject, read_subject

_log = logging.getLogger(__name__)
_UNLISTED = "file NOT IN (SELECT file FROM listed)"
_UNKNOWN = ("", "", "", "")


def take_in(ledger: Ledger, listing: Listing, key_file: Path | None) -> int:
    """Fill the temporary table `listed`, and return how many files were passed over."""
    with ledger.database as database:  # All or nothing: a bad name must not leave half a listing.
        database.execute("CREATE TEMP TABLE listed (file BLOB PRIMARY KEY) WITHOUT ROWID")
        intake = _Intake(ledger, listing, key_file)
        for candidate in listing:
            intake.add(candidate)
        tally = intake.tally
        if not tally["listed"]:
            raise MrgpuError(f"no photographs found; {tally['passed']} other files passed over")
        if listing.pattern and tally["unknown"] == tally["listed"]:
            raise MrgpuError(f"no photograph's path ends like the pattern {listing.pattern.text!r}")
        if listing.pattern and tally["unknown"]:
            _log.warning("%d photographs do not match the pattern", tally["unknown"])
        database.execute(
            f"UPDATE photographs SET status = NULL WHERE status = 'error' AND NOT {_UNLISTED}"
        )
        _recognize(ledger)
    return tally["passed"]


class _Intake:
    def __init__(self, ledger: Ledger, listing: Listing, key_file: Path | None) -> None:
        self.ledger, self.listing, self.key_file = ledger, listing, key_file
        self.out = ledger.out.resolve()
        self.tally: Counter[str] = Counter()

    def add(self, candidate: Candidate) -> None:
        file, execute = candidate.file, self.ledger.database.execute
        key, (size, stamp) = os.fsencode(file), stamp_of(file)
        known = execute(
            "SELECT stamp, path, patient, eye, visit, camera FROM photographs WHERE file = ?", [key]
        ).fetchone()
        if not (known or candidate.named or is_photograph(file)):
            self.tally["passed"] += file.parent != self.out  # Our own outputs are not news.
            return
        if not execute("INSERT OR IGNORE INTO listed VALUES (?)", [key]).rowcount:
            return
        labels = tuple(map(text_of, vars(self.listing.identify(candidate)).values()))
        self.tally["listed"] += 1
        if labels == _UNKNOWN:
            self.tally["unknown"] += 1
            is_told = (candidate.named and self.listing.listed) or self.listing.pattern
            # Leaving out the manifest does not undo what it said, of the photograph that was there.
            if known and not is_told and (known[0] == stamp or not self._is_replaced(file)):
                labels = known[2:]
        described = (text_of(candidate.path.as_posix()), *labels)
        if not known:
            execute("INSERT INTO photographs (file) VALUES (?)", [key])
        if not known or known[1:] != described:
            execute(
                "UPDATE photographs SET (path, patient, eye, visit, camera) = (?, ?, ?, ?, ?) "
                "WHERE file = ?",
                [*described, key],
            )
        if not known or known[0] != stamp:
            execute(
                "UPDATE photographs SET status = NULL, size = ?, stamp = ?, "
                "(dicom_patient, dicom_eye, dicom_camera, dicom_day) = (?, ?, ?, ?) WHERE file = ?",
                [size, stamp, *astuple(self._subject(file))[:4], key],
            )

    def _is_replaced(self, file: Path) -> bool:
        query = "SELECT digest FROM photographs WHERE file = ?"
        (earlier,) = self.ledger.database.execute(query, [os.fsencode(file)]).fetchone()
        with suppress(OSError):
            return bool(earlier) and digest_of(file) != earlier
        return False

    def _subject(self, file: Path) -> Subject:
        try:
            is_dicom = file.is_file() and formats.is_dicom(file)
        except OSError:
            is_dicom = False
        return read_subject(file, self._key) if is_dicom else Subject()

    @cached_property
    def _key(self) -> bytes:
        """The secret behind pseudonyms. It stays out of the results, which get passed around."""
        path = self.key_file or platformdirs.user_config_path("mrgpu") / "pseudonym.key"
        if not self.key_file:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if not path.exists() or not path.stat().st_size:
                    path.touch(mode=0o600)
                    path.write_text(secrets.token_hex(32))
        if len(key := path.read_bytes().strip()) < 16:
            raise MrgpuError(f"the key in {path} is too short to keep a secret: use 16 characters")
        fingerprint = hashlib.sha256(key).hexdigest()
        if self.ledger.fact("pseudonym key") not in (None, fingerprint):
            raise LedgerError(
                f"the pseudonyms in {self.ledger.out} were made with another key than {path}: "
                "give that one as --key-file, or choose another --out"
            )
        self.ledger.set_fact("pseudonym key", fingerprint)
        return key


def _recognize(ledger: Ledger) -> None:
    """Spare files that were only touched or moved, and forget the places that they left."""
    execute = ledger.database.execute
    ledger.database.create_function("is_gone", 1, lambda file: not os.path.lexists(file))
    execute(
        "CREATE TEMP TABLE gone AS SELECT file, size, digest, status FROM photographs "
        f"WHERE {_UNLISTED} AND is_gone(file)"
    )
    for key, earlier in execute(
        f"SELECT file, digest FROM photographs WHERE status IS NULL AND NOT {_UNLISTED} "
        "AND (digest != '' OR size IN (SELECT size FROM gone WHERE digest != ''))"
    ):
        with suppress(OSError):
            digest = digest_of(file := Path(os.fsdecode(key)))
            if earlier not in ("", digest):
                _log.warning("%s has changed since it was screened: its result is replaced", file)
            execute(
                "UPDATE photographs SET digest = :digest, error = '', "
                "status = (SELECT status FROM findings WHERE digest = :digest), "
                "pictures = CASE WHEN :same THEN pictures ELSE '' END WHERE file = :file",
                {"digest": digest, "same": digest == earlier, "file": key},
            )
    execute(
        f"DELETE FROM photographs WHERE {_UNLISTED} AND (status IS NULL AND digest = '' OR file IN "
        "(SELECT file FROM gone WHERE status = 'error' OR digest IN "
        "(SELECT digest FROM photographs JOIN listed USING (file))))"
    )
    # Runs from two working folders can give two files one relative path, which keys the tables.
    for (key,) in execute(
        f"SELECT file FROM photographs WHERE {_UNLISTED} "
        "AND path IN (SELECT path FROM photographs JOIN listed USING (file))"
    ):
        path = text_of(Path(os.fsdecode(key)).as_posix())
        execute("UPDATE photographs SET path = ? WHERE file = ?", [path, key])
