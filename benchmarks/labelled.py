"""A small labelled set for timing `train` and `evaluate`: simulated signs over any photographs."""

import csv
import itertools
from collections.abc import Sequence
from pathlib import Path

from mrgpu.core.signs import SIGNS
from mrgpu.datasets.records import Record
from mrgpu.screening.pipeline import Pipeline
from mrgpu.simulation import Scene
from mrgpu.training.simulated import simulate_record


def write_labelled(
    pipeline: Pipeline, photographs: Sequence[Path], count: int, folder: Path
) -> Path:
    """The manifest. Signs that a photograph had already stay unmarked, so it serves only timing."""
    rows = [["image", "patient", *(f"{sign}_mask" for sign in SIGNS)]]
    for number, path in zip(range(count), itertools.cycle(photographs)):
        plain = Record(path, patient=str(number), camera="")
        record = simulate_record(plain, Scene.of(pipeline.read(path)), folder, number)
        masks = (record.masks[sign] or "none" for sign in SIGNS)
        rows.append([*map(str, (record.image, record.patient, *masks))])
    manifest = folder / "manifest.csv"
    with manifest.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return manifest
