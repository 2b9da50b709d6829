"""From a manifest to labelled records, with every file checked before any slow work."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image

from mrgpu.core.parallel import ordered_map
from mrgpu.core.signs import SIGNS
from mrgpu.datasets.annotation import PALETTE, Palette, split_annotation
from mrgpu.datasets.records import Record
from mrgpu.errors import ManifestError, MrgpuError
from mrgpu.io.images import read_mask, read_photograph
from mrgpu.io.manifest import Row, read_manifest, refuse
from mrgpu.screening.device import thread_budget

_MASK_COLUMNS = {
    **{name: f"{name}_mask" for name in (*SIGNS, "white_center", "exudate", "microaneurysm")},
    "vessels": "vessel_mask",
    "disc": "disc_mask",
}
_ANSWERS = {
    **dict.fromkeys(("1", "1.0", "yes", "y", "true", "positive", "present", "mr"), True),
    **dict.fromkeys(("0", "0.0", "no", "n", "false", "negative", "absent", "none"), False),
    "": None,
}
_LABELS = (
    *_MASK_COLUMNS.values(),
    *(f"{sign}_known_mask" for sign in SIGNS),
    *("annotation", "mr", "field_degrees", "disc_x", "disc_y", "fovea_x", "fovea_y"),
)
_WHO = re.compile(r"patient|subject|participant|child|case|mrn|(?<!image_)(?<![a-z])id$")


def read_records(
    path: str | os.PathLike[str],
    folder: Path,
    palette: Palette = PALETTE,
    threads: int | None = None,
) -> list[Record]:
    """Raises one `ManifestError` for all bad rows. Masks cut from annotations go in `folder`."""

    def attempt(row: Row) -> Record | ManifestError:
        try:
            return _record(row, folder, palette)
        except MrgpuError as error:
            return row.error(str(error))

    rows = read_manifest(path, _LABELS)
    if "patient" not in (columns := rows[0].cells) and (who := list(filter(_WHO.search, columns))):
        raise ManifestError(
            f"{path} has no 'patient' column, so one patient could be both taught and tested: "
            f"give that name to {who[0]!r}, or add an empty one"
        )
    results = list(ordered_map(attempt, rows, thread_budget(threads)))
    refuse([result for result in results if isinstance(result, ManifestError)])
    records = [result for result in results if isinstance(result, Record)]
    refuse(_repeats(rows, records))
    if not any(record.masks or record.diseased is not None for record in records):
        raise ManifestError(f"{path} has no labels: it needs masks, an annotation or an mr column")
    return records


def _record(row: Row, folder: Path, palette: Palette) -> Record:
    try:
        shape = read_photograph(row.image, enough=256).shape
    except MrgpuError as error:
        raise MrgpuError(f"cannot read {row.image}: {error}") from error
    masks = _annotated(row, folder, palette)
    for name, column in _MASK_COLUMNS.items():
        if path := row.path(column):
            marked = not _says_none(row, column) and read_mask(path, shape).any()
            masks[name] = path if marked else None
    known = {s: path for s in SIGNS if (path := row.path(f"{s}_known_mask")) and s in masks}
    for path in known.values():
        read_mask(path, shape)
    # A photograph with no patient counts as a patient of its own.
    patient = row.patient or f"line {row.line}"
    record = Record(
        row.image, patient, row.camera, masks, _points(row), None, row.field_degrees, known
    )
    return replace(record, diseased=_diseased(row, record))


def _says_none(row: Row, column: str) -> bool:
    return row.cells[column].casefold() == "none"


def _annotated(row: Row, folder: Path, palette: Palette) -> dict[str, Path | None]:
    if not (path := row.path("annotation")):
        return {}
    masks: dict[str, Path | None] = {sign: None for sign in SIGNS if palette.get(sign)}
    if _says_none(row, "annotation"):
        return masks
    try:
        annotation = read_photograph(path).pixels
    except MrgpuError as error:
        raise MrgpuError(f"cannot read the annotation {path}: {error}") from error
    photograph = read_photograph(row.image).pixels
    for sign, marked in split_annotation(annotation, photograph, palette).items():
        if marked.any():
            folder.mkdir(parents=True, exist_ok=True)
            name = f"{row.line}-{sign}-{hashlib.sha256(marked.tobytes()).hexdigest()[:16]}.png"
            Image.fromarray(marked).save(folder / name)
            masks[sign] = folder / name
    return masks


def _diseased(row: Row, record: Record) -> bool | None:
    """The `mr` cell, or else what the masks prove."""
    try:
        stated = _ANSWERS[row.cells.get("mr", "").casefold()]
    except KeyError:
        raise MrgpuError(f"mr is {row.cells['mr']!r}: write 1 or 0, or leave it empty") from None
    shown = {record.shows(sign) for sign in SIGNS}
    proven = True if True in shown else False if shown == {False} else None
    return proven if stated is None else stated


def _points(row: Row) -> dict[str, tuple[float, float]]:
    centers = {n: (_number(row, f"{n}_x"), _number(row, f"{n}_y")) for n in ("disc", "fovea")}
    return {n: (x, y) for n, (x, y) in centers.items() if x is not None and y is not None}


def _number(row: Row, column: str) -> float | None:
    cell = row.cells.get(column)
    try:
        return float(cell) if cell else None
    except ValueError:
        raise MrgpuError(f"{column} is {cell!r}: write a number such as 12.5") from None


def _repeats(rows: Sequence[Row], records: Sequence[Record]) -> list[ManifestError]:
    """One photograph under two patients could be both taught and tested."""
    first: dict[str, tuple[Row, Record]] = {}
    problems = []
    for row, record in zip(rows, records, strict=True):
        earlier, same = first.setdefault(record.digest, (row, record))
        if same.patient != record.patient:
            problem = f"line {earlier.line} has the same photograph, but not the same patient"
            problems.append(row.error(problem))
    return problems
