"""Figures of yes-or-no decisions, from counts of shape (..., 2, 2): [is true][was flagged]."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrgpu.evaluation.curves import Floats, ratio

WHO_SENSITIVITY = 0.95
WHO_SPECIFICITIES = (0.61, 0.77)
"""Of the WHO's clinical criteria for cerebral malaria, as Joshi et al. (2017) take them."""


def confusion(flagged: NDArray[np.bool_], counts: NDArray[Any]) -> Floats:
    """From `counts` (2, n) of negatives and positives, and whether each column was `flagged`."""
    return np.asarray(counts @ np.column_stack([~flagged, flagged]).astype(np.float64))


def sensitivity(counts: Floats) -> Floats:
    return ratio(counts[..., 1, 1], counts[..., 1, :].sum(axis=-1))


def specificity(counts: Floats) -> Floats:
    return ratio(counts[..., 0, 0], counts[..., 0, :].sum(axis=-1))


def dice(counts: Floats) -> Floats:
    twice = 2 * counts[..., 1, 1]
    return ratio(twice, twice + counts[..., 0, 1] + counts[..., 1, 0])


def predictive_values(sensitive: Any, specific: Any, prevalence: float) -> tuple[Floats, Floats]:
    """The positive and negative predictive values of a test."""
    found, cleared = prevalence * sensitive, (1 - prevalence) * specific
    return (
        ratio(found, found + (1 - prevalence) * (1 - specific)),
        ratio(cleared, cleared + prevalence * (1 - sensitive)),
    )


def in_series(first: tuple[Any, Any], second: tuple[Any, Any]) -> tuple[Any, Any]:
    """The sensitivity and specificity of needing both of two independent tests to be positive."""
    return first[0] * second[0], 1 - (1 - first[1]) * (1 - second[1])
