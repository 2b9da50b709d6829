"""Labelled photographs: as listed, and as loaded into the working frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.errors import MrgpuError
from mrgpu.read import read_photograph
from mrgpu.retina.frame import Frame, View, read_view

# Radii in working pixels around a marked center: surely inside, and surely outside.
_POINT_RADII = {"disc": (65, 125), "fovea": (35, 60)}


@dataclass(frozen=True)
class Record:
    """One photograph and what is known of it.

    `masks` maps a network head to its mask, or to None where the thing is known to be absent. A
    head that is left out was not annotated. `points` holds x, y centers of the disc and fovea.
    """

    image: Path
    patient: str
    camera: str
    masks: Mapping[str, Path | None] = field(default_factory=dict)
    points: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    diseased: bool | None = None
    field_degrees: float | None = None


@dataclass(frozen=True)
class Label:
    """Working planes, uint8: how much of each pixel is covered, out of 255, and where that is
    known. No `cover` means none anywhere, and no `known` means everywhere."""

    cover: NDArray[np.uint8] | None = None
    known: NDArray[np.uint8] | None = None


@dataclass(frozen=True)
class Example:
    record: Record
    view: View
    labels: Mapping[str, Label]


def load_example(record: Record) -> Example:
    view = read_view(record.image, record.field_degrees)
    labels = {head: _around(view.frame, head, point) for head, point in record.points.items()}
    for head, path in record.masks.items():
        mask = read_mask(path, view.frame.shape) if path else None
        labels[head] = Label(None if mask is None else view.frame.resample(mask * np.uint8(255)))
    return Example(record, view, labels)


def read_mask(path: Path, shape: tuple[int, int]) -> NDArray[np.bool_]:
    """True wherever the mask is not black."""
    mask = read_photograph(path)
    if mask.shape != shape:
        raise MrgpuError(
            f"{path} is {mask.shape[1]}x{mask.shape[0]}, "
            f"but its photograph is {shape[1]}x{shape[0]}"
        )
    return np.asarray(cv2.inRange(mask.pixels, (0, 0, 0), (0, 0, 0)) == 0)


def _around(frame: Frame, head: str, point: tuple[float, float]) -> Label:
    center = np.rint(frame.to_working(np.array([point]))[0]).astype(int).tolist()
    inner, outer = _POINT_RADII[head]
    cover: NDArray[Any] = cv2.circle(
        np.zeros(frame.working_shape, np.uint8), center, inner, 255, -1
    )
    known = cv2.circle(np.full(frame.working_shape, 255, np.uint8), center, outer, 0, -1) | cover
    return Label(cover, known)


def assign_folds(records: list[Record], folds: int, seed: int) -> NDArray[np.intp]:
    """A fold for each record. Patients stay whole, and each kind of record is spread evenly."""
    kinds: dict[str, str] = {}
    for record in records:
        marked = sorted(head for head, path in record.masks.items() if path)
        kinds.setdefault(record.patient, repr((record.camera, record.diseased, marked)))
    shuffled = np.random.default_rng(seed).permutation(sorted(kinds)).tolist()
    fold = {patient: i % folds for i, patient in enumerate(sorted(shuffled, key=kinds.__getitem__))}
    return np.array([fold[record.patient] for record in records], np.intp)
