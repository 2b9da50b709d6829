"""Writing the tables and the report from the ledger."""

import json
import logging
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from mrgpu import __version__
from mrgpu.archive.ledger import Ledger, open_ledger
from mrgpu.archive.listing import OWN_FOLDERS
from mrgpu.archive.local import local_pool
from mrgpu.archive.outputs import (
    RUNS,
    Published,
    are_latest,
    check_parquet,
    replacing_together,
    sparing_edits,
)
from mrgpu.archive.pool import Pool
from mrgpu.archive.reader import Graded, Run, summary_of
from mrgpu.archive.registration import register
from mrgpu.eye.grading.patient import grade_patient
from mrgpu.report.case import Case
from mrgpu.report.selection import Wanted
from mrgpu.report.site import INDEX, Report
from mrgpu.results import rows, tables
from mrgpu.review import store
from mrgpu.review.decisions import Decisions
from mrgpu.review.gradings import Gradings
from mrgpu.review.labels import MANIFEST

OUTPUTS = (*tables.FILES, INDEX, RUNS, store.FOLDER, *OWN_FOLDERS)
"""Every name that mrgpu may write beside a ledger."""

_log = logging.getLogger(__name__)
_NAMED = 10  # cases of one kind in the log


def publish(ledger: Ledger, wanted: Wanted, threads: int, pool: Pool | None = None) -> Published:
    """Write everything anew. Registration that is still to do runs on `pool`, or else here."""
    check_parquet(ledger)
    state = _state(ledger)  # A decision that is saved from now on calls for another round.
    reviews = Decisions(ledger.out, ledger.record)
    run = Run(ledger, reviews)
    gone = _count_gone(ledger)
    ledger.set_fact("published", "")
    with local_pool(["cpu"], threads) as own:
        failures = register(run, pool or own)
        if pool:
            pool.rest()
    tally: Counter[str] = Counter()
    with (
        sparing_edits(ledger, ledger.out / MANIFEST),
        Report(ledger.out, run.record, reviews, wanted, threads) as report,
        replacing_together(ledger) as place,
        tables.write_tables(place, run.kept_columns, bool(ledger.fact("parquet"))) as table,
    ):
        _write_runs(ledger, place)
        for graded in run.patients():
            _add_patient(run, reviews, graded, table, report)
            for each in graded:
                ledger.members.save_summary(each.key, **summary_of(each.unreviewed))
                _tally(each, tally)
    _warn(ledger, tally)
    ledger.set_fact("eyes", json.dumps([tally["eyes"], tally["flagged"]]))
    if not failures:
        ledger.set_fact("published", state)
        ledger.set_fact("pages", ascii(wanted))
    ledger.commit()
    return Published(tally["eyes"], tally["flagged"], gone)


def publish_if_behind(
    ledger: Ledger, wanted: Wanted, threads: int, pool: Pool | None = None
) -> Published:
    """`publish`, unless it would only write what is there already."""
    names = [n for n in tables.FILES if ledger.fact("parquet") or not n.endswith(".parquet")]
    if not (
        ledger.fact("published") == _state(ledger)
        and (wanted == Wanted(0) or ledger.fact("pages") == ascii(wanted))
        and (ledger.out / INDEX).exists()
        and are_latest(ledger, names)
    ):
        _log.info("writing the tables and the report")
        return publish(ledger, wanted, threads, pool)
    with replacing_together(ledger) as place:
        _write_runs(ledger, place)
    eyes, flagged = json.loads(ledger.fact("eyes") or "")
    return Published(eyes, flagged, _count_gone(ledger))


def catch_up(out: Path, threads: int) -> Published:
    """Bring the tables up to date with the graders' decisions, and draw no new page.

    Raises `RunBusyError` at once if another command is writing. Other commands wait for this one.
    """
    with open_ledger(out, brief=True) as ledger:
        return publish_if_behind(ledger, Wanted(0), threads)


def _add_patient(
    run: Run,
    reviews: Decisions,
    graded: Sequence[Graded],
    table: Mapping[str, tables.Table],
    report: Report,
) -> None:
    compared, cases = {}, []
    for comparison in run.comparisons(graded):
        change = comparison.change
        compared[change.eye, change.visit_after] = comparison
        table["changes"].write([rows.change_row(change)])
        table["lesion_changes"].write(rows.lesion_change_rows(change))
    for each in graded:
        eye, entries = each.eye, each.entries
        table["images"].write(map(rows.image_row, entries))
        table["lesions"].write(rows.lesion_rows(eye, entries))
        table["eyes"].write([rows.eye_row(eye) | _kept_cells([each])])
        work = reviews.gradings(each.unreviewed, entries) if eye.reviewed else Gradings(eye)
        table["reviews"].write(rows.review_rows(each.unreviewed, work.own, work.states))
        since = compared.get((eye.eye, eye.visit))
        cases.append((Case(eye, each.unreviewed, entries, work.shown, since), work.labels))
    report.add(cases)
    for _, own in groupby((each for each in graded if each.eye.patient), lambda e: e.eye.visit):
        both = list(own)
        patient = grade_patient([each.eye for each in both])
        table["patients"].write([rows.patient_row(patient) | _kept_cells(both)])


def _kept_cells(graded: Sequence[Graded]) -> dict[str, str]:
    return rows.shared_cells(entry.kept for each in graded for entry in each.entries)


def _write_runs(ledger: Ledger, place: Callable[[str], Path]) -> None:
    place(RUNS).write_text(json.dumps([asdict(run) for run in ledger.runs], indent=2) + "\n")


def _state(ledger: Ledger) -> str:
    reviews = store.Store(ledger.out).revision()
    record = ledger.record
    return ascii((__version__, ledger.generation, record.thresholds, record.visit_order, reviews))


def _tally(graded: Graded, tally: Counter[str]) -> None:
    eye = graded.eye
    tally.update(eyes=1, flagged=eye.result == "signs_found", conflicts=len(eye.side_conflicts))
    tally["mismatched"] += bool(eye.mismatched)
    if eye.mismatched and tally["mismatched"] <= _NAMED:
        more = len(eye.mismatched) - 1
        _log.warning(
            "patient %s, %s eye: %s does not match the other photographs: is it someone else's?",
            *(eye.patient, eye.eye, eye.mismatched[0] + f" (with {more} more)" * bool(more)),
        )


def _warn(ledger: Ledger, tally: Counter[str]) -> None:
    if tally["mismatched"] > _NAMED:
        _log.warning("eyes whose photographs do not match: %d, see eyes.csv", tally["mismatched"])
    if count := tally["conflicts"]:
        _log.warning("photographs that look like the other eye: %d, named in eyes.csv", count)
    repeats = ledger.members.repeats(_NAMED + 1)
    for sentence in repeats[:_NAMED]:
        _log.warning("%s", sentence)
    if repeats[_NAMED:]:
        _log.warning("more pictures than these are in several files")
    visits = {visit.casefold() for visit in ledger.members.visits()}
    if unused := [name for name in ledger.record.visit_order if name.casefold() not in visits]:
        _log.warning("--visit-order names visits that no photograph has: %s", ", ".join(unused))


def _count_gone(ledger: Ledger) -> int:
    gone = (file for file in ledger.members.files() if not os.path.lexists(file))
    if not (first := next(gone, None)):
        return 0
    count = 1 + sum(1 for _ in gone)
    _log.warning(
        "screened photographs that are gone: %d, such as %s. Their results are kept, but they "
        "cannot be drawn. If they were moved, screen their new folder with the same --out",
        *(count, first),
    )
    return count
