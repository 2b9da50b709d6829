"""Fitting how lesions add up to a sign's score, from photographs that are labelled as a whole."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from mrgpu.model.parts import Scoring
from mrgpu.signs.scoring import odds_of_lesions

Lesions = Mapping[str, NDArray[np.float64]]
"""One photograph's candidates of one sign: each measure, with a value for every candidate."""

_PENALTY = 1.5  # on each squared power's distance from 1, in photographs
_MOST_POWER = 12


def score_of(scoring: Scoring, lesions: Lesions) -> float:
    odds = odds_of_lesions(scoring, lesions, len(lesions["area"])).sum()
    return float(odds / (odds + 1))


def fit_scoring(
    scoring: Scoring, photographs: Sequence[Lesions], labels: Sequence[bool], alarm_cost: float = 1
) -> Scoring:
    """`scoring` with the powers and `half` under which its scores best predict the `labels`.

    Either label is wrong now and then: a diseased eye may not show this sign, and a healthy one
    may. The share of such eyes is fitted too, or they would flatten the powers. The healthy eyes
    together weigh `alarm_cost` times the others.
    """
    owner = np.repeat(np.arange(len(labels)), [len(each["area"]) for each in photographs])
    joined = {name: np.concatenate([each[name] for each in photographs]) for name in scoring.powers}
    logs = np.column_stack(
        [
            np.log(
                odds_of_lesions(replace(scoring, half=1, powers={name: 1}), joined, len(owner))
                + 1e-6
            )
            for name in scoring.powers
        ]
    )
    center, truth = logs.mean(axis=0), np.array(labels)
    weights = np.where(truth, 0.5 / truth.mean(), 0.5 * alarm_cost / (1 - truth.mean()))

    def loss(values: NDArray[Any]) -> float:
        powers, (shift, low, high) = values[:-3], values[-3:]
        odds = np.bincount(owner, np.exp((logs - center) @ powers + shift), len(truth))
        chance = low + (high - low) * odds / (odds + 1)
        misfit = -weights @ np.log(np.where(truth, chance, 1 - chance))
        return float(misfit + _PENALTY * np.square(powers - 1).sum())

    count = len(scoring.powers)
    bounds = [(0, _MOST_POWER)] * count + [(-40, 10), (0.001, 0.5), (0.9, 0.999)]
    fitted = minimize(loss, [1] * count + [-3, 0.005, 0.99], method="L-BFGS-B", bounds=bounds).x
    powers = dict(zip(scoring.powers, fitted[:count].round(2).tolist(), strict=True))
    return replace(
        scoring, powers=powers, half=float(np.exp(center @ fitted[:count] - fitted[count]))
    )
