"""Fitting what decides about a whole photograph: the image-level PLS, fusion and thresholds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrgpu.core.options import METHODS, OPERATING_POINTS
from mrgpu.core.signs import SIGNS
from mrgpu.datasets.records import Record
from mrgpu.model.parts import Linear, Model
from mrgpu.retina.retina import Retina
from mrgpu.screening.pipeline import Pipeline
from mrgpu.signs.whitening.detector import WhiteningDetector
from mrgpu.training.linear import fit_pls

FALSE_POSITIVE_RATES = {"specific": 0.05, "sensitive": 0.2}
"""The share of healthy eyes that all the thresholds together may flag."""

_FLOOR = 0.05  # One speck is no finding, however clean the healthy eyes were.
_FEWEST = 3  # photographs of each class, for a PLS


@dataclass(frozen=True)
class Scores:
    """One photograph's score for each method and sign, and its image-level whitening features."""

    by_method: Mapping[str, Mapping[str, float]]
    whitening: NDArray[np.float64]


def fused_score(model: Model, method: str, scores: Mapping[str, float]) -> float:
    fusion = model.linear[f"fusion/{method}"]
    ordered = [scores[sign] for sign in SIGNS if sign in scores]
    return 0.5 + 0.5 * math.tanh(2 * (float(fusion.weights @ ordered) + fusion.bias) - 1)


def score_photograph(pipeline: Pipeline, retina: Retina) -> Scores:
    found = {method: pipeline.detect(retina, method) for method in METHODS}
    detector = pipeline.detectors["whitening"]
    assert isinstance(detector, WhiteningDetector)
    return Scores(
        {method: {sign: d.score for sign, d in found[method].items()} for method in found},
        detector.image_features(retina, found["2017"]["whitening"].blobs),
    )


def fit_decision(model: Model, scored: Sequence[tuple[Record, Scores]]) -> Model:
    """`model` with each part refitted for which there are labels. Scores are out of fold."""
    records = [record for record, _ in scored]
    whitening = np.array([scores.whitening for _, scores in scored]).reshape(-1, 3)
    model = _refit(model, "whitening/image", whitening, [r.shows("whitening") for r in records], 2)
    pls = model.linear["whitening/image"]
    paper = np.clip(whitening @ pls.weights + pls.bias, 0, 1) * whitening.any(axis=1)
    thresholds = {}
    for method in METHODS:
        rows = [dict(scores.by_method[method]) for _, scores in scored]
        if method == "2017":
            rows = [row | {"whitening": float(p)} for row, p in zip(rows, paper, strict=True)]
        signs = [sign for sign in SIGNS if sign in model.thresholds[method]["specific"]]
        table = np.array([[row[sign] for sign in signs] for row in rows]).reshape(-1, len(signs))
        model = _refit(model, f"fusion/{method}", table, [r.diseased for r in records], 1)
        columns = dict(zip(signs, table.T, strict=True))
        columns["mr"] = np.array([fused_score(model, method, row) for row in rows])
        thresholds[method] = {
            point: _thresholds(model, method, point, records, columns) for point in OPERATING_POINTS
        }
    return replace(model, thresholds=thresholds)


def _refit(
    model: Model, name: str, table: NDArray[Any], labels: Sequence[bool | None], components: int
) -> Model:
    if min(labels.count(False), labels.count(True)) < _FEWEST:
        return model
    known = np.array([label is not None for label in labels])
    pls = fit_pls(table[known], np.array(labels)[known].astype(bool), components)
    if name.startswith("fusion/"):  # More of a sign must never make an eye look healthier.
        pls = Linear(np.maximum(pls.weights, 0), pls.bias)
    return replace(model, linear={**model.linear, name: pls}) if pls.weights.any() else model


def _thresholds(
    model: Model,
    method: str,
    point: str,
    records: Sequence[Record],
    columns: Mapping[str, NDArray[Any]],
) -> dict[str, float]:
    rate, before = FALSE_POSITIVE_RATES[point], model.thresholds[method][point]
    negatives = {
        name: np.array([_is_negative(record, name) for record in records], bool) for name in columns
    }
    # Too few healthy eyes can show that a threshold is too low, but not that it is too high.
    floors = {n: _FLOOR if negatives[n].sum() * rate >= 1 else before[n] for n in columns}
    if negatives["mr"].any():  # A sign under its floor must not pass by way of the fused score.
        signs = [name for name in columns if name != "mr"]
        alone = [{sign: floors[sign] * (sign == one) for sign in signs} for one in signs]
        floors["mr"] = max(floors["mr"], *(fused_score(model, method, row) for row in alone))
    return floors | joint_thresholds(columns, negatives, floors, rate)


def _is_negative(record: Record, name: str) -> bool:
    # Hemorrhages in a child without malaria are still hemorrhages.
    if record.simulated or any(map(record.shows, SIGNS if name == "mr" else [name])):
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
