"""One grader's pages of a run, and the saving of their decisions. Knows nothing of HTTP."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from mrgpu.archive.eyes import NOT_REGISTERED
from mrgpu.archive.files import stamp_of
from mrgpu.archive.reader import Graded, Run
from mrgpu.core.files import digest_of
from mrgpu.core.identity import Entry
from mrgpu.eye.grading.grades import SCALES
from mrgpu.eye.shapes import depth
from mrgpu.report.case import Case, Stop, page_values, said_data
from mrgpu.report.html import render_html
from mrgpu.report.views import Comparison, draw
from mrgpu.review.decision import ADJUDICATOR, Decision
from mrgpu.review.decisions import Decisions
from mrgpu.review.gradings import Gradings, agreements
from mrgpu.review.queue import Place, Standing, tallies
from mrgpu.review.regrade import regrade, summary, without_findings
from mrgpu.review.review import Review

_COLUMNS = {"name": "Patient or photograph", "eye": "Eye", "visit": "Visit", "state": "Your state"}
_UNBLINDED = {
    "result": "Result",
    "score": "Model's score",
    "left": "Lesions left",
    "others": "Others",
}
_UPDATING = "the comparison is not up to date with the reviews yet: load this page again later"
_EDGE = 2  # pixels by which a point may miss its field, after rounding and warping


@dataclass(frozen=True)
class Served:
    """Who grades, and how. `query` ends every link, and holds the server's token."""

    person: str
    blind: bool
    query: str
    settling: bool = False

    @property
    def grader(self) -> str:
        return self.person + ADJUDICATOR * self.settling


class Desk:
    """`run` must give its eyes unreviewed. A blind desk passes on nothing of the model's findings,
    and nothing of other graders."""

    def __init__(self, run: Run, served: Served) -> None:
        self.run, self.served = run, served
        self.decisions = Decisions(run.out, run.record)

    def queue_page(self, places: Sequence[Place]) -> bytes:
        grader, blind = self.served.grader, self.served.blind
        columns = _COLUMNS if blind else _COLUMNS | _UNBLINDED
        counts = tallies(places, grader)
        return self._render(
            "queue.html",
            columns=columns,
            fields=["key", "paths", *columns],
            rows=map(self._row, places),
            pages=None,
            tallies={grader: counts[grader]} if blind else counts,
            unsettled=sum(standing.is_unsettled for _, standing in places),
        )

    def disagreements_page(self, places: Sequence[Place]) -> bytes:
        disputes = [(eye, standing) for eye, standing in places if standing.names]
        disputes.sort(key=lambda place: not place[1].is_unsettled)
        return self._render("disagreements.html", disputes=disputes)

    def eye_page(self, graded: Graded) -> bytes:
        case, others, timeline = self._case(graded)
        gone = _gone(case.entries)
        earlier = case.comparison.earlier if case.comparison else ()
        pictures = case.pictures(gone, not gone and not _gone(earlier))
        addresses = {p.name: f"{graded.key}/{p.name}.jpg{self.served.query}" for p in pictures}
        values = page_values(case, pictures, addresses, gone)
        done = (name for name, state in others.states.items() if state == "finished")
        dispute = Standing(others.states, {name: summary(others.own[name]) for name in done})
        values["data"]["grader"] = self.served.grader
        if self.served.settling:
            values["data"] |= _choices(others, case)
        states = {n: state for n, state in others.states.items() if n != self.served.grader}
        return self._render("eye.html", timeline=timeline, others=states, dispute=dispute, **values)

    def picture(self, graded: Graded, name: str, corners: bool) -> bytes:
        """JPEG, or empty if the eye has no such picture to show."""
        eye, entries = graded.unreviewed, graded.entries
        is_visit = name in ("before", "after")
        case = self._case(graded)[0] if is_visit else Case(eye, eye, entries, Review("", {}))
        named = (each for each in case.pictures(_gone(entries), is_visit) if each.name == name)
        return next((draw(picture, corners=corners) for picture in named), b"")

    def save(self, batch: Sequence[Decision], graded: Graded | None) -> None:
        """Raises `ValueError` for a landmark outside its photograph.

        Decisions are kept even if their eye is gone, since they belong to its photographs.
        """
        for entry in graded.entries if graded else ():
            _check_landmarks(batch, entry)
        # Later than all that they build on, even if this clock is behind.
        earlier = self.decisions.on({each.photograph for each in batch})
        if graded:
            earlier += self.decisions.history(graded.unreviewed, graded.entries)
        now = max([datetime.now(UTC), *(each.time + timedelta(milliseconds=1) for each in earlier)])
        grader, blind = self.served.grader, self.served.blind
        if any(each.topic in ("finished", "complete") for each in batch):
            # These list the undecided lesions, and another tab may have decided some since.
            own = sorted((each for each in earlier if each.grader == grader), key=lambda d: d.time)
            answers = {(each.photograph, each.subject): each.answer for each in own}
            batch = [
                each
                for each in batch
                if each.answer != "undecided" or not answers.get((each.photograph, each.subject))
            ]
        latest = {(each.photograph, each.subject): each for each in batch}.values()
        new = [
            replace(d, grader=grader, time=now, blind=blind or d.blind, grades={}) for d in latest
        ]
        if graded:
            new = self.decisions.with_grades(new, graded.unreviewed, graded.entries)
        self.decisions.store.add(new)

    def _case(self, graded: Graded) -> tuple[Case, Gradings, list[Stop]]:
        """The eye as this grader has it, what all have made of it, and its patient's timeline."""
        served, record = self.served, self.run.record
        model, entries = graded.unreviewed, graded.entries
        review = self.decisions.reviews(model, entries).get(
            served.grader, Review(served.grader, {})
        )
        fellows = self.run.patient(model.patient) or [graded]
        links = [f"{each.key}.html{served.query}" for each in fellows]
        if served.blind:
            model, entries = without_findings(model, entries, record)
            others, comparison = Gradings(model), None
            timeline = [
                Stop(each.key, each.eye.eye, each.eye.visit, link)
                for each, link in zip(fellows, links, strict=True)
            ]
        else:
            work = {f.key: self.decisions.gradings(f.unreviewed, f.entries) for f in fellows}
            fellows = [replace(each, eye=work[each.key].eye) for each in fellows]
            others = work[graded.key]
            comparison = self._comparison(fellows, others)
            timeline = [Stop.of(f.eye, f.entries, to) for f, to in zip(fellows, links, strict=True)]
        review = review.fitted_to(entries)
        agreed = agreements(list(map(summary, others.finished.values()))) if served.settling else {}
        eye = (
            regrade(model, entries, review, record, agreed)
            if review.is_started or agreed
            else model
        )
        if not served.blind:
            timeline = [Stop.of(eye, entries, "") if s.key == graded.key else s for s in timeline]
        return Case(eye, model, entries, review, comparison), others, timeline

    def _comparison(self, fellows: Sequence[Graded], own: Gradings) -> Comparison | None:
        for each in self.run.comparisons(fellows):
            change = each.change
            if (change.eye, change.visit_after) == (own.eye.eye, own.eye.visit):
                reason = _UPDATING if change.reason == NOT_REGISTERED else change.reason
                return replace(each, change=replace(change, reason=reason))
        return None

    def _row(self, place: Place) -> tuple[Any, ...]:
        eye, standing = place
        grader = self.served.grader
        name, state = eye.patient or eye.paths[0], standing.state_of(grader)
        row = (eye.key, eye.paths, name, eye.eye, eye.visit, state)
        if self.served.blind:
            return row
        others = (f"{n}: {s.replace('_', ' ')}" for n, s in standing.states.items() if n != grader)
        left = standing.left if grader in standing.states else eye.lesions
        score = eye.mr_score and round(eye.mr_score, 6)
        return (*row, standing.result or eye.result, score, left, "; ".join(others))

    def _render(self, template: str, **values: Any) -> bytes:
        return render_html(template, run=self.run.record, served=self.served, **values)


def _choices(others: Gradings, case: Case) -> dict[str, Any]:
    """For an adjudicator: the grades in dispute, and each grader's work, to be taken over."""
    summaries = {name: summary(eye) for name, eye in others.finished.items()}
    disputed = [name for name in Standing({}, summaries).names if name in SCALES]
    agreed = agreements(summaries.values())

    def answers(grader: str) -> Iterator[tuple[str, str]]:
        own, unagreed = summaries[grader], (name for name in SCALES if name not in agreed)
        return ((n, own[n]) for n in unagreed if own.get(n) in SCALES[n].categories)

    return {
        # Where a grader could not see, to leave the grade unentered is an answer too.
        "disputed": [n for n in disputed if all(n in dict(answers(g)) for g in summaries)],
        "graders": {
            name: {
                "said": said_data(others.reviews[name], case),
                "grades": dict(answers(name)),
                "blind": others.reviews[name].is_blind,
            }
            for name in summaries
        },
    }


def _check_landmarks(batch: Iterable[Decision], entry: Entry) -> None:
    for each in batch:
        if each.photograph == entry.digest and each.answer and each.subject in ("disc", "fovea"):
            field = entry.finding.field_outline
            if not field or depth(field, *each.outline[0]) < -_EDGE:
                raise ValueError(f"the {each.subject} is outside the photograph")


def _gone(entries: Sequence[Entry]) -> set[int]:
    """The numbers of the photographs that are no longer as they were screened."""
    known = ((number, entry) for number, entry in enumerate(entries) if entry.digest)
    return {n for n, e in known if _digest(e.file, stamp_of(e.file)) != e.digest}


@lru_cache(4096)
def _digest(file: Path, stamp: object) -> str:
    try:
        return digest_of(file)
    except OSError:
        return ""
