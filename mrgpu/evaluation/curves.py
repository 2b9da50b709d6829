"""ROC and precision-recall figures from histograms of scores.

A histogram has shape (..., 2, levels): negatives, then positives, counted at each score from the
lowest to the highest. Histograms add up, so a bootstrap is one matrix product. Leading axes are
kept, and a figure that is undefined is NaN.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

ROC_LEVELS = 256
PRECISION_LEVELS = 1024
"""Average precision charges each bin its lowest precision, so it needs finer ones."""


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.divide(part, whole), np.float64)


def binned(scores: NDArray[Any], counts: NDArray[Any], levels: int) -> NDArray[np.float32]:
    """The histogram in fixed bins of `counts` (2, n) at `scores` (n) from 0 to 1."""
    # Log-odds up to 11, since a network's scores crowd at both ends; finest around even odds.
    edges = 1 / (1 + np.exp(-2 * np.sinh(np.linspace(-2.4, 2.4, levels - 1))))
    bins = np.searchsorted(edges, scores, side="right")
    return np.array([np.bincount(bins, row, levels) for row in counts], np.float32)


def ranked(scores: NDArray[Any], truth: NDArray[np.bool_], weights: Floats) -> Floats:
    """Exact histograms, with a level for each distinct score, for each row of `weights`."""
    if not len(scores):
        return np.zeros((len(weights), 2, 1))
    order = np.argsort(scores)
    starts = np.unique(scores[order], return_index=True)[1]
    counts = weights[:, None, order] * np.array([~truth[order], truth[order]])
    return np.add.reduceat(counts, starts, axis=-1)


def roc(histogram: Floats) -> tuple[Floats, Floats]:
    """False-positive rates and sensitivities, from (0, 0) to (1, 1)."""
    passed = _passed(histogram)
    rates = ratio(passed, passed[..., -1:])
    return rates[..., 0, :], rates[..., 1, :]


def auc(histogram: Floats) -> Floats:
    """The area under the ROC curve. A tie counts half."""
    false, true = roc(histogram)
    return np.asarray(np.trapezoid(true, false))


def precision_recall(histogram: Floats) -> tuple[Floats, Floats]:
    """Precisions and recalls as the threshold falls. With nothing passed, precision is NaN."""
    passed = _passed(histogram)
    return ratio(passed[..., 1, :], passed.sum(axis=-2)), roc(histogram)[1]


def average_precision(histogram: Floats) -> Floats:
    """The sum of precision times the gain in recall, with no interpolation."""
    precision, recall = precision_recall(histogram)
    return np.asarray((np.nan_to_num(precision[..., 1:]) * np.diff(recall)).sum(axis=-1))


def sensitivity_at(histogram: Floats, specificity: float) -> Floats:
    """The best sensitivity of any threshold that is at least so specific."""
    false, true = roc(histogram)
    return _best(true, 1 - false, specificity)


def specificity_at(histogram: Floats, sensitivity: float) -> Floats:
    """The best specificity of any threshold that is at least so sensitive."""
    false, true = roc(histogram)
    return _best(1 - false, true, sensitivity)


def _best(values: Floats, others: Floats, least: float) -> Floats:
    allowed = np.where(np.isnan(others), np.nan, others >= least - 1e-9)
    return np.asarray((values * allowed).max(axis=-1))


def _passed(histogram: Floats) -> Floats:
    falling = histogram[..., ::-1]
    return np.insert(falling.cumsum(axis=-1), 0, 0, axis=-1)
