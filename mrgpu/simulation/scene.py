"""What goes into the simulator and what comes out. All sizes are in working pixels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.retina.anatomy.landmarks import find_landmarks
from mrgpu.retina.frame import View
from mrgpu.retina.retina import Retina

_DISC_CLEARANCE = 105  # a disc's radius, and a margin for large discs and inexact centers


@dataclass(frozen=True)
class Simulation:
    """uint8 RGB `pixels`, and how much of each pixel each added thing `covers`, out of 255.

    The keys are network heads, and a thing that was not added has none. A hemorrhage includes its
    white center.
    """

    pixels: NDArray[np.uint8]
    covers: dict[str, NDArray[np.uint8]]


@dataclass(frozen=True)
class Scene:
    """A photograph and its anatomy in the working frame: 0/1 `vessels`, and x, y centers."""

    view: View
    vessels: NDArray[np.uint8]
    disc: tuple[float, float] | None
    fovea: tuple[float, float] | None

    @classmethod
    def of(cls, retina: Retina) -> "Scene":
        """With the anatomy that the model finds."""
        landmarks = retina.shared(find_landmarks)
        vessels = retina.backend.download(retina.probability("vessels")) > 0.5
        return cls(retina.view, vessels.view(np.uint8), landmarks.disc, landmarks.fovea)

    @cached_property
    def open_retina(self) -> NDArray[np.uint8]:
        """0/1: where a lesion may lie, which is the field without the disc."""
        mask = self.view.mask.copy()
        if self.disc is not None:
            cv2.circle(mask, (round(self.disc[0]), round(self.disc[1])), _DISC_CLEARANCE, 0, -1)
        return mask

    @cached_property
    def near_vessels(self) -> NDArray[Any]:
        """0/1: the vessels with their blurred margins."""
        return cv2.dilate(self.vessels, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))

    @cached_property
    def centerlines(self) -> NDArray[np.float32]:
        """A vessel's radius along its centerline, and 0 elsewhere."""
        from skimage.morphology import skeletonize

        depth = cv2.distanceTransform(self.vessels, cv2.DIST_L2, 3)
        lines = skeletonize(self.vessels > 0) & (self.open_retina > 0)
        return np.asarray(depth * lines, np.float32)
