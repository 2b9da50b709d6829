"""Orange and white vessels: the segment classifier of 2017, the network, and their combination."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from mrgpu.retina.anatomy.segments import find_segments
from mrgpu.retina.anatomy.vessels import discolored_logits, ridge_map
from mrgpu.retina.light import BACKGROUND
from mrgpu.retina.retina import Retina
from mrgpu.signs.blobs import Blobs, find_blobs, measure_blobs
from mrgpu.signs.detector import DEFAULT_STAGE, Detector, Units
from mrgpu.signs.discoloration.features import segment_features
from mrgpu_kernels.measure.regions import paint
from mrgpu_kernels.measure.shapes import HEIGHT, WIDTH
from mrgpu_kernels.measure.tables import predict_linear
from mrgpu_kernels.morphology.labelling import label
from mrgpu_kernels.pixels.arithmetic import logistic, standardize, weighted_sum
from mrgpu_kernels.runtime.language import Array

MIN_LENGTH = 16
"""Working pixels, a tenth of a disc diameter. Anything shorter cannot be told from a speck."""

_HALF_COUNT = 10  # segments
_FULL_WEIGHT_LENGTH = 80
WHITE_BLUE = 1.2 * BACKGROUND[2]


def units(retina: Retina) -> Units:
    """Segments of the paper's own vessel map. Those on the disc are left out: its rim and cup make
    pale lines, and it shines through the vessels that cross it."""
    planes = [retina.shared(ridge_map), retina.probability("disc")]
    segments = find_segments(retina.backend, weighted_sum(retina.backend, planes, [1, -1]))
    return Units(segments.labels, segments.regions, segment_features(retina, segments))


class DiscolorationDetector(Detector):
    """A lesion is one segment at the "pls" stage, and an unbroken stretch of vessel otherwise."""

    sign = "discoloration"
    stages = ("pls", "network", DEFAULT_STAGE)
    stage_of_method: ClassVar = {"2017": "pls", "default": DEFAULT_STAGE}
    units = staticmethod(units)
    min_area = MIN_LENGTH

    def evidence(self, retina: Retina) -> list[Array]:
        return [retina.shared(discolored_logits), self.map(retina, "pls")]

    def _map(self, retina: Retina, stage: str) -> Array:
        backend = self.backend
        if stage == "network":
            return logistic(backend, retina.shared(discolored_logits), retina.mask)
        segments, pls = retina.shared(units), self.model.linear[f"{self.sign}/units"]
        scores = predict_linear(backend, segments.features, backend.upload(pls.weights), pls.bias)
        return paint(backend, segments.labels, scores)

    def _blobs(self, retina: Retina, stage: str, plane: Array, cutoff: float) -> Blobs:
        backend = self.backend
        if stage == "pls":
            blobs = measure_blobs(backend, plane, *label(backend, retina.shared(units).labels))
            blobs = blobs.keep(blobs.scores >= cutoff)
        else:
            blobs = find_blobs(backend, plane, cutoff)
        blobs = blobs.keep(_lengths(blobs) >= MIN_LENGTH)
        if not len(blobs):
            return blobs
        return replace(blobs, traits=np.where(self._white(retina, stage, blobs), "white", "orange"))

    def _odds(self, retina: Retina, stage: str, blobs: Blobs) -> NDArray[np.float64]:
        if stage == "pls":
            return np.full(len(blobs), 1 / _HALF_COUNT)
        # False pieces are short, so several count for less than one stretch of their total length.
        weights = np.minimum(_lengths(blobs) / _FULL_WEIGHT_LENGTH, 1)
        return weights * blobs.odds(half=1500, score_power=4)

    def _white(self, retina: Retina, stage: str, blobs: Blobs) -> NDArray[np.bool_]:
        backend = self.backend
        if stage == "pls":  # Blood, however pale, takes blue away; an empty vessel adds it.
            blue = standardize(backend, retina.planes[2:], [0], 1)[0]
            return np.asarray(blobs.means(backend, blue) > WHITE_BLUE)
        white, orange = (retina.logits(head) for head in ("white_vessel", "orange_vessel"))
        return blobs.means(backend, white) > blobs.means(backend, orange)


def _lengths(blobs: Blobs) -> NDArray[np.float64]:
    return np.hypot(blobs.shapes[:, WIDTH], blobs.shapes[:, HEIGHT], dtype=np.float64)
