"""What a manifest says of each photograph."""

import logging
import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from mrgpu.core.identity import UNKNOWN_WORDS, date_orders, parse_eye, parse_visit
from mrgpu.core.options import check_field_degrees
from mrgpu.errors import ManifestError
from mrgpu.io.identifiers import lookalikes, patient_id, spelling_key, tidy
from mrgpu.io.spreadsheet import Cells, column_name, line_error, read_table

ROLES = ("image", "patient", "eye", "visit", "time", "camera", "field_degrees", "inverted")

_log = logging.getLogger(__name__)
_OTHER_NAMES = {
    "patient": r"(patient|subject|participant)[_.]?(id|no\.?|number|code)?",
    "eye": r"laterality|side",
    "visit": r"((visit|exam)[_.]?)?date|visit[_.]?(id|no\.?|number)",
    "field_degrees": r"field_of_view",
}
# A failed formula, or a long number that Excel rounded. Different patients would share it.
_MANGLED = re.compile(r"#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|#+)|\d[.,]?\d*[Ee]\+\d+")
_DEGREES = re.compile(r"\+?(\d+(?:[.,]\d+)?(?:e\+\d+)?) ?(?:°|º|deg|degrees)?", re.IGNORECASE)
_SERIAL_TIME = re.compile(r"[3-5]\d{4}[.,]\d*[1-9]\d*")  # Excel's days since 1900
_YES_OR_NO = {
    **dict.fromkeys(("1", "1.0", "yes", "y", "true", "inverted"), True),
    **dict.fromkeys(("0", "0.0", "no", "n", "false", "upright"), False),
    "": None,
}
_SHOWN = 20  # problems in one message


@dataclass(frozen=True)
class Row:
    """`eye` is "left" or "right", and a `visit` that is a date is in ISO form. Unknown is empty,
    or None.

    `cells` has every column, under its role or else its `column_name`. `kept` has the columns that
    the caller asked to keep, by `column_name`.
    """

    manifest: Path
    line: int
    file: Path | None
    patient: str
    eye: str
    visit: str
    camera: str
    field_degrees: float | None
    inverted: bool | None
    kept: Mapping[str, str]
    cells: Mapping[str, str]

    @property
    def image(self) -> Path:
        """`file`, which only a table of eyes or patients can lack."""
        if self.file is None:
            raise self.error("the image cell is empty")
        return self.file

    def path(self, column: str) -> Path | None:
        """The file that a cell names, or None if the cell is empty or the column absent."""
        cell = self.cells.get(column)
        return _resolve(self.manifest, cell) if cell else None

    def error(self, problem: str) -> ManifestError:
        """An error to raise, which points at this row."""
        return line_error(self.manifest, self.line, problem)


def read_manifest(
    path: str | os.PathLike[str],
    labels: Collection[str] = (),
    *,
    columns: Mapping[str, str] | None = None,
    keep: Sequence[str] = (),
    needs_image: bool = True,
    problems: list[ManifestError] | None = None,
) -> list[Row]:
    """The rows that name a photograph. The files need not exist.

    `labels` are the other columns that the caller reads. `columns` gives the heading for any of
    `ROLES` or `labels`, or "" to use no column for it. `keep` has the headings for `Row.kept`.
    Without `needs_image`, a row may be about an eye or a patient, and the eye "both" is unknown.
    All bad rows are raised as one `ManifestError`, or added to `problems` if that is given.
    """
    path = Path(path)
    chosen = _chosen(columns or {}, labels)
    table = _find_table(path, chosen, ("image",) if needs_image else ("image", "patient"))
    headings = list(table[0][1])
    kept = {column_name(heading): _heading(path, heading, headings) for heading in keep}
    names = _roles(path, headings, chosen)
    used = [name for name in names if name in (*ROLES, *labels)]
    if unused := [h for h in headings if h not in (*map(names.get, used), *kept)]:
        _log.warning("these columns of %s are not used: %s", path, ", ".join(unused))

    found: list[ManifestError] = []
    readable, skipped = [], []
    for line, original in table:
        cells = original.renamed(names)
        try:
            if needs_image and not cells["image"]:
                skipped.append(line)
            else:
                texts = {name: cells[name] for name in used}
                readable.append((line, texts, dict(original.renamed(kept)), cells))
        except ManifestError as error:
            found.append(error)
    orders = date_orders(tidy(texts.get("visit", "")) for _, texts, *_ in readable)
    rows = []
    for line, texts, extra, cells in readable:
        try:
            rows.append(_row(path, line, texts, extra, cells, orders, needs_image))
        except ValueError as error:
            found.append(line_error(path, line, str(error)))
    found += _lookalike_patients(rows)
    if problems is None:
        refuse(found)
    else:
        problems += found
    if not rows and not found:
        raise ManifestError(f"{path} lists no photographs")
    _warn_of_gaps(path, rows, skipped)
    return _in_one_spelling(rows)


def refuse(problems: Sequence[ManifestError]) -> None:
    """Raise any problems as one, so that the user can mend them all before the next try."""
    if problems:
        more = [f"and {len(problems) - _SHOWN} more"] if len(problems) > _SHOWN else []
        raise ManifestError("\n".join([*map(str, problems[:_SHOWN]), *more]))


def _chosen(columns: Mapping[str, str], labels: Collection[str]) -> dict[str, str]:
    chosen = {column_name(role): heading for role, heading in columns.items()}
    for role, heading in chosen.items():
        if role not in (*ROLES, *labels):
            known = ", ".join((*ROLES, *labels))
            raise ManifestError(f"no column has the role {role!r}: the roles are {known}")
        if role == "image" and not heading:
            raise ManifestError("the role 'image' needs a heading")
    return chosen


def _find_table(
    path: Path, chosen: Mapping[str, str], keys: Sequence[str]
) -> list[tuple[int, Cells]]:
    patterns = (
        re.escape(column_name(chosen[role])) if chosen.get(role) else _OTHER_NAMES.get(role, role)
        for role in keys
    )
    if (table := read_table(path, "|".join(patterns))) is None:
        wanted = " or ".join(repr(chosen.get(role) or role) for role in keys)
        options = " or ".join(f"--column {role}=HEADING" for role in keys)
        raise ManifestError(f"{path} has no column named {wanted}: rename one, or give {options}")
    if not table:
        raise ManifestError(f"{path} lists no photographs")
    return table


def _heading(path: Path, wanted: str, headings: Collection[str]) -> str:
    if (name := column_name(wanted)) not in headings:
        found = ", ".join(headings)
        hint = ". Save it as 'CSV UTF-8'" * ("\N{REPLACEMENT CHARACTER}" in found)
        raise ManifestError(f"{path} has no column named {wanted!r}: it has {found}{hint}")
    return name


def _roles(path: Path, headings: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """The heading for each role. A column with no role goes by its own heading."""
    roles = {role: _heading(path, name, headings) for role, name in chosen.items() if name}
    free = [name for name in headings if name not in (*roles.values(), *chosen)]
    for role, pattern in _OTHER_NAMES.items():
        found = [name for name in free if re.fullmatch(pattern, name)]
        if found and role not in (*chosen, *free):
            if len(found) > 1:
                raise ManifestError(
                    f"{path} has the columns {found[0]!r} and {found[1]!r}: name one {role!r}, "
                    f"or give --column {role}={found[0]}"
                )
            roles[role] = found[0]
    names = roles | {name: name for name in free if name not in roles.values()}
    return dict(sorted(names.items(), key=lambda pair: headings.index(pair[1])))


def _row(
    path: Path,
    line: int,
    texts: Mapping[str, str],
    kept: Mapping[str, str],
    cells: Cells,
    orders: Mapping[str, Collection[str]],
    needs_image: bool,
) -> Row:
    said = {role: _plain(texts.get(role, "")) for role in ROLES}
    if not needs_image:  # Labels may be a table of ours, which quotes what looks like a formula.
        said = {role: re.sub(r"^'(?=[=+@-])", "", text) for role, text in said.items()}
    if label := next(filter(_MANGLED.fullmatch, (said["patient"], said["visit"])), None):
        raise ValueError(f"a spreadsheet left {label!r} for a label: store it as text")
    if _SERIAL_TIME.fullmatch(said["visit"]):
        raise ValueError(
            f"the visit {said['visit']!r} is Excel's number for a time: format it as one"
        )
    if said["inverted"].casefold() not in _YES_OR_NO:
        raise ValueError(f"inverted is {said['inverted']!r}: write yes or no")
    both_eyes = not needs_image and said["eye"].casefold() in ("both", "both eyes", "ou")
    return Row(
        manifest=path,
        line=line,
        file=_resolve(path, texts["image"]) if texts.get("image") else None,
        patient=patient_id(said["patient"]),
        eye="" if both_eyes else parse_eye(unicodedata.normalize("NFKC", said["eye"])),
        visit=_at_time(parse_visit(said["visit"], orders), said["time"]),
        camera=said["camera"],
        field_degrees=_degrees(said["field_degrees"]),
        inverted=_YES_OR_NO[said["inverted"].casefold()],
        kept=kept,
        cells=cells,
    )


def _plain(label: str) -> str:
    label = tidy(label)
    return "" if label.casefold() in UNKNOWN_WORDS else label


def _at_time(visit: str, time: str) -> str:
    """A date with its time of day. A `time` column that holds anything else changes nothing."""
    if time and re.fullmatch(r"\d{4}-\d\d-\d\d", visit):
        time = re.sub(r"^(\d\d?)\.(\d\d)\b", r"\1:\2", time.removeprefix(visit).lstrip(" T"))
        moment = parse_visit(f"{visit} {time}")
        return moment if re.fullmatch(rf"{visit} \d\d:\d\d(:\d\d)?", moment) else visit
    return visit


def _degrees(text: str) -> float | None:
    if not text:
        return None
    if not (number := _DEGREES.fullmatch(text)):
        raise ValueError(f"field_degrees is {text!r}: write a number such as 45")
    check_field_degrees(degrees := float(number[1].replace(",", ".")))
    return degrees


def _lookalike_patients(rows: Sequence[Row]) -> Iterator[ManifestError]:
    first = {row.patient: row for row in reversed(rows)}
    for earlier, later in lookalikes(row.patient for row in rows):
        yield first[later].error(
            f"the patient {later!r} looks like {earlier!r} on line {first[earlier].line}: "
            "write one patient's ID in one way, and give two patients clearly different IDs"
        )


def _in_one_spelling(rows: Sequence[Row]) -> list[Row]:
    """`Day 1` and `day 1` are one visit, written as it first was. So it is with cameras."""
    visits = {spelling_key(row.visit): row.visit for row in reversed(rows)}
    cameras = {spelling_key(row.camera): row.camera for row in reversed(rows)}
    return [
        replace(
            row, visit=visits[spelling_key(row.visit)], camera=cameras[spelling_key(row.camera)]
        )
        for row in rows
    ]


def _warn_of_gaps(path: Path, rows: Sequence[Row], skipped: Sequence[int]) -> None:
    def warn(lines: Sequence[int], problem: str) -> None:
        if lines:
            _log.warning(
                "%s, line %d: %s (%d such lines in all)", path, lines[0], problem, len(lines)
            )

    warn(skipped, "the image cell is empty, so the line is skipped")
    dummies = [row.line for row in rows if not row.patient and row.cells.get("patient")]
    warn(dummies, "the patient ID is a placeholder, which groups nothing")
    untimed = (row for row in rows if ":" not in row.visit)
    unread = [row.line for row in untimed if _plain(row.cells.get("time", "")).strip("0:")]
    warn(unread, "the time is not used: it needs a visit like 2024-01-25, and a form like 09:05")
    for name in ("patient", "visit"):  # People leave a cell empty to mean "as above".
        if any(getattr(row, name) for row in rows):
            empty = [row.line for row in rows if not row.cells[name]]
            warn(empty, f"the {name} is unknown, not that of the line above")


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
