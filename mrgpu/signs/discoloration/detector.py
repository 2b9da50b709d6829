"""Orange and white vessels: the segment classifier of 2017, the network, and their combination."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from mrgpu.retina.anatomy.segments import find_segments
from mrgpu.retina.anatomy.vessels import ridge_map
from mrgpu.retina.retina import Retina
from mrgpu.signs.blobs import Blobs, find_blobs, measure_blobs
from mrgpu.signs.detector import DEFAULT_STAGE, LesionDetector, Stage, Units, network_stages
from mrgpu.signs.discoloration.features import segment_features
from mrgpu.signs.scoring import lengths
from mrgpu_kernels.measure.regions import paint
from mrgpu_kernels.measure.tables import predict_linear
from mrgpu_kernels.morphology.labelling import label_on_device
from mrgpu_kernels.pixels.arithmetic import standardize, weighted_sum
from mrgpu_kernels.runtime.language import Array

MIN_LENGTH = 16
"""Working pixels, a tenth of a disc diameter. Anything shorter cannot be told from a speck."""

WHITE_BLUE = 1.2
"""Times the background's blue. Blood, however pale, takes blue away; an empty vessel adds it."""


def units(retina: Retina) -> Units:
    """Segments of the paper's own vessel map. Those on the disc are left out: its rim and cup make
    pale lines, and it shines through the vessels that cross it."""
    planes = [retina.shared(ridge_map), retina.probability("disc")]
    segments = find_segments(retina.backend, weighted_sum(retina.backend, planes, [1, -1]))
    return Units(segments.labels, segments.regions, segment_features(retina, segments))


class DiscolorationDetector(LesionDetector):
    """A lesion is one segment at the "pls" stage, and an unbroken stretch of vessel otherwise."""

    sign = "discoloration"
    stage_of_method: ClassVar = {"2017": "pls", "default": DEFAULT_STAGE}
    units = staticmethod(units)
    min_area = MIN_LENGTH

    def _stretches(self, retina: Retina, plane: Array, cutoff: float) -> Blobs:
        backend = self.backend
        if not len(blobs := _long_enough(find_blobs(backend, plane, cutoff))):
            return blobs
        white, orange = blobs.means(backend, *map(retina.logits, ("white_vessel", "orange_vessel")))
        return _colored(blobs, white > orange)

    def _pls_map(self, retina: Retina) -> Array:
        backend = self.backend
        segments, pls = retina.shared(units), self.model.linear[f"{self.sign}/units"]
        scores = predict_linear(backend, segments.features, backend.upload(pls.weights), pls.bias)
        return paint(backend, segments.labels, scores)

    def _segments(self, retina: Retina, plane: Array, cutoff: float) -> Blobs:
        backend = self.backend
        blobs = measure_blobs(
            backend, [plane], *label_on_device(backend, retina.shared(units).labels)
        )
        if not len(blobs := _long_enough(blobs.keep(blobs.scores >= cutoff))):
            return blobs
        blue = standardize(backend, retina.planes[2:], [0], 1)[0]
        return _colored(blobs, blobs.means(backend, blue)[0] > WHITE_BLUE * retina.background[2])

    stages: ClassVar = {"pls": Stage(_pls_map, _segments), **network_stages(_stretches)}


def _long_enough(blobs: Blobs) -> Blobs:
    return blobs.keep(lengths(blobs) >= MIN_LENGTH)


def _colored(blobs: Blobs, is_white: NDArray[np.bool_]) -> Blobs:
    return replace(blobs, traits=np.where(is_white, "white", "orange"))
