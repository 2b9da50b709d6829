"""The slow part of grading, which runs on workers and is kept: layouts and comparisons."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from mrgpu.archive.eyes import layout_key
from mrgpu.archive.files import stamp_of
from mrgpu.archive.ledger.packing import pack
from mrgpu.archive.pool import Failure, Pool, run_all
from mrgpu.archive.reader import Run
from mrgpu.core.parallel import limit_libraries
from mrgpu.core.progress import with_progress

_Job = tuple[str, Any]
"""The key under which a result is kept, and what it is worked out from."""

_log = logging.getLogger(__name__)


def register(run: Run, pool: Pool) -> int:
    """Lay out each eye's photographs, then compare its visits. Returns how many of these failed."""
    ledger, degrees = run.ledger, run.record.settings.get("field_degrees")

    def layouts(key: str) -> Iterator[_Job]:
        (group,) = ledger.members.of_eye(key)
        if not ledger.has_derived(name := layout_key(group, run.record)):
            yield name, group.distinct

    def changes(patient: str) -> Iterator[_Job]:
        for pair in run.pairs(run.patient(patient)):
            if pair.needs_registration and not pair.stored(ledger):
                yield pair.key, (pair.before, pair.after)

    def work_out(
        function: Callable[[Any, _Job], bytes | Failure],
        jobs_of: Callable[[str], Iterator[_Job]],
        names: Sequence[str],
        unit: str,
    ) -> int:
        due = {name: count for name in names if (count := sum(1 for _ in jobs_of(name)))}
        jobs = (job for name in due for job in jobs_of(name))
        results = run_all(pool, partial(function, degrees), jobs)
        failures = 0
        for (key, _), result in with_progress(results, sum(due.values()), unit):
            if isinstance(result, Failure):
                _log.warning("one %s was not registered: %s", unit, result.reason)
                failures += 1
            else:
                ledger.save_derived(key, result)
        return failures

    with ledger.saving():
        failures = work_out(_lay_out, layouts, ledger.members.mosaics(), "eye")
        return failures + work_out(_compare, changes, ledger.members.followed_up(), "comparison")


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
