"""Bringing the ledger up to date with the files, which leaves pending only what must be screened.

A result is never dropped because its file is not listed this time: archives arrive in parts, and
disks are unplugged.
"""

import json
import logging
import os
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mrgpu.archive.files import stamp_of, text_of
from mrgpu.archive.ledger import Ledger
from mrgpu.archive.ledger.grouping import CROWD
from mrgpu.archive.ledger.photographs import Known, Labels, Photographs
from mrgpu.archive.listing import Candidate, Listing
from mrgpu.archive.pseudonyms import pseudonym_key
from mrgpu.core.files import digest_of
from mrgpu.core.identity import Identity
from mrgpu.errors import MrgpuError
from mrgpu.io.formats import is_dicom, is_photograph
from mrgpu.io.identifiers import lookalikes
from mrgpu.io.subject import Subject, read_subject

_log = logging.getLogger(__name__)
_NAMED = 5  # cases of one kind in the log


def take_in(ledger: Ledger, listing: Listing, key_file: Path | None) -> tuple[Photographs, int]:
    """The listed photographs, and how many other files were passed over. Nothing is committed."""
    ledger.set_fact("finished", "")
    intake = _Intake(ledger, listing, key_file)
    photographs, tally = intake.photographs, intake.tally
    for candidate in listing.listed:
        intake.add(candidate)
    if listing.manifest:
        photographs.delist(os.fsencode(listing.manifest))
        ledger.set_names("kept columns", listing.kept_columns)
    for candidate in listing.found():
        intake.add(candidate)
    if not tally["listed"]:
        raise MrgpuError(f"no photographs found; {tally['passed']} other files passed over")
    if listing.pattern and tally["unknown"] == tally["listed"]:
        raise MrgpuError(f"no photograph's path ends like the pattern {listing.pattern.text!r}")
    if listing.pattern and tally["unknown"]:
        _log.warning("%d photographs do not match the pattern", tally["unknown"])
    photographs.retry_errors()
    for file, earlier in photographs.maybe_known():
        with suppress(OSError):
            photographs.set_digest(file, digest := digest_of(file))
            if earlier not in ("", digest):
                _log.warning("%s has changed since it was screened: its result is replaced", file)
    photographs.recognize(inherit=not (listing.manifest or listing.pattern))
    photographs.tell_paths_apart()
    ledger.set_fact("passed over", str(tally["passed"]))
    _question_patients(photographs, listing)
    return photographs, tally["passed"]


class _Intake:
    def __init__(self, ledger: Ledger, listing: Listing, key_file: Path | None) -> None:
        self.ledger, self.listing, self.key_file = ledger, listing, key_file
        self.photographs = Photographs(ledger)
        self.out = ledger.out.resolve()
        self.tally: Counter[str] = Counter()

    def add(self, candidate: Candidate) -> None:
        file, photographs = candidate.file, self.photographs
        known, (size, stamp) = photographs.known(file), stamp_of(file)
        if not (known or candidate.named or is_photograph(file)):
            self.tally["passed"] += file.parent != self.out  # Our own outputs are not news.
            return
        if not photographs.add(file, known):
            return
        self.tally["listed"] += 1
        path, labels = text_of(candidate.path.as_posix()), self._labels(candidate, known, stamp)
        if not known or (known.path, known.labels, known.delisted) != (path, labels, False):
            photographs.describe(file, path, labels)
        if not known or known.stamp != stamp:
            photographs.restamp(file, size, stamp, self._subject(file))

    def _labels(self, candidate: Candidate, known: Known | None, stamp: str) -> Labels:
        identity = self.listing.identify(candidate)
        self.tally["unknown"] += identity is None
        who: dict[str, Any] = {n: text_of(text) for n, text in vars(identity or Identity()).items()}
        if (row := candidate.row) and self.listing.manifest:
            return Labels(
                **who,
                field_degrees=row.field_degrees,
                inverted=row.inverted,
                kept=json.dumps(row.kept),
                manifest=os.fsencode(self.listing.manifest),
            )
        # Leaving out the manifest does not undo what it said, of the photograph that was there.
        is_same = known and (known.stamp == stamp or not _is_replaced(candidate.file, known))
        labels = known.labels if known and is_same else Labels()
        return replace(labels, **who, manifest=None) if self.listing.pattern else labels

    def _subject(self, file: Path) -> Subject | None:
        try:
            has_header = file.is_file() and is_dicom(file)
        except OSError:
            return None
        return read_subject(file, self._key) if has_header else None

    @cached_property
    def _key(self) -> bytes:
        return pseudonym_key(self.ledger, self.key_file)


def _is_replaced(file: Path, known: Known) -> bool:
    with suppress(OSError):
        return bool(known.digest) and digest_of(file) != known.digest
    return False


def _question_patients(photographs: Photographs, listing: Listing) -> None:
    """Say what looks wrong while stopping still costs nothing."""
    patients: list[str] = []
    crowds = 0
    for patient, _, count in photographs.visits():
        if patient and (listing.pattern or not patients):
            patients.append(patient)
        if patient and count > CROWD and (crowds := crowds + 1) <= _NAMED:
            _log.warning(
                "patient %s has %d photographs at one visit: check that they show one person",
                *(patient, count),
            )
    for pair in lookalikes(patients)[:_NAMED]:
        _log.warning("%r and %r are taken as two patients: rename one if they are not", *pair)
    if not patients:
        remedy = (
            "Name the manifest's column with --column patient=HEADING"
            if listing.manifest
            else "A --manifest or a --pattern with {patient} says who is who"
        )
        _log.warning(
            "no patient is known: each photograph is an eye of its own, and patients.csv will be "
            "empty. %s",
            remedy,
        )
