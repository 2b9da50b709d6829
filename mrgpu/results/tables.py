"""The tables of results: their columns, their rows, and how a value is written."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TextIO

from mrgpu.core.identity import Entry, Identity
from mrgpu.eye.results import Eye
from mrgpu.results import rows

Row = Mapping[str, object]

_LESION_COLUMNS = ("kind", "x", "y", "area_px", "score", "trait", "color", "diameter_dd")
_IMAGE_COLUMNS = (
    *("path", "status", "reason", "result", "signs", "mr_score", "hemorrhage_score"),
    *("hemorrhage_count", "white_centered_count", "whitening_score", "discoloration_score"),
    *("disc_x", "disc_y", "fovea_x", "fovea_y", "disc_diameter_px", "laterality"),
    *("discolored_segment_count", "gradable_share"),
)

COLUMNS = {
    "images": (*_IMAGE_COLUMNS, *(f.name for f in fields(Identity)), "pictures"),
    "lesions": ("path", *_LESION_COLUMNS, *rows.ZONE_COLUMNS, "reason"),
    "eyes": rows.EYE_COLUMNS,
    "patients": rows.PATIENT_COLUMNS,
    "changes": rows.CHANGE_COLUMNS,
    "lesion_changes": rows.LESION_CHANGE_COLUMNS,
}

# Quotes that were there already count too, so that taking one off always gives back the text.
_FORMULA = r"('* *[=+\-@\t\r])"
_CELL_START = "(^|;)"  # In much of the world, spreadsheets split a CSV file at semicolons.


def image_row(entry: Entry) -> Row:
    finding = entry.finding
    return {
        **vars(finding),
        **finding.sign_columns(),
        **vars(entry.identity),
        "pictures": entry.pictures,
    }


def lesion_rows(eye: Eye, entries: Iterable[Entry]) -> Iterator[Row]:
    zones = rows.zone_cells(eye)
    for number, entry in enumerate(entries):
        for index, lesion in enumerate(entry.finding.lesions):
            yield {"path": entry.finding.path, **vars(lesion), **zones.get((number, index), {})}


def cell(value: object) -> str:
    """Unknown is empty. Text that a spreadsheet would run as a formula gets a leading quote."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, tuple):
        value = ";".join(value)
    if isinstance(value, str):
        return re.sub(_CELL_START + _FORMULA, r"\1'\2", value)
    return str(value)


class Table:
    """A CSV file being written. `kinds` are the types of value that each column has held."""

    def __init__(self, file: TextIO, columns: Iterable[str]) -> None:
        self.kinds: dict[str, set[type]] = {column: set() for column in columns}
        self._writer = csv.writer(file)
        self._writer.writerow(self.kinds)

    def write(self, rows: Iterable[Row]) -> None:
        for row in rows:
            values = list(map(row.get, self.kinds))
            self._writer.writerow(map(cell, values))
            for kinds, value in zip(self.kinds.values(), values, strict=True):
                kinds.add(type(value))


@contextmanager
def open_table(path: Path, columns: Iterable[str]) -> Iterator[Table]:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        yield Table(file, columns)
        file.flush()
        os.fsync(file.fileno())


def write_parquet(source: Path, table: Table, path: Path) -> None:
    """The finished CSV file of `table`, with typed columns and no quotes against formulas."""
    import pyarrow as pa
    from pyarrow import compute, parquet
    from pyarrow import csv as arrow_csv

    def arrow_type(kinds: set[type]) -> object:
        choices = ((str | tuple, pa.string()), (float, pa.float64()), (int, pa.int64()))
        return next(
            (t for base, t in choices if any(issubclass(k, base) for k in kinds)), pa.null()
        )

    def unquoted(column: pa.Array) -> pa.Array:
        if column.type != pa.string():
            return column
        return compute.replace_substring_regex(column, f"{_CELL_START}'{_FORMULA}", r"\1\2")

    schema = pa.schema({column: arrow_type(kinds) for column, kinds in table.kinds.items()})
    parsing = arrow_csv.ParseOptions(newlines_in_values=True)
    typing = arrow_csv.ConvertOptions(
        column_types=schema, null_values=[""], strings_can_be_null=True
    )
    with (
        arrow_csv.open_csv(source, parse_options=parsing, convert_options=typing) as batches,
        parquet.ParquetWriter(path, schema) as writer,
    ):
        for batch in batches:
            writer.write_batch(pa.record_batch(list(map(unquoted, batch.columns)), schema))
