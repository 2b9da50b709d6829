"""Where the optic disc and the fovea lie, and their usual sizes. Lengths are in working pixels."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Point = tuple[float, float]

USUAL_DISC_DIAMETER = 165.0
USUAL_FOVEA_DISTANCE = 420.0
"""From the disc's center."""


@dataclass(frozen=True)
class Landmarks:
    """x, y centers, or None. Without a disc, `disc_diameter` is the usual one."""

    disc: Point | None
    disc_diameter: float
    fovea: Point | None

    @property
    def laterality(self) -> Literal["left", "right"] | None:
        """The disc is nasal to the fovea. A photograph turned on its side does not tell."""
        disc, fovea = self.disc, self.fovea
        if disc is None or fovea is None or abs(disc[0] - fovea[0]) < abs(disc[1] - fovea[1]):
            return None
        return "right" if disc[0] > fovea[0] else "left"


def fovea_doubt(
    shape: tuple[int, ...], stride: int, disc: Point, diameter: float
) -> NDArray[np.float32]:
    """A plane of `shape` with a value every `stride` pixels: minus the logarithm of how well each
    place's distance from the disc suits the fovea. It is 0 at best."""
    x, y = (stride * (np.arange(n, dtype=np.float32) + 0.5) for n in shape[::-1])
    distance = np.hypot(x - disc[0], y[:, None] - disc[1]) + 1
    # A large disc may be a matter of scale or of this eye alone, so it counts by half.
    expected = USUAL_FOVEA_DISTANCE * (diameter / USUAL_DISC_DIAMETER) ** 0.5
    miss = np.square(np.log(distance / expected) / 0.2)
    return np.asarray(0.5 * miss + np.square(miss) / 32, np.float32)
