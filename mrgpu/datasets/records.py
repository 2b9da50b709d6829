"""Labelled photographs: as listed, and their labels in the working frame."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.core.files import digest_of
from mrgpu.io.images import read_mask
from mrgpu.retina.frame import Frame

# Radii in working pixels around a marked center: surely inside, and surely outside.
_POINT_RADII = {"disc": (55, 125), "fovea": (35, 60)}


@dataclass(frozen=True)
class Record:
    """One photograph and what is known of it.

    `masks` maps a sign or a network head to its mask, or to None where the thing is known to be
    absent. What is left out was not annotated. Where `known` has a mask under the same name, the
    label holds only inside it. `points` holds x, y centers of the disc and fovea.
    """

    image: Path
    patient: str
    camera: str
    masks: Mapping[str, Path | None] = field(default_factory=dict)
    points: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    diseased: bool | None = None
    field_degrees: float | None = None
    known: Mapping[str, Path] = field(default_factory=dict)
    simulated: bool = False

    @cached_property
    def digest(self) -> str:
        """Tells the photograph by its bytes, whatever its name."""
        return digest_of(self.image)

    @cached_property
    def key(self) -> str:
        """Changes whenever the photograph or a label does."""
        files = [{n: p and digest_of(p) for n, p in d.items()} for d in (self.masks, self.known)]
        facts = (self.digest, files, dict(self.points), self.field_degrees)
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def random(self, *seeds: int) -> np.random.Generator:
        """A generator that depends on the photograph, and not on its name or place in a list."""
        return np.random.default_rng([*seeds, int(self.digest[:16], 16)])

    def shows(self, name: str) -> bool | None:
        """Whether the photograph has this sign, or None where that is not known."""
        if self.masks.get(name):
            return True
        return False if name in self.masks and name not in self.known else None


@dataclass(frozen=True)
class Label:
    """Working planes, uint8: how much of each pixel is in the `mask`, out of 255, and where that
    is `known`. No `mask` means none anywhere, and no `known` means everywhere."""

    mask: NDArray[np.uint8] | None = None
    known: NDArray[np.uint8] | None = None


def load_label(record: Record, name: str, frame: Frame) -> Label | None:
    """None if this thing was not annotated."""
    if name not in record.masks:
        return _around(frame, name, record.points[name]) if name in record.points else None
    mask, known = (
        frame.resample(read_mask(path, frame.shape) * np.uint8(255)) if path else None
        for path in (record.masks[name], record.known.get(name))
    )
    return Label(mask, known)


def _around(frame: Frame, head: str, point: tuple[float, float]) -> Label:
    center = np.rint(frame.to_working(np.array([point]))[0]).astype(int).tolist()
    inner, outer = _POINT_RADII[head]
    mask: NDArray[Any] = cv2.circle(np.zeros(frame.working_shape, np.uint8), center, inner, 255, -1)
    known = cv2.circle(np.full(frame.working_shape, 255, np.uint8), center, outer, 0, -1) | mask
    return Label(mask, known)


def assign_folds(records: Sequence[Record], folds: int, seed: int) -> NDArray[np.intp]:
    """A fold for each record. Patients stay whole, and each kind of record is spread evenly."""
    kinds: dict[str, str] = {}
    for record in records:
        marked = sorted(
            name for name, path in record.masks.items() if path and name != "microaneurysm"
        )
        kinds.setdefault(record.patient, repr((record.camera, record.diseased, marked)))
    shuffled = np.random.default_rng(seed).permutation(sorted(kinds)).tolist()
    fold = {patient: i % folds for i, patient in enumerate(sorted(shuffled, key=kinds.__getitem__))}
    return np.array([fold[record.patient] for record in records], np.intp)
