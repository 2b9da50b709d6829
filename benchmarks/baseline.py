"""The 2012 method from OpenCV, scikit-image and SciPy, with mrgpu's own settings.

Each step takes the fastest library that has it. Reading the file and estimating the background are
library calls in mrgpu already, so both sides share that code.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage import morphology, segmentation

from benchmarks.peers import Search
from benchmarks.reference import Table
from mrgpu.model.architecture import LIGHT
from mrgpu.model.parts import Reference
from mrgpu.retina.frame import View, read_view
from mrgpu.retina.light import correction, thumbnail_of
from mrgpu.retina.splats import segment
from mrgpu.retina.splats.features import EQUALIZE_CLIP, GREY, SIGMAS
from mrgpu.signs.hemorrhage.detector import MIN_AREA
from mrgpu_kernels.pixels.equalize import TILES

Plane = NDArray[Any]

BACKGROUND = np.array(LIGHT.background, np.float32)
BACKGROUND_GREY = float(cv2.cvtColor(BACKGROUND[None, None], cv2.COLOR_RGB2GRAY).item())

_DISC = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


@dataclass(frozen=True)
class LibraryPipeline:
    reference: Reference
    search: Search
    cutoff: float

    def screen(self, path: Path) -> Plane:
        """The area, and x, y center, of each lesion."""
        view = read_view(path)
        planes = colors(view)
        grey = planes[GREY]
        labels = watershed(gradient(grey), markers(grey, view.mask), view.mask)
        return lesions(labels, self.vote(features(planes, labels)), self.cutoff)

    def vote(self, table: Table) -> Plane:
        queries = (table - self.reference.center) / self.reference.spread
        return np.asarray(self.reference.labels[self.search(queries)].mean(axis=1))


def colors(view: View) -> list[Plane]:
    """Normalized RGB, HSV and grey planes, as float32 from 0 to 255."""
    size = view.mask.shape[::-1]
    maps = correction(LIGHT, thumbnail_of(view.pixels, view.mask))
    channels = []
    for plane, gain, offset, fill in zip(cv2.split(view.pixels), *maps, BACKGROUND, strict=True):
        scaled = cv2.multiply(plane, cv2.resize(gain, size), dtype=cv2.CV_32F)
        flat = cv2.add(scaled, cv2.resize(offset, size), dtype=cv2.CV_8U)
        channels.append(cv2.copyTo(flat, view.mask, np.full_like(flat, fill)).astype(np.float32))
    rgb = cv2.merge(channels)
    degrees, saturation, value = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV))
    hue = np.where(degrees < 180, degrees + 180, degrees - 180) * np.float32(255 / 360)
    return [*channels, hue, 255 * saturation, value, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)]


def gradient(grey: Plane) -> Plane:
    steepest = np.zeros_like(grey)
    for sigma in segment.GRADIENT_SIGMAS:
        smooth = _blur(grey, sigma)
        dx, dy = (
            cv2.Sobel(
                smooth, -1, x, 1 - x, ksize=1, scale=sigma / 2, borderType=cv2.BORDER_REPLICATE
            )
            for x in (1, 0)
        )
        cv2.max(steepest, cv2.magnitude(dx, dy), steepest)
    return steepest


def markers(grey: Plane, mask: Plane) -> Plane:
    darkness = BACKGROUND_GREY - _blur(grey, segment.MARKER_SIGMA)
    image = _to_bytes(segment.MARKER_MIDDLE + segment.MARKER_GAIN * darkness)
    opened = morphology.reconstruction(cv2.erode(image, _DISC), image).astype(np.uint8)
    smooth = morphology.reconstruction(cv2.dilate(opened, _DISC), opened, "erosion")
    peaks = morphology.h_maxima(smooth.astype(np.uint8), segment.PEAK_HEIGHT)
    clear = mask & (peaks == 0) & (smooth <= segment.FOREGROUND_LEVEL)
    distance = cv2.distanceTransform(clear, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    spacing = segment.BACKGROUND_SPACING
    farthest = distance == cv2.dilate(distance, np.ones((2 * spacing + 1,) * 2, np.uint8))
    # No background marker can touch a peak, so one labelling keeps them apart.
    seeds = (peaks & mask) | (farthest & (distance >= spacing / 2))
    return np.asarray(cv2.connectedComponents(seeds)[1])


def watershed(relief: Plane, seeds: Plane, mask: Plane) -> Plane:
    # OpenCV's watershed floods by color differences of its own, and takes no relief.
    return np.asarray(segmentation.watershed(relief, seeds, mask=mask))


def features(planes: list[Plane], labels: Plane) -> Table:
    count, flat = int(labels.max()), labels.ravel().astype(np.intp)
    levels = labels.astype(np.float32)
    edge = np.flatnonzero(
        (cv2.erode(levels, _DISC, borderValue=0) != cv2.dilate(levels, _DISC)) & (labels > 0)
    )
    on_edge = flat[edge]
    areas, lengths = (np.bincount(part, minlength=count + 1)[1:] for part in (flat, on_edge))

    def mean(plane: Plane) -> Plane:
        return np.bincount(flat, plane.ravel(), count + 1)[1:] / areas

    def boundary_contrast(plane: Plane, sigma: float) -> Plane:
        differences = _blur(plane, sigma).take(edge) - plane.take(edge)
        return np.bincount(on_edge, differences, count + 1)[1:] / lengths

    equalized = cv2.createCLAHE(EQUALIZE_CLIP, (TILES, TILES)).apply(_to_bytes(planes[GREY]))
    contrasts = [boundary_contrast(plane, sigma) for plane in planes[:GREY] for sigma in SIGMAS]
    columns = [*map(mean, planes[:GREY]), *contrasts, mean(equalized)]
    return np.column_stack(columns).astype(np.float32)


def lesions(labels: Plane, shares: Plane, cutoff: float) -> Plane:
    likelihood = np.append(0, shares).astype(np.float32)[labels]
    _, _, stats, centers = cv2.connectedComponentsWithStats((likelihood >= cutoff).view(np.uint8))
    table = np.column_stack([stats[:, cv2.CC_STAT_AREA], centers])[1:]
    return np.asarray(table[table[:, 0] >= MIN_AREA])


def _blur(plane: Plane, sigma: float) -> Plane:
    # OpenCV would reach four sigmas, and so do more work than mrgpu.
    size = 2 * int(np.ceil(3 * sigma)) + 1
    return cv2.GaussianBlur(plane, (size, size), sigma, borderType=cv2.BORDER_REPLICATE)


def _to_bytes(plane: Plane) -> Plane:
    return cv2.convertScaleAbs(np.maximum(plane, 0))
