"""What one grader says about one eye now: the latest of their decisions on each subject."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mrgpu.core.identity import Entry
from mrgpu.review.decision import ADJUDICATOR, LANDMARKS, Decision, group_of
from mrgpu.review.outlines import carry_verdicts

Key = tuple[str, str]
"""A photograph's digest and a subject."""


@dataclass(frozen=True)
class Review:
    """`said` has no empty answers, and is in order of time.

    `finished` is the decision that ended the review, unless the grader has changed something since,
    or the eye has gained or lost a photograph.
    """

    grader: str
    said: Mapping[Key, Decision]
    finished: Decision | None = None

    @property
    def is_blind(self) -> bool:
        return any(each.blind for each in (*self.said.values(), self.finished) if each)

    @property
    def is_started(self) -> bool:
        return bool(self.finished) or any(d.answer != "undecided" for d in self.said.values())

    @property
    def state(self) -> str:
        return "finished" if self.finished else "in_progress" if self.is_started else "not_started"

    @property
    def settles(self) -> bool:
        return self.grader.endswith(ADJUDICATOR)

    def on(self, topic: str, photograph: str | None = None) -> Iterator[Decision]:
        """Its decisions of one `Decision.topic`, on one photograph or on all."""
        for each in self.said.values():
            if each.topic == topic and photograph in (None, each.photograph):
                yield each

    def answer(self, photograph: str, subject: str) -> str:
        decision = self.said.get((photograph, subject))
        return decision.answer if decision else ""

    def fitted_to(self, entries: Iterable[Entry]) -> "Review":
        """With its verdicts on these entries' lesions, whatever model it was made on."""
        said = [each for each in self.said.values() if each.topic != "lesion"]
        for digest, finding in {entry.digest: entry.finding for entry in entries}.items():
            said += carry_verdicts(list(self.on("lesion", digest)), finding)
        return replace(self, said=_by_key(said))


def reviews_from(
    decisions: Iterable[Decision], key: str, digests: Sequence[str]
) -> dict[str, Review]:
    """By grader, from all decisions ever made on the photographs of the eye with this key.

    What was said about an eye follows its photographs to a corrected patient ID only if all move.
    """
    group = group_of(digests)
    own: dict[str, list[Decision]] = defaultdict(list)
    for each in decisions:
        is_tied = each.is_about_eye or each.topic == "stranger"
        if not is_tied or each.eye == key or (each.is_about_eye and each.group == group):
            own[each.grader].append(each)
    reviews = (_review(grader, own[grader], group) for grader in sorted(own))
    return {review.grader: review for review in reviews}


def joined(reviews: Sequence[Review]) -> tuple[Review, bool]:
    """Several graders' work as one, and whether they differ. Where they do, nothing is decided."""
    given: dict[Key, list[Decision]] = defaultdict(list)
    for review in reviews:
        for key, each in review.said.items():
            given[key].append(each)
    said, differ = [], False
    for own in given.values():
        decided = [each for each in own if each.answer != "undecided"] or own
        if len({(each.answer, each.outline) for each in decided}) == 1:
            said.append(decided[0])
            continue
        # Two people never click the very same pixel, so landmarks alone are no dispute.
        differ |= own[0].subject not in LANDMARKS
        said += [replace(own[0], answer="undecided")] * (own[0].topic == "lesion")
    return Review(", ".join(review.grader for review in reviews), _by_key(said)), differ


def _review(grader: str, decisions: Sequence[Decision], group: str) -> Review:
    latest = _by_key(decisions).values()
    last = max(each.time for each in latest)
    ends = [d for d in latest if d.topic == "finished" and d.time == last and d.group == group]
    said = (each for each in latest if each.answer and each.topic != "finished")
    return Review(grader, _by_key(said), ends[0] if ends and ends[0].answer else None)


def _by_key(decisions: Iterable[Decision]) -> dict[Key, Decision]:
    latest = {(d.photograph, d.subject): d for d in sorted(decisions, key=lambda d: d.time)}
    return dict(sorted(latest.items(), key=lambda item: item[1].time))
