"""The cells of an .xlsx workbook, as Excel shows them."""

import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import openpyxl

from mrgpu.errors import ManifestError

# Its remarks are about formatting that it would lose in saving, and nothing is saved.
warnings.filterwarnings("ignore", module="openpyxl")

# Excel holds 007 as 7 with the format 000, and MP007 as 7 with "MP"000 or \M\P000.
_ID_FORMAT = re.compile(r'((?:"[^"]*"|\\.)*)(0+)')


def read_sheets(path: Path, content: bytes) -> dict[str, list[list[str | None]]]:
    """The rows of each sheet, by its title. None stands for a formula that has no result."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            is_stale = bool(
                re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
            )
    except Exception as error:  # Damage shows in many ways.
        raise ManifestError(
            f"{path} is damaged, or is not an Excel workbook: save it as .xlsx or as 'CSV UTF-8'"
        ) from error
    try:
        values = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
        formulas = openpyxl.load_workbook(io.BytesIO(content))
    except Exception as error:
        raise ManifestError(
            f"{path} has cell styles or other parts that cannot be read ({error}): "
            "open it in Excel and save it again, or save it as 'CSV UTF-8'"
        ) from error
    return {each.title: _rows(each, formulas[each.title], is_stale) for each in values.worksheets}


def _rows(values: Any, formulas: Any, is_stale: bool) -> list[list[str | None]]:
    # A cell merged downward, as a patient's is over two eyes, counts in each of its rows.
    first = {place: area.top[0] for area in values.merged_cells.ranges for place in area.left}
    # Asking a sheet for its rows would make every empty cell, out to the last formatted one.
    filled = {place: place for place, cell in formulas._cells.items() if cell.value is not None}
    rows: dict[int, dict[int, str | None]] = {}
    for (line, column), place in (filled | first).items():
        cell = values.cell(*place)
        # Programs that cannot calculate store no result, or store 0 and ask Excel to calculate.
        no_result = cell.data_type == "n" and (cell.value is None or (is_stale and cell.value == 0))
        is_formula = formulas.cell(*place).data_type == "f"
        rows.setdefault(line, {})[column] = None if is_formula and no_result else _as_shown(cell)
    in_order = (rows.get(line, {}) for line in range(1, max(rows, default=0) + 1))
    return [[row.get(n, "") for n in range(1, max(row, default=0) + 1)] for row in in_order]


def _as_shown(cell: Any) -> str:
    if cell.value is None:
        return ""
    if type(cell.value) is int and (form := _ID_FORMAT.fullmatch(cell.number_format)):
        return re.sub(r'["\\]', "", form[1]) + str(cell.value).zfill(len(form[2]))
    return str(cell.value)
