"""Finding a manifest's table in a CSV or .xlsx file, however it was saved."""

import codecs
import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from mrgpu.errors import ManifestError

Record = tuple[int, dict[str, str]]
"""A line number, and its cells by column."""
_Table = Iterator[tuple[int, list[str]]]

# How R, pandas, databases and Excel write a missing value.
_MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan"})


def read_table(path: Path) -> list[Record]:
    """The rows under the first line that has an `image` column.

    Columns are named in lower case, with underscores for spaces.
    """
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    try:
        return _records(path, _sheets(path) if is_workbook else _splittings(path))
    except OSError as error:
        raise ManifestError(f"cannot open the manifest {path}: {error.strerror}") from error


def _records(path: Path, tables: Iterable[_Table]) -> list[Record]:
    for table in tables:
        if header := _header(table):
            line, names = header
            if twice := [name for name in names if name and names.count(name) > 1]:
                raise line_error(path, line, f"there are two columns named {twice[0]!r}")
            return list(_body(path, names, table))
    raise ManifestError(f"{path} has no column named 'image': so name the one that holds the files")


def _header(table: _Table) -> tuple[int, list[str]] | None:
    """The first line with an `image` column, and its names. The table goes on after it."""
    named = ((line, list(map(_column_name, cells))) for line, cells in table)
    return next(((line, names) for line, names in named if "image" in names), None)


def _body(path: Path, names: list[str], table: _Table) -> Iterator[Record]:
    for line, cells in table:
        cells = ["" if cell in _MISSING else cell for cell in map(str.strip, cells)]
        if any(cells[len(names) :]):
            raise line_error(path, line, "there are more cells than columns: is a quote missing?")
        record = {name: cell for name, cell in zip_longest(names, cells, fillvalue="") if name}
        if any(record.values()) and record["image"].casefold() != "image":  # a repeated header
            yield line, record


def _splittings(path: Path) -> Iterator[_Table]:
    """The text as split by each delimiter. Only the right one shows an `image` column."""
    with path.open("rb") as file:  # Excel's "Unicode text" is UTF-16, and its mark says so.
        is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    try:
        text = path.read_text(encoding="utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = "the encoding is not UTF-8: save the file as 'CSV UTF-8' or as .xlsx"
        raise line_error(path, line, problem) from error
    for delimiter in sorted(",;\t|", key=text.count, reverse=True):
        yield _split(path, text.replace("\0", ""), delimiter)


def _split(path: Path, text: str, delimiter: str) -> _Table:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            # An open quote would silently swallow the rows that follow it.
            if any(delimiter in cell and cell.endswith("\n") for cell in cells):
                raise line_error(path, line, "a quote is never closed")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise line_error(path, line, f"this is not CSV ({error})") from error


def _sheets(path: Path) -> Iterator[_Table]:
    import openpyxl

    try:
        workbook = openpyxl.load_workbook(path, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise ManifestError(f"{path} is damaged, or is not an Excel workbook") from error
    sheets = [sheet for sheet in workbook.worksheets if _header(_cells(sheet))]
    if len(sheets) > 1:
        raise ManifestError(
            f"{path} has an 'image' column on the sheets {sheets[0].title!r} and "
            f"{sheets[1].title!r}: put all photographs on one"
        )
    return map(_cells, sheets)


def _cells(sheet: Any) -> _Table:
    """A cell merged downward, as a patient's is over two eyes, counts in each of its rows."""
    first = {place: area.top[0] for area in sheet.merged_cells.ranges for place in area.left}
    for line, row in enumerate(sheet.iter_rows(), 1):
        places = ((line, cell.column) for cell in row)
        yield line, [_as_shown(sheet.cell(*first.get(place, place))) for place in places]


def _as_shown(cell: Any) -> str:
    if cell.value is None:
        return ""
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))  # Excel holds 007 as 7 and "000".
    return str(cell.value)


def _column_name(text: str) -> str:
    name = re.sub(r"[\s_-]+", "_", text.strip().casefold())
    return name.replace("haem", "hem").replace("colour", "color").replace("centre", "center")


def line_error(manifest: Path, line: int, problem: str) -> ManifestError:
    return ManifestError(f"{manifest}, line {line}: {problem}")
