"""Pictures of an examination, in the working frame: likelihood maps, overlay and splat outlines."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.pipeline import Examination
from mrgpu.signs.blobs import Blobs
from mrgpu.signs.hemorrhage import grey_splats
from mrgpu_kernels.backend import Backend

# From Okabe and Ito's palette, which color-blind readers can tell apart, and none like a retina.
COLORS = {
    "hemorrhage": (86, 180, 233),
    "whitening": (0, 158, 115),
    "discoloration": (255, 255, 255),
}


def draw_pictures(examination: Examination) -> Iterator[tuple[str, NDArray[np.uint8]]]:
    """File names and their grey or RGB pixels. Likelihood maps are at the photograph's size."""
    retina = examination.retina
    backend, view = retina.backend, retina.view
    overlay = view.pixels.copy()
    for sign, detection in examination.detections.items():
        yield f"{sign}.png", view.frame.restore(_as_bytes(backend.download(detection.map)))
        cv2.drawContours(overlay, lesion_outlines(backend, detection.blobs), -1, COLORS[sign], 2)
    yield "overlay.jpg", overlay
    labels = backend.download(retina.shared(grey_splats).labels)
    splats = view.pixels.copy()
    splats[1:, 1:][(labels[1:, 1:] != labels[:-1, 1:]) | (labels[1:, 1:] != labels[1:, :-1])] = 0
    yield "splats.jpg", splats


def lesion_outlines(backend: Backend, blobs: Blobs) -> list[NDArray[Any]]:
    """An OpenCV contour for each lesion, in the working frame."""
    ends, pixels = backend.download(blobs.regions.ends), backend.download(blobs.regions.pixels)
    outlines = []
    for number in blobs.numbers:
        y, x = np.divmod(pixels[ends[number - 1] : ends[number]], blobs.labels.shape[1])
        corner = int(x.min()), int(y.min())
        patch = np.zeros((np.ptp(y) + 1, np.ptp(x) + 1), np.uint8)
        patch[y - corner[1], x - corner[0]] = 1
        found = cv2.findContours(patch, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
        outlines.append(max(found[0], key=len))
    return outlines


def _as_bytes(plane: NDArray[Any]) -> NDArray[Any]:
    return cv2.convertScaleAbs(plane, alpha=255)
