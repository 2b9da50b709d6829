"""All the decisions that a run holds, in any format, and the way to add more."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from mrgpu.core.identity import Entry
from mrgpu.core.record import RunRecord
from mrgpu.eye.results import Eye
from mrgpu.review import format1
from mrgpu.review.decision import Decision
from mrgpu.review.files import read_exported
from mrgpu.review.gradings import Gradings, combine
from mrgpu.review.regrade import summary
from mrgpu.review.review import Review, reviews_from
from mrgpu.review.store import FOLDER, Store

_Kept = tuple[dict[str, list[Decision]], dict[str, list[format1.OldReview]]]


class Decisions:
    """Those in the store of the run in `out`, and in the exported files beside it."""

    def __init__(self, out: Path, record: RunRecord) -> None:
        self.store, self._record = Store(out), record
        files = sorted((out / FOLDER).absolute().glob("[!.]*.json"))
        self._exported, self.old = _read_all(tuple((f, f.stat().st_mtime_ns) for f in files))
        self._used: set[str] = set()

    def on(self, digests: Collection[str]) -> list[Decision]:
        """Every decision on these photographs, but for those of format 1."""
        exported = (each for digest in digests for each in self._exported.get(digest, ()))
        return [*self.store.of(digests), *exported]

    def history(self, eye: Eye, entries: Sequence[Entry]) -> list[Decision]:
        """Every decision on the photographs of the model's `eye`, also those taken back."""
        decisions = self.on({entry.digest for entry in entries})
        self._used.update(each.photograph for each in decisions)
        if self.old:
            self._used.update(self.old.keys() & map(format1.fingerprint, entries))
            decisions += format1.convert(self.old, eye, entries)
        return decisions

    def reviews(self, eye: Eye, entries: Sequence[Entry]) -> dict[str, Review]:
        """By grader."""
        return _reviews(self.history(eye, entries), entries)

    def gradings(self, eye: Eye, entries: Sequence[Entry]) -> Gradings:
        """What graders have made of the model's `eye`."""
        return combine(eye, entries, self.reviews(eye, entries).values(), self._record)

    def apply(self, eye: Eye, entries: Sequence[Entry]) -> Eye:
        """The model's `eye` as the tables show it."""
        return self.gradings(eye, entries).eye

    def counts(self) -> dict[str, int]:
        """How many decisions each photograph has, by its digest. Those of format 1 are left out."""
        return {digest: len(own) for digest, own in self._exported.items()} | self.store.counts()

    def with_grades(
        self, new: Iterable[Decision], eye: Eye, entries: Sequence[Entry]
    ) -> list[Decision]:
        """`new` decisions on the model's `eye`, where each that finishes it records its grades."""
        new = list(new)
        if not any(each.topic == "finished" and each.answer for each in new):
            return new
        reviews = _reviews([*self.history(eye, entries), *new], entries)
        gradings = combine(eye, entries, reviews.values(), self._record)

        def recorded(each: Decision) -> Decision:
            end = reviews[each.grader].finished if each.grader in reviews else None
            if each.topic != "finished" or each.grades or not end or end.time != each.time:
                return each
            return replace(each, grades=summary(gradings.own[each.grader]))

        return list(map(recorded, new))

    def unused(self) -> list[str]:
        """The paths of reviewed photographs that no eye passed to this object has had."""
        missed = self.on(self.counts().keys() - self._used)
        old = {own[0].path for key, own in self.old.items() if key not in self._used}
        return sorted(old | {each.path for each in missed})


class Unreviewed:
    """For a reader of a run that wants the model's eyes alone."""

    def apply(self, eye: Eye, entries: Sequence[Entry]) -> Eye:
        return eye


def _reviews(decisions: Iterable[Decision], entries: Sequence[Entry]) -> dict[str, Review]:
    return reviews_from(decisions, entries[0].eye_key(), [entry.digest for entry in entries])


@lru_cache(2)
def _read_all(files: tuple[tuple[Path, int], ...]) -> _Kept:
    """By digest and by fingerprint. Cached, since the server asks at each request."""
    kept: _Kept = defaultdict(list), defaultdict(list)
    for file, _ in files:
        exported = read_exported(file)
        for decision in exported.decisions:
            kept[0][decision.photograph].append(decision)
        for review in exported.old:
            kept[1][review.fingerprint].append(review)
    return dict(kept[0]), dict(kept[1])
