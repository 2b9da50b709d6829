"""Photographs made ready for the network to learn from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.datasets.records import Label, Record, load_label
from mrgpu.model.architecture import HEADS, HEADS_OF_SIGN
from mrgpu.retina.frame import View
from mrgpu.retina.light import normalize
from mrgpu.retina.retina import Retina
from mrgpu.signs.discoloration.detector import WHITE_BLUE
from mrgpu.training.workbench import Workbench

FIELD, MISTAKE = "field", "mistake"
_SPOTS = 200  # kept for each thing in each photograph
_MOST_MISTAKES = 400
_MARGIN = np.ones((15, 15), np.uint8)


@dataclass(frozen=True)
class Planes:
    """Normalized RGB, the field, and the labels of those heads that have one."""

    pixels: NDArray[np.uint8]
    mask: NDArray[np.uint8]
    labels: Mapping[str, Label]


@dataclass(frozen=True)
class Sheet:
    """What patches are cut from. `spots` holds x, y points worth a look, by what is there."""

    open: Callable[[], Planes]
    spots: Mapping[str, NDArray[Any]]
    simulated: bool


def make_sheet(bench: Workbench, record: Record, read: Callable[[], View]) -> Sheet:
    def make() -> Planes:
        view = read()
        normalized = bench.backend.download(normalize(bench.backend, view.pixels, view.mask))
        pixels = np.ascontiguousarray(normalized.transpose(1, 2, 0))
        labels = {head: label for head in HEADS if (label := load_label(record, head, view.frame))}
        if "white_vessel" not in labels and (
            both := load_label(record, "discoloration", view.frame)
        ):
            labels |= _by_color(both, pixels)
        if "whitening" in labels:
            labels |= _by_origin(labels, record.simulated)
        return Planes(pixels, view.mask, labels)

    def look() -> dict[str, NDArray[Any]]:
        planes = opener()
        covers = {h: own.cover > 127 for h, own in planes.labels.items() if own.cover is not None}
        return _pick_spots(covers | {FIELD: planes.mask}, record, bench.options.seed)

    opener = bench.shelve(("planes", record.key), make)
    return Sheet(opener, bench.recall(("spots", record.key), look), record.simulated)


def find_mistakes(bench: Workbench, record: Record, sheet: Sheet, retina: Retina) -> dict[str, Any]:
    """Spots where the retina's network sees a lesion and the labels say that there is none."""
    wrong = np.zeros(retina.view.mask.shape, bool)
    labels = sheet.open().labels
    for heads in HEADS_OF_SIGN.values():
        own = {head: labels[head] for head in heads if head in labels}
        for head, label in own.items():
            false = retina.backend.download(retina.probability(head)) > 0.2
            for twin in own.values():
                if twin.cover is not None:
                    false &= cv2.dilate(twin.cover, _MARGIN) == 0
            wrong |= false if label.known is None else false & (label.known > 0)
    return _pick_spots({MISTAKE: wrong}, record, bench.options.seed)


def with_spots(sheet: Sheet, spots: Mapping[str, NDArray[Any]]) -> Sheet:
    return replace(sheet, spots={**sheet.spots, **spots})


def _by_color(label: Label, pixels: NDArray[Any]) -> dict[str, Label]:
    """One mask of discoloration, as the network's two heads."""
    if label.cover is None:
        return {"orange_vessel": label, "white_vessel": label}
    white = cv2.blur(pixels[..., 2], (5, 5)) > WHITE_BLUE
    return {
        "orange_vessel": Label(label.cover * ~white, label.known),
        "white_vessel": Label(label.cover * white, label.known),
    }


def _by_origin(labels: Mapping[str, Label], simulated: bool) -> dict[str, Label]:
    """One mask of whitening, as the network's two heads. A user's masks teach both."""
    marked = labels["whitening"]
    if not simulated and "patchy_whitening" not in labels:
        return {"patchy_whitening": marked}
    # Neither head is told to ignore the other's lesions, or what lies between them would be lost.
    absent = Label()
    if marked.cover is not None:
        absent = Label(None, ~np.asarray(cv2.dilate(marked.cover, _MARGIN), np.uint8))
    if simulated:
        return {"whitening": absent, "patchy_whitening": marked}
    return {"patchy_whitening": absent}


def _pick_spots(
    masks: Mapping[str, NDArray[Any]], record: Record, seed: int
) -> dict[str, NDArray[Any]]:
    """A region's share of the points grows with the root of its area, so that small ones count."""
    rng, spots = record.random(seed), {}
    for name, mask in masks.items():
        _, regions, stats, _ = cv2.connectedComponentsWithStats(mask[::2, ::2].astype(np.uint8))
        y, x = np.nonzero(regions)
        if len(x):
            weight = stats[regions[y, x].astype(np.intp), cv2.CC_STAT_AREA] ** -0.5
            count = min(int(weight.sum()) + 1, _MOST_MISTAKES) if name == MISTAKE else _SPOTS
            chosen = rng.choice(len(x), count, p=weight / weight.sum())
            spots[name] = 2 * np.column_stack([x[chosen], y[chosen]])
    return spots
