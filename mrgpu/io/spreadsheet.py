"""Finding a table in a CSV or .xlsx file, however it was saved."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from mrgpu.errors import ManifestError
from mrgpu.io.identifiers import tidy

# How R, pandas, Stata, databases and Excel write a missing value.
_MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", ".", r"\N"})
_NOT_UTF8 = "the encoding is not UTF-8: save the file as 'CSV UTF-8' or as .xlsx"
_OPEN_QUOTE = "a quote is never closed, and hides the lines after it"
_FILE_NAME_OR_ID = re.compile(r".*\.[a-z]\w{1,4}|\S*\d\S*", re.IGNORECASE)
_ZIP, _OLD_OFFICE = b"PK\3\4", b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class _Unreadable:
    """In place of a cell. It stops nothing unless its column is used."""

    problem: str


_Cell = str | _Unreadable
_Lines = Iterator[tuple[int, Sequence[_Cell]]]


class Cells(Mapping[str, str]):
    """One row's text by `column_name`. Looking up an unreadable cell raises `ManifestError`."""

    def __init__(self, path: Path, line: int, cells: Mapping[str, _Cell]) -> None:
        self._path, self._line, self._cells = path, line, cells

    def __getitem__(self, name: str) -> str:
        if isinstance(cell := self._cells[name], _Unreadable):
            raise line_error(self._path, self._line, cell.problem)
        return cell

    def __contains__(self, name: object) -> bool:
        return name in self._cells

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)

    def renamed(self, names: Mapping[str, str]) -> "Cells":
        """Only the columns in `names`, which maps each new name to the present one."""
        cells = {new: self._cells[old] for new, old in names.items()}
        return Cells(self._path, self._line, cells)


def read_table(path: Path, key: str = "image") -> list[tuple[int, Cells]] | None:
    """Each row's line number and cells, under the first line in which a `column_name` matches the
    regular expression `key`. None if there is no such line."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ManifestError(f"cannot open the manifest {path}: {error.strerror}") from error
    if content.startswith(_OLD_OFFICE):
        raise ManifestError(
            f"{path} is an old Excel workbook (.xls), or has a password: "
            "save it as .xlsx with no password, or as 'CSV UTF-8'"
        )
    is_key = re.compile(key).fullmatch
    is_workbook = content.startswith(_ZIP) or path.suffix.lower() in (".xlsx", ".xlsm")
    for lines in (_sheets if is_workbook else _splittings)(path, content, is_key):
        if names := _header(lines, is_key):
            return list(_body(path, names, lines, is_key))
    return None


def column_name(heading: str) -> str:
    """In lower case, with underscores for spaces, and in American spelling."""
    name = re.sub(r"[\s_-]+", "_", tidy(heading).casefold())
    return name.replace("haem", "hem").replace("colour", "color").replace("centre", "center")


def line_error(manifest: Path, line: int, problem: str) -> ManifestError:
    return ManifestError(f"{manifest}, line {line}: {problem}")


def _names(cells: Sequence[_Cell]) -> list[str]:
    return [column_name(cell) if isinstance(cell, str) else "" for cell in cells]


def _header(lines: _Lines, is_key: Callable[[str], Any]) -> list[str]:
    """The names in the first line that has the key column. `lines` goes on after it."""
    return next((names for _, cells in lines if any(map(is_key, names := _names(cells)))), [])


def _body(
    path: Path, names: list[str], lines: _Lines, is_key: Callable[[str], Any]
) -> Iterator[tuple[int, Cells]]:
    key = next(filter(is_key, names))
    twice = {
        name: _Unreadable(f"there are two columns named {name!r}")
        for name in names
        if name and names.count(name) > 1
    }
    for line, found in lines:
        cells = list(map(_cleaned, found))
        if any(cells[len(names) :]):
            raise line_error(path, line, "there are more cells than columns: is a quote missing?")
        record = {name: cell for name, cell in zip_longest(names, cells, fillvalue="") if name}
        if any(record.values()) and _names([record[key]]) != [key]:  # not a repeated header
            yield line, Cells(path, line, record | twice)


def _cleaned(cell: _Cell) -> _Cell:
    if isinstance(cell, _Unreadable):
        return cell
    if "\N{REPLACEMENT CHARACTER}" in cell:
        return _Unreadable(_NOT_UTF8)
    cell = cell.strip()
    if cell.startswith('="') and cell.endswith('"'):  # how programs make Excel keep 007 as text
        return cell[2:-1]
    return "" if cell in _MISSING else cell


def _splittings(path: Path, content: bytes, is_key: Callable[[str], Any]) -> Iterator[_Lines]:
    """The text as split by each delimiter. Only the right one shows the key column."""
    # Excel's "Unicode text" is UTF-16, and its mark says so.
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace").replace("\0", "")
    lines = io.StringIO(text + "\n", newline=None).readlines()
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 1))
    for delimiter in sorted(",;\t|", key=text.count, reverse=True):
        yield _split(path, lines, delimiter, is_key)


def _split(path: Path, lines: list[str], delimiter: str, is_key: Callable[[str], Any]) -> _Lines:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start, is_keys = 0, list[bool]()
    for cells in reader:
        spanned = lines[start : reader.line_num]
        if not any(is_keys):
            is_keys = [bool(is_key(name)) for name in _names(cells)]
        elif len(spanned) > 1 and _hides_rows(spanned, delimiter, is_keys):
            raise line_error(path, start + 1, _OPEN_QUOTE)
        yield start + 1, cells
        start = reader.line_num


def _hides_rows(lines: list[str], delimiter: str, is_keys: list[bool]) -> bool:
    """Whether a record of several lines comes from a stray quote, and not from a long note."""
    try:
        next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # Two stray quotes, such as ditto marks, make valid CSV. Then each line looks like a row.
    rows = (line.split(delimiter) for line in lines)
    keys = (row[is_keys.index(True)].strip() for row in rows if len(row) >= len(is_keys))
    return sum(bool(_FILE_NAME_OR_ID.fullmatch(key)) for key in keys) > 1


def _sheets(path: Path, content: bytes, is_key: Callable[[str], Any]) -> Iterator[_Lines]:
    from mrgpu.io.workbook import read_sheets

    uncalculated = _Unreadable(
        "a formula was never calculated: open the workbook in Excel, and save it again"
    )
    sheets = {
        title: [
            (n, [uncalculated if c is None else c for c in row]) for n, row in enumerate(rows, 1)
        ]
        for title, rows in read_sheets(path, content).items()
    }
    titles = [title for title, lines in sheets.items() if _header(iter(lines), is_key)]
    if len(titles) > 1:
        raise ManifestError(
            f"{path} has a table on both of the sheets {titles[0]!r} and {titles[1]!r}: "
            "put all rows on one"
        )
    return (iter(sheets[title]) for title in titles)
