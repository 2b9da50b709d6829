"""One annotation, ready to score maps against at the photograph's own resolution."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.datasets.records import Record
from mrgpu.evaluation.curves import PRECISION_LEVELS, Floats, binned
from mrgpu.evaluation.decisions import confusion
from mrgpu.io.images import read_mask
from mrgpu.retina.frame import View

_STEPS = 2**16
_SCORES = (np.arange(_STEPS) + 0.5) / _STEPS


@dataclass(frozen=True)
class Tally:
    """Pixels or splats: a `histogram` of scores, and the `confusion` at the model's cutoff."""

    histogram: NDArray[np.float32]
    confusion: Floats


def tally(scores: NDArray[Any], counts: NDArray[Any], cutoff: float, levels: int) -> Tally:
    """`counts` (2, n) are the negatives and positives at each of `scores`."""
    return Tally(binned(scores, counts, levels), confusion(scores >= cutoff, counts))


class Truth:
    """The mask that a record has under `name`, which must have been annotated.

    `cover` is its uint8 working plane, out of 255, and `judged` is where in the working frame it
    holds: in the field, and inside the record's `known` mask if there is one.
    """

    def __init__(self, record: Record, name: str, view: View) -> None:
        self._frame = frame = view.frame
        self._marked, known = (
            read_mask(path, frame.shape) if path else None
            for path in (record.masks[name], record.known.get(name))
        )
        self.judged = view.mask > 0
        if known is not None:
            self.judged &= self._shrink(known) > 127
        self.cover = (
            np.zeros_like(view.mask) if self._marked is None else self._shrink(self._marked)
        )
        self.present = None if known is not None else False
        if self._marked is not None and self._marked.any():
            self.present = True

    def pixels(self, likelihood: NDArray[np.float32], cutoff: float) -> Tally:
        """Scores a working plane as `Finding.maps` gives it, enlarged to the photograph."""
        steps = np.clip(likelihood * _STEPS, 0, _STEPS - 1).astype(np.uint16)
        if not self.present:
            # With no outline to be exact about, each working pixel stands for those under it.
            negatives = _count(steps, self.judged.view(np.uint8)) / self._frame.scale**2
            return tally(_SCORES, np.array([negatives, np.zeros(_STEPS)]), cutoff, PRECISION_LEVELS)
        steps = self._frame.restore(steps)
        ground, marked = self._full_size
        positives = np.bincount(steps.ravel()[marked], minlength=_STEPS)
        return tally(
            _SCORES, np.array([_count(steps, ground), positives]), cutoff, PRECISION_LEVELS
        )

    @cached_property
    def _full_size(self) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
        """A mask of the negative pixels, and the indices of the positive ones."""
        ground = self._frame.restore(self.judged.view(np.uint8), cv2.INTER_NEAREST_EXACT)
        marked = np.flatnonzero(ground.view(bool) & self._marked)
        ground.ravel()[marked] = 0
        return ground, marked

    def _shrink(self, mask: NDArray[np.bool_]) -> NDArray[Any]:
        return self._frame.resample(mask * np.uint8(255))


def _count(steps: NDArray[np.uint16], mask: NDArray[np.uint8]) -> Floats:
    return cv2.calcHist([steps], [0], mask, [_STEPS], [0, _STEPS]).ravel().astype(np.float64)
