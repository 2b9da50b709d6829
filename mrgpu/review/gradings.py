"""Several graders' work on one eye: each kept apart, and what the tables make of them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from mrgpu.core.identity import Entry
from mrgpu.core.record import RunRecord
from mrgpu.eye.grading.grades import NOT_ASSESSED
from mrgpu.eye.results import Eye
from mrgpu.review.regrade import regrade, summary
from mrgpu.review.review import Review, joined

DISPUTED = "the graders disagree, and the more severe grading is given"

_SEVERITY = ("no_signs", "ungradable", "signs_found")
_NOBODY = Review("", {})


@dataclass(frozen=True)
class Gradings:
    """`eye` is what the tables show, and comes from the review that is `shown`.

    `reviews` and `own` have the work and the eye of each grader or adjudicator who has started.
    `settled` is the adjudicated eye, or that on which all who finished agree.
    `labels` holds the decisions that may be trained on: those that no grader contradicts.
    """

    eye: Eye
    shown: Review = _NOBODY
    labels: Review = _NOBODY
    reviews: Mapping[str, Review] = field(default_factory=dict)
    own: Mapping[str, Eye] = field(default_factory=dict)
    settled: Eye | None = None

    @property
    def states(self) -> dict[str, str]:
        """Of each who has started: "in_progress" or "finished"."""
        return {name: review.state for name, review in self.reviews.items()}

    @property
    def finished(self) -> dict[str, Eye]:
        """The eye as each grader finished it. Adjudicators are left out."""
        return {n: self.own[n] for n, r in self.reviews.items() if r.finished and not r.settles}


def combine(
    eye: Eye, entries: Sequence[Entry], reviews: Iterable[Review], record: RunRecord
) -> Gradings:
    """From the model's `eye`. Who worked last makes no difference."""
    started = {review.grader: review.fitted_to(entries) for review in reviews if review.is_started}
    if not started:
        return Gradings(eye)
    own = {n: regrade(eye, entries, r, record) for n, r in started.items() if not r.settles}
    done = [review for review in started.values() if review.finished]
    agreed = agreements([summary(own[review.grader]) for review in done if not review.settles])
    own |= {n: regrade(eye, entries, r, record, agreed) for n, r in started.items() if r.settles}
    rulings = [review for review in done if review.settles]
    state: Literal["partly", "disputed", "yes"]
    if deciding := rulings or done:
        shown = max(deciding, key=lambda review: _severity(own[review.grader]))
        graded, labels = own[shown.grader], joined(deciding)[0]
        differ = bool(disagreements([summary(own[review.grader]) for review in deciding]))
        state = "disputed" if differ else "yes" if rulings or len(done) == len(own) else "partly"
        if differ:
            graded = replace(graded, reason="; ".join(filter(None, (graded.reason, DISPUTED))))
    else:
        # Until a blind grader has finished, what they have not marked is not known to be absent.
        visible = [review for review in started.values() if not (review.is_blind or review.settles)]
        shown, differ = joined(visible)
        graded, labels = regrade(eye, entries, shown, record) if visible else eye, shown
        state = "disputed" if differ else "partly"
    graded = replace(graded, reviewed=True, review=state, graders=tuple(filter(None, started)))
    return Gradings(
        graded, shown, labels, started, own, graded if deciding and not differ else None
    )


def disagreements(summaries: Collection[Mapping[str, str]]) -> list[str]:
    """The names in a `summary` on which those who gave an answer differ."""
    return [name for name, answers in _answers(summaries).items() if len(answers) > 1]


def agreements(summaries: Collection[Mapping[str, str]]) -> dict[str, str]:
    """A grader who set every photograph aside has no grades, and so agrees with none."""
    return {
        name: min(given)
        for name, given in _answers(summaries).items()
        if len(given) == 1 and all(name in each for each in summaries)
    }


def _answers(summaries: Collection[Mapping[str, str]]) -> dict[str, set[str]]:
    names = dict.fromkeys(name for each in summaries for name in each)
    blank = {"", NOT_ASSESSED}
    return {name: {each.get(name, "") for each in summaries} - blank for name in names}


def _severity(eye: Eye) -> tuple[int, int, int]:
    levels = [grade.level + 1 for grade in eye.grades.values() if grade.level is not None]
    return _SEVERITY.index(eye.result), len(eye.signs), sum(levels)
