"""From an examination in the working frame to a finding in the photograph's own coordinates."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.core.finding import Finding, Lesion, Maps, Outline, Plane
from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.macula import decide_photograph
from mrgpu.retina.anatomy.landmarks import find_landmarks
from mrgpu.retina.anatomy.vessels import vessel_map
from mrgpu.retina.frame import Frame, View
from mrgpu.retina.quality import lit_outlines
from mrgpu.retina.scale import checked_disc_diameter
from mrgpu.screening.pipeline import Examination
from mrgpu.signs.detector import Detection
from mrgpu_kernels.measure.shapes import HEIGHT, WIDTH, X, Y
from mrgpu_kernels.runtime.language import Array

_VESSELS = "vessels"
_OUTLINE_ERROR = 0.7  # working pixels
_MIN_HOLE = 200  # working pixels


def describe(path: str, examination: Examination, keep_maps: bool = True) -> Finding:
    """The finding, decided by the examination's rule."""
    return decide_photograph(undecided(path, examination, keep_maps), examination.rule)


def undecided(path: str, examination: Examination, keep_maps: bool) -> Finding:
    """Scores, landmarks and lesions, with no result yet."""
    retina, detections = examination.retina, examination.detections
    frame = retina.view.frame
    landmarks = retina.shared(find_landmarks)
    disc_diameter = checked_disc_diameter(retina)
    disc, fovea = (_point(frame, point) for point in (landmarks.disc, landmarks.fovea))
    return Finding(
        path=path,
        status="ok",
        scores={sign: detection.score for sign, detection in detections.items()},
        disc_x=disc[0],
        disc_y=disc[1],
        fovea_x=fovea[0],
        fovea_y=fovea[1],
        disc_diameter_px=disc_diameter / frame.scale,
        laterality=landmarks.laterality,
        gradable_share=examination.gradable_share,
        lesions=tuple(
            lesion
            for sign, pixels in _pixels_of_lesions(examination).items()
            for lesion in _lesions(retina.view, sign, detections[sign], pixels, disc_diameter)
        ),
        field_outline=_outlines(frame, retina.view.mask, (0, 0), 3)[0],
        lit_outlines=tuple(_in_photograph(frame, edge) for edge in lit_outlines(retina)),
        maps=maps_of(examination) if keep_maps else Maps(),
    )


def map_names(examination: Examination) -> list[str]:
    return [*(sign for sign in examination.detections if SIGNS[sign].outlined), _VESSELS]


def maps_of(examination: Examination) -> Maps:
    """These hold on to their working planes, and to nothing else of the examination."""
    retina = examination.retina
    planes = {sign: own.map for sign, own in examination.detections.items() if SIGNS[sign].outlined}
    planes[_VESSELS] = retina.shared(vessel_map)
    restore = partial(_Map, retina.backend.download, retina.view.frame)
    return Maps({name: restore(plane) for name, plane in planes.items()})


def _point(frame: Frame, point: tuple[float, float] | None) -> list[Any]:
    return [None, None] if point is None else frame.to_photograph(np.array(point)).tolist()


def _pixels_of_lesions(examination: Examination) -> dict[str, NDArray[np.int32]]:
    """For each sign with lesions, the flat indices to which their spans point, in one download."""
    lists = {
        sign: found.blobs.regions.pixels[: int(found.blobs.spans.max())]
        for sign, found in examination.detections.items()
        if found.blobs
    }
    return dict(zip(lists, examination.retina.backend.download_all(*lists.values()), strict=True))


def _lesions(
    view: View, sign: str, found: Detection, pixels: NDArray[np.int32], disc_diameter: float
) -> Iterator[Lesion]:
    blobs = found.blobs
    assert blobs
    y = pixels // view.mask.shape[1]
    x = pixels - y * view.mask.shape[1]
    centers = view.frame.to_photograph(blobs.shapes[:, [X, Y]]).tolist()
    sizes = blobs.shapes[:, [HEIGHT, WIDTH]].astype(int).tolist()
    for i, (first, end) in enumerate(blobs.spans.tolist()):
        area = end - first
        color, (outline, *holes) = _appearance(view, x[first:end], y[first:end], *sizes[i])
        yield Lesion(
            kind=sign,
            x=centers[i][0],
            y=centers[i][1],
            area_px=max(1, round(area / view.frame.scale**2)),
            score=float(blobs.scores[i]),
            trait=str(blobs.traits[i]),
            color=color,
            diameter_dd=2 * math.sqrt(area / math.pi) / disc_diameter,
            outline=outline,
            odds=float(found.odds[i]),
            faint=bool(found.faint[i]),
            holes=tuple(holes),
        )


def _appearance(
    view: View, x: NDArray[Any], y: NDArray[Any], height: int, width: int
) -> tuple[str, list[Outline]]:
    left, top = int(x.min()), int(y.min())
    patch = np.zeros((height, width), np.uint8)
    patch.put((y - top) * width + (x - left), 1)
    mean = cv2.mean(view.pixels[top : top + height, left : left + width], patch)
    color = bytes(map(round, mean[:3])).hex()
    return f"#{color}", _outlines(view.frame, patch, (left, top), _OUTLINE_ERROR)


def _outlines(
    frame: Frame, mask: NDArray[Any], corner: tuple[int, int], error: float
) -> list[Outline]:
    """The edges in a mask, widest first: its outline, and then its holes."""
    found = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=corner)[0]
    outer, *inner = sorted(found, key=cv2.contourArea, reverse=True)
    edges = [outer, *(edge for edge in inner if cv2.contourArea(edge) >= _MIN_HOLE)]
    return [_in_photograph(frame, cv2.approxPolyDP(edge, error, True)[:, 0]) for edge in edges]


def _in_photograph(frame: Frame, polygon: NDArray[Any]) -> Outline:
    return tuple(map(tuple, frame.to_photograph(polygon).round(1).tolist()))


@dataclass(frozen=True)
class _Map:
    """Makes a map from its working plane, which leaves its device only when it must."""

    download: Callable[[Array], NDArray[Any]]
    frame: Frame
    plane: Array

    def __call__(self) -> Plane:
        restored = self.frame.restore(self.download(self.plane))
        return np.clip(restored, 0, 1, out=restored)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Map, (np.asarray, self.frame, self.download(self.plane))
