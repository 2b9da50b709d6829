"""Storing findings: those of pending photographs, and those that another rule decides again."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from mrgpu.archive.ledger import Ledger
from mrgpu.archive.ledger.packing import pack, unpack
from mrgpu.core.finding import Finding

_PENDING = (
    "FROM photographs WHERE status IS NULL OR "
    "? AND status = 'ok' AND pictures = '' AND file IN (SELECT file FROM listed)"
)


@dataclass(frozen=True)
class Job:
    """A file to screen, and the field of view that a manifest gives it."""

    file: Path
    field_degrees: float | None = None


@dataclass(frozen=True)
class Outcome:
    """`finding` is packed for the ledger. An error has a `reason` and nothing else.

    `digest` is that of the file, and `picture` that of its pixels.
    """

    status: str
    reason: str = ""
    finding: bytes = b""
    digest: str = ""
    pictures: str = ""
    device: str = ""
    laterality: str | None = None
    picture: str = ""


def pending(ledger: Ledger, with_pictures: bool) -> tuple[int, Iterator[Job]]:
    """How many photographs need screening, and those. The listing must have been taken in."""

    def jobs() -> Iterator[Job]:
        # From a table apart, since an open cursor on the ledger would hold its lock.
        query = "SELECT file, field_degrees FROM to_screen ORDER BY rowid"
        for file, degrees in ledger.database.execute(query):
            yield Job(Path(os.fsdecode(file)), degrees)

    ledger.database.execute(
        f"CREATE TEMP TABLE to_screen AS SELECT file, field_degrees {_PENDING} ORDER BY path",
        [with_pictures],
    )
    return ledger.query("SELECT count(*) FROM to_screen")[0][0], jobs()


def save_outcome(ledger: Ledger, run: int, job: Job, outcome: Outcome) -> None:
    values = {**vars(outcome), "file": os.fsencode(job.file), "run": run}
    # An error keeps the last digest, by which the file is recognized if it comes back.
    ledger.database.execute(
        "UPDATE photographs SET status = :status, error = :reason, pictures = :pictures, "
        "digest = coalesce(nullif(:digest, ''), digest) WHERE file = :file",
        values,
    )
    if outcome.digest:
        ledger.database.execute(
            "REPLACE INTO findings SELECT finding, :run, :status, :laterality, :finding, :picture "
            "FROM photographs WHERE file = :file",
            values,
        )
    ledger.commit_now_and_then()


def decided_in(ledger: Ledger, runs: Collection[int]) -> list[str]:
    """The keys of the findings that these runs, numbered from 1, decided."""
    rows = ledger.query("SELECT key, run FROM findings") if runs else []
    return [key for key, run in rows if run in runs]


def load_finding(ledger: Ledger, key: str) -> Finding:
    return unpack(ledger.query("SELECT finding FROM findings WHERE key = ?", [key])[0][0], Finding)


def replace_finding(ledger: Ledger, run: int, key: str, finding: Finding) -> None:
    ledger.database.execute(
        "UPDATE findings SET (run, status, laterality, finding) = (?, ?, ?, ?) WHERE key = ?",
        [run, finding.status, finding.laterality, pack(finding), key],
    )
    ledger.commit_now_and_then()


def update_statuses(ledger: Ledger) -> None:
    """A new rule can change whether a photograph is gradable."""
    ledger.database.execute(
        "UPDATE photographs SET status = findings.status FROM findings WHERE key = "
        "photographs.finding AND photographs.status NOT IN ('error', findings.status)"
    )
