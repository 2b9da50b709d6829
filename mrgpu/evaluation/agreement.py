"""Agreement between two raters, from tables of shape (..., categories, categories)."""

import numpy as np

from mrgpu.evaluation.curves import Floats, ratio


def exact_agreement(table: Floats) -> Floats:
    return ratio(np.trace(table, axis1=-2, axis2=-1), table.sum(axis=(-2, -1)))


def weighted_kappa(table: Floats) -> Floats:
    """Cohen's kappa with quadratic weights. For two categories that is the plain kappa.

    It is NaN where both raters always gave the same one category.
    """
    levels = np.arange(table.shape[-1])
    penalty = np.subtract.outer(levels, levels) ** 2
    by_chance = table.sum(axis=-1)[..., :, None] * table.sum(axis=-2)[..., None, :]
    observed = (penalty * table).sum(axis=(-2, -1)) * table.sum(axis=(-2, -1))
    return 1 - ratio(observed, (penalty * by_chance).sum(axis=(-2, -1)))
