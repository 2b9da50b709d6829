"""What a manifest says of each photograph."""

import logging
import os
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path

from mrgpu.core.identity import UNKNOWN_WORDS, Identity, date_orders, parse_eye, parse_visit
from mrgpu.errors import ManifestError
from mrgpu.io.spreadsheet import line_error, read_table

_log = logging.getLogger(__name__)
_IDENTITY = tuple(field.name for field in fields(Identity))
_OTHER_NAMES = {
    "patient": r"(patient|subject|participant)_?(id|no\.?|number|code)?",
    "eye": r"laterality|side",
    "visit": r"(visit_|exam_)?date|visit_(id|no\.?|number)",
}
# A failed formula, or a long number that Excel rounded. Different patients would share it.
_MANGLED = re.compile(r"#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|#+)|\d[.,]?\d*[Ee]\+\d+")
_SHOWN = 20  # problems in one message


@dataclass(frozen=True)
class Row:
    """`eye` is "left" or "right", and a `visit` that is a date is in ISO form. Unknown is empty.

    `cells` has every column, by its standard name: in lower case, with underscores for spaces.
    """

    manifest: Path
    line: int
    image: Path
    patient: str
    eye: str
    visit: str
    camera: str
    cells: Mapping[str, str]

    def path(self, column: str) -> Path | None:
        """The file that a cell names, or None if the cell is empty or the column absent."""
        cell = self.cells.get(column)
        return _resolve(self.manifest, cell) if cell else None

    def error(self, problem: str) -> ManifestError:
        """An error to raise, which points at this row."""
        return line_error(self.manifest, self.line, problem)


def read_manifest(path: str | os.PathLike[str], labels: Collection[str] = ()) -> list[Row]:
    """Files need not exist. Columns that are neither the usual ones nor among the caller's
    `labels` are named in the log, since a misspelt one would else be lost in silence."""
    path = Path(path)
    if not (records := read_table(path)):
        raise ManifestError(f"{path} lists no photographs")
    names = _standard_names(path, records[0][1])
    records = [(line, dict(zip(names, cells.values(), strict=True))) for line, cells in records]
    orders = date_orders(cells.get("visit", "") for _, cells in records)
    rows, problems = [], []
    for line, cells in records:
        try:
            rows.append(_row(path, line, cells, orders))
        except ValueError as error:
            problems.append(line_error(path, line, str(error)))
    refuse(problems)
    if unused := [name for name in names if name not in ("image", *_IDENTITY, *labels)]:
        _log.warning("these columns of %s are not used: %s", path, ", ".join(unused))
    for name in ("patient", "visit"):  # People leave a cell empty to mean "as above".
        lines = [row.line for row in rows if not getattr(row, name)]
        if 0 < len(lines) < len(rows):
            _log.warning(
                "%s, line %d: the %s is unknown, not that of the line above (%d such lines in all)",
                *(path, lines[0], name, len(lines)),
            )
    return rows


def refuse(problems: Sequence[ManifestError]) -> None:
    """Raise any problems as one, so that the user can mend them all before the next try."""
    if problems:
        more = [f"and {len(problems) - _SHOWN} more"] if len(problems) > _SHOWN else []
        raise ManifestError("\n".join([*map(str, problems[:_SHOWN]), *more]))


def _standard_names(path: Path, columns: Collection[str]) -> list[str]:
    renamed = {}
    for name, pattern in _OTHER_NAMES.items():
        if name not in columns and (found := [c for c in columns if re.fullmatch(pattern, c)]):
            if len(found) > 1:
                raise ManifestError(
                    f"{path} has the columns {found[0]!r} and {found[1]!r}: name one {name!r}"
                )
            renamed[found[0]] = name
    return [renamed.get(column, column) for column in columns]


def _row(
    path: Path, line: int, cells: dict[str, str], orders: Mapping[str, Collection[str]]
) -> Row:
    if not cells["image"]:
        raise ValueError("the image cell is empty")
    patient, eye, visit, camera = (_plain(cells.get(name, "")) for name in _IDENTITY)
    if label := next(filter(_MANGLED.fullmatch, (patient, visit)), None):
        raise ValueError(f"a spreadsheet left {label!r} for a label: store it as text")
    eye, visit = parse_eye(eye), parse_visit(visit, orders)
    return Row(path, line, _resolve(path, cells["image"]), patient, eye, visit, camera, cells)


def _plain(label: str) -> str:
    """Labels that look alike must be alike, or one patient would become two."""
    label = " ".join(unicodedata.normalize("NFC", label).split())
    return "" if label.casefold() in UNKNOWN_WORDS else label


def _resolve(manifest: Path, cell: str) -> Path:
    return _as_spelt(manifest.parent / cell.replace("\\", "/"))


def _as_spelt(path: Path) -> Path:
    """Windows and macOS open a.JPG as a.jpg, so a manifest made there may hold either."""
    if os.path.lexists(path) or path == path.parent:
        return path
    folder = _as_spelt(path.parent)
    with suppress(OSError):
        names = _spellings(folder.absolute(), folder.stat().st_mtime_ns).get(_folded(path.name), [])
        if len(names) == 1:
            return folder / names[0]
    return folder / path.name


@lru_cache(maxsize=64)
def _spellings(folder: Path, _version: int) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for child in folder.iterdir():
        names.setdefault(_folded(child.name), []).append(child.name)
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
