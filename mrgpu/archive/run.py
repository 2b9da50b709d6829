"""One run of `mrgpu screen`: list, screen what is pending, then write the results."""

import logging
import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from mrgpu.archive.intake import take_in
from mrgpu.archive.ledger import Ledger, findings, has_ledger, open_ledger, read_ledger
from mrgpu.archive.ledger.findings import Outcome
from mrgpu.archive.ledger.photographs import Photographs
from mrgpu.archive.listing import Listing
from mrgpu.archive.outputs import Published, check_parquet
from mrgpu.archive.pool import Failure, Pool, run_all
from mrgpu.archive.rules import apply_rule, way_forward
from mrgpu.archive.work import Examiner
from mrgpu.core.progress import with_progress
from mrgpu.core.record import RunRecord
from mrgpu.errors import LedgerError, MrgpuError
from mrgpu.report.selection import Wanted
from mrgpu.report.wording import plural

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Summary:
    """`counts` are the statuses of the photographs listed, of which `screened` were done now.

    `kept` photographs were not listed, but are in the tables from earlier runs. `remarks` say what
    else was done.
    """

    counts: Counter[str]
    passed_over: int
    screened: int
    kept: int
    published: Published
    report: Path
    remarks: tuple[str, ...] = ()

    def __str__(self) -> str:
        statuses = ", ".join(f"{self.counts[s]} {s}" for s in ("ok", "ungradable", "error"))
        lines = [f"{statuses}, {self.passed_over} passed over"]
        if earlier := self.counts.total() - self.screened:
            lines.append(f"{self.screened} screened now, {earlier} unchanged since an earlier run")
        if self.kept:
            lines.append(f"the tables also keep {plural(self.kept, 'photograph')} of earlier runs")
        eyes = plural(self.published.eyes, "eye")
        lines += [*self.remarks, f"{self.published.flagged} of {eyes} flagged: signs found"]
        return "\n".join([*lines, f"Report: {self.report.absolute().as_uri()}"])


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
    inverted: bool | None = None,
    visit_order: tuple[str, ...] | None = None,
    decisions_from: Path | None = None,
) -> Summary:
    """Start or resume the run in `out`. `threads` are this machine's, for drawing the report.

    `inverted` and `visit_order` stay as they were last given, if they are None. `decisions_from` is
    the folder of an earlier run, whose graders' decisions this one takes over.
    """
    if decisions_from:
        with read_ledger(decisions_from, unfinished_ok=True):  # Refuse it before the slow work.
            pass
    if listing.kept_columns:
        _check_kept(listing.kept_columns)
    if not has_ledger(out) and out.is_dir() and any(out.iterdir()):
        _refuse_to_overwrite(out)
    with open_ledger(out, create=True) as ledger:
        _refuse_to_mix(ledger, examiner.record)
        if parquet:
            ledger.set_fact("parquet", "yes")  # Once written, they must never go stale.
        check_parquet(ledger)
        photographs, passed_over = take_in(ledger, listing, key_file)
        last = (examiner.record, *ledger.runs)[-1]
        record = replace(
            examiner.record,
            inverted=last.inverted if inverted is None else inverted,
            visit_order=last.visit_order if visit_order is None else visit_order,
        )
        run, remarks = ledger.save_run(record), []
        if decided := apply_rule(ledger, run):
            remarks.append(f"{plural(decided, 'finding')} decided again, with no screening")
        screened = _screen_pending(ledger, run, record, examiner, pool)
        pool.rest()
        _withdraw_deleted(photographs, listing)
        ledger.finish()
        ledger.commit()
        # Only now, so that their libraries take no memory while the workers need it most.
        from mrgpu.archive.publish import publish_if_behind
        from mrgpu.report.site import INDEX

        if decisions_from:
            from mrgpu.review.carry import carry_decisions

            remarks.append(carry_decisions(decisions_from, out))
        published = publish_if_behind(ledger, wanted, threads, pool)
        counts = photographs.counts()
        kept = ledger.counts().total() - counts.total()
        return Summary(counts, passed_over, screened, kept, published, out / INDEX, tuple(remarks))


def _check_kept(names: tuple[str, ...]) -> None:
    from mrgpu.results import codebook

    if taken := sorted(codebook.reserved() & {*names}):
        raise MrgpuError(
            f"cannot keep {taken[0]!r}: the tables have a column of that name. Rename it in the "
            "manifest"
        )


def _refuse_to_overwrite(out: Path) -> None:
    from mrgpu.archive.publish import OUTPUTS

    if taken := [name for name in OUTPUTS if os.path.lexists(out / name)]:
        raise LedgerError(f"{out / taken[0]} exists and has no ledger: choose another --out")


def _refuse_to_mix(ledger: Ledger, record: RunRecord) -> None:
    def decisive(run: RunRecord) -> dict[str, object]:
        settings = {k: value for k, value in run.settings.items() if k != "operating_point"}
        return {"mrgpu": run.versions["mrgpu"], "model": run.model_sha256[:16], **settings}

    if ledger.is_from_format_1:
        raise LedgerError(
            f"{ledger.out} was screened with mrgpu 0.1.0, whose findings cannot be mixed with "
            f"this release's. {way_forward(ledger)}"
        )
    if not ledger.has_findings:
        return
    then, now = decisive(ledger.record), decisive(record)
    if changed := [name for name in now if then.get(name) != now[name]]:
        differences = "; ".join(f"{name} {then.get(name)}, not {now[name]}" for name in changed)
        raise LedgerError(f"{ledger.out} was screened with {differences}. {way_forward(ledger)}")


def _screen_pending(
    ledger: Ledger, run: int, record: RunRecord, examiner: Examiner, pool: Pool
) -> int:
    total, jobs = findings.pending(ledger, examiner.pictures_in is not None)
    ledger.commit()
    if total:
        _log.info("screening %s", plural(total, "photograph"))
    devices: set[str] = set()
    with ledger.saving():
        for job, result in with_progress(run_all(pool, examiner, jobs), total, "photograph"):
            outcome = Outcome("error", result.reason) if isinstance(result, Failure) else result
            if outcome.device and outcome.device not in devices:
                devices.add(outcome.device)
                ledger.save_run(replace(record, device=", ".join(sorted(devices))), run)
            findings.save_outcome(ledger, run, job, outcome)
    return total


def _withdraw_deleted(photographs: Photographs, listing: Listing) -> None:
    photographs.delist_deleted([given.resolve() for given in listing.inputs])
    if paths := photographs.delisted():
        _log.warning(
            "photographs that are no longer listed, and so count for no patient: %d, such as %s",
            *(len(paths), paths[0]),
        )
