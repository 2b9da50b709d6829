"""Whose eye a DICOM file shows, and when, with nothing that identifies the person."""

import hmac
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from mrgpu.io import dicom
from mrgpu.io.identifiers import patient_id

if TYPE_CHECKING:
    from pydicom import Dataset

_DUMMY_DATES = ("00010101", "18000101", "19000101")  # what anonymizers write


@dataclass(frozen=True)
class Subject:
    """What a header says. Unknown is empty, or None.

    `patient` is the pseudonym by this file alone: `join_patients` gives the final one. `number`,
    `issuer` and `birth` are keyed hashes of the patient ID, its issuer and the birth date.
    `day` counts from an origin that is secret for each `number`. `time` is seconds after midnight.
    """

    patient: str = ""
    eye: str = ""
    camera: str = ""
    day: int | None = None
    time: int | None = None
    field_degrees: float | None = None
    number: str = ""
    issuer: str = ""
    birth: str = ""


def read_subject(path: Path, key: bytes) -> Subject:
    try:
        with path.open("rb") as file:
            header = dicom.read_dataset(file)
        side = _text(header, "ImageLaterality") or _text(header, "Laterality")
        names = ("PatientID", "IssuerOfPatientID", "PatientBirthDate", "ManufacturerModelName")
        patient, issuer, birth, camera = (_text(header, name) for name in names)
        (day, time), degrees = _moment(header), dicom.field_degrees(header)
    except Exception:  # Decoding the file will report the damage in its row.
        return Subject()
    eye = {"L": "left", "R": "right", "OS": "left", "OD": "right"}.get(side.upper(), "")
    if not (number := patient_id(patient).upper()):
        return Subject("", eye, camera, field_degrees=degrees)

    def keyed(*texts: str) -> bytes:
        return hmac.digest(key, "\0".join(texts).encode(), "sha256")

    return Subject(
        patient=f"p{keyed(issuer, patient)[:8].hex()}",
        eye=eye,
        camera=camera,
        day=day and day + int.from_bytes(keyed("", number)[-4:]),
        time=time,
        field_degrees=degrees,
        number=keyed("", number)[:8].hex(),
        issuer=issuer and keyed("issuer", issuer.upper(), number)[:8].hex(),
        birth=keyed("birth", birth, number)[:8].hex() if _day(birth) else "",
    )


def join_patients(subjects: Sequence[Subject]) -> list[str]:
    """Each subject's pseudonym, given all the others.

    One ID is one patient, though a picture archive added its issuer to some of the files. Two
    issuers, or two birth dates, are two people. Files that could be either are kept apart.
    """
    groups: dict[str, list[Subject]] = {}
    for subject in dict.fromkeys(subjects):
        groups.setdefault(subject.number, []).append(subject)
    pseudonyms = {}
    for group in groups.values():
        for same_site in _split(group, [subject.issuer for subject in group]):
            people = _split(same_site, [subject.birth for subject in same_site])
            for person in people:
                name = min(
                    person, key=lambda subject: (not subject.issuer, subject.patient)
                ).patient
                suffix = f"-{person[0].birth[:6] or 0}" if len(people) > 1 else ""
                pseudonyms.update(dict.fromkeys(person, name + suffix))
    return [pseudonyms[subject] for subject in subjects]


def _split(subjects: list[Subject], marks: list[str]) -> list[list[Subject]]:
    """By their marks, if two known ones differ."""
    if len(set(marks) - {""}) < 2:
        return [subjects]
    parts: dict[str, list[Subject]] = {}
    for subject, mark in zip(subjects, marks, strict=True):
        parts.setdefault(mark, []).append(subject)
    return list(parts.values())


def _moment(header: "Dataset") -> tuple[int | None, int | None]:
    """The study's day and time or, where they are missing, the picture's."""
    from pydicom.valuerep import TM

    whole = _text(header, "AcquisitionDateTime").replace("-", "+").partition("+")[0]
    stated = [
        (_day(_text(header, f"{name}Date")), _text(header, f"{name}Time"))
        for name in ("Study", "Series", "Acquisition", "Content")
    ]
    stated.insert(1, (_day(whole[:8]), whole[8:]))
    first = next((day for day, _ in stated if day), None)
    for day, text in stated:
        with suppress(ValueError):
            if first and day == first and (clock := TM(text.replace(":", ""))) is not None:
                return first, 3600 * clock.hour + 60 * clock.minute + clock.second
    return first, None


def _day(text: str) -> int | None:
    with suppress(ValueError):
        if text not in _DUMMY_DATES:
            return date.fromisoformat(text.replace(".", "")).toordinal()
    return None


def _text(header: "Dataset", name: str) -> str:
    return str(header.get(name) or "").strip()
