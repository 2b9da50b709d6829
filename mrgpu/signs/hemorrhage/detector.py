"""Hemorrhages: the splat vote of 2012, the hybrid of 2017, the network, and their combination."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from mrgpu.core.signs import WHITE_CENTERED
from mrgpu.model.parts import Model
from mrgpu.retina.light import BACKGROUND
from mrgpu.retina.retina import Retina
from mrgpu.retina.splats.features import GREY, hemorrhage_features
from mrgpu.retina.splats.segment import Splats, find_splats
from mrgpu.signs.blobs import Blobs, find_blobs, measure_blobs
from mrgpu.signs.detector import DEFAULT_STAGE, Detector, Units
from mrgpu.signs.hemorrhage.color import redness_map
from mrgpu_kernels.filters.gaussian import blur
from mrgpu_kernels.measure.regions import paint
from mrgpu_kernels.measure.shapes import AREA, ECCENTRICITY, EXTENT, SOLIDITY
from mrgpu_kernels.measure.tables import predict_linear, standardize_columns
from mrgpu_kernels.morphology.labelling import label
from mrgpu_kernels.morphology.splitting import split_touching
from mrgpu_kernels.neighbors.engines import make_voter
from mrgpu_kernels.pixels.arithmetic import at_least, maximum, weighted_sum
from mrgpu_kernels.runtime.backend import Backend
from mrgpu_kernels.runtime.language import Array

NEIGHBORS = 181
MIN_AREA = 20
"""Working pixels. Anything smaller, about 60 microns across, is a microaneurysm or noise."""

_BACKGROUND_GREY = float(BACKGROUND @ (0.299, 0.587, 0.114))
_COLOR_SHARE = 0.3  # of the hybrid
_MIN_CENTER_AREA = 6
_NICK_SIGMA = 4.0
_MIN_EXCESS = 14  # pixels of full likelihood
_MIN_RIM_AREA = 300
_HALF_AREA = {"knn": 2000, "unsupervised": 20000, "hybrid": 1000}


def grey_splats(retina: Retina) -> Splats:
    return find_splats(retina.backend, retina.colors[GREY], retina.mask, _BACKGROUND_GREY)


def units(retina: Retina) -> Units:
    splats = retina.shared(grey_splats)
    features = hemorrhage_features(retina.backend, retina.colors, splats)
    return Units(splats.labels, splats.regions, features)


class HemorrhageDetector(Detector):
    sign = "hemorrhage"
    stages = ("knn", "unsupervised", "hybrid", "network", DEFAULT_STAGE)
    stage_of_method: ClassVar = {"2012": "knn", "2017": "hybrid", "default": DEFAULT_STAGE}
    units = staticmethod(units)
    min_area = MIN_AREA

    def __init__(self, backend: Backend, model: Model, knn_engine: str = "mrgpu") -> None:
        super().__init__(backend, model)
        reference = model.reference
        points = reference.features.astype(np.float32)
        self._voter = make_voter(backend, knn_engine, points, reference.labels)
        self._scaling = backend.upload(reference.center), backend.upload(reference.spread)

    def vote(self, retina: Retina, k: int = NEIGHBORS) -> Array:
        """For each of `grey_splats`, the share of hemorrhage among its `k` nearest neighbors."""
        backend = self.backend
        queries = standardize_columns(backend, retina.shared(units).features, *self._scaling)
        share = np.array([0, 1 / min(k, len(self.model.reference.labels))], np.float32)
        return predict_linear(backend, self._voter.votes(queries, k), backend.upload(share))

    def evidence(self, retina: Retina) -> list[Array]:
        return [retina.logits(self.sign), self.map(retina, "knn")]

    def _map(self, retina: Retina, stage: str) -> Array:
        if stage == "network":
            return retina.probability(self.sign)
        if stage == "unsupervised":
            return redness_map(retina)
        if stage == "hybrid":
            maps = [self.map(retina, "knn"), self.map(retina, "unsupervised")]
            return weighted_sum(self.backend, maps, (1 - _COLOR_SHARE, _COLOR_SHARE))
        return paint(self.backend, retina.shared(grey_splats).labels, self.vote(retina))

    def _blobs(self, retina: Retina, stage: str, plane: Array, cutoff: float) -> Blobs:
        backend = self.backend
        # Stages that take vessels for blood would cut each of them into a string of beads.
        if stage in ("network", DEFAULT_STAGE):
            blobs = _separate_blots(retina, plane, cutoff)
        else:
            blobs = find_blobs(backend, plane, cutoff)
        blobs = blobs.keep(blobs.shapes[:, AREA] >= MIN_AREA)
        if stage == "hybrid":
            blobs = blobs.keep(_is_blot_shaped(blobs))
        if not len(blobs):
            return blobs
        centers = blobs.means(backend, retina.probability("white_center")) * blobs.shapes[:, AREA]
        return replace(blobs, traits=np.where(centers >= _MIN_CENTER_AREA, WHITE_CENTERED, ""))

    def _odds(self, retina: Retina, stage: str, blobs: Blobs) -> NDArray[np.float64]:
        if stage in _HALF_AREA:
            return blobs.odds(_HALF_AREA[stage])
        if not len(blobs):
            return np.zeros(0)
        # The bends of a tortuous vessel, and its stumps in haze, pass for small blots.
        off_vessels = 1 - blobs.means(self.backend, retina.probability("vessels"))
        return blobs.odds(half=0.5, area_power=0.25, score_power=10) * off_vessels**6


def _separate_blots(retina: Retina, plane: Array, cutoff: float) -> Blobs:
    backend = retina.backend
    # A gap left by a white center, or a nick in an edge, would pass for a neck.
    whole = maximum(backend, plane, retina.probability("white_center"))
    # The blurred map must reach a half, or it would also widen every blot.
    closed = weighted_sum(backend, [blur(backend, whole, _NICK_SIGMA)], [min(1, 2 * cutoff)])
    mask = at_least(backend, maximum(backend, whole, closed), cutoff)
    blobs = measure_blobs(backend, plane, *label(backend, mask))
    if ((blobs.shapes[:, AREA] > 5 * MIN_AREA) & (blobs.shapes[:, SOLIDITY] < 0.93)).any():
        blobs = measure_blobs(backend, plane, *split_touching(backend, mask))
    # Specks that barely pass come and go with noise, and a vessel's end at the rim looks like one.
    areas = blobs.shapes[:, AREA]
    clear = areas * (blobs.scores - 0.9 * cutoff) >= _MIN_EXCESS * (1 - cutoff)
    inside = blobs.means(backend, retina.field_around) > 0.93
    return blobs.keep(clear & (inside | (areas >= _MIN_RIM_AREA)))


def _is_blot_shaped(blobs: Blobs) -> NDArray[np.bool_]:
    """The paper's shape filter. Vessels are long, or branch and so fill little of their box."""
    eccentricity, solidity, extent = blobs.shapes[:, [ECCENTRICITY, SOLIDITY, EXTENT]].T
    return np.asarray((eccentricity < 0.96) & (solidity > 0.55) & (extent > 0.3))
