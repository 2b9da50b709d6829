"""From what was stated about some cases to each grader's answers, and the reference, for all."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from mrgpu.core.signs import SIGNS
from mrgpu.evaluation.validation.cases import REFERENCE, Case, Cases
from mrgpu.evaluation.validation.questions import MR, Answers, Implications, questions
from mrgpu.results.rows import shared_cells


def settle(cases: Cases, asked: Collection[str], by_reviews: bool) -> None:
    """Answers go up from photographs to eyes and patients, and down from an eye to its photographs.

    They never go down from a patient, whose other eye may be clear. What was `asked` in the
    `graders` of the cases is completed by what it implies. The run's finished reviews join them,
    and have a say in the reference only `by_reviews`.
    """
    implications = Implications(asked)
    tops = {name: len(question.categories) - 1 for name, question in questions().items()}
    onlookers: set[str] = set()
    for eye, said in cases.reviews.items():
        if not by_reviews:
            said = {f"{name} (review)": own for name, own in said.items() if name != REFERENCE}
            onlookers.update(said)
        eye.graders.update(said)
    for level in cases.by_level().values():
        for case in level:
            case.groups = shared_cells(part.groups for part in case.parts) | case.groups
            names = {name for each in (case, *case.parts) for name in each.graders}
            stated = {n: _worst(case, n, tops) | case.graders.get(n, {}) for n in names}
            final = stated.pop(REFERENCE, {})
            case.graders = {name: implications.complete(own) for name, own in stated.items()}
            if names:
                # Graders who differ on a grade may still agree that the sign is there.
                agreed = _majority(own for n, own in case.graders.items() if n not in onlookers)
                direct = {name: level for name, level in agreed.items() if name in asked}
                case.graders[REFERENCE] = agreed | implications.complete(direct | final)
    for eye in cases.eyes:
        _hand_down(eye)


def _worst(case: Case, grader: str, tops: Mapping[str, int]) -> Answers:
    """The worst of the parts. An unlabelled one may be worse, unless it is a failed photograph."""
    parts = [part.graders.get(grader, {}) for part in case.parts]
    needed = [own for p, own in zip(case.parts, parts, strict=True) if p.parts or p.status == "ok"]
    worst = {name: max(own.get(name, 0) for own in parts) for own in parts for name in own}
    return {
        name: level
        for name, level in worst.items()
        if level == tops[name] or all(name in own for own in needed)
    }


def _majority(graders: Iterable[Answers]) -> Answers:
    """What more than half of those who answered say."""
    votes = Counter(answer for own in graders for answer in own.items())
    voters = Counter(name for name, _ in votes.elements())
    return {name: level for (name, level), count in votes.items() if 2 * count > voters[name]}


def _hand_down(eye: Case) -> None:
    for grader, answers in eye.graders.items():
        own = {name for part in eye.parts for name in part.graders.get(grader, ())}
        handed = {name: answers[name] for name in (MR, *SIGNS) if name in answers.keys() - own}
        for part in eye.parts:
            part.graders.setdefault(grader, {}).update(handed)
