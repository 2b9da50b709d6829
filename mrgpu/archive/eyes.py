"""Eyes and their changes. The slow part, registration, runs on workers and is kept."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, TypeVar

from mrgpu.archive.files import stamp_of
from mrgpu.archive.ledger import Ledger, pack, unpack
from mrgpu.archive.pool import Failure, Pool, run_all
from mrgpu.archive.progress import with_progress
from mrgpu.eye.assessment import assess_eye
from mrgpu.eye.results import Change, Eye, Layout
from mrgpu.eye.warp import Warp
from mrgpu.identity import Entry, visits_in_order
from mrgpu.report.decisions import Decisions

_Value = TypeVar("_Value")
_Job = tuple[str, Any]
"""The key under which a result is kept, and what it is worked out from."""

_log = logging.getLogger(__name__)
_FAILED = "registration crashed, or a file could not be opened"
_NO_ORDER = "the order of the visits is unknown: name them by date, or by number as in 'day 2'"


class Eyes:
    """A ledger's eyes, as graders left them. `failures` counts what a later run should retry."""

    def __init__(self, ledger: Ledger, decisions: Decisions) -> None:
        self._ledger, self._decisions = ledger, decisions
        record = ledger.record
        self._thresholds, self._degrees = record.thresholds, record.settings["field_degrees"]
        self.failures = 0

    def register(self, pool: Pool) -> None:
        """Lay out the photographs of each eye, then compare its visits."""

        def layouts() -> Iterator[_Job]:
            eyes = self._ledger.eyes(among=_SEVERAL_PHOTOGRAPHS)
            return ((_layout_key(entries), entries) for entries in eyes if _is_mosaic(entries))

        def changes() -> Iterator[_Job]:
            return ((_change_key(pair), pair) for pair, ordered in self._pairs() if ordered)

        self._work_out(pool, partial(_lay_out, self._degrees), layouts, "eye")
        self._work_out(pool, partial(_compare, self._degrees), changes, "comparison")

    def graded(self, among: str = "true") -> Iterator[tuple[Eye, tuple[Entry, ...]]]:
        for entries in self._ledger.eyes(among):
            layout = None
            if _is_mosaic(entries):
                layout = self._kept(_layout_key(entries), Layout) or _apart(entries)
            eye = assess_eye(entries, layout, self._thresholds)
            yield self._decisions.apply(eye, entries), entries

    def changes(self) -> Iterator[Change]:
        for (before, after), ordered in self._pairs():
            failed = Change(before.patient, before.eye, before.visit, after.visit, _FAILED)
            if ordered:
                yield self._kept(_change_key((before, after)), Change) or failed
            else:
                yield replace(failed, reason=_NO_ORDER)

    def _pairs(self) -> Iterator[tuple[tuple[Eye, Eye], bool]]:
        """Each eye at successive visits, and whether their order is known."""
        eyes = (eye for eye, _ in self.graded(among=_SEVERAL_VISITS))
        for _, own in groupby(eyes, lambda eye: eye.patient):
            sides: dict[str, dict[str, Eye]] = defaultdict(dict)
            for eye in own:
                sides[eye.eye][eye.visit] = eye
            for _, visits in sorted(sides.items()):
                order = visits_in_order(visits)
                for before, after in pairwise(order or visits):
                    yield (visits[before], visits[after]), bool(order)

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


def _change_key(pair: Iterable[Eye]) -> str:
    return hashlib.sha256(b"".join(map(pack, pair))).hexdigest()


def _lay_out(field_degrees: Any, job: _Job) -> bytes | Failure:
    from mrgpu.eye.layout import lay_out

    layout = lay_out(job[1], field_degrees)
    return _out_of_reach(entry.file for entry in job[1] if entry.digest) or pack(layout)


def _compare(field_degrees: Any, job: _Job) -> bytes | Failure:
    from mrgpu.eye.change import compare_eyes

    before, after = job[1]
    change = compare_eyes(before, after, field_degrees)
    fields = (field for eye in job[1] for chart in eye.charts for field in chart.fields)
    return _out_of_reach(Path(field.file) for field in fields) or pack(change)


def _out_of_reach(files: Iterable[Path]) -> Failure | None:
    """What was worked out while a disk was unplugged must not be kept."""
    gone = next((file for file in files if not stamp_of(file)[1]), None)
    return Failure(f"{gone} cannot be opened") if gone else None
