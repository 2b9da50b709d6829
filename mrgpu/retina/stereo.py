"""Noticing two photographs in one frame. Read as one retina, they would double each lesion."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_NECK = 0.45  # of a field's radius. The fields of a mosaic overlap by more.
_MIN_ASPECT = 1.25
_MIN_LIKENESS = 0.5  # the correlation of fine detail


def shows_several(thumbnail: NDArray[Any], region: NDArray[np.uint8]) -> bool:
    """Whether the 0/1 `region` is whole fields side by side, or its two halves show the same."""
    x, y, width, height = cv2.boundingRect(region)
    box = np.s_[y : y + height, x : x + width]
    field, green = region[box], thumbnail[box][..., 1]
    depth = cv2.distanceTransform(np.pad(field, 1), cv2.DIST_L2, 5)
    if _has_like_cores(depth):
        return True
    if max(width, height) < _MIN_ASPECT * min(width, height) or min(width, height) < 32:
        return False
    inside = (depth[1:-1, 1:-1] > 8).astype(np.float32)
    green = green.astype(np.float32)
    detail = (cv2.GaussianBlur(green, (0, 0), 0.8) - cv2.GaussianBlur(green, (0, 0), 2.5)) * inside
    detail = np.clip(detail, -3, 3)  # so that a label or a reflex does not decide
    return _halves_match(detail if width > height else detail.T)


def _has_like_cores(depth: NDArray[Any]) -> bool:
    cores = (depth > _NECK * depth.max()).astype(np.uint8)
    outlines = cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(outline) for outline in outlines]
    circles = [np.pi * cv2.minEnclosingCircle(outline)[1] ** 2 for outline in outlines]
    are_round = all(area > 0.5 * circle for area, circle in zip(areas, circles, strict=True))
    return len(areas) > 1 and are_round and min(areas) > 0.4 * max(areas)


def _halves_match(detail: NDArray[Any]) -> bool:
    height, half = len(detail), detail.shape[1] // 2
    middle = detail[height // 5 : -(height // 5), half // 4 : half - half // 4]
    if middle.std() < 0.1:
        return False
    likeness = cv2.matchTemplate(detail[:, half:], middle, cv2.TM_CCORR_NORMED)
    return bool(likeness.max() > _MIN_LIKENESS)
