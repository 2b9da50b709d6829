"""index.html: a summary of the run, the list of its eyes, and the photographs to retake."""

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

# static/index.js reads a row by these names.
_FIELDS = (
    *("key", "name", "eye", "visit", "result", "signs", "found", "score", "note", "reviewed"),
    *("paths", "retakes"),
)
_COLUMNS = {
    "name": "Patient or photograph",
    "eye": "Eye",
    "visit": "Visit",
    "result": "Result",
    "score": "Score",
}


class Listing:
    """Rows wait in `spool`, so that memory does not grow with the archive."""

    def __init__(self, spool: IO[str]) -> None:
        self._spool = spool
        self._grades = {name: wording.grade_name(name) for name in wording.listed_grades()}
        self._results: Counter[str] = Counter()
        self._statuses: Counter[str] = Counter()
        self._reviews: Counter[str] = Counter()

    def __len__(self) -> int:
        return self._results.total()

    def add(self, key: str, eye: Eye, entries: Sequence[Entry]) -> None:
        """In `entries`, the photographs that a grader set aside are ungradable."""
        result = wording.result_of(eye, entries)
        findings = [entry.finding for entry in entries]
        self._results[result] += 1
        self._statuses.update(finding.status for finding in findings)
        self._reviews[eye.review] += 1
        row = (
            key,
            wording.name_of(eye, entries),
            eye.eye,
            eye.visit,
            result,
            wording.signs_of(eye),
            eye.signs,
            eye.mr_score and round(eye.mr_score, 6),
            "; ".join(filter(None, _notes(eye))),
            eye.review,
            [finding.path for finding in findings],
            [(f.path, f.status, f.reason) for f in findings if f.status != "ok"],
            *(_grade_cell(n, eye.grades[n]) if eye.grades else None for n in self._grades),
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
            reviews=self._reviews,
            fields=(*_FIELDS, *self._grades),
            columns=_COLUMNS | self._grades | {"reviewed": "Reviewed"},
            rows=map(json.loads, self._spool),
            pages=sorted(pages),
        )


def _grade_cell(name: str, grade: Grade) -> tuple[str, float | None, str]:
    """Its category, a number to sort by, and its measurement."""
    value = grade.value or 0
    rank = None if grade.level is None else round(grade.level + value / (1 + value), 4)
    return grade.category, rank, wording.measurement(name, grade)


def _notes(eye: Eye) -> Iterator[str]:
    yield eye.reason
    if eye.side_conflicts:
        yield "check the side: a photograph looks like the other eye"
