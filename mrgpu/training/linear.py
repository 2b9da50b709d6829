"""Fitting the linear parts of a model."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cross_decomposition import PLSRegression
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression

from mrgpu.model.parts import Linear

_ANOVA_LEVEL = 0.05
_ANOVA_SHARE = 0.25


def fit_pls(
    features: NDArray[Any], labels: NDArray[Any], components: int, anova: bool = False
) -> Linear:
    """Partial least squares on standardized features against 0/1 labels.

    With `anova`, only features that differ between the classes at p < 0.05 are used. The 2017 study
    was left with a quarter of them. Many more segments make almost all significant, so at most the
    best quarter is kept.
    """
    features = features.astype(np.float64)
    used = np.flatnonzero(np.ptp(features, axis=0) > 0)
    if anova:
        ratio, p = f_classif(features[:, used], labels)
        best = np.argsort(-ratio, kind="stable")[: max(1, int(_ANOVA_SHARE * features.shape[1]))]
        used = used[best[p[best] < _ANOVA_LEVEL]]
    weights = np.zeros(features.shape[1])
    if len(used):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "[yY] residual is constant")  # an exact fit
            pls = PLSRegression(min(components, len(used), len(labels) - 1))
            weights[used] = pls.fit(features[:, used], labels).coef_[0]
    return Linear(weights.astype(np.float32), float(labels.mean() - features.mean(0) @ weights))


def fit_logistic(features: NDArray[Any], labels: NDArray[Any], weights: NDArray[Any]) -> Linear:
    # Lesions are so rare that the loss is tiny, and the default tolerance stops short of its least.
    solver = LogisticRegression(max_iter=300, tol=1e-8)
    fitted = solver.fit(features.astype(np.float64), labels, weights)
    return Linear(fitted.coef_[0].astype(np.float32), float(fitted.intercept_[0]))
