"""Hemorrhages: the splat vote of 2012, the network, and their combination."""

from typing import ClassVar

import numpy as np

from mrgpu.model.parts import Model
from mrgpu.retina.light import BACKGROUND
from mrgpu.retina.retina import Retina
from mrgpu.signs.blobs import Blobs, find_blobs
from mrgpu.signs.detector import DEFAULT_STAGE, Detector, Units
from mrgpu.splats.features import GREY, hemorrhage_features
from mrgpu.splats.segment import Splats, find_splats
from mrgpu_kernels.backend import Backend
from mrgpu_kernels.engines import make_voter
from mrgpu_kernels.language import Array
from mrgpu_kernels.regions import paint
from mrgpu_kernels.shapes import AREA
from mrgpu_kernels.tabular import predict_linear, standardize_columns

NEIGHBORS = 181
MIN_AREA = 20
"""Working pixels. Anything smaller, about 60 microns across, is a microaneurysm or noise."""

_BACKGROUND_GREY = float(BACKGROUND @ (0.299, 0.587, 0.114))
_HALF_BURDEN = 200


def grey_splats(retina: Retina) -> Splats:
    return find_splats(retina.backend, retina.colors[GREY], retina.mask, _BACKGROUND_GREY)


def units(retina: Retina) -> Units:
    splats = retina.shared(grey_splats)
    features = hemorrhage_features(retina.backend, retina.colors, splats)
    return Units(splats.labels, splats.regions, features)


class HemorrhageDetector(Detector):
    sign = "hemorrhage"
    stages = ("knn", "network", DEFAULT_STAGE)
    stage_of_method: ClassVar = {"2012": "knn", "default": DEFAULT_STAGE}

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
        return paint(self.backend, retina.shared(grey_splats).labels, self.vote(retina))

    def _blobs(self, retina: Retina, stage: str, plane: Array, cutoff: float) -> Blobs:
        blobs = find_blobs(self.backend, plane, cutoff)
        return blobs.keep(blobs.shapes[:, AREA] >= MIN_AREA)

    def _score(self, retina: Retina, stage: str, blobs: Blobs) -> float:
        return blobs.burden(_HALF_BURDEN)
