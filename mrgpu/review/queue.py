"""Where each grader stands with each eye of a run, and which eye comes next."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from threading import Lock

from mrgpu.archive.ledger.members import EyeSummary
from mrgpu.archive.reader import Graded, Run
from mrgpu.report.wording import RESULT_NAMES
from mrgpu.review.decision import ADJUDICATOR
from mrgpu.review.decisions import Decisions
from mrgpu.review.gradings import Gradings, disagreements
from mrgpu.review.regrade import lesions_left, summary
from mrgpu.review.review import reviews_from


@dataclass(frozen=True)
class Standing:
    """The work on one eye. `states` are by grader, and `summaries` of those who have finished.

    `result` and `left` are of the queue's own grader, once started.
    """

    states: Mapping[str, str] = field(default_factory=dict)
    summaries: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    result: str = ""
    left: int = 0

    @property
    def names(self) -> list[str]:
        """What they disagree on."""
        return disagreements(self.summaries.values())

    @property
    def settled_by(self) -> list[str]:
        """Empty if adjudicators disagree in turn."""
        rulings = {n: each for n, each in self.summaries.items() if n.endswith(ADJUDICATOR)}
        return [] if disagreements(rulings.values()) else list(rulings)

    @property
    def is_unsettled(self) -> bool:
        return bool(self.summaries and self.names) and not self.settled_by

    def state_of(self, grader: str) -> str:
        return self.states.get(grader, "not_started")


Place = tuple[EyeSummary, Standing]
_UNTOUCHED = Standing()


class Queue:
    """One grader's. It remembers what has not changed, so that a large run answers at once."""

    def __init__(self, grader: str, blind: bool) -> None:
        self._grader, self._blind = grader, blind
        self._lock = Lock()
        self._version: object = None
        self._eyes: list[EyeSummary] = []
        self._known: dict[tuple[object, ...], Standing] = {}

    def places(self, run: Run, decisions: Decisions) -> list[Place]:
        """The eyes that can be graded: the most suspicious first, or if blind, by patient."""
        with self._lock:
            version = run.generation, run.record.thresholds, sum(map(len, decisions.old.values()))
            if version != self._version:
                eyes = [eye for eye in run.index() if any(eye.digests)]
                self._eyes = eyes if self._blind else sorted(eyes, key=_suspicion)
                self._version, self._known = version, {}
            counts = decisions.counts()
            old = {review.path for own in decisions.old.values() for review in own}
            places = []
            for eye in self._eyes:
                is_old = not old.isdisjoint(eye.paths)
                if not is_old and counts.keys().isdisjoint(eye.digests):
                    places.append((eye, _UNTOUCHED))
                    continue
                stamp = (eye.key, *map(counts.get, eye.digests))
                if stamp not in self._known:
                    self._known[stamp] = self._standing(run, decisions, eye, is_old)
                places.append((eye, self._known[stamp]))
            return places

    def _standing(self, run: Run, decisions: Decisions, eye: EyeSummary, is_old: bool) -> Standing:
        """A finished review has recorded its grades, so most eyes need not be graded again."""

        @cache
        def in_full() -> tuple[Graded, Gradings]:
            graded = run.eye(eye.key)
            assert graded, "the index lists it"
            return graded, decisions.gradings(graded.unreviewed, graded.entries)

        found = reviews_from(decisions.on(eye.digests), eye.key, eye.digests)
        reviews = in_full()[1].reviews if is_old else found
        states = {name: review.state for name, review in reviews.items() if review.is_started}
        summaries = {
            name: review.finished.grades or summary(in_full()[1].own[name])
            for name, review in reviews.items()
            if review.finished
        }
        if self._blind or states.get(self._grader) != "in_progress":
            return Standing(states, summaries, summaries.get(self._grader, {}).get("result", ""))
        graded, gradings = in_full()
        own = gradings.own[self._grader]
        left = lesions_left(own, graded.entries, gradings.reviews[self._grader])
        return Standing(states, summaries, own.result, left)


def tallies(places: Sequence[Place], grader: str) -> dict[str, Counter[str]]:
    """How many eyes each grader has in each state. `grader` is among them even with no work."""
    counts: dict[str, Counter[str]] = defaultdict(Counter, {grader: Counter()})
    for _, standing in places:
        for name, state in standing.states.items():
            if not name.endswith(ADJUDICATOR):
                counts[name][state] += 1
    for own in counts.values():
        own["not_started"] = len(places) - own.total()
    return dict(counts)


def after(places: Sequence[Place], key: str) -> Iterator[Place]:
    """From the eye that follows the one with this key, going round."""
    start = next((number + 1 for number, (eye, _) in enumerate(places) if eye.key == key), 0)
    yield from places[start:]
    yield from places[:start]


def _suspicion(eye: EyeSummary) -> tuple[int, float]:
    return list(RESULT_NAMES).index(eye.result), -(eye.mr_score or 0)
