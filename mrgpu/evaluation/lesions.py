"""Matching detected lesions to true ones, and the free-response ROC (FROC) curve."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from mrgpu.evaluation.curves import Floats

LARGE = 150
"""Working pixels."""
THRESHOLDS = (
    *(0.99, 0.97, 0.93, 0.87, 0.8, 0.7, 0.6, 0.5),
    *(0.4, 0.3, 0.22, 0.15, 0.1, 0.06, 0.03, 0.01),
)

# The columns of a match. By overlap, a lesion that any detection touches is FOUND, and a detection
# that touches none is FALSE. One to one, a pair uses both up, and other detections are EXTRA.
LESIONS, FOUND, LARGE_LESIONS, LARGE_FOUND, FALSE, PAIRED, EXTRA = range(7)


class TrueLesions:
    """The 8-connected regions of a mask. A detection that touches only `neutral` pixels, such as
    a microaneurysm's, is neither true nor false."""

    def __init__(self, mask: NDArray[np.bool_], neutral: NDArray[np.bool_] | None = None) -> None:
        count, labels = cv2.connectedComponents(mask.view(np.uint8))
        self._pixels = np.flatnonzero(mask)
        self._lesions = np.asarray(labels, np.int32).ravel()[self._pixels]
        self._large = np.bincount(self._lesions, minlength=count) >= LARGE
        self._neutral = np.flatnonzero(False if neutral is None else neutral)

    def match(self, labels: NDArray[Any], numbers: NDArray[Any]) -> Floats:
        """The columns above, for the detections that have `numbers` in the plane `labels`."""
        flat = labels.ravel()
        over = flat[self._pixels]
        shared = np.isin(over, numbers)
        lesions, touching = self._lesions[shared], over[shared]
        found, true = np.unique(lesions), np.unique(touching)
        false = len(np.setdiff1d(numbers, np.concatenate([true, flat[self._neutral]])))
        paired = 0
        if len(found):
            overlaps = csr_array((np.ones(len(lesions)), (lesions, touching)))
            paired = int((maximum_bipartite_matching(overlaps) >= 0).sum())
        by_size = len(self._large) - 1, len(found), self._large.sum(), self._large[found].sum()
        return np.array([*by_size, false, paired, false + len(true) - paired], np.float64)

    def sweep(self, likelihood: NDArray[np.float32], min_area: int) -> Floats:
        """A match for each of `THRESHOLDS`, with every region of `min_area` or more a detection."""
        rows, highest = [], likelihood.max()
        nothing = self.match(np.zeros(likelihood.shape, np.uint8), np.empty(0, np.intp))
        for threshold in THRESHOLDS:
            if highest < threshold:
                rows.append(nothing)
                continue
            passed = likelihood >= threshold
            labels = np.asarray(cv2.connectedComponents(passed.view(np.uint8))[1], np.int32)
            rows.append(self.match(labels, np.flatnonzero(np.bincount(labels[passed]) >= min_area)))
        return np.array(rows)


def sensitivity_at_rate(false_rates: Floats, sensitivities: Floats, rate: float) -> Floats:
    """Where a FROC curve, along the last axis, first reaches `rate` false positives an image.

    Only the first crossing counts: at low thresholds detections merge, and the false positives
    fall again as one blob comes to touch everything. A curve that stops short gives its last point.
    """
    x, y = (np.insert(values, 0, 0, axis=-1) for values in (false_rates, sensitivities))
    before = np.logical_and.accumulate(x[..., 1:] <= rate, axis=-1).sum(axis=-1, keepdims=True)
    after = np.minimum(before + 1, x.shape[-1] - 1)
    x0, x1, y0, y1 = (np.take_along_axis(v, i, -1)[..., 0] for v in (x, y) for i in (before, after))
    return np.asarray(y0 + (y1 - y0) * (rate - x0) / np.where(x1 > x0, x1 - x0, 1))
