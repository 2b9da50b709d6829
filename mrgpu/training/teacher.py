"""Learning from what an earlier network sees: its false alarms, and labels where people made none.

All that comes from here is model-labelled, so it teaches and is never scored against.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.datasets.records import Label, Record
from mrgpu.retina.anatomy.geometry import USUAL_DISC_DIAMETER, Landmarks
from mrgpu.retina.anatomy.landmarks import find_landmarks
from mrgpu.retina.frame import Frame
from mrgpu.retina.retina import Retina
from mrgpu.training.examples import HARD_NEGATIVE, Example, Origin, Planes, halved, pick_spots
from mrgpu.training.workbench import Workbench

# Heads of one sign, whose lesions are no false alarms for each other.
_TWINS = (("hemorrhage",), ("whitening", "patchy_whitening"), ("orange_vessel", "white_vessel"))
_HEADS = (*(head for twins in _TWINS for head in twins), "exudate", "disc", "vessels")
_FALSE_ALARM = 120  # levels are out of 255
_SURE = {"hemorrhage": 215, "whitening": 230, "exudate": 200}
_EDGE, _DOUBT = 100, 12
_WEIGHT = 60  # of a pixel that the teacher takes for plain retina, or for a vessel or the disc
_MARGIN = np.ones((7, 7), np.uint8)


@dataclass(frozen=True)
class Prediction:
    """`maps` has each head's probability out of 255, at half the working size but for "vessels"."""

    maps: Mapping[str, NDArray[np.uint8]]
    landmarks: Landmarks | None


def predict(retina: Retina, landmarks: bool = True) -> Prediction:
    maps = {}
    for head in _HEADS:
        plane = cv2.convertScaleAbs(retina.backend.download(retina.probability(head)), alpha=255)
        maps[head] = np.ascontiguousarray(plane if head == "vessels" else plane[::2, ::2], np.uint8)
    return Prediction(maps, retina.shared(find_landmarks) if landmarks else None)


def with_teaching(
    bench: Workbench, example: Example, teacher: str, prediction: Callable[[], Prediction]
) -> Example:
    """`example` with the labels of the network whose fingerprint is `teacher`, and with that
    network's false alarms added to the earlier ones."""
    record = example.record

    def make() -> tuple[dict[str, Label], dict[Any, NDArray[Any]]]:
        planes, maps = example.open(), prediction().maps
        unlabelled = [head for head in (*_SURE, "disc", "vessels") if head not in planes.labels]
        labels = {head: _label(head, maps[head], planes) for head in unlabelled}
        masks = {h: own.mask for h, own in labels.items() if h in _SURE and own.mask is not None}
        masks[HARD_NEGATIVE] = mine_hard_negatives(planes, maps)
        return labels, pick_spots(masks, planes.shape, "model", record)

    opener = bench.shelve(("teaching", teacher, record.key), make)
    spots = {key: own for key, own in example.spots.items() if key[1] != "model"}
    spots |= {key: np.array(points) for key, points in opener()[1].items()}
    key: tuple[str, Origin] = HARD_NEGATIVE, "model"
    if (earlier := example.spots.get(key)) is not None:
        # A tenth of the old ones stay, so that what was learned from them is not forgotten.
        spots[key] = np.concatenate([spots.get(key, earlier[:0]), earlier[::10]])
    return replace(example, spots=spots, model_labels=lambda: opener()[0])


def mine_hard_negatives(planes: Planes, maps: Mapping[str, NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """0/255: where the `maps` show a lesion and the labels say that there is none."""
    wrong = np.zeros(planes.field.shape, bool)
    for twins in _TWINS:
        own = {head: planes.labels[head] for head in twins if head in planes.labels}
        for head, label in own.items():
            false = maps[head] > _FALSE_ALARM
            for twin in own.values():
                if twin.mask is not None:
                    false &= cv2.dilate(twin.mask, _MARGIN) == 0
            wrong |= false if label.known is None else false & (label.known > 0)
    return wrong * np.uint8(255)


def trusted_landmarks(record: Record, frame: Frame, found: Landmarks | None) -> Landmarks:
    """The record's own centers, or else the teacher's where they fit each other. The disc's
    diameter is 0 where it is not known."""
    marked = {n: tuple(frame.to_working(np.array(xy)).tolist()) for n, xy in record.points.items()}
    disc, fovea, diameter = (
        (found.disc, found.fovea, found.disc_diameter) if found else (None, None, 0)
    )
    if not disc or not 0.72 < diameter / USUAL_DISC_DIAMETER < 1.35:
        disc, diameter = None, 0
    if "disc" in marked and (not disc or math.dist(disc, marked["disc"]) > 40):
        disc, diameter = marked["disc"], 0
    if not (disc and fovea and 320 < math.dist(disc, fovea) < 540):
        fovea = None
    return Landmarks(disc, diameter, marked.get("fovea", fovea))


def _label(head: str, likelihood: NDArray[np.uint8], planes: Planes) -> Label:
    """In an eye that is known to be diseased, the teacher's surest lesions are real."""
    if head not in _SURE:
        mask = halved(likelihood) if head == "vessels" else likelihood
        return Label(mask, np.full((1, 1), _WEIGHT, np.uint8))
    count, regions = cv2.connectedComponents((likelihood > _EDGE).astype(np.uint8))
    is_sure = np.zeros(count, bool)
    is_sure[np.asarray(regions, np.intp)[likelihood > _SURE[head]]] = True
    if head == "hemorrhage":
        is_sure &= _is_red(planes, np.asarray(regions, np.intp))
    mask = is_sure[np.asarray(regions, np.intp)] * np.uint8(255)
    plain = cv2.dilate(likelihood, _MARGIN) < _DOUBT
    known = np.maximum(plain * np.uint8(_WEIGHT), mask // 3 * 2)
    return Label(mask if is_sure.any() else None, known)


def _is_red(planes: Planes, regions: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For each region. Blood darkens green far more than red, and dust darkens both alike."""
    pixels = cv2.resize(planes.pixels, regions.shape[::-1]).astype(np.float32)
    dips = 1 - pixels / (cv2.blur(pixels, (31, 31)) + 1)
    red, green = (np.bincount(regions.ravel(), dips[..., c].ravel()) for c in (0, 1))
    return np.asarray(red < 0.7 * green)
