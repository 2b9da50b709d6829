"""One run of `mrgpu screen`: list, screen what is pending, then write the results."""

import json
import logging
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from mrgpu.archive.intake import take_in
from mrgpu.archive.ledger import Ledger, has_ledger, open_ledger
from mrgpu.archive.listing import Listing
from mrgpu.archive.pool import Failure, Pool, run_all
from mrgpu.archive.publish import OUTPUTS, is_published, publish, write_runs
from mrgpu.archive.work import Examiner, Outcome
from mrgpu.core.progress import with_progress
from mrgpu.core.record import RunRecord
from mrgpu.errors import LedgerError, MrgpuError
from mrgpu.report.selection import Wanted

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Summary:
    """`counts` are the statuses of the photographs listed, of which `screened` were done now.

    `kept` photographs were not listed, but are in the tables from earlier runs.
    """

    counts: Counter[str]
    passed_over: int
    screened: int
    kept: int

    def __str__(self) -> str:
        statuses = ", ".join(f"{self.counts[s]} {s}" for s in ("ok", "ungradable", "error"))
        lines = [f"{statuses}, {self.passed_over} passed over"]
        if earlier := self.counts.total() - self.screened:
            lines.append(f"{self.screened} screened now, {earlier} unchanged since an earlier run")
        if self.kept:
            lines.append(f"the tables also keep {self.kept} photographs of earlier runs")
        return "\n".join(lines)


def screen_archive(
    listing: Listing,
    examiner: Examiner,
    pool: Pool,
    out: Path,
    wanted: Wanted,
    threads: int,
    *,
    parquet: bool = False,
    key_file: Path | None = None,
) -> Summary:
    """Start or resume the run in `out`. `threads` are this machine's, for drawing the report."""
    if not has_ledger(out) and (taken := [n for n in OUTPUTS if os.path.lexists(out / n)]):
        raise LedgerError(f"{out / taken[0]} exists and has no ledger: choose another --out")
    with open_ledger(out, create=True) as ledger:
        if (parquet or ledger.fact("parquet")) and not find_spec("pyarrow"):
            raise MrgpuError("Parquet tables need PyArrow: install mrgpu's parquet extra")
        _refuse_to_mix(ledger, examiner.record)
        passed_over = take_in(ledger, listing, key_file)
        if parquet:
            ledger.set_fact("parquet", "yes")  # Once written, they must never go stale.
        screened = _screen_pending(ledger, examiner, pool)
        write_runs(ledger)
        if not is_published(ledger, wanted):
            _log.info("writing the tables and the report")
            publish(ledger, wanted, threads, pool)
        query = "SELECT status, count(*) FROM photographs JOIN listed USING (file) GROUP BY status"
        counts = Counter(dict(ledger.database.execute(query)))
        return Summary(counts, passed_over, screened, ledger.counts().total() - counts.total())


def _refuse_to_mix(ledger: Ledger, record: RunRecord) -> None:
    def decisive(run: RunRecord) -> dict[str, object]:
        return {"mrgpu": run.versions["mrgpu"], "model": run.model_sha256[:16], **run.settings}

    if not ledger.database.execute("SELECT 1 FROM findings").fetchone():
        return
    then, now = decisive(ledger.record), decisive(record)
    if changed := [name for name in now if then.get(name) != now[name]]:
        differences = "; ".join(f"{name} {then.get(name)}, not {now[name]}" for name in changed)
        raise LedgerError(f"{ledger.out} was screened with {differences}: choose another --out")


def _screen_pending(ledger: Ledger, examiner: Examiner, pool: Pool) -> int:
    execute = ledger.database.execute
    record, devices = examiner.record, set()
    run = execute("INSERT INTO runs (record) VALUES (?)", [json.dumps(asdict(record))]).lastrowid
    pending = (
        "FROM photographs WHERE status IS NULL OR "
        "? AND status = 'ok' AND pictures = '' AND file IN (SELECT file FROM listed)"
    )
    with_pictures = [examiner.pictures_in is not None]
    total: int = execute(f"SELECT count(*) {pending}", with_pictures).fetchone()[0]
    ledger.database.commit()
    if not total:
        return 0
    _log.info("screening %d photographs", total)
    # Sorting reads all rows first, so that the updates below cannot disturb the query.
    rows = execute(f"SELECT file {pending} ORDER BY path", with_pictures)
    files: Iterator[Path] = (Path(os.fsdecode(file)) for (file,) in rows)
    for file, result in with_progress(run_all(pool, examiner, files), total, "photograph"):
        outcome = Outcome("error", result.reason) if isinstance(result, Failure) else result
        if outcome.device and outcome.device not in devices:
            devices.add(outcome.device)
            record = replace(record, device=", ".join(sorted(devices)))
            execute("UPDATE runs SET record = ? WHERE id = ?", [json.dumps(asdict(record)), run])
        values = {**vars(outcome), "file": os.fsencode(file), "run": run}
        if outcome.digest:
            execute(
                "REPLACE INTO findings VALUES (:digest, :run, :status, :laterality, :finding)",
                values,
            )
        # An error keeps the last digest, by which the file is recognized if it comes back.
        execute(
            "UPDATE photographs SET status = :status, error = :reason, pictures = :pictures, "
            "digest = coalesce(nullif(:digest, ''), digest) WHERE file = :file",
            values,
        )
        ledger.commit_now_and_then()
    ledger.database.commit()
    return total
