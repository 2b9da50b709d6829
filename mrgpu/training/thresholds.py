"""Fitting the thresholds that decide about a whole photograph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from mrgpu.core.record import Rule
from mrgpu.core.signs import SIGNS
from mrgpu.datasets.records import Record
from mrgpu.signs.fusion import fuse, odds_of
from mrgpu.training.linear import fit_pls

FALSE_POSITIVE_RATES = {"specific": 0.05, "sensitive": 0.2}
"""The share of healthy eyes that all the thresholds together may flag."""

_FUSED = "fused"
_FLOOR = odds_of(0.05)  # One speck is no finding, however clean the healthy eyes were.
_SURPRISE = 0.1  # the chance under which so many false alarms show that a threshold is too low
_PRIOR_ALARMS = 2  # A base model's thresholds count as much as the eyes that give this many.
_FEWEST_FOR_FUSION = 20  # photographs of each class
_LEAST_GAP = 2  # between the odds of the two operating points


@dataclass(frozen=True)
class Case:
    """A labelled photograph, and each sign's score under one method."""

    record: Record
    scores: Mapping[str, float]


def fit_rule(rule: Rule, cases: Sequence[Case], rate: float) -> Rule:
    """A rule for the signs of `rule` that flags at most `rate` of the healthy `cases`."""
    rule = _with_fusion(rule, cases)
    return _rule_at(rule, _fitted_levels(rule, cases, rate))


def adapt_rules(rules: Mapping[str, Rule], cases: Sequence[Case]) -> dict[str, Rule]:
    """`rules`, by operating point, moved only as far as the `cases` support."""
    adapted = {p: _adapt(rules[p], cases, rate) for p, rate in FALSE_POSITIVE_RATES.items()}
    if adapted == rules:
        return adapted
    # With few healthy eyes, the same one would set both points.
    specific, sensitive = (_levels(adapted[point]) for point in FALSE_POSITIVE_RATES)
    gap = {n: min(level, specific[n] / _LEAST_GAP) for n, level in sensitive.items() if n != _FUSED}
    return adapted | {"sensitive": _rule_at(adapted["sensitive"], gap)}


def _adapt(rule: Rule, cases: Sequence[Case], rate: float) -> Rule:
    """Thresholds rise when too many healthy eyes are flagged for it to be chance. Otherwise they
    may fall, part of the way, when diseased eyes are missed."""
    healthy = [case for case in cases if _is_negative(case.record, _FUSED)]
    alarms = sum(bool(fuse(rule, case.scores).signs) for case in healthy)
    is_too_low = alarms and binom.sf(alarms - 1, len(healthy), rate) < _SURPRISE
    misses = any(case.record.diseased and not fuse(rule, case.scores).signs for case in cases)
    if not is_too_low and not (misses and healthy):
        return rule
    rule = _with_fusion(rule, cases)
    before, fitted = _levels(rule), _fitted_levels(rule, cases, rate)
    trust = len(healthy) / (len(healthy) + _PRIOR_ALARMS / rate)
    moved = {}
    for name, level in fitted.items():
        if level < before[name]:
            moved[name] = before[name] * (level / before[name]) ** (0 if is_too_low else trust)
        elif is_too_low:
            moved[name] = level
    return _rule_at(rule, moved)


def _levels(rule: Rule) -> dict[str, float]:
    """A rule's thresholds as odds, and that of its weighted sum."""
    levels = {sign: odds_of(level) for sign, level in rule.thresholds.items()}
    return levels | ({_FUSED: 1.0} if rule.weights else {})


def _rule_at(rule: Rule, levels: Mapping[str, float]) -> Rule:
    # A hair over each level, so that rounding cannot flag the very eye that set it.
    moved = {n: level * (1 + 1e-6) for n, level in levels.items() if level != _levels(rule)[n]}
    return Rule(
        {s: moved[s] / (moved[s] + 1) if s in moved else t for s, t in rule.thresholds.items()},
        {sign: weight / moved.get(_FUSED, 1) for sign, weight in rule.weights.items()},
    )


def _with_fusion(rule: Rule, cases: Sequence[Case]) -> Rule:
    """The 2017 paper's PLS over the signs, for a rule that has one and given enough labels."""
    known = [case for case in cases if case.record.diseased is not None]
    labels = np.array([case.record.diseased for case in known], bool)
    if not rule.weights or min(labels.sum(), (~labels).sum()) < _FEWEST_FOR_FUSION:
        return rule
    table = np.array([[case.scores[sign] for sign in rule.weights] for case in known])
    # More of a sign must never make an eye look healthier.
    weights = np.maximum(fit_pls(table, labels, 1).weights, 0).astype(np.float64)
    at_thresholds = [rule.thresholds[sign] for sign in rule.weights]
    if not weights @ at_thresholds:
        return rule
    weights *= np.dot(list(rule.weights.values()), at_thresholds) / (weights @ at_thresholds)
    return Rule(rule.thresholds, dict(zip(rule.weights, weights.tolist(), strict=True)))


def _fitted_levels(rule: Rule, cases: Sequence[Case], rate: float) -> dict[str, float]:
    columns = {s: np.array([odds_of(case.scores[s]) for case in cases]) for s in rule.thresholds}
    floors = dict.fromkeys(columns, _FLOOR)
    if rule.weights:
        columns[_FUSED] = np.array(
            [sum(w * case.scores[s] for s, w in rule.weights.items()) for case in cases]
        )
        # A sign under its floor must not pass by way of the sum.
        floors[_FUSED] = _FLOOR * max(rule.weights.values()) or 1
    negatives = {n: np.array([_is_negative(c.record, n) for c in cases], bool) for n in columns}
    return joint_thresholds(columns, negatives, floors, rate)


def _is_negative(record: Record, name: str) -> bool:
    # Hemorrhages in a child without malaria are still hemorrhages.
    if record.simulated or any(map(record.shows, SIGNS if name == _FUSED else [name])):
        return False
    return record.diseased is False or (record.diseased is None and record.shows(name) is False)


def joint_thresholds(
    columns: Mapping[str, NDArray[Any]],
    negatives: Mapping[str, NDArray[Any]],
    floors: Mapping[str, float],
    rate: float,
) -> dict[str, float]:
    """For each score that has negatives, the value of one of them, or its floor.

    No more than `rate` of the negatives reach any threshold, unless the highest of each are already
    more. Counting the ones that set a threshold allows for eyes not yet seen. All scores go down
    by a common rank: choosing where to spend the rate fits these eyes, and flags more of new ones.
    """
    levels = {
        name: np.maximum(-np.sort(-columns[name][negatives[name]]), floors[name])
        for name in columns
        if negatives[name].any()
    }
    if not levels:
        return {}
    allowed = int(rate * np.any([negatives[name] for name in levels], axis=0).sum())

    def at(rank: int) -> dict[str, float]:
        return {name: float(own[min(rank, len(own) - 1)]) for name, own in levels.items()}

    def flagged(thresholds: Mapping[str, float]) -> int:
        over = [negatives[name] & (columns[name] >= thresholds[name]) for name in levels]
        return int(np.any(over, axis=0).sum())

    return at(max((rank for rank in range(allowed) if flagged(at(rank)) <= allowed), default=0))
