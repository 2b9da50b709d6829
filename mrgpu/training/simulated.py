"""Simulated disease over healthy photographs, as files that train like any others."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mrgpu.core.signs import SIGNS
from mrgpu.datasets.records import Record, load_label
from mrgpu.simulation import Scene, simulate

_CHANCE = 0.55  # of each sign, so that about one photograph in ten has sham edits alone
_HEADS = ("hemorrhage", "white_center", "whitening", "orange_vessel", "white_vessel", "exudate")


def simulate_record(record: Record, scene: Scene, folder: Path, *seeds: int) -> Record:
    """A copy of a healthy record with random signs. It keeps its patient, and so its fold."""
    view, rng = scene.view, record.random(*seeds)
    points = {name: view.frame.to_working(np.array(xy)) for name, xy in record.points.items()}
    drawn = load_label(record, "vessels", view.frame)
    covers = {"vessels": drawn.mask} if drawn and drawn.mask is not None else {}
    if covers:
        scene = replace(scene, vessels=(covers["vessels"] > 127).astype(np.uint8))
    simulation = simulate(scene, [sign for sign in SIGNS if rng.random() < _CHANCE], rng)
    covers |= simulation.covers
    if discolored := [covers[h] for h in ("orange_vessel", "white_vessel") if h in covers]:
        covers["discoloration"] = np.maximum.reduce(discolored)
        if "vessels" in covers:
            covers["vessels"] = np.maximum(covers["vessels"], covers["discoloration"])

    folder = folder / f"{rng.integers(2**63):x}"
    folder.mkdir(parents=True, exist_ok=True)
    masks: dict[str, Path | None] = dict.fromkeys((*_HEADS, "discoloration"))
    for name, cover in covers.items():
        if (marked := cover > 127).any():
            masks[name] = path = folder / f"{name}.png"
            Image.fromarray(marked).save(path)
    image = folder / "simulated.jpg"
    pixels: NDArray[Any] = simulation.pixels
    if view.frame.scale > 1.2:  # Or sharpness would give the lesions of a coarse camera away.
        shrink = 1 / view.frame.scale
        small = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        pixels = cv2.resize(small, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    inside = cv2.copyTo(pixels, view.mask, np.zeros_like(view.pixels))
    Image.fromarray(inside).save(image, quality=int(rng.integers(85, 98)))
    return replace(
        record,
        image=image,
        masks=masks,
        points={name: (float(x), float(y)) for name, (x, y) in points.items()},
        diseased=any(masks[sign] for sign in SIGNS),
        simulated=True,
    )
