"""Eyes and their changes. The slow part, registration, runs on workers and is kept."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, TypeVar

from mrgpu.archive.files import stamp_of
from mrgpu.archive.ledger import Ledger, pack, unpack
from mrgpu.archive.pool import Failure, Pool, run_all
from mrgpu.core.identity import Entry, visits_in_order
from mrgpu.core.parallel import limit_libraries
from mrgpu.core.progress import with_progress
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.results import Change, Eye, Layout
from mrgpu.eye.warp import Warp
from mrgpu.report.views import Comparison
from mrgpu.review.decisions import Decisions

_Value = TypeVar("_Value")
_Job = tuple[str, Any]
"""The key under which a result is kept, and what it is worked out from."""
_Graded = tuple[Eye, tuple[Entry, ...]]

_log = logging.getLogger(__name__)
_FAILED = "registration crashed, or a file could not be opened"
_NO_ORDER = "the order of the visits is unknown: name them by date, or by number as in 'day 2'"


class Eyes:
    """A ledger's eyes, as graders left them. `failures` counts what a later run should retry."""

    def __init__(self, ledger: Ledger, decisions: Decisions) -> None:
        self._ledger, self._decisions = ledger, decisions
        record = ledger.record
        self._rule, self._degrees = record.rule, record.settings["field_degrees"]
        self.failures = 0

    def register(self, pool: Pool) -> None:
        """Lay out the photographs of each eye, then compare its visits."""

        def layouts() -> Iterator[_Job]:
            eyes = self._ledger.eyes(among=_SEVERAL_PHOTOGRAPHS)
            return ((_layout_key(entries), entries) for entries in eyes if _is_mosaic(entries))

        def changes() -> Iterator[_Job]:
            for graded in self.by_patient(among=_SEVERAL_VISITS):
                for (before, _), after, ordered in _pairs(graded):
                    if ordered:
                        yield _change_key(before, after), (before, after)

        self._work_out(pool, partial(_lay_out, self._degrees), layouts, "eye")
        self._work_out(pool, partial(_compare, self._degrees), changes, "comparison")

    def by_patient(self, among: str = "true") -> Iterator[list[_Graded]]:
        """Each patient's eyes, by visit. An eye of no known patient comes alone."""
        groups = groupby(self._graded(among), lambda each: each[0].patient or each[1][0].file)
        return (list(own) for _, own in groups)

    def comparisons(self, graded: Iterable[_Graded]) -> Iterator[Comparison]:
        """Between the successive visits of each of one patient's eyes."""
        for (before, entries), after, ordered in _pairs(graded):
            reason = _FAILED if ordered else _NO_ORDER
            failed = Change(before.patient, before.eye, before.visit, after.visit, reason)
            change = self._kept(_change_key(before, after), Change) if ordered else None
            yield Comparison(change or failed, entries)

    def _graded(self, among: str) -> Iterator[_Graded]:
        for entries in self._ledger.eyes(among):
            layout = None
            if _is_mosaic(entries):
                layout = self._kept(_layout_key(entries), Layout) or _apart(entries)
            eye = assess_eye(entries, layout, self._rule)
            yield self._decisions.apply(eye, entries), entries

    def _work_out(
        self,
        pool: Pool,
        function: Callable[[_Job], bytes | Failure],
        jobs: Callable[[], Iterator[_Job]],
        unit: str,
    ) -> None:
        execute = self._ledger.database.execute

        def missing() -> Iterator[_Job]:
            query = "SELECT 1 FROM derived WHERE key = ?"
            return (job for job in jobs() if not execute(query, [job[0]]).fetchone())

        if not (total := sum(1 for _ in missing())):
            return
        for (key, _), result in with_progress(run_all(pool, function, missing()), total, unit):
            if isinstance(result, Failure):
                _log.warning("one %s was not registered: %s", unit, result.reason)
                self.failures += 1
            else:
                execute("REPLACE INTO derived VALUES (?, ?)", [key, result])
                self._ledger.commit_now_and_then()

    def _kept(self, key: str, kind: type[_Value]) -> _Value | None:
        query = "SELECT value FROM derived WHERE key = ?"
        row = self._ledger.database.execute(query, [key]).fetchone()
        return unpack(row[0], kind) if row else None


def _pairs(graded: Iterable[_Graded]) -> Iterator[tuple[_Graded, Eye, bool]]:
    """Each of one patient's eyes at successive visits, and whether their order is known."""
    sides: dict[str, dict[str, _Graded]] = defaultdict(dict)
    for eye, entries in graded:
        if eye.eye:
            sides[eye.eye][eye.visit] = eye, entries
    for _, visits in sorted(sides.items()):
        order = visits_in_order(visits)
        for before, after in pairwise(order or visits):
            yield visits[before], visits[after][0], bool(order)


_KNOWN = "FROM identified WHERE patient != '' AND eye != ''"
_SEVERAL_PHOTOGRAPHS = (
    f"(patient, eye, visit) IN (SELECT patient, eye, visit {_KNOWN} "
    "GROUP BY patient, eye, visit HAVING count(*) > 1)"
)
_SEVERAL_VISITS = (
    f"(patient, eye) IN (SELECT patient, eye {_KNOWN} "
    "GROUP BY patient, eye HAVING count(DISTINCT visit) > 1)"
)


def _is_mosaic(entries: Sequence[Entry]) -> bool:
    return sum(entry.finding.status == "ok" for entry in entries) > 1


def _apart(entries: Sequence[Entry]) -> Layout:
    numbers = [number for number, entry in enumerate(entries) if entry.finding.status == "ok"]
    reasons = tuple((number, _FAILED) for number in numbers[1:])
    return Layout(tuple(((number, Warp()),) for number in numbers), reasons)


def _layout_key(entries: Sequence[Entry]) -> str:
    return hashlib.sha256(ascii([entry.digest for entry in entries]).encode()).hexdigest()


def _change_key(*pair: Eye) -> str:
    return hashlib.sha256(b"".join(map(pack, pair))).hexdigest()


def _lay_out(field_degrees: Any, job: _Job) -> bytes | Failure:
    from mrgpu.eye.registration.layout import lay_out

    limit_libraries()
    layout = lay_out(job[1], field_degrees)
    return _out_of_reach(entry.file for entry in job[1] if entry.digest) or pack(layout)


def _compare(field_degrees: Any, job: _Job) -> bytes | Failure:
    from mrgpu.eye.change.compare import compare_eyes

    limit_libraries()
    before, after = job[1]
    change = compare_eyes(before, after, field_degrees)
    fields = (field for eye in job[1] for chart in eye.charts for field in chart.fields)
    return _out_of_reach(Path(field.file) for field in fields) or pack(change)


def _out_of_reach(files: Iterable[Path]) -> Failure | None:
    """What was worked out while a disk was unplugged must not be kept."""
    gone = next((file for file in files if not stamp_of(file)[1]), None)
    return Failure(f"{gone} cannot be opened") if gone else None
