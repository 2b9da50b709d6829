"""A run's report: the list of every eye, pages for some, and what reviews give to training."""

import heapq
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

from tqdm import tqdm

from mrgpu.core.parallel import ordered_map
from mrgpu.core.record import RunRecord
from mrgpu.errors import MrgpuError
from mrgpu.report.case import Case, Stop
from mrgpu.report.listing import Listing
from mrgpu.report.page import write_page
from mrgpu.report.selection import Wanted
from mrgpu.report.wording import RESULT_NAMES, plural, result_of
from mrgpu.review.decisions import Decisions
from mrgpu.review.labels import TrainingSet
from mrgpu.review.regrade import with_exclusions
from mrgpu.review.review import Review

INDEX = "index.html"
FOLDER = "report"

_PAGE_PATTERN = "[0-9a-f]" * 16 + ".html"
_WAITING = 32  # pages for each thread that are written together
_UNUSED = (
    "%s has changed since it was reviewed, or has left the run: its decisions are kept, and do not "
    "count. If they come from another run, give that run's folder to `mrgpu report --decisions`"
)
_log = logging.getLogger(__name__)


@dataclass(frozen=True, order=True)
class _Candidate:
    suspicion: tuple[int, float, int]
    case: Case = field(compare=False)
    timeline: Sequence[Stop] = field(compare=False)


class Report:
    """`add` every patient inside a `with` block. Pages that exist already are kept up to date."""

    def __init__(
        self, out: Path, run: RunRecord, decisions: Decisions, wanted: Wanted, threads: int
    ) -> None:
        self._out = out
        self._run = run
        self._decisions = decisions
        self._wanted = wanted
        self._threads = threads
        self._training = TrainingSet(out)
        self._earlier = {page.stem for page in (out / FOLDER).glob(_PAGE_PATTERN)}
        self._unmatched = set(wanted.names)
        self._most_suspicious: list[_Candidate] = []
        self._due: list[_Candidate] = []
        self._pages: set[str] = set()

    def __enter__(self) -> Self:
        self._spool = TemporaryFile("w+", encoding="ascii", dir=self._out)
        self._listing = Listing(self._spool)
        self._progress = tqdm(desc="report", unit=" pages", delay=3, disable=None, leave=False)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._spool, self._progress:
            if not failure:
                self._finish()

    def add(self, eyes: Iterable[tuple[Case, Review]]) -> None:
        """One patient's eyes in order of visit, each with the decisions that may be trained on."""
        timeline: list[Stop] = []
        for case, labels in eyes:
            timeline.append(Stop.of(case.eye, case.entries, f"{case.key}.html"))
            self._listing.add(case.key, case.eye, with_exclusions(case.entries, case.review))
            self._training.add(case.eye, case.entries, labels)
            rank = list(RESULT_NAMES).index(result_of(case.eye, case.entries))
            suspicion = (-rank, case.eye.mr_score or 0, -len(self._listing))
            self._consider(_Candidate(suspicion, case, timeline))
        if len(self._due) >= _WAITING * self._threads:
            self._write_due()

    def _consider(self, candidate: _Candidate) -> None:
        case, wanted = candidate.case, self._wanted
        files = (name for e in case.entries for name in (e.finding.path, e.file.name))
        names = {case.key, case.eye.patient, *files}
        self._unmatched -= names
        if wanted.pages is None or case.key in self._earlier or names & set(wanted.names):
            self._due.append(candidate)
        if wanted.pages:
            full = len(self._most_suspicious) == wanted.pages
            (heapq.heappushpop if full else heapq.heappush)(self._most_suspicious, candidate)

    def _finish(self) -> None:
        known = self._pages | {each.case.key for each in self._due}
        self._due += [each for each in self._most_suspicious if each.case.key not in known]
        self._write_due()
        for key in self._earlier - self._pages:  # Its photographs now belong to another eye.
            self._path(key).unlink()
        self._listing.write(self._out / INDEX, self._run, self._pages)
        self._training.write()
        for path in self._decisions.unused():
            _log.warning(_UNUSED, path)
        if self._wanted.pages and (without := len(self._listing) - len(self._pages)):
            _log.info("no page yet for %s: `mrgpu report` writes them", plural(without, "eye"))
        if self._unmatched:
            raise MrgpuError(f"no patient, photograph or eye is named {min(self._unmatched)!r}")

    def _write_due(self) -> None:
        self._pages.update(each.case.key for each in self._due)
        for _ in ordered_map(self._write, self._due, self._threads):
            self._progress.update()
        self._due = []

    def _write(self, due: _Candidate) -> None:
        case = due.case
        timeline = [s if s.key in self._pages else replace(s, link="") for s in due.timeline]
        history = self._decisions.history(case.unreviewed, case.entries)
        taken = sorted({round(1000 * each.time.timestamp()) for each in history})
        write_page(self._path(case.key), self._run, case, timeline, taken)

    def _path(self, key: str) -> Path:
        return self._out / FOLDER / f"{key}.html"
