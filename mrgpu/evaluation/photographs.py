"""Figures of whole photographs: how well scores rank them, and how often decisions are right."""

from collections.abc import Callable

import numpy as np

from mrgpu.core.options import OPERATING_POINTS
from mrgpu.core.signs import SIGNS
from mrgpu.evaluation import curves, decisions
from mrgpu.evaluation.bootstrap import Figures, Sample, figures, share
from mrgpu.evaluation.curves import Floats, ratio
from mrgpu.evaluation.lesions import FOUND
from mrgpu.evaluation.plan import Plan
from mrgpu.evaluation.results import FUSED, Result
from mrgpu.signs.registry import lesion_detectors


def ranking(sample: Sample[Result], name: str, score: Callable[[Result], float]) -> Floats:
    """The exact histogram of `score` against the truth about a sign, or about FUSED."""
    known = sample.where(lambda result: name in result.truth)
    truth = np.array([result.truth[name] for result in known.items], bool)
    return curves.ranked(np.array([score(result) for result in known.items]), truth, known.weights)


def hit_ranking(sample: Sample[Result], name: str, stage: str) -> Floats:
    """By the 2017 rule, a diseased photograph is found only if a true lesion in it is hit, so one
    with no hit ranks below all others. One with no lesion marked cannot be judged."""
    keys = [(name, stage)]
    if name == FUSED:
        keys = [
            (s, d.stage_of_method[stage])
            for s, d in lesion_detectors().items()
            if stage in d.stage_of_method
        ]

    def judged(result: Result) -> bool:
        marked = any(result.truth.get(sign) for sign in SIGNS) and bool(result.overlaps)
        return marked or not result.truth.get(name)

    def score(result: Result) -> float:
        hit = any(result.overlaps[key].reported[FOUND] for key in keys if key in result.overlaps)
        return result.scores[name, stage] if hit or not result.truth[name] else -np.inf

    return ranking(sample.where(judged), name, score)


def ranking_figures(sample: Sample[Result], name: str, stage: str, plan: Plan) -> Figures:
    """For a sign's stage, or for FUSED with a method in place of the stage."""

    def score(result: Result) -> float:
        return result.scores[name, stage]

    rankings = {"": ranking(sample, name, score), "_lesion_hit": hit_ranking(sample, name, stage)}
    if name != FUSED and SIGNS[name].counts:  # as the 2017 paper scores them
        rankings["_by_count"] = ranking(sample, name, lambda result: result.counts[name, stage])
    values: dict[str, Floats] = {}
    for rule, histogram in rankings.items():
        values |= {
            f"image_auc{rule}": curves.auc(histogram),
            f"sensitivity_at_specificity{rule}": curves.sensitivity_at(histogram, plan.specificity),
            f"specificity_at_sensitivity{rule}": curves.specificity_at(histogram, plan.sensitivity),
        }
    if name != FUSED:
        values["disease_auc"] = curves.auc(ranking(sample, FUSED, score))
    return figures(**values)


def flagged(sample: Sample[Result], key: tuple[str, str, str], truth: bool) -> Figures:
    """How many photographs with, or without, the sign or disease were flagged for it."""
    alike = sample.where(lambda result: result.truth.get(key[0]) is truth)
    return share(alike, lambda result: result.flags[key])


def decision_figures(sample: Sample[Result], name: str, method: str, plan: Plan) -> Figures:
    """At each of the operating points that the model stores."""
    points: Figures = {}
    for point in OPERATING_POINTS:
        key = (name, method, point)
        points[point] = {
            "positives_flagged": flagged(sample, key, True),
            "negatives_flagged": flagged(sample, key, False),
        }
        if name == FUSED:  # The prevalence of a single sign is unknown.
            points[point] |= _predictive_figures(sample, key, plan.prevalence)
    return points


def _predictive_figures(
    sample: Sample[Result], key: tuple[str, str, str], prevalence: float
) -> Figures:
    def correct(truth: bool) -> Floats:
        alike = sample.where(lambda result: result.truth.get(FUSED) is truth)
        return ratio(alike.total(lambda result: result.flags[key] == truth), alike.sizes)

    def values(test: tuple[Floats, Floats]) -> Figures:
        ppv, npv = decisions.predictive_values(*test, prevalence)
        return figures(sensitivity=test[0], specificity=test[1], ppv=ppv, npv=npv)

    test = correct(True), correct(False)
    in_series = {}
    for specificity in decisions.WHO_SPECIFICITIES:
        who = decisions.WHO_SENSITIVITY, specificity
        alone = round(float(decisions.predictive_values(*who, prevalence)[0]), 4)
        both = values(decisions.in_series(who, test))
        in_series[f"specificity_{specificity}"] = {"who_ppv_alone": alone} | both
    return values(test) | {"in_series_with_who": in_series}
