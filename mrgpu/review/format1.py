"""Decisions as release 0.1.0 stored them, and their conversion.

They name lesions by their place in a finding, so only the run that they were made in can read them.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from mrgpu.core.finding import Outline
from mrgpu.core.identity import Entry
from mrgpu.core.signs import SIGNS
from mrgpu.eye.results import Eye, Point
from mrgpu.eye.warp import Warp
from mrgpu.review.decision import Decision, check_points, group_of, subject_of
from mrgpu.review.outlines import shape_of

FORMAT = "mrgpu decisions 1"


@dataclass(frozen=True)
class Mark:
    """A lesion that a grader outlined."""

    kind: str
    trait: str
    outline: Outline


@dataclass(frozen=True)
class OldReview:
    """All that a grader had said about the photograph with that `fingerprint`, when last `changed`.

    `accepted` and `rejected` index its finding's lesions. `complete` are the signs for which all of
    it was searched. Points are in the frame that `warp` takes its pixels to.
    """

    fingerprint: str
    path: str
    warp: Warp
    grader: str
    changed: datetime
    accepted: tuple[int, ...]
    rejected: tuple[int, ...]
    added: tuple[Mark, ...]
    disc: Point | None
    fovea: Point | None
    complete: tuple[str, ...]

    def check(self) -> None:
        """Raises `ValueError` if no page could have made this."""
        if self.changed.tzinfo is None:
            raise ValueError("a time has no zone")
        if set(self.accepted) & set(self.rejected):
            raise ValueError("a lesion is both accepted and rejected")
        if any(mark.kind not in SIGNS or len(mark.outline) < 3 for mark in self.added):
            raise ValueError("an added lesion is of no known kind, or has no outline")
        corners = [corner for mark in self.added for corner in mark.outline]
        check_points(filter(None, (self.disc, self.fovea, *corners)), self.warp)

    def misfit(self, entry: Entry) -> str:
        """Why it cannot be about the entry that has its fingerprint. Empty if it can."""
        if not {*self.accepted, *self.rejected} <= set(range(len(entry.finding.lesions))):
            return "does not have the lesions that were decided on"
        signs = {*self.complete, *(mark.kind for mark in self.added)}
        if others := sorted(signs - entry.finding.scores.keys()):
            return f"was not assessed for {others[0]}"
        return ""


def fingerprint(entry: Entry) -> str:
    """Changes with the photograph's bytes, and with the lesions that a review refers to."""
    lesions = [(each.kind, round(each.x), round(each.y)) for each in entry.finding.lesions]
    return hashlib.sha256(f"{entry.digest}{lesions}".encode()).hexdigest()


def convert(
    reviews: Mapping[str, Sequence[OldReview]], eye: Eye, entries: Sequence[Entry]
) -> list[Decision]:
    """The decisions on the model's `eye` among `reviews`, which are listed by fingerprint."""
    found = [(r, e) for e in entries for r in reviews.get(fingerprint(e), ()) if not r.misfit(e)]
    # 0.1.0 often lost the grader's name.
    names = {review.grader for review, _ in found} - {""}
    unnamed = names.pop() if len(names) == 1 else ""
    where = entries[0].eye_key(), group_of(entry.digest for entry in entries)
    decisions: list[Decision] = []
    standing: dict[tuple[str, str], dict[str, Decision]] = {}
    for review, entry in sorted(found, key=lambda pair: pair[0].changed):
        grader = review.grader or unnamed
        blank = Decision(entry.digest, "", "", grader, review.changed, review.path, *where)
        said = {each.subject: each for each in _decisions(review, entry, blank)}
        dropped = standing.get((grader, entry.digest), {}).keys() - said.keys()
        decisions += [*said.values(), *(replace(blank, subject=each) for each in dropped)]
        standing[grader, entry.digest] = said
    for grader in {grader for grader, _ in standing}:
        own = [standing.get((grader, entry.digest), {}) for entry in entries]
        if _is_finished(own, eye, entries):
            last = max(each.time for each in decisions if each.grader == grader)
            decisions += [
                Decision(e.digest, "finished", "yes", grader, last, e.finding.path, *where)
                for e in entries
                if e.digest
            ]
    return decisions


def _decisions(review: OldReview, entry: Entry, blank: Decision) -> Iterator[Decision]:
    verdicts = dict.fromkeys(review.accepted, "accepted")
    verdicts |= dict.fromkeys(review.rejected, "rejected")
    for index, lesion in enumerate(entry.finding.lesions):
        if index in verdicts or lesion.kind in review.complete:
            answer = verdicts.get(index, "undecided")
            yield replace(blank, subject=subject_of(lesion), answer=answer, **shape_of(lesion))
    drawn = replace(blank, warp=review.warp)
    for mark in review.added:
        subject = "drawn " + hashlib.sha256(repr(mark).encode()).hexdigest()[:12]
        yield replace(drawn, subject=subject, answer="accepted", **vars(mark)).in_frame(Warp())
    for name, point in (("disc", review.disc), ("fovea", review.fovea)):
        if point:
            yield replace(drawn, subject=name, answer="yes", outline=(point,)).in_frame(Warp())
    for sign in review.complete:
        yield replace(blank, subject=f"complete {sign}", answer="yes")


def _is_finished(
    said: Sequence[Mapping[str, Decision]], eye: Eye, entries: Sequence[Entry]
) -> bool:
    """0.1.0 had no button for it: every counted lesion is decided, or every sign was searched."""

    def is_decided(number: int, index: int) -> bool:
        decision = said[number].get(subject_of(entries[number].finding.lesions[index]))
        return decision is not None and decision.answer != "undecided"

    if lesions := [lesion for chart in eye.charts for lesion in chart.lesions]:
        return all(any(is_decided(*seen) for seen in lesion.sightings) for lesion in lesions)
    searched = {f"complete {sign}" for sign in eye.assessed if SIGNS[sign].outlined}
    fields = [field for chart in eye.charts for field in chart.fields]
    return bool(fields) and all(searched <= said[field.photograph].keys() for field in fields)
