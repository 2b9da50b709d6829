"""Pictures of an examination, in the working frame: likelihood maps, overlay and splat outlines."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.core.finding import Finding
from mrgpu.core.signs import SIGNS
from mrgpu.screening.pipeline import Examination
from mrgpu.signs.hemorrhage.detector import grey_splats


def draw_pictures(
    examination: Examination, finding: Finding
) -> Iterator[tuple[str, NDArray[np.uint8]]]:
    """File names and their grey or RGB pixels. Likelihood maps are at the photograph's size."""
    retina = examination.retina
    backend, view = retina.backend, retina.view
    for sign, detection in examination.detections.items():
        if SIGNS[sign].outlined:
            yield f"{sign}.png", view.frame.restore(_as_bytes(backend.download(detection.map)))
    overlay = view.pixels.copy()
    for lesion in finding.lesions:
        outline = view.frame.to_working(np.array(lesion.outline)).round().astype(np.int32)
        cv2.polylines(overlay, [outline], True, SIGNS[lesion.kind].color, 1 + lesion.counted)
    yield "overlay.jpg", overlay
    labels = backend.download(retina.shared(grey_splats).labels)
    splats = view.pixels.copy()
    splats[1:, 1:][(labels[1:, 1:] != labels[:-1, 1:]) | (labels[1:, 1:] != labels[1:, :-1])] = 0
    yield "splats.jpg", splats


def _as_bytes(plane: NDArray[Any]) -> NDArray[Any]:
    return cv2.convertScaleAbs(plane, alpha=255)
