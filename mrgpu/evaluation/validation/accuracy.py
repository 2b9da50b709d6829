"""Figures of answers against answers, each with an interval from resampling patients."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mrgpu.evaluation import curves
from mrgpu.evaluation.agreement import exact_agreement, weighted_kappa
from mrgpu.evaluation.bootstrap import Figures, figures, patient_draws, share_of
from mrgpu.evaluation.curves import Floats, ratio
from mrgpu.evaluation.decisions import predictive_values
from mrgpu.evaluation.plan import Plan
from mrgpu.evaluation.validation.cases import Case
from mrgpu.evaluation.validation.questions import MR, Question

_AT_ONCE = 2_000_000  # weights, so that memory does not grow with resamples times cases
_Share = tuple[Floats, Floats]
"""A count and what it is out of: as seen, then in each resample."""


class Resampler:
    """The same draws of patients for every figure, so that differences are paired."""

    def __init__(self, cases: Iterable[Case], seed: int) -> None:
        self._number = {name: n for n, name in enumerate(sorted({c.cluster for c in cases}))}
        self._draws = patient_draws(len(self._number), seed)

    def compute(self, cases: Sequence[Case], statistic: Callable[[Floats], Floats]) -> Floats:
        """`statistic` takes weights (rows, cases). Row 0 of the result is the sample as seen."""
        columns = np.array([self._number[case.cluster] for case in cases], np.intp)
        rows = max(1, _AT_ONCE // max(1, len(cases)))
        blocks = (self._draws[start : start + rows] for start in range(0, len(self._draws), rows))
        return np.concatenate([statistic(block[:, columns].astype(float)) for block in blocks])

    def table(
        self, cases: Sequence[Case], cells: Sequence[tuple[int, int]], shape: tuple[int, int]
    ) -> Floats:
        """(1 + resamples, *shape): the count of the cases in each cell."""
        marks = np.zeros((len(cases), *shape))
        marks[np.arange(len(cases)), *np.array(cells, np.intp).reshape(-1, 2).T] = 1
        return self.compute(cases, lambda weights: np.tensordot(weights, marks, 1))


@dataclass(frozen=True)
class Scored:
    """The model's answers to a question, for cases whose true levels are known.

    `table` (1 + resamples, true level, model's level) has a last column for the ungradable.
    `ranking` (1 + resamples, 3) has the AUC, and the two readings of the ROC curve.
    `histogram` is that of the scores as seen, as in `curves`.
    """

    table: Floats
    ranking: Floats
    histogram: Floats

    @property
    def graded(self) -> Floats:
        return self.table[..., :-1]

    def shares(self, as_misses: bool = False) -> dict[str, _Share]:
        """Any level above the lowest is positive."""
        counted = self.table if as_misses else self.graded
        return {
            "sensitivity": (self.graded[:, 1:, 1:].sum((1, 2)), counted[:, 1:].sum((1, 2))),
            "specificity": (self.graded[:, 0, 0], counted[:, 0].sum(1)),
        }

    def auc(self, as_misses: bool = False) -> Floats:
        """An ungradable case is on the wrong side of every pair that it is in."""
        if not as_misses:
            return self.ranking[:, 0]
        graded, every = ([of for _, of in self.shares(way).values()] for way in (False, True))
        right = np.nan_to_num(self.ranking[:, 0]) * graded[0] * graded[1]
        return ratio(right, every[0] * every[1])


def score(
    resampler: Resampler,
    cases: Sequence[Case],
    levels: Sequence[int],
    question: Question,
    plan: Plan,
) -> Scored:
    name, size = question.name, len(question.categories)
    cells = [(true, case.answers.get(name, size)) for case, true in zip(cases, levels, strict=True)]
    graded = [case for case in cases if name in case.answers]
    scores = np.array([case.scores.get(name, 0.0) for case in graded])
    positive = np.array([true > 0 for true, said in cells if said < size], bool)

    def rank(weights: Floats) -> Floats:
        histogram = curves.ranked(scores, positive, weights)
        return np.column_stack(
            [
                curves.auc(histogram),
                curves.sensitivity_at(histogram, plan.specificity),
                curves.specificity_at(histogram, plan.sensitivity),
            ]
        )

    return Scored(
        resampler.table(cases, cells, (size, size + 1)),
        resampler.compute(graded, rank),
        curves.ranked(scores, positive, np.ones((1, len(graded))))[0],
    )


def accuracy(scored: Scored, question: Question, plan: Plan) -> Figures:
    """The ungradable are left out, except under `ungradable_as_misses`."""
    seen = scored.table[0].astype(int)
    out: Figures = {"labelled": int(seen.sum()), "ungradable": int(seen[:, -1].sum())}
    out |= _shares(scored.shares()) | figures(
        auc=scored.auc(),
        sensitivity_at_specificity=scored.ranking[:, 1],
        specificity_at_sensitivity=scored.ranking[:, 2],
    )
    out |= agreement(scored.graded, question)
    out["ungradable_by_category"] = seen[:, -1].tolist()
    out["ungradable_as_misses"] = _shares(scored.shares(True)) | figures(auc=scored.auc(True))
    if question.name == MR:  # The prevalence of a single sign is unknown.
        test = [ratio(*share) for share in scored.shares().values()]
        ppv, npv = predictive_values(test[0], test[1], plan.prevalence)
        out |= figures(ppv=ppv, npv=npv)
    return out


def agreement(table: Floats, question: Question) -> Figures:
    """From a square table for the sample and each resample."""
    return {
        "analyzed": int(table[0].sum()),
        **figures(weighted_kappa=weighted_kappa(table), agreement=exact_agreement(table)),
        "categories": list(question.categories),
        "confusion": table[0].astype(int).tolist(),
    }


def estimates(scored: Scored, as_misses: bool) -> dict[str, Floats]:
    """The main figures in every resample, for the difference between two runs."""
    values = {name: ratio(*share) for name, share in scored.shares(as_misses).items()}
    values["auc"] = scored.auc(as_misses)
    return values if as_misses else values | {"weighted_kappa": weighted_kappa(scored.graded)}


def _shares(shares: dict[str, _Share]) -> Figures:
    out: Figures = {}
    for name, counts in shares.items():
        own = share_of(*counts)
        out |= {name: own["share"], f"{name}_ci": own["share_ci"]}
        out[f"{name}_counts"] = [own["count"], own["of"]]
    return out
