"""Cutting one square patch out of the planes of a working frame, turned and zoomed at random."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.datasets.records import Label


@dataclass(frozen=True)
class Cut:
    """`transform` (2, 3) takes x, y in a working frame of `height` to a patch of `side` pixels."""

    transform: NDArray[np.float64]
    height: int
    side: int

    @classmethod
    def around(
        cls, spot: Any, height: int, side: int, zoom: float, spread: float, rng: np.random.Generator
    ) -> "Cut":
        """`spot` lands within `spread` sides of the patch's center."""
        angle = rng.uniform(0, 2 * np.pi)
        turn = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        turn[0] *= rng.choice([-1, 1])
        shift = side * (0.5 + rng.uniform(-spread, spread, 2)) - turn @ spot
        return cls(np.column_stack([turn, shift]), height, side)

    def point(self, point: Any) -> NDArray[np.float64]:
        return np.asarray(self.transform @ (*point, 1))

    def plane(self, plane: NDArray[Any], shrink: int = 1, border: Any = 0) -> NDArray[Any]:
        """The patch at 1 / `shrink`, from a plane of any resolution. One pixel stands for all."""
        side, step = self.side // shrink, self.height / len(plane)
        if len(plane) == 1:
            return np.full((side, side), plane[0, 0])
        turn = self.transform[:, :2] * step / shrink
        shift = (self.point([(step - 1) / 2] * 2) + 0.5) / shrink - 0.5
        method = cv2.INTER_CUBIC if plane.ndim == 3 and step == 2 else cv2.INTER_LINEAR
        transform = np.column_stack([turn, shift])
        return cv2.warpAffine(plane, transform, (side, side), flags=method, borderValue=border)

    def label(self, label: Label, field: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """uint8 target and weight, of the size of the patch's 0/255 `field`."""
        shrink = self.side // len(field)
        target = np.zeros_like(field) if label.mask is None else self.plane(label.mask, shrink)
        if label.known is None:
            return target, field.copy()
        return target, np.minimum(field, self.plane(label.known, shrink))
