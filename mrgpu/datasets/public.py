"""The public photographs behind the default model, as records."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mrgpu.datasets.records import Record

CREDIT = (
    "IDRiD: Porwal, Pachade, Kokare et al., Data 3(3):25, 2018 (CC BY 4.0)",
    "HRF: Budai et al., Int J Biomed Imaging 2013:154860",
    "CHASE_DB1: Fraz et al., IEEE TBME 59(9):2538, 2012",
)

TRAINED_ON = {
    "hemorrhage": "Learned from real diabetic lesions and simulated blots. White centers are "
    "learned from simulation on real photographs. No malarial retinopathy was seen.",
    "whitening": "Learned from real soft exudates and simulated whitening. "
    "No malarial retinopathy was seen.",
    "discoloration": "Learned from simulation on real photographs. "
    "No malarial retinopathy was seen.",
    "thresholds": "Fixed on real healthy eyes from three cameras.",
}

_LANDMARKS = Path(__file__).with_name("model_labelled_landmarks.csv")
# Diabetic and healthy eyes are taken to show none of the signs peculiar to malaria.
# Severe eyes with no masks may hold a real white vessel or center, so less is said of them.
_NO_PATCHES: dict[str, Path | None] = {"patchy_whitening": None}
_NO_MALARIA = _NO_PATCHES | dict.fromkeys(("white_center", "discoloration"))
_NO_LESIONS = _NO_MALARIA | dict.fromkeys(("hemorrhage", "whitening", "exudate"))
_IDRID_MASKS = {
    "hemorrhage": "hemorrhage_mask",
    "whitening": "soft_exudate_mask",
    "exudate": "hard_exudate_mask",
    "disc": "disc_mask",
    "microaneurysm": "microaneurysm_mask",
}


def public_records(data: Path) -> list[Record]:
    """IDRiD and HRF name no patients, so each of their photographs counts as one."""
    records = []
    for folder, image, row in _index(data / "idrid-lesions"):
        masks = {
            head: folder / row[key] if row[key] else None for head, key in _IDRID_MASKS.items()
        }
        records.append(Record(image, _own(folder, image), "idrid", _NO_MALARIA | masks, {}, True))
    for folder, image, row in _index(data / "idrid-grades"):
        diseased = row["dr_grade"] != "0"
        masks = _NO_PATCHES if diseased else _NO_LESIONS
        records.append(Record(image, _own(folder, image), "idrid", masks, _points(row), diseased))
    for folder, image, row in _index(data / "hrf"):
        diseased = row["group"] == "diabetic"
        masks = (_NO_PATCHES if diseased else _NO_LESIONS) | {
            "vessels": folder / row["vessel_mask"]
        }
        records.append(Record(image, _own(folder, image), "hrf", masks, {}, diseased))
    for folder, image, row in _index(data / "chase"):
        masks = _NO_LESIONS | {"vessels": folder / row["vessel_mask"]}
        records.append(Record(image, f"chase/{row['patient']}", "chase", masks, {}, False, 30))
    return records


def with_model_labelled_landmarks(records: list[Record], data: Path) -> list[Record]:
    """HRF and CHASE_DB1 come with no landmarks, and without any the network takes their bright
    patches for discs. These are model-labelled, so they teach and are never scored against."""
    with _LANDMARKS.open(newline="", encoding="utf-8") as file:
        points = {data / row["image"]: _points(row) for row in csv.DictReader(file)}
    return [replace(record, points=points.get(record.image, record.points)) for record in records]


def _points(row: dict[str, str]) -> dict[str, tuple[float, float]]:
    marked = [name for name in ("disc", "fovea") if row[f"{name}_x"]]
    return {name: (float(row[f"{name}_x"]), float(row[f"{name}_y"])) for name in marked}


def _index(folder: Path) -> Iterator[tuple[Path, Path, dict[str, str]]]:
    with (folder / "index.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            yield folder, folder / row["image"], row


def _own(folder: Path, image: Path) -> str:
    return f"{folder.name}/{image.stem}"
