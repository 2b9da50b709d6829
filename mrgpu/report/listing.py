"""index.html: a summary of the run and the list of its eyes."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import IO

from mrgpu.core.identity import Entry
from mrgpu.core.record import RunRecord
from mrgpu.eye.results import Eye, Grade
from mrgpu.report import wording
from mrgpu.report.html import write_html

_GRADES = ("hemorrhages", "macular_whitening", "orange_vessels", "white_vessels")
# static/index.js reads a row by these names.
_FIELDS = ("key", "name", "eye", "visit", "result", "signs", "score", "note", "reviewed", "paths")


class Listing:
    """Rows wait in `spool`, so that memory does not grow with the archive."""

    def __init__(self, spool: IO[str]) -> None:
        self._spool = spool
        self._results: Counter[str] = Counter()
        self._statuses: Counter[str] = Counter()
        self._reviewed = 0

    def __len__(self) -> int:
        return self._results.total()

    def add(self, key: str, eye: Eye, entries: Sequence[Entry]) -> None:
        result = wording.result_of(eye, entries)
        self._results[result] += 1
        self._statuses.update(entry.finding.status for entry in entries)
        self._reviewed += eye.reviewed
        row = (
            key,
            wording.name_of(eye, entries),
            eye.eye,
            eye.visit,
            result,
            wording.signs_of(eye),
            eye.mr_score and round(eye.mr_score, 6),
            "; ".join(filter(None, _notes(eye, entries))),
            eye.reviewed,
            [entry.finding.path for entry in entries],
            *(_grade_cell(name, eye.grades[name]) if eye.grades else None for name in _GRADES),
        )
        print(json.dumps(row), file=self._spool)

    def write(self, path: Path, run: RunRecord, pages: Collection[str]) -> None:
        self._spool.seek(0)
        write_html(
            path,
            "index.html",
            run=run,
            results=self._results,
            statuses=self._statuses,
            reviewed=self._reviewed,
            fields=_FIELDS + _GRADES,
            rows=map(json.loads, self._spool),
            pages=sorted(pages),
        )


def _grade_cell(name: str, grade: Grade) -> tuple[str, float | None, str]:
    return grade.category, grade.value and round(grade.value, 3), wording.measurement(name, grade)


def _notes(eye: Eye, entries: Sequence[Entry]) -> Iterator[str]:
    yield eye.reason if eye.result == "ungradable" else _left_out(eye, entries)
    if eye.side_conflicts:
        yield "Check the side: a photograph looks like the other eye"


def _left_out(eye: Eye, entries: Sequence[Entry]) -> str:
    statuses = Counter(entry.finding.status for entry in entries)
    counts = {
        "could not be read": statuses["error"],
        "ungradable": statuses["ungradable"],
        "not joined to the others": len(eye.unplaced) - (len(entries) - statuses["ok"]),
    }
    parts = [f"{count} {problem}" for problem, count in counts.items() if count]
    return f"Of {len(entries)} photographs, {', '.join(parts)}" if parts else ""
