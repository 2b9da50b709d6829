"""Reading a run: its photographs, and its eyes as the model and the graders left them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol

from mrgpu.archive.changes import NO_ORDER, Pair, pairs_of
from mrgpu.archive.eyes import NOT_REGISTERED, grade, layout_key, needs_layout, with_notes
from mrgpu.archive.ledger import Ledger, read_ledger
from mrgpu.archive.ledger.members import EyeSummary, Group
from mrgpu.core.identity import Entry
from mrgpu.core.record import RunRecord
from mrgpu.eye.results import Change, Eye, Layout
from mrgpu.report.views import Comparison


class Reviews(Protocol):
    def apply(self, eye: Eye, entries: Sequence[Entry]) -> Eye:
        """The model's `eye` as graders left it."""


@dataclass(frozen=True)
class Graded:
    """One eye at one visit: `unreviewed` as the model left it, and `eye` after any reviews."""

    key: str
    eye: Eye
    entries: tuple[Entry, ...]
    unreviewed: Eye


class Run:
    """The run in a ledger. Safe to share between threads, if its `reviews` are.

    `reviews` are by default the decisions that are kept with the run.
    """

    def __init__(self, ledger: Ledger, reviews: Reviews | None = None) -> None:
        self.ledger = ledger
        self.out = ledger.out
        self.record = ledger.record
        self._reviews = reviews

    @cached_property
    def reviews(self) -> Reviews:
        from mrgpu.review.decisions import Decisions

        return self._reviews or Decisions(self.out, self.record)

    @property
    def runs(self) -> list[RunRecord]:
        return self.ledger.runs

    @property
    def kept_columns(self) -> tuple[str, ...]:
        return self.ledger.kept_columns

    @property
    def is_finished(self) -> bool:
        return self.ledger.is_finished

    @property
    def generation(self) -> int:
        return self.ledger.generation

    def counts(self) -> Counter[str]:
        """Photographs by status."""
        return self.ledger.counts()

    def tally(self) -> dict[str, int]:
        """How many files the last command `passed_over`, and how many photographs are `delisted`
        or are `copies` within one eye."""
        return self.ledger.members.tally()

    def entries(self) -> Iterator[Entry]:
        """Every photograph, by path."""
        return self.ledger.entries()

    def eyes(self) -> Iterator[Graded]:
        """By patient, visit and eye."""
        return map(self._graded, self.ledger.members.groups())

    def patients(self) -> Iterator[list[Graded]]:
        """Each patient's eyes. An eye of no known patient comes alone."""
        groups = groupby(self.eyes(), lambda each: each.unreviewed.patient or [each.key])
        return (list(own) for _, own in groups)

    def eye(self, key: str) -> Graded | None:
        return next(map(self._graded, self.ledger.members.of_eye(key)), None)

    def patient(self, name: str) -> list[Graded]:
        return list(map(self._graded, self.ledger.members.of_patient(name)))

    def index(self) -> list[EyeSummary]:
        """Every eye. Only those that are not in the tables yet have to be graded."""

        def completed(summary: EyeSummary) -> EyeSummary:
            if summary.result or not (groups := self.ledger.members.of_eye(summary.key)):
                return summary
            return replace(summary, **summary_of(self._unreviewed(groups[0])))

        return list(map(completed, self.ledger.members.summaries()))

    def pairs(self, graded: Iterable[Graded]) -> Iterator[Pair]:
        """The visits to compare, of one patient's eyes."""
        eyes = ((each.eye, [entry.digest for entry in each.entries]) for each in graded)
        return pairs_of(eyes, self.record.visit_order)

    def comparisons(self, graded: Sequence[Graded], compute: bool = False) -> Iterator[Comparison]:
        """Of one patient's eyes. One that is not stored says so, unless asked to `compute` it."""
        entries = {(each.eye.eye, each.eye.visit): each.entries for each in graded}
        for pair in self.pairs(graded):
            change = self._change(pair, compute)
            yield Comparison(change, entries[pair.before.eye, pair.before.visit])

    def layout(self, group: Group) -> Layout | None:
        """The stored layout of an eye's distinct photographs, if it has several."""
        if not needs_layout(group):
            return None
        return self.ledger.derived(layout_key(group, self.record), Layout)

    def _unreviewed(self, group: Group) -> Eye:
        return with_notes(grade(group, self.layout(group), self.record), group.entries)

    def _graded(self, group: Group) -> Graded:
        eye, entries = self._unreviewed(group), group.entries
        return Graded(
            group.key, with_notes(self.reviews.apply(eye, entries), entries), entries, eye
        )

    def _change(self, pair: Pair, compute: bool) -> Change:
        if not pair.is_ordered:
            return pair.not_compared(NO_ORDER)
        if pair.needs_registration:
            if stored := pair.stored(self.ledger):
                return stored
            if not compute:
                return pair.not_compared(NOT_REGISTERED)
        from mrgpu.eye.change.compare import compare_eyes

        degrees: Any = self.record.settings.get("field_degrees")
        return compare_eyes(pair.before, pair.after, degrees)


@contextmanager
def open_run(
    out: Path, unfinished_ok: bool = False, reviews: Reviews | None = None
) -> Iterator[Run]:
    """The run in the folder `out`, which may be read-only or in use. Opening it is quick.

    With `unfinished_ok`, a run that is being resumed is seen as it was when it last finished.
    """
    with read_ledger(out, unfinished_ok) as ledger:
        yield Run(ledger, reviews)


def summary_of(eye: Eye) -> dict[str, Any]:
    lesions = sum(len(chart.lesions) for chart in eye.charts)
    return {"result": eye.result, "mr_score": eye.mr_score, "lesions": lesions}
