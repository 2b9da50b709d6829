"""The size of a thing, from how strongly it answers filters of several sizes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def peak_scale(scales: NDArray[Any], strengths: NDArray[Any]) -> NDArray[np.float64]:
    """The scale at which `strengths` peak along their first axis, for `scales` of a constant ratio.

    It is the top of the parabola through the strongest scale and its neighbors.
    """
    best = np.clip(strengths.argmax(axis=0), 1, len(scales) - 2)
    below, at, above = np.take_along_axis(strengths, np.add.outer([-1, 0, 1], best), axis=0)
    shift = np.clip(0.5 * (above - below) / np.maximum(2 * at - below - above, 1e-6), -1, 1)
    return np.asarray(scales[best] * (scales[1] / scales[0]) ** shift)
