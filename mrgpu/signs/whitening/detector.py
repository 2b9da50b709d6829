"""Retinal whitening: the splat classifier of 2017, the network, and their combination."""

from typing import ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.model.parts import SHRINK
from mrgpu.retina.anatomy.landmarks import find_landmarks
from mrgpu.retina.retina import Retina
from mrgpu.retina.splats.segment import find_splats
from mrgpu.retina.visibility.hidden import blown_out
from mrgpu.signs.blobs import Blobs, find_blobs, region_means
from mrgpu.signs.detector import DEFAULT_STAGE, LesionDetector, Stage, Units, network_stages
from mrgpu.signs.whitening.features import CHANNELS, whitening_features
from mrgpu.signs.whitening.reflex import minimize_reflex
from mrgpu_kernels.measure.regions import paint
from mrgpu_kernels.measure.shapes import AREA, ECCENTRICITY, EXTENT, HEIGHT, SOLIDITY, WIDTH
from mrgpu_kernels.measure.tables import predict_linear
from mrgpu_kernels.pixels.arithmetic import Ramp, multiply, weighted_sum
from mrgpu_kernels.pixels.color_spaces import convert
from mrgpu_kernels.runtime.language import Array

MIN_AREA = 80
"""Working pixels: a spot about 100 microns across."""

_STREAK_BREADTH = 14  # working pixels, about a large vessel's
_STREAK_ECCENTRICITY, _STREAK_SOLIDITY, _STREAK_EXTENT = 0.97, 0.55, 0.25
_MAX_GLARE = 0.3  # the share of a lesion that is blown out
_DISC_MARGIN = 1.15  # takes in the pale ring around many a disc
_RIM_RAMP = (0.6, 0.85)  # the share of field around a pixel, about 3 and 12 pixels from the rim


def units(retina: Retina) -> Units:
    """The splats of the green channel after reflex minimization, with their 131 features."""
    backend = retina.backend
    planes = minimize_reflex(backend, retina.planes)
    green = weighted_sum(backend, [planes[1]], [1])
    splats = find_splats(backend, green, retina.mask, float(retina.background[1]), dark=False)
    features = whitening_features(
        backend, convert(backend, planes, CHANNELS), splats, retina.networks.light
    )
    return Units(splats.labels, splats.regions, features)


def has_whitening_shape(shapes: NDArray[np.float32]) -> NDArray[np.bool_]:
    """False for the rows of `measure_shapes` that are specks, or streaks such as line a vessel.

    Confluent whitening takes any form, so only a narrow region is judged by its form.
    """
    breadth = shapes[:, AREA] / np.hypot(shapes[:, WIDTH], shapes[:, HEIGHT])
    streak = (breadth < _STREAK_BREADTH) & (
        (shapes[:, ECCENTRICITY] > _STREAK_ECCENTRICITY)
        | (shapes[:, SOLIDITY] < _STREAK_SOLIDITY)
        | (shapes[:, EXTENT] < _STREAK_EXTENT)
    )
    return np.asarray((shapes[:, AREA] >= MIN_AREA) & ~streak)


class WhiteningDetector(LesionDetector):
    sign = "whitening"
    stage_of_method: ClassVar = {"2017": "pls", "default": DEFAULT_STAGE}
    units = staticmethod(units)
    min_area = MIN_AREA

    def image_features(self, retina: Retina, blobs: Blobs) -> NDArray[np.float64]:
        """Over the splats in the `blobs` of stage "pls": the greatest probability, the sum of the
        probabilities, and the logarithm of their product, which would itself underflow."""
        backend = self.backend
        kept = np.zeros(blobs.regions.count, np.float32)
        kept[blobs.numbers - 1] = 1
        lesions = paint(backend, blobs.labels, backend.upload(kept))
        inside = region_means(backend, retina.shared(units).regions, lesions) > 0.5
        found = backend.download(retina.shared(self._probabilities)).astype(np.float64)[inside]
        found = found[found > 0]
        return np.array([found.max(initial=0), found.sum(), np.log(found).sum()])

    def _probabilities(self, retina: Retina) -> Array:
        pls = self.model.linear["whitening/units"]
        weights = self.backend.upload(pls.weights)
        return predict_linear(self.backend, retina.shared(units).features, weights, pls.bias)

    def _pls_map(self, retina: Retina) -> Array:
        splats = retina.shared(units).labels
        plane = paint(self.backend, splats, retina.shared(self._probabilities))
        return multiply(self.backend, [Ramp(plane), *retina.shared(_off_disc_and_rim)])

    def _pls_score(self, retina: Retina, blobs: Blobs) -> float:
        if not len(blobs):
            return 0
        pls = self.model.linear["whitening/image"]
        return float(np.clip(self.image_features(retina, blobs) @ pls.weights + pls.bias, 0, 1))

    def vetoes(self, retina: Retina) -> list[Ramp]:
        return [*super().vetoes(retina), *retina.shared(_off_disc_and_rim)]

    def _lesions(self, retina: Retina, plane: Array, cutoff: float) -> Blobs:
        blobs = find_blobs(self.backend, plane, cutoff)
        return blobs.keep(has_whitening_shape(blobs.shapes))

    def _without_glare(self, retina: Retina, plane: Array, cutoff: float) -> Blobs:
        """A reflection on a pale retina can pass for a sheet, but a sheet does not saturate."""
        blobs, white = self._lesions(retina, plane, cutoff), blown_out(retina.thumbnail.pixels)
        if not (len(blobs) and white.any() and self.sees_wide(retina, self.sign)):
            return blobs
        glare = retina.enlarged(self.backend.send(white.astype(np.float32)), SHRINK)
        return blobs.keep(blobs.means(self.backend, glare)[0] < _MAX_GLARE)

    stages: ClassVar = {
        "pls": Stage(_pls_map, _lesions, _pls_score),
        **network_stages(_without_glare),
    }


def _off_disc_and_rim(retina: Retina) -> list[Ramp]:
    """Factors that are 0 on the optic disc and fade to 0 at the field's rim, where glare lies."""
    backend, landmarks = retina.backend, retina.shared(find_landmarks)
    disc = np.zeros(retina.view.mask.shape, np.uint8)
    if landmarks.disc:
        radius = round(_DISC_MARGIN * landmarks.disc_diameter / 2)
        cv2.circle(disc, [round(value) for value in landmarks.disc], radius, 1, cv2.FILLED)
    # A disc that the field's edge cuts is no landmark, but the network still marks it.
    discs = [backend.send(disc), retina.probability("disc")]
    return [*(Ramp(plane, 1, 0) for plane in discs), Ramp(retina.field_around, *_RIM_RAMP)]
