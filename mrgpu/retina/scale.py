"""Bringing a photograph to the working scale by its anatomy: disc, fovea and vessels.

A *zoom* is the size of something in a working frame over its usual size. Eyes and 45 to 50 degree
cameras differ by more than any one measure can resolve, so a camera's own round field keeps the
usual scale unless every measure speaks against it. A mosaic has no such claim.
"""

import math
from statistics import geometric_mean

import cv2
import numpy as np

from mrgpu.io.images import Source
from mrgpu.retina.anatomy.geometry import USUAL_DISC_DIAMETER, USUAL_FOVEA_DISTANCE, Point
from mrgpu.retina.anatomy.landmarks import find_landmarks
from mrgpu.retina.anatomy.vessels import measure_widths
from mrgpu.retina.frame import FIELD_DEGREES, FIELD_PIXELS, View, decode, read_view
from mrgpu.retina.networks import Networks
from mrgpu.retina.quality import has_enough_retina
from mrgpu.retina.retina import Retina

MAX_WORKING_PIXELS = 9_000_000
"""Anatomy never enlarges a frame beyond this, which bounds memory. It is about 120 degrees."""

_USUAL_VESSEL_WIDTH = 4.8  # as `_vessel_zoom` measures it
_ORDINARY = (0.6, 1.3)  # zooms among 45 to 50 degree photographs
_ORDINARY_WITHOUT_FOVEA = (0.6, 1.42)  # Disease swells the disc and widens the vessels.
_UNREMARKABLE = (0.75, 1.15)  # One measure within these keeps a round field's usual scale.
_DISC_LEEWAY = (0.8, 1.25)  # the disc's zoom over that of the other measures
_THINNEST = 0.52  # the zoom of vessels alone below which a wide field is suspected
_MIN_VESSEL_LENGTH = 1000  # working pixels
_ROUND = 0.95  # share of its circle that a camera's field fills
_MIN_DEGREES = 15
_TOLERANCE = 0.05
_MAX_REREADS = 3


def read_retina(source: Source, networks: Networks, field_degrees: float | None = None) -> Retina:
    """The photograph at the working scale. `field_degrees`, or else a DICOM header's, sets it."""
    source = decode(source, field_degrees)
    first = Retina(read_view(source, field_degrees), networks)
    # A sliver holds too little anatomy to measure, and enlarging would get it past the gate.
    if first.view.field_degrees or not has_enough_retina(first.view):
        return first
    from_camera = _is_round(first.view)
    if from_camera and _looks_ordinary(first):
        return first

    # Unusual sizes are measured poorly, so each guess is checked at its own scale.
    most = FIELD_DEGREES * math.sqrt(MAX_WORKING_PIXELS / first.view.mask.size)
    retina, degrees = first, FIELD_DEGREES
    for _ in range(_MAX_REREADS):
        # Blur widens vessels, and shrinking would hide it. Only a disc can ask for that.
        least = _MIN_DEGREES if retina.shared(find_landmarks).disc else FIELD_DEGREES
        better = min(max(degrees / geometric_mean(_zooms(retina) or [1]), least), most)
        if abs(math.log(better / degrees)) < _TOLERANCE:
            break
        del retina  # Two large frames need not be held at once.
        retina, degrees = Retina(read_view(source, better), networks), better
        if from_camera and not retina.shared(find_landmarks).disc:
            return first
    return first if from_camera and not _is_unusual(retina, FIELD_DEGREES / degrees) else retina


def checked_disc_diameter(retina: Retina) -> float:
    """The unit of all sizes, in working pixels: the disc's diameter, held near what the field, the
    fovea's distance and the vessels say it should be. A swollen disc or its cup can mislead."""
    landmarks = retina.shared(find_landmarks)
    zoom = landmarks.disc_diameter / USUAL_DISC_DIAMETER
    others = [1.0]
    if landmarks.disc and landmarks.fovea:
        others += 2 * [_fovea_zoom(landmarks.disc, landmarks.fovea)]
    elif not _within(_DISC_LEEWAY, zoom) and (vessels := retina.shared(_vessel_zoom)):
        others.append(vessels)
    least, most = (geometric_mean(others) * limit for limit in _DISC_LEEWAY)
    return USUAL_DISC_DIAMETER * min(max(zoom, least), most)


def _is_round(view: View) -> bool:
    """Whether the field is one circle, or as much of one as its bounding box holds."""
    field = np.ascontiguousarray(view.mask[::4, ::4])
    outlines = cv2.findContours(field, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return True
    outline = np.concatenate(outlines)
    (x, y), radius = cv2.minEnclosingCircle(outline)
    left, top, width, height = cv2.boundingRect(outline)
    across, down = np.arange(left, left + width) - x, np.arange(top, top + height)[:, None] - y
    return bool(field.sum() > _ROUND * (across**2 + down**2 <= radius**2).sum())


def _looks_ordinary(retina: Retina) -> bool:
    """Whether nothing calls for a second look. Vessels cost time, so they are measured last."""
    landmarks = retina.shared(find_landmarks)
    if not landmarks.disc:
        # Thin vessels may be the periphery's, or a field so wide that its disc was overlooked.
        return (retina.shared(_vessel_zoom) or 1) > _THINNEST
    if landmarks.fovea and _within(_ORDINARY, _fovea_zoom(landmarks.disc, landmarks.fovea)):
        return True
    if _within(_UNREMARKABLE, landmarks.disc_diameter / USUAL_DISC_DIAMETER):
        return True
    return _within(_ORDINARY, geometric_mean(_zooms(retina)))


def _is_unusual(retina: Retina, shrunk_by: float) -> bool:
    """Whether the measures all agree that the first frame's scale was wrong."""
    zooms = [shrunk_by * zoom for zoom in _zooms(retina)]
    unanimous = max(zooms) < _UNREMARKABLE[0] or min(zooms) > _UNREMARKABLE[1]
    ordinary = _ORDINARY if retina.shared(find_landmarks).fovea else _ORDINARY_WITHOUT_FOVEA
    return len(zooms) > 1 and unanimous and not _within(ordinary, geometric_mean(zooms))


def _zooms(retina: Retina) -> list[float]:
    """A zoom from each measure in view. The fovea's distance varies least, and counts twice."""
    landmarks, zooms = retina.shared(find_landmarks), []
    if zoom := retina.shared(_vessel_zoom):
        zooms.append(zoom)
    if landmarks.disc:
        zooms.append(landmarks.disc_diameter / USUAL_DISC_DIAMETER)
        if landmarks.fovea:
            zooms += 2 * [_fovea_zoom(landmarks.disc, landmarks.fovea)]
    return zooms


def _fovea_zoom(disc: Point, fovea: Point) -> float:
    return math.dist(disc, fovea) / USUAL_FOVEA_DISTANCE


def _vessel_zoom(retina: Retina) -> float | None:
    """From the larger of the clearer vessels, and only those around the disc if it is in view."""
    positions, widths, contrasts = measure_widths(retina)
    if disc := retina.shared(find_landmarks).disc:
        near = np.linalg.norm(positions - disc, axis=1) < FIELD_PIXELS / 2
        widths, contrasts = widths[near], contrasts[near]
    if len(widths) < _MIN_VESSEL_LENGTH:
        return None
    return float(np.quantile(widths[contrasts >= np.median(contrasts)], 0.8)) / _USUAL_VESSEL_WIDTH


def _within(limits: tuple[float, float], zoom: float) -> bool:
    return limits[0] <= zoom <= limits[1]
