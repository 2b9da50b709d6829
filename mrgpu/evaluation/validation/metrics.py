"""From cases with their reference to the contents of metrics.json."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from mrgpu.evaluation import curves
from mrgpu.evaluation.bootstrap import Figures, figures
from mrgpu.evaluation.plan import Plan
from mrgpu.evaluation.validation.accuracy import (
    Resampler,
    Scored,
    accuracy,
    agreement,
    estimates,
    score,
)
from mrgpu.evaluation.validation.cases import REFERENCE, Case, Cases
from mrgpu.evaluation.validation.questions import MR, Question, questions
from mrgpu.evaluation.validation.subgroups import UNKNOWN, divide

_ROC_POINTS = 200


class Analysis:
    """Figures by level, then by question. A question that nobody answered is left out."""

    def __init__(self, cases: Cases, plan: Plan) -> None:
        self._plan, self._assessed = plan, cases.assessed
        self._levels = {
            level: [case for case in own if any(case.graders.values())]
            for level, own in cases.by_level().items()
        }
        labelled = [case for own in self._levels.values() for case in own]
        self._resampler = Resampler(labelled, plan.seed)
        answered = {name for case in labelled for own in case.graders.values() for name in own}
        self._questions = [each for name, each in questions().items() if name in answered]
        self._graders = sorted({name for case in labelled for name in case.graders} - {REFERENCE})

    def overall(self) -> Figures:
        return {
            level: {
                question.name: accuracy(scored, question, self._plan) | {"roc": _roc(scored)}
                for question, scored in self._scored(cases, REFERENCE)
            }
            for level, cases in self._levels.items()
        }

    def graders(self) -> Figures:
        """The model against each grader, and each grader against each later one."""
        return {
            level: {
                "model": {name: self._accuracy(cases, name) for name in self._graders},
                "between": [
                    {"graders": list(pair), "questions": dict(self._between(cases, *pair))}
                    for pair in combinations(self._graders, 2)
                ],
            }
            for level, cases in self._levels.items()
            if self._graders
        }

    def subgroups(self, column: str) -> Figures:
        return {
            level: {name: self._accuracy(own) for name, own in divide(cases, column).items()}
            for level, cases in self._levels.items()
        }

    def count_groups(self, column: str) -> int:
        return max(len(divide(cases, column).keys() - {UNKNOWN}) for cases in self._levels.values())

    def comparison(self, other: Cases) -> Figures:
        """This run less the `other`, on the cases that are in both."""
        out: Figures = {}
        for level, cases in self._levels.items():
            twins = {case.key: case for case in other.by_level()[level]}
            pairs = [(case, twins[case.key]) for case in cases if case.key in twins]
            out[level] = {
                question.name: self._paired(own, question)
                for question in self._for_model(self._assessed & other.assessed)
                if (own := [pair for pair in pairs if question.name in pair[0].truth])
            }
        return out

    def _for_model(self, assessed: Collection[str]) -> list[Question]:
        # With no gradable photograph at all, every sign was missed.
        return [q for q in self._questions if q.name == MR or q.sign in assessed or not assessed]

    def _scored(self, cases: Sequence[Case], grader: str) -> Iterator[tuple[Question, Scored]]:
        for question in self._for_model(self._assessed):
            if own := [case for case in cases if question.name in case.graders.get(grader, ())]:
                levels = [case.graders[grader][question.name] for case in own]
                yield question, score(self._resampler, own, levels, question, self._plan)

    def _accuracy(self, cases: Sequence[Case], grader: str = REFERENCE) -> Figures:
        return {q.name: accuracy(s, q, self._plan) for q, s in self._scored(cases, grader)}

    def _between(self, cases: Sequence[Case], *pair: str) -> Iterator[tuple[str, Figures]]:
        for question in self._questions:
            name, size = question.name, len(question.categories)
            if own := [c for c in cases if all(name in c.graders.get(g, ()) for g in pair)]:
                cells = [(c.graders[pair[0]][name], c.graders[pair[1]][name]) for c in own]
                yield name, agreement(self._resampler.table(own, cells, (size, size)), question)

    def _paired(self, pairs: Sequence[tuple[Case, Case]], question: Question) -> Figures:
        name = question.name

        def compare(pairs: Sequence[tuple[Case, Case]], as_misses: bool) -> Figures:
            levels = [case.truth[name] for case, _ in pairs]
            sides = [case for case, _ in pairs], [case.with_model_of(twin) for case, twin in pairs]
            this, other = (
                estimates(score(self._resampler, own, levels, question, self._plan), as_misses)
                for own in sides
            )
            differences = {key: this[key] - other[key] for key in this}
            return {"cases": len(pairs)} | {
                side: figures(**values)
                for side, values in (("this", this), ("other", other), ("difference", differences))
            }

        graded = [pair for pair in pairs if all(name in case.answers for case in pair)]
        right = Counter(
            tuple(bool(case.answers[name]) == bool(pair[0].truth[name]) for case in pair)
            for pair in graded
        )
        return compare(graded, False) | {
            "only_this_right": right[True, False],
            "only_other_right": right[False, True],
            "ungradable_as_misses": compare(pairs, True),
        }


def flow(cases: Cases, files: Mapping[str, int]) -> Figures:
    """How many there were of each level, and why some are not in the figures of the disease."""
    found = len(cases.photographs) + files["passed_over"] + files["copies"]
    out: Figures = {"files": {"found": found, **files}}
    for level, own in cases.by_level().items():
        labelled = [case for case in own if MR in case.truth]
        answered = len(labelled) + sum(map(_is_disputed, own))
        analyzed = [case for case in labelled if MR in case.answers]
        errors = sum(case.status == "error" for case in labelled)
        out[level] = {
            "screened": len(own),
            "no_label": len(own) - answered,
            "graders_disagree": answered - len(labelled),
            "labelled": len(labelled),
            "unreadable": errors,
            "ungradable": len(labelled) - len(analyzed) - errors,
            "analyzed": len(analyzed),
            "analyzed_positive": sum(case.truth[MR] for case in analyzed),
            "analyzed_patients": len({case.patient for case in analyzed} - {""}),
        }
    out["eyes"]["no_patient"] = sum(not eye.patient for eye in cases.eyes)
    return out


def _is_disputed(case: Case) -> bool:
    return MR not in case.truth and len({own[MR] for own in case.graders.values() if MR in own}) > 1


def _roc(scored: Scored) -> list[list[float]]:
    """Pairs of false-positive rate and sensitivity, thinned to about `_ROC_POINTS`."""
    points = np.column_stack(curves.roc(scored.histogram))
    if not np.isfinite(points).all():
        return []
    steps = np.ceil(points.sum(axis=1) * _ROC_POINTS / 2)
    last = len(steps) - 1 - np.unique(steps[::-1], return_index=True)[1]
    return list(points[last].round(4).tolist())
