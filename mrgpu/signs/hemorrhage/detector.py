"""Hemorrhages: the splat vote of 2012, the hybrid of 2017, the network, and their combination."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from mrgpu.core.signs import WHITE_CENTERED
from mrgpu.model.parts import NEIGHBORS
from mrgpu.retina.anatomy.landmarks import find_landmarks
from mrgpu.retina.retina import Retina
from mrgpu.retina.splats.features import GREY, hemorrhage_features
from mrgpu.retina.splats.segment import Splats, find_splats
from mrgpu.signs.blobs import Blobs, find_blobs, measure_blobs
from mrgpu.signs.detector import DEFAULT_STAGE, LesionDetector, Stage, Units, network_stages
from mrgpu.signs.hemorrhage.color import redness_map
from mrgpu_kernels.filters.gaussian import blur
from mrgpu_kernels.measure.regions import paint
from mrgpu_kernels.measure.shapes import AREA, ECCENTRICITY, EXTENT, SOLIDITY, X, Y
from mrgpu_kernels.morphology.labelling import label_on_device
from mrgpu_kernels.morphology.splitting import split_touching
from mrgpu_kernels.pixels.arithmetic import any_at_least, maximum, weighted_sum
from mrgpu_kernels.runtime.language import Array

MIN_AREA = 20
"""Working pixels. Anything smaller, about 60 microns across, is a microaneurysm or noise."""

_GREY = (0.299, 0.587, 0.114)
_COLOR_SHARE = 0.3  # of the hybrid
_MIN_CENTER_AREA = 6
_NICK_SIGMA = 4.0
_MIN_EXCESS = 14  # pixels of full likelihood
_MIN_RIM_AREA = 300
_SPARED_RADIUS = 0.35  # disc diameters


def grey_splats(retina: Retina) -> Splats:
    return find_splats(
        retina.backend, retina.colors[GREY], retina.mask, float(retina.background @ _GREY)
    )


def units(retina: Retina) -> Units:
    splats = retina.shared(grey_splats)
    features = hemorrhage_features(retina.backend, retina.colors, splats)
    return Units(splats.labels, splats.regions, features)


class HemorrhageDetector(LesionDetector):
    sign = "hemorrhage"
    stage_of_method: ClassVar = {"2012": "knn", "2017": "hybrid", "default": DEFAULT_STAGE}
    units = staticmethod(units)
    min_area = MIN_AREA

    def paper_votes(self, retina: Retina, k: int = NEIGHBORS) -> Array:
        """For each of `grey_splats`, the share of hemorrhage among its `k` nearest neighbors."""
        return self.vote.on_paper_features(retina.shared(units).features, k)

    def _knn_map(self, retina: Retina) -> Array:
        return paint(self.backend, retina.shared(grey_splats).labels, self.paper_votes(retina))

    def _hybrid_map(self, retina: Retina) -> Array:
        maps = [self.map(retina, "knn"), self.map(retina, "unsupervised")]
        return weighted_sum(self.backend, maps, (1 - _COLOR_SHARE, _COLOR_SHARE))

    def _connected(self, retina: Retina, plane: Array, cutoff: float) -> Blobs:
        """The papers' maps take vessels for blood, which separating would cut into beads."""
        if not len(blobs := _large_enough(find_blobs(self.backend, plane, cutoff))):
            return blobs
        return _with_traits(blobs, blobs.means(self.backend, retina.probability("white_center"))[0])

    def _blot_shaped(self, retina: Retina, plane: Array, cutoff: float) -> Blobs:
        """The paper's shape filter. Vessels are long, or branch and so fill little of their box."""
        blobs = self._connected(retina, plane, cutoff)
        eccentricity, solidity, extent = blobs.shapes[:, [ECCENTRICITY, SOLIDITY, EXTENT]].T
        return blobs.keep((eccentricity < 0.96) & (solidity > 0.55) & (extent > 0.3))

    def _separated(self, retina: Retina, plane: Array, cutoff: float) -> Blobs:
        blobs = _large_enough(_separate_blots(retina, plane, cutoff))
        if self.sees_wide(retina, "whitening"):
            blobs = _without_cherry_red_spot(retina, blobs)
        return _with_traits(blobs, blobs.averages[:, 0])

    stages: ClassVar = {
        "knn": Stage(_knn_map, _connected),
        "unsupervised": Stage(lambda _, retina: redness_map(retina), _connected),
        "hybrid": Stage(_hybrid_map, _blot_shaped),
        **network_stages(_separated),
    }


def _large_enough(blobs: Blobs) -> Blobs:
    return blobs.keep(blobs.shapes[:, AREA] >= MIN_AREA)


def _without_cherry_red_spot(retina: Retina, blobs: Blobs) -> Blobs:
    """A sheet of whitening spares the fovea, which then looks like a blot."""
    marks = retina.shared(find_landmarks)
    if not marks.fovea:
        return blobs
    away = np.linalg.norm(blobs.shapes[:, [X, Y]] - marks.fovea, axis=1) / marks.disc_diameter
    is_small = blobs.shapes[:, AREA] < np.pi * (_SPARED_RADIUS * marks.disc_diameter) ** 2
    return blobs.keep(~(is_small & (away < _SPARED_RADIUS / 2)))


def _with_traits(blobs: Blobs, centers: NDArray[np.float32]) -> Blobs:
    """`centers` is each blob's mean probability of a white center."""
    is_centered = centers * blobs.shapes[:, AREA] >= _MIN_CENTER_AREA
    return replace(blobs, traits=np.where(is_centered, WHITE_CENTERED, ""))


def _separate_blots(retina: Retina, plane: Array, cutoff: float) -> Blobs:
    """Their `averages` are the probability of a white center, and the share of field around."""
    backend, centers = retina.backend, retina.probability("white_center")
    # A gap left by a white center, or a nick in an edge, would pass for a neck.
    whole = maximum(backend, plane, centers)
    # The blurred map must reach a half, or it would also widen every blot.
    closed = blur(backend, whole, _NICK_SIGMA)
    mask = any_at_least(backend, [whole, closed], [cutoff, max(cutoff, 0.5)])
    planes = plane, centers, retina.field_around
    blobs = measure_blobs(backend, planes, *label_on_device(backend, mask))
    if ((blobs.shapes[:, AREA] > 5 * MIN_AREA) & (blobs.shapes[:, SOLIDITY] < 0.93)).any():
        blobs = measure_blobs(backend, planes, *split_touching(backend, mask))
    # Specks that barely pass come and go with noise, and a vessel's end at the rim looks like one.
    areas = blobs.shapes[:, AREA]
    clear = areas * (blobs.scores - 0.9 * cutoff) >= _MIN_EXCESS * (1 - cutoff)
    inside = blobs.averages[:, 1] > 0.93
    return blobs.keep(clear & (inside | (areas >= _MIN_RIM_AREA)))
