"""The public photographs behind the default model, as records."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mrgpu.datasets.records import Record

CREDIT = (
    "IDRiD: Porwal, Pachade, Kokare et al., Data 3(3):25, 2018 (CC BY 4.0)",
    "HRF: Budai et al., Int J Biomed Imaging 2013:154860 (CC BY 4.0)",
    "CHASE_DB1: Fraz et al., IEEE TBME 59(9):2538, 2012 (CC BY 4.0)",
    "DeepDRiD: Liu et al., Patterns 3(6):100512, 2022 (CC BY-SA 4.0)",
    "HYGD: Abramovich et al., PhysioNet, 2025, doi:10.13026/z0ak-km33 (ODC-By 1.0)",
    "GRAPE: Huang et al., Sci Data 10:520, 2023 (CC0 or CC BY 4.0)",
    "HVDROPDB: Agrawal et al., Data in Brief 52:109839, 2024 (CC BY 4.0)",
)

TRAINED_ON = {
    "hemorrhage": "Learned from real diabetic lesions, and simulated blots and pools. White "
    "centers are learned from simulation on real photographs. No malarial retinopathy was seen.",
    "whitening": "Learned from real soft exudates, and simulated patches and sheets. "
    "No malarial retinopathy was seen.",
    "discoloration": "Learned from simulation on real photographs. "
    "No malarial retinopathy was seen.",
    "thresholds": "Fixed on real eyes, presumed healthy, from five public sets.",
}

_LANDMARKS = Path(__file__).with_name("model_labelled_landmarks.csv")
# Diabetic and healthy eyes are taken to show none of the signs peculiar to malaria.
# Severe eyes with no masks may hold a real white vessel or center, so less is said of them.
_NO_PATCHES: dict[str, Path | None] = {"patchy_whitening": None}
_NO_MALARIA = _NO_PATCHES | dict.fromkeys(("white_center", "discoloration"))
_NO_LESIONS = _NO_MALARIA | dict.fromkeys(("hemorrhage", "whitening", "exudate"))
_INFANT_DEGREES = 80  # gives their discs about the usual size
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
    for name in ("idrid-grades", "idrid-more"):
        for folder, image, row in _index(data / name):
            record = _by_grade(image, _own(folder, image), "idrid", row["dr_grade"])
            records.append(replace(record, points=_points(row)))
    for folder, image, row in _index(data / "hrf"):
        diseased = row["group"] == "diabetic"
        masks = (_NO_PATCHES if diseased else _NO_LESIONS) | {
            "vessels": folder / row["vessel_mask"]
        }
        records.append(Record(image, _own(folder, image), "hrf", masks, {}, diseased))
    for folder, image, row in _index(data / "chase"):
        masks = _NO_LESIONS | {"vessels": folder / row["vessel_mask"]}
        records.append(Record(image, f"chase/{row['patient']}", "chase", masks, {}, False, 30))
    for _, image, row in _index(data / "deepdrid"):
        records.append(_by_grade(image, f"deepdrid/{row['patient']}", "deepdrid", row["dr_grade"]))
    # These three were not graded for our signs, and are presumed free of them.
    for name in ("hygd", "grape"):
        for _, image, row in _index(data / name):
            records.append(Record(image, f"{name}/{row['patient']}", name, _NO_LESIONS, {}, False))
    for folder, image, _ in _index(data / "infant-normal"):
        patient = _own(folder, image)
        records.append(Record(image, patient, "infant", _NO_LESIONS, {}, False, _INFANT_DEGREES))
    return records


def _by_grade(image: Path, patient: str, camera: str, grade: str) -> Record:
    """Diabetic grade 1 has only microaneurysms, so it is neither healthy nor diseased here."""
    if grade == "0":
        return Record(image, patient, camera, _NO_LESIONS, {}, False)
    return Record(image, patient, camera, _NO_PATCHES, {}, None if grade == "1" else True)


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
