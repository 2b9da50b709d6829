"""What registration keeps of a photograph: its vessels, free of light and color, and keypoints."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.eye.warp import Points, Warp
from mrgpu.retina.frame import Frame, View

SHRINK = 2
"""Working pixels for each pixel of a sketch. Patches are located to a small fraction of one."""

# The most keypoints, and the scale of the sketch at which they are sought. SIFT doubles it again.
_THOROUGH, _QUICK = (2000, 0.7), (900, 0.5)
_DARK = 8  # grey levels added before the logarithm, which would blow up the noise of black
_RIM = 4  # pixels left out at the field's edge, which is the same in every photograph


@dataclass(frozen=True)
class Sketch:
    """`plane` is float32 contrast, negative on vessels and 0 outside the 0/1 `mask`.

    `green` is the uint8 channel. `keypoints`, the strongest first, has rows of x, y, angle in
    radians and size.
    `circle` encloses the field.
    """

    green: NDArray[Any]
    plane: NDArray[Any]
    mask: NDArray[Any]
    keypoints: NDArray[np.float64]
    descriptors: NDArray[np.float32]
    circle: tuple[tuple[float, float], float]
    frame: Frame

    def to_photograph(self, points: Points) -> Points:
        return self.frame.to_photograph((points + 0.5) * SHRINK - 0.5)

    def from_photograph(self, points: Points) -> Points:
        return (self.frame.to_working(points) + 0.5) / SHRINK - 0.5

    def edge(self) -> Points:
        """Around the field, in the photograph's pixels."""
        return self.to_photograph(cv2.convexHull(cv2.findNonZero(self.mask))[:, 0].astype(float))

    def without_features(self) -> "Sketch":
        """A small copy that can be placed and compared, but not matched again."""
        nothing = np.empty(0, np.float32)
        return replace(self, plane=nothing, keypoints=np.empty((0, 4)), descriptors=nothing)

    def unmoved(self) -> Warp:
        """The warp over the photograph's field that leaves its pixels where they are."""
        center = self.to_photograph(np.array([self.circle[0]]))[0]
        radius = self.circle[1] * SHRINK / self.frame.scale
        return Warp.of(center, radius, np.vstack([center, radius * np.eye(2)]))


def make_sketch(view: View, quick: bool = False) -> Sketch:
    """A `quick` one has fewer keypoints: enough for photographs that overlap widely."""
    size = (view.mask.shape[1] // SHRINK, view.mask.shape[0] // SHRINK)
    green = cv2.resize(view.pixels[..., 1], size, interpolation=cv2.INTER_AREA)
    field = cv2.resize(view.mask, size, interpolation=cv2.INTER_NEAREST)
    mask = inside(field, _RIM)
    plane = _contrast(log_light(green), field) * mask
    outline = cv2.findContours(field, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    (x, y), radius = cv2.minEnclosingCircle(np.concatenate(outline))
    keypoints = _keypoints(plane, mask, *(_QUICK if quick else _THOROUGH))
    return Sketch(green, plane, mask, *keypoints, ((x, y), radius), view.frame)


def log_light(green: NDArray[Any]) -> NDArray[Any]:
    return cv2.log(green.astype(np.float32) + _DARK)


def inside(mask: NDArray[Any], margin: int) -> NDArray[Any]:
    """A 0/1 mask without its outer `margin` pixels."""
    square = np.ones((2 * margin + 1,) * 2, np.uint8)
    return cv2.erode(mask, square, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))


def _contrast(light: NDArray[Any], field: NDArray[Any]) -> NDArray[Any]:
    """A band-pass at the width of vessels, evened out so that dim retina counts as much."""
    weight = field.astype(np.float32)

    def local(plane: NDArray[Any], width: int) -> NDArray[Any]:
        total, count = (cv2.stackBlur(p, (width, width)) for p in (plane * weight, weight))
        return np.asarray(total / np.maximum(count, 1e-3))

    band = cv2.GaussianBlur((light - local(light, 25)) * weight, (0, 0), 1.1)
    strength = np.abs(band)
    spread = local(strength, 81) + 0.5 * cv2.mean(strength, field)[0] + 1e-4
    # Bright things, such as reflexes and exudates, come and go. Vessels stay.
    return np.asarray(np.clip(band / spread, -4, 2))


def _keypoints(
    plane: NDArray[Any], mask: NDArray[Any], most: int, scale: float
) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    grey, allowed = (
        cv2.resize(image, None, fx=scale, fy=scale)
        for image in (cv2.convertScaleAbs(plane, alpha=42, beta=168), mask)
    )
    sift = cv2.SIFT.create(most, contrastThreshold=0.02, edgeThreshold=12)
    found, descriptors = sift.detectAndCompute(grey, allowed)
    if not found:
        return np.empty((0, 4)), np.empty((0, 128), np.float32)
    keypoints = np.array([(*k.pt, np.radians(k.angle), k.size) for k in found])
    keypoints[:, :2] = (keypoints[:, :2] + 0.5) / scale - 0.5
    # RootSIFT: unit vectors whose dot product is the Hellinger kernel.
    roots = np.sqrt(descriptors / np.maximum(descriptors.sum(1, keepdims=True), 1))
    order = np.argsort([-k.response for k in found], kind="stable")
    return keypoints[order], roots[order].astype(np.float32)
