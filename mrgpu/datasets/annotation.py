"""One color-coded picture, as the graders of 2017 drew it, into a mask for each sign."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.errors import MrgpuError

Color = tuple[int, int, int]
Palette = Mapping[str, Sequence[Color]]
"""The colors of each sign. Marks in those of "ignore", such as reflex, are no sign."""

PALETTE: Palette = {
    "hemorrhage": [(255, 0, 0)],
    "whitening": [(0, 0, 255)],
    "discoloration": [(0, 255, 0)],
}

_TOLERANCE = 70  # distance in RGB: a paint program's own red, or JPEG's version of it
_UNPAINTED = 30  # the most that saving changes a channel
_PAPER = ((0, 0, 0), (255, 255, 255))
_EDGE = np.ones((15, 15), np.uint8)  # as far as blending and JPEG smear a mark
_LEAST_MARK = 30  # pixels


def split_annotation(
    annotation: NDArray[np.uint8], photograph: NDArray[np.uint8], palette: Palette
) -> dict[str, NDArray[np.bool_]]:
    """Marks are solid colors on black, on white or on the photograph. An unknown one is refused,
    since its lesions would otherwise be learned as healthy retina."""
    if annotation.shape != photograph.shape:
        raise MrgpuError(
            f"the annotation is {annotation.shape[1]}x{annotation.shape[0]}, "
            f"but its photograph is {photograph.shape[1]}x{photograph.shape[0]}"
        )
    unchanged = cv2.inRange(cv2.absdiff(annotation, photograph), (0, 0, 0), (_UNPAINTED,) * 3)
    painted = unchanged == 0
    for paper in _PAPER:
        low, high = np.clip(np.add.outer((-_UNPAINTED, _UNPAINTED), paper), 0, 255).tolist()
        painted &= cv2.inRange(annotation, tuple(low), tuple(high)) == 0
    names = [name for name in palette for _ in palette[name]]
    marks = annotation[painted].astype(np.float32)
    distances = np.array([np.linalg.norm(marks - c, axis=1) for n in palette for c in palette[n]])
    nearest = np.full(painted.shape, -1, np.int8)
    nearest[painted] = np.where(distances.min(axis=0) <= _TOLERANCE, distances.argmin(axis=0), -1)
    edges = cv2.dilate((nearest >= 0).astype(np.uint8), _EDGE) > 0
    _refuse_strangers(annotation, painted & ~edges)
    return {
        name: np.isin(nearest, [i for i, own in enumerate(names) if own == name])
        for name in palette
        if name != "ignore"
    }


def _refuse_strangers(annotation: NDArray[Any], unknown: NDArray[Any]) -> None:
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(unknown.astype(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    if areas.max(initial=0) >= _LEAST_MARK:
        y, x = np.nonzero(pieces == 1 + areas.argmax())
        color = np.median(annotation[y, x], axis=0).astype(np.uint8).tobytes().hex()
        raise MrgpuError(
            f"the annotation has a mark at ({x[0]}, {y[0]}) in #{color}, the color of no sign: "
            f"name it with --color SIGN={color}, or --color ignore={color}"
        )
