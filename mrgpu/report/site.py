"""A run's report: the list of every eye, pages for some, and what reviews give to training."""

import heapq
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

from tqdm import tqdm

from mrgpu.core.identity import Entry
from mrgpu.core.parallel import ordered_map
from mrgpu.core.record import RunRecord
from mrgpu.errors import MrgpuError
from mrgpu.eye.results import Eye
from mrgpu.report.listing import Listing
from mrgpu.report.page import write_page
from mrgpu.report.selection import Wanted
from mrgpu.report.views import Comparison
from mrgpu.report.wording import RESULT_NAMES, plural, result_of
from mrgpu.review.decisions import Decisions
from mrgpu.review.labels import TrainingSet

INDEX = "index.html"
FOLDER = "report"

_PAGE_PATTERN = "[0-9a-f]" * 16 + ".html"
_log = logging.getLogger(__name__)


@dataclass(frozen=True, order=True)
class _Candidate:
    suspicion: tuple[int, float, int]
    key: str = field(compare=False)
    eye: Eye = field(compare=False)
    entries: Sequence[Entry] = field(compare=False)
    comparison: Comparison | None = field(compare=False)


class Report:
    """`add` every eye inside a `with` block. Pages that exist already are kept up to date."""

    def __init__(
        self, out: Path, run: RunRecord, decisions: Decisions, wanted: Wanted, threads: int
    ) -> None:
        self._out = out
        self._run = run
        self._decisions = decisions
        self._wanted = wanted
        self._threads = threads
        self._training = TrainingSet(out, run.settings.get("field_degrees"))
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

    def add(self, eye: Eye, entries: Sequence[Entry], comparison: Comparison | None = None) -> None:
        """`eye` has been through `Decisions.apply`."""
        key = entries[0].eye_key()
        self._listing.add(key, eye, entries)
        self._training.add(eye, entries, self._decisions.of(entries))
        rank = list(RESULT_NAMES).index(result_of(eye, entries))
        suspicion = (-rank, eye.mr_score or 0, -len(self._listing))
        candidate = _Candidate(suspicion, key, eye, entries, comparison)
        names = {key, eye.patient, *(n for e in entries for n in (e.finding.path, e.file.name))}
        self._unmatched -= names
        if self._wanted.pages is None or key in self._earlier or names & set(self._wanted.names):
            self._due.append(candidate)
            if len(self._due) >= 8 * self._threads:
                self._write_due()
        if self._wanted.pages:
            full = len(self._most_suspicious) == self._wanted.pages
            (heapq.heappushpop if full else heapq.heappush)(self._most_suspicious, candidate)

    def _finish(self) -> None:
        self._write_due()
        self._due = [each for each in self._most_suspicious if each.key not in self._pages]
        self._write_due()
        for key in self._earlier - self._pages:  # Its photographs now belong to another eye.
            self._path(key).unlink()
        self._listing.write(self._out / INDEX, self._run, self._pages)
        self._training.write()
        for path in self._decisions.unused():
            _log.warning("%s has changed since it was reviewed: its decisions do not count", path)
        if without := len(self._listing) - len(self._pages):
            _log.info("no page yet for %s: `mrgpu report` writes them", plural(without, "eye"))
        if self._unmatched:
            raise MrgpuError(f"no patient, photograph or eye is named {min(self._unmatched)!r}")

    def _write_due(self) -> None:
        for key in ordered_map(self._write, self._due, self._threads):
            self._pages.add(key)
            self._progress.update()
        self._due = []

    def _write(self, due: _Candidate) -> str:
        reviews = self._decisions.of(due.entries)
        write_page(self._path(due.key), self._run, due.eye, due.entries, reviews, due.comparison)
        return due.key

    def _path(self, key: str) -> Path:
        return self._out / FOLDER / f"{key}.html"
