"""Photographs made ready for the networks to learn from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.datasets.records import Label, Record, load_label
from mrgpu.model.parts import Light
from mrgpu.retina.anatomy.geometry import Landmarks
from mrgpu.retina.frame import View
from mrgpu.retina.light import Thumbnail, normalize, thumbnail_of
from mrgpu.signs.discoloration.detector import WHITE_BLUE
from mrgpu.training.workbench import Workbench

FIELD, HARD_NEGATIVE = "field", "hard_negative"
Origin = Literal["people", "model", "simulation"]
"""Who made a label."""

_HEADS = (
    *("hemorrhage", "white_center", "whitening", "patchy_whitening"),
    *("orange_vessel", "white_vessel", "exudate", "disc", "fovea", "vessels"),
)
_SPOTS = 200  # kept for each thing in each photograph
_MOST_HARD_NEGATIVES = 400
_MARGIN = np.ones((15, 15), np.uint8)


@dataclass(frozen=True)
class Planes:
    """Normalized RGB `pixels`, the 0/255 `field`, and the labels of the heads that have one.

    Each covers the working frame of `shape`, and is stored at half size where that loses nothing.
    `colors` is the photograph as it was taken, at a quarter of the working size. `blur` is the
    working pixels in one of the photograph's own.
    """

    shape: tuple[int, int]
    pixels: NDArray[np.uint8]
    field: NDArray[np.uint8]
    labels: Mapping[str, Label]
    colors: Thumbnail
    blur: float


@dataclass(frozen=True)
class Example:
    """What patches are cut from. `spots` holds x, y working pixels worth a look, by what is there
    and who said so. `model_labels` opens labels for heads that people did not label."""

    record: Record
    open: Callable[[], Planes]
    spots: Mapping[tuple[str, Origin], NDArray[Any]]
    model_labels: Callable[[], Mapping[str, Label]] = field(default=dict)
    landmarks: Landmarks | None = None

    def planes(self) -> Planes:
        planes = self.open()
        return replace(planes, labels={**self.model_labels(), **planes.labels})


def make_example(
    bench: Workbench, light: Light, record: Record, read: Callable[[], View]
) -> Example:
    def make() -> Planes:
        view, backend = read(), bench.backend
        small = thumbnail_of(view.pixels, view.mask)
        planes = normalize(backend, light, view.pixels, backend.upload(view.mask), small)
        pixels: NDArray[Any] = cv2.merge(list(backend.download(planes)))
        labels = {head: label for head in _HEADS if (label := load_label(record, head, view.frame))}
        if "white_vessel" not in labels and (
            both := load_label(record, "discoloration", view.frame)
        ):
            labels |= _by_color(both, pixels, WHITE_BLUE * light.background[2])
        if "whitening" in labels:
            labels |= _by_origin(labels, record.simulated)
        return Planes(
            view.frame.working_shape,
            halved(pixels) if view.frame.scale > 2.2 else pixels,
            halved(view.mask * np.uint8(255)),
            {head: own if head == "vessels" else _halved(own) for head, own in labels.items()},
            thumbnail_of(view.pixels, view.mask, 4),
            view.frame.scale,
        )

    def look() -> dict[tuple[str, Origin], NDArray[Any]]:
        planes = opener()
        masks = {h: own.mask for h, own in planes.labels.items() if own.mask is not None}
        origin: Origin = "simulation" if record.simulated else "people"
        return pick_spots(masks | {FIELD: planes.field}, planes.shape, origin, record)

    opener = bench.shelve(("planes", light, record.key), make)
    return Example(record, opener, bench.cached(("spots", record.key), look))


def pick_spots(
    masks: Mapping[str, NDArray[np.uint8]], shape: tuple[int, int], origin: Origin, record: Record
) -> dict[tuple[str, Origin], NDArray[Any]]:
    """Points in each 0/255 mask over a working frame of `shape`. A region's share of them grows
    with the root of its area, so that small ones count."""
    rng, spots = record.random(), {}
    for name, mask in masks.items():
        step = 8 if name == FIELD else 1
        marked = (mask[::step, ::step] > 127).astype(np.uint8)
        _, regions, stats, _ = cv2.connectedComponentsWithStats(marked)
        y, x = np.nonzero(marked)
        if len(x):
            weight = stats[regions[y, x].astype(np.intp), cv2.CC_STAT_AREA] ** -0.5
            count = _SPOTS
            if name == HARD_NEGATIVE:
                count = min(int(weight.sum()) + 1, _MOST_HARD_NEGATIVES)
            chosen = rng.choice(len(x), count, p=weight / weight.sum())
            factor = step * shape[0] // len(mask)
            spots[name, origin] = factor * np.column_stack([x[chosen], y[chosen]])
    return spots


def halved(plane: NDArray[Any]) -> NDArray[Any]:
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _halved(label: Label) -> Label:
    return Label(*(None if plane is None else halved(plane) for plane in (label.mask, label.known)))


def _by_color(label: Label, pixels: NDArray[Any], white_blue: float) -> dict[str, Label]:
    """One mask of discoloration, as the network's two heads."""
    if label.mask is None:
        return {"orange_vessel": label, "white_vessel": label}
    white = cv2.blur(pixels[..., 2], (5, 5)) > white_blue
    return {
        "orange_vessel": Label(label.mask * ~white, label.known),
        "white_vessel": Label(label.mask * white, label.known),
    }


def _by_origin(labels: Mapping[str, Label], simulated: bool) -> dict[str, Label]:
    """One mask of whitening, as the network's two heads. A user's masks teach both."""
    marked = labels["whitening"]
    if not simulated and "patchy_whitening" not in labels:
        return {"patchy_whitening": marked}
    # Neither head is told to ignore the other's lesions, or what lies between them would be lost.
    absent = Label()
    if marked.mask is not None:
        absent = Label(None, ~np.asarray(cv2.dilate(marked.mask, _MARGIN), np.uint8))
    if simulated:
        return {"whitening": absent, "patchy_whitening": marked}
    return {"patchy_whitening": absent}
