"""Writing the tables and the report from the ledger. A table appears whole or not at all."""

import hashlib
import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from mrgpu.archive.eyes import Eyes
from mrgpu.archive.ledger import Ledger
from mrgpu.archive.listing import OWN_FOLDERS
from mrgpu.archive.local import local_pool
from mrgpu.archive.pool import Pool
from mrgpu.core.files import digest_of, replacing
from mrgpu.eye.grading.patient import grade_patient
from mrgpu.report.selection import Wanted
from mrgpu.report.site import INDEX, Report
from mrgpu.results import rows, tables
from mrgpu.review import decisions
from mrgpu.review.labels import MANIFEST

_log = logging.getLogger(__name__)
_RUNS = "runs.json"
OUTPUTS = (
    *tables.FILES,
    *(INDEX, _RUNS, decisions.FOLDER, *OWN_FOLDERS),
)
"""Every name that mrgpu may write beside a ledger."""


def publish(ledger: Ledger, wanted: Wanted, threads: int, pool: Pool | None = None) -> None:
    """Write everything anew. Registration that is still to do runs on `pool`, or else here."""
    reviews = decisions.Decisions(ledger.out)
    eyes = Eyes(ledger, reviews)
    with local_pool(["cpu"], threads) as own:
        eyes.register(pool or own)
    ledger.set_fact("published", "")
    conflicts = 0
    with (
        _sparing_edits(ledger, ledger.out / MANIFEST),
        Report(ledger.out, ledger.record, reviews, wanted, threads) as report,
        _new_tables(ledger) as table,
    ):
        for graded in eyes.by_patient():
            compared = {}
            for comparison in eyes.comparisons(graded):
                change = comparison.change
                compared[change.eye, change.visit_after] = comparison
                table["changes"].write([rows.change_row(change)])
                table["lesion_changes"].write(rows.lesion_change_rows(change))
            for eye, entries in graded:
                table["images"].write(map(rows.image_row, entries))
                table["lesions"].write(rows.lesion_rows(eye, entries))
                table["eyes"].write([rows.eye_row(eye)])
                conflicts += len(eye.side_conflicts)
                report.add(eye, entries, compared.get((eye.eye, eye.visit)))
            for _, both in groupby((eye for eye, _ in graded if eye.patient), lambda e: e.visit):
                table["patients"].write([rows.patient_row(grade_patient(list(both)))])
    if conflicts:
        _log.warning("photographs that look like the other eye: %d, named in eyes.csv", conflicts)
    if not eyes.failures:
        ledger.set_fact("published", _state(ledger, wanted))


def is_published(ledger: Ledger, wanted: Wanted) -> bool:
    """Whether `publish` would only write what is there already."""
    return (
        ledger.fact("published") == _state(ledger, wanted)
        and (ledger.out / INDEX).exists()
        and all(
            _is_ours(ledger, ledger.out / name, latest=True)
            for name in tables.FILES
            if ledger.fact("parquet") or not name.endswith(".parquet")
        )
    )


def write_runs(ledger: Ledger) -> None:
    with replacing(ledger.out / _RUNS) as part:
        part.write_text(json.dumps([asdict(run) for run in ledger.runs], indent=2) + "\n")


def _state(ledger: Ledger, wanted: Wanted) -> str:
    reviews = sorted(file.name for file in (ledger.out / decisions.FOLDER).glob("*"))
    (screened,) = ledger.database.execute("SELECT max(run) FROM findings").fetchone()
    digest = hashlib.sha256(ascii((wanted, reviews, screened)).encode())
    for row in ledger.database.execute("SELECT * FROM photographs ORDER BY file"):
        digest.update(ascii(row).encode())
    return digest.hexdigest()


@contextmanager
def _new_tables(ledger: Ledger) -> Iterator[Mapping[str, tables.Table]]:
    """No table is replaced until all are complete."""
    with ExitStack() as renaming:
        parts: dict[Path, Path] = {}

        def part(name: str) -> Path:
            path = ledger.out / name
            parts[path] = renaming.enter_context(replacing(path))
            return parts[path]

        with tables.write_tables(part, parquet=bool(ledger.fact("parquet"))) as opened:
            yield opened
        for path, written in parts.items():
            _keep_if_edited(ledger, path)
            _claim(ledger, path.name, written)
        ledger.database.commit()


@contextmanager
def _sparing_edits(ledger: Ledger, path: Path) -> Iterator[None]:
    """For a table that the report may write."""
    _keep_if_edited(ledger, path)
    try:
        yield
    finally:
        if path.exists():
            _claim(ledger, path.name, path)


def _keep_if_edited(ledger: Ledger, path: Path) -> None:
    if path.exists() and not _is_ours(ledger, path):
        kept = path.replace(path.with_stem(f"{path.stem}-edited-{digest_of(path)[:8]}"))
        _log.warning("%s was edited, and is kept as %s", path, kept.name)


def _claim(ledger: Ledger, name: str, written: Path) -> None:
    ledger.database.execute("REPLACE INTO outputs VALUES (?, ?)", [name, digest_of(written)])


def _is_ours(ledger: Ledger, path: Path, latest: bool = False) -> bool:
    query = "SELECT digest FROM outputs WHERE name = ? ORDER BY rowid DESC"
    digests = [digest for (digest,) in ledger.database.execute(query, [path.name])]
    return path.exists() and digest_of(path) in (digests[:1] if latest else digests)
